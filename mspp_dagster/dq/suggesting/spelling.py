"""Names and values of the data in a rule, which is both SQL and a template."""

import re
import unicodedata
from functools import cache

import duckdb

from mspp_dagster.engines.quoting import identifier, literal


def sql_name(name: str) -> str | None:
    """A name as a rule writes it, quoted if need be.

    None for a name that a template would not leave as it is.
    """
    if re.search(r"\{[{%#]", name) or not name.isprintable():
        return None
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _keywords()
    return name if is_plain else identifier(name)


def sql_text(value: str) -> str:
    """A text as an SQL expression that has no `{` for a template to take."""
    return " || ".join(
        literal(part) if part != "{" else "chr(123)" for part in re.split(r"(\{)", value) if part or not value
    )


def words_of(name: str) -> list[str]:
    """The words of a name in lower-case ASCII, also of one like birthYear."""
    letters = unicodedata.normalize("NFKD", name.translate(str.maketrans("łŁøØđĐ", "lLoOdD")))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower())


@cache
def _keywords() -> frozenset[str]:
    with duckdb.connect() as connection:
        listed = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        return frozenset(word for (word,) in connection.execute(listed).fetchall())
