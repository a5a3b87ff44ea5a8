"""Notes the paths given to libraries that open files in native code, where audit events miss them."""

import functools
import glob
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from mspp_dagster.control.python.callers import path_text
from mspp_dagster.control.watching.code_strings import DATA_FILE

Function = Callable[..., Any]


class _Functions(NamedTuple):
    """The functions of a module, or of a class in it, whose names match, and what they do with a path."""

    module: str
    owner: str
    names: str
    does: str
    position: int = 0
    """Of the path among the arguments, without `self`."""


_POLARS_READERS = r"(read|scan)_(?!database|clipboard|pyarrow)\w+"
_DUCKDB_READERS = r"read_(csv|json|parquet)|from_(csv_auto|parquet)"
_DUCKDB_QUERIES = r"execute|sql|query|from_query"
_WATCHED = [
    _Functions("polars", "", _POLARS_READERS, "read"),
    _Functions("polars.io", "", _POLARS_READERS, "read"),
    _Functions("polars", "SQLContext", "execute", "query"),
    _Functions("polars", "DataFrame", r"write_(?!database|clipboard)\w+", "write"),
    _Functions("polars", "LazyFrame", r"sink_\w+", "write"),
    _Functions("pandas", "", r"read_(?!sql|clipboard|gbq)\w+", "read"),
    _Functions("pyarrow", "", r"memory_map|input_stream", "read"),
    _Functions("pyarrow", "", r"output_stream|create_memory_map", "write"),
    _Functions("pyarrow.parquet", "ParquetFile", "__init__", "read"),
    _Functions("pyarrow.parquet", "ParquetDataset", "__init__", "read"),
    _Functions("pyarrow.parquet", "ParquetWriter", "__init__", "write"),
    _Functions("pyarrow.orc", "ORCFile", "__init__", "read"),
    _Functions("pyarrow.dataset", "", r"dataset|parquet_dataset", "read"),
    _Functions("pyarrow.ipc", "", r"new_(file|stream)", "write"),
    *(
        functions
        for name in ("parquet", "csv", "json", "feather", "orc", "ipc", "dataset")
        for functions in (
            _Functions(f"pyarrow.{name}", "", r"(read|open)_(?!message|record_batch|tensor)\w+", "read"),
            _Functions(f"pyarrow.{name}", "", r"write_(?!tensor)\w+", "write", position=1),
        )
    ),
    _Functions("duckdb", "", "connect", "open"),
    _Functions("duckdb", "", _DUCKDB_READERS, "read"),
    _Functions("duckdb", "", _DUCKDB_QUERIES, "query"),
    _Functions("duckdb", "DuckDBPyConnection", _DUCKDB_READERS, "read"),
    _Functions("duckdb", "DuckDBPyConnection", _DUCKDB_QUERIES, "query"),
    _Functions("duckdb", "", "table", "table"),
    _Functions("duckdb", "DuckDBPyConnection", "table", "table"),
    _Functions("duckdb", "DuckDBPyRelation", r"(write|to)_(csv|parquet)", "write"),
]
_PATH_KEYWORD = re.compile(
    r"source|io|where|dest|sink|database|query|base_dir|workbook|\w*(path|file)(_or_\w+|_name|_globs?)?"
)

_SQL_NAME = re.compile(
    r"""(?isx) --[^\n]* | /\*.*?\*/
    | (?P<word> \b(?:from|join|to|attach|database)\s+ | (?:\bread_\w+|_scan|\bglob)\s*\(\s*\[?\s* )?
      (?: '(?P<text>(?:[^']|'')*)' | "(?P<quoted>[^"]*)" | (?P<bare>\b\w+\.(?:csv|parquet|json)\b) )"""
)
_TAKES_FILES = re.compile(r"(?i)\bread_|_scan\b|\bglob\b|\bcopy\b|\bset\s+variable\b")
_CALL = compile("_mspp_call()", "<duckdb>", "eval")


