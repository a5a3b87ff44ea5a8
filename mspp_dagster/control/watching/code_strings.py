"""The strings and imports in Python code, and which strings may name a file."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

FILE_NAME = re.compile(r"[^\0\n]{1,200}\.\w{1,8}")
DATA_FILE = re.compile(
    r"(?i)[^\0\n]{1,300}\.(csv|tsv|txt|dat|parquet|pq|feather|arrow|(nd)?jsonl?|ya?ml|toml|ini|xml|xls[xmb]?|ods"
    r"|rds|rdata|sav|dta|sas7bdat|db|duckdb|sqlite3?|zip)(\.(gz|zst|bz2|xz))?"
)


@dataclass
class CodeStrings:
    """The strings, annotated names and imports of some modules."""

    texts: set[str] = field(default_factory=set)
    """An f-string is there in its pieces, and as a whole with its fields in braces."""
    fields: set[str] = field(default_factory=set)
    """The annotated names, from which a class of settings takes its variables."""
    imports: set[str] = field(default_factory=set)
    """Top-level names."""

    @staticmethod
    def of(sources: Iterable[str]) -> "CodeStrings":
        """Gather them from the texts of Python modules. A text that cannot be parsed is skipped."""
        found = CodeStrings()
        for source in sources:
            try:
                tree = ast.parse(source)
            except (SyntaxError, ValueError):
                continue  # Running it reports that.
            for node in ast.walk(tree):
                found._add(node)
        return found

    def _add(self, node: ast.AST) -> None:
        match node:
            case ast.Constant(str(text)):
                self.texts.add(text)
            case ast.JoinedStr(parts):
                self.texts.add(
                    "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
                )
            case ast.AnnAssign(ast.Name(name)):
                self.fields.add(name)
            case ast.Import(names):
                self.imports.update(alias.name.partition(".")[0] for alias in names)
            case ast.ImportFrom(str(module), _, 0):
                self.imports.add(module.partition(".")[0])

    def pieces(self) -> set[str]:
        """The strings, cut at quotes, so that a name within a query stands alone."""
        return {piece for text in self.texts for piece in re.split("['\"]", text)}