class LibraryWatcher:
    """Wraps the file functions of each known library that is imported, now or later, to hear their paths."""

    def __init__(self, notice: Callable[[str, str], None]) -> None:
        """`notice` hears what is done and the path: `read`, `query`, `write`, or `open` for a database."""
        self._notice = notice
        self._awaited = {functions.module for functions in _WATCHED}
        for name in self._awaited & sys.modules.keys():
            self._awaited.remove(name)
            self._wrap_module(sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The import hook: a watched library's own spec, changed to wrap the library once it has loaded."""
        if name not in self._awaited:
            return None
        self._awaited.remove(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._awaited.add(name)  # The caller may only be asking whether it is installed.
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                self._wrap_module(module)

            loader.exec_module = execute_and_wrap
        return spec

    def _wrap_module(self, module: ModuleType) -> None:
        for functions in (functions for functions in _WATCHED if functions.module == module.__name__):
            owner = getattr(module, functions.owner, None) if functions.owner else module
            for name in filter(re.compile(functions.names).fullmatch, dir(owner) if owner else ()):
                if callable(original := getattr(owner, name)):
                    wrapper = self._wrapped(original, functions)
                    # Pickle finds a function by these, as when it is sent to a pool of processes.
                    wrapper.__module__ = module.__name__
                    wrapper.__qualname__ = f"{functions.owner}.{name}".lstrip(".")
                    setattr(owner, name, wrapper)

    def _wrapped(self, original: Function, functions: _Functions) -> Function:
        position = functions.position + 1 if functions.owner else functions.position

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            named = (value for name, value in keywords.items() if _PATH_KEYWORD.fullmatch(name))
            given = arguments[position] if len(arguments) > position else next(named, None)
            if functions.does not in ("query", "table"):
                for path in _paths([given]):
                    self._notice(functions.does, path)
                return original(*arguments, **keywords)
            if isinstance(given, str):
                sql = f'FROM "{given}"' if functions.does == "table" else given
                others = [value for value in (*arguments, *keywords.values()) if value is not given]
                self._notice_query(sql, others)
            # DuckDB looks a table up among its caller's variables, so the calling frame must have those.
            caller, call = sys._getframe(1), functools.partial(original, *arguments, **keywords)
            return eval(_CALL, caller.f_globals, {**caller.f_locals, "_mspp_call": call})

        return wrapper

    def _notice_query(self, sql: str, parameters: Iterable[object]) -> None:
        for match in _SQL_NAME.finditer(sql):
            word = (match["word"] or "").strip().lower()
            path = path_text((match["text"] or "").replace("''", "'") or match["quoted"] or match["bare"])
            if path is None:
                continue
            if word == "to":
                if match["text"] and re.search(r"(?i)\bcopy\b", sql):
                    self._notice("write", path)
            elif word in ("attach", "database"):
                self._notice("open", path)
            elif DATA_FILE.fullmatch(path) or (match["text"] and _may_be_file(word, path)):
                self._notice("query", path)
        if _TAKES_FILES.search(sql):
            for path in _paths(parameters, depth=2):
                is_path = "/" in path.strip("/") and (glob.has_magic(path) or os.path.lexists(path))
                if is_path or DATA_FILE.fullmatch(path):
                    self._notice("write" if re.search(r"(?i)\bto\s+[?$]", sql) else "query", path)


def _may_be_file(word: str, text: str) -> bool:
    """Whether a text that follows this word in a query may name a file. `IS DISTINCT FROM 'a'` does not."""
    if word in ("from", "join"):
        return re.search(r"[\w*]\.\w", text) is not None
    return bool(word)


def _paths(values: Iterable[object], depth: int = 1) -> Iterable[str]:
    for value in values:
        if depth and isinstance(value, list | tuple | dict):
            yield from _paths(value.values() if isinstance(value, dict) else value, depth - 1)
        elif (path := path_text(value)) is not None:
            yield path
