"""The conversions that are known to agree."""

from mspp_dagster.engines.spark import numbers
from mspp_dagster.engines.spark.values import (
    UntranslatableError,
    Value,
    digits_of,
    in_doubt,
    kind_of,
    once,
    spark_type,
    text,
)

_DAY = r"(?!0000)[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[ T]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
_NO_NUMBER = r"(?is)[^0-9]*|(?!\s*[+-]?0[xb]).*[^0-9e_.+\-\s].*"
_NO_DAY = r"(?is)(?!.*(inf|epoch))(?!.*[0-9]+[-/\\ ][0-9]+[-/\\ ][0-9]).*"
_FROM_TEXT = {
    **dict.fromkeys("ihd", (r" *[+-]?[0-9]{1,20}(\.[0-9]{1,18})? *", _NO_NUMBER)),
    "f": (
        r" *[+-]?[0-9]{1,30}(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})? *",
        rf"(?i)(?!.*(inf|nan))({_NO_NUMBER})",
    ),
    "b": ("(?i)true|false|t|f|1|0", r"(?is)(?!\s*(true|false|yes|no|on|off|[tfyn10])\s*\z).*"),
    "D": (f"{_DAY}({_TIME})?", _NO_DAY),
    "T": (f"{_DAY}({_TIME})?", _NO_DAY),
    "Z": (f"{_DAY}({_TIME}(Z|[+-](0[0-9]|1[0-4])(:[0-5][0-9])?)?)?", _NO_DAY),
}
"""The spellings that both engines read alike, and those that DuckDB never reads. Others are in doubt."""


def converted(value: Value, form: str, is_tried: bool) -> str:
    if value.type == form:
        return value.sql
    cast, target = "TRY_CAST" if is_tried else "CAST", spark_type(form)
    source, wanted = value.kind, kind_of(form)
    if source == "n":
        return f"CAST({value} AS {target})"
    if wanted == "s":
        return _as_text(value)
    if source == "s" and wanted in _FROM_TEXT:
        return once(value, lambda sql: _from_text(sql, form, cast, f"CAST({value.label} AS {form})"))
    if source + wanted == "fd":
        return numbers.as_decimal(value, form, cast)
    if source + wanted == "fi":
        return f"{cast}({once(value, lambda x: f'IF({x} = {2**63}D, {x} * 2, rint({x}))')} AS {target})"
    if source == "d" and wanted in "ih":
        return f"{cast}(round({value}, 0) AS {target})"
    if (
        (source in "ihudb" and wanted in "ihdf")
        or (source in "ihdf" and wanted == "b")
        or source + wanted == "rf"
        or (source in "DTZ" and wanted in "DTZ")
    ):
        return f"{cast}({value} AS {target})"
    raise UntranslatableError


def _as_text(value: Value) -> str:
    if value.kind in "fr":
        raise UntranslatableError("They spell a DOUBLE differently: cast it to a DECIMAL first.")
    if value.kind not in "ihudbDTZ":
        raise UntranslatableError
    sql = f"CAST({value} AS STRING)"
    if value.kind == "d" and len(set(digits_of(value.type))) == 1:  # DuckDB writes .50
        return f"replace({sql}, '0.', '.')"
    return f"concat({sql}, '+00')" if value.kind == "Z" else sql


def _from_text(sql: str, form: str, cast: str, what: str) -> str:
    wanted, target = kind_of(form), spark_type(form)
    plain, unreadable = (text(rf"\A(?:{pattern})\z") for pattern in _FROM_TEXT[wanted])
    read = f"CAST({sql} AS DECIMAL(38,18))" if wanted in "ihd" else sql
    read = f"round({read}, 0)" if wanted in "ih" else read
    doubt = in_doubt(what, sql, "Declare the column's type, so that it is read when it is loaded.")
    nothing = f"WHEN {sql} RLIKE {unreadable} THEN NULL " if cast == "TRY_CAST" else ""
    return (
        f"CASE WHEN {sql} IS NULL THEN NULL WHEN {sql} RLIKE {plain} THEN {cast}({read} AS {target}) "
        f"{nothing}ELSE {doubt} END"
    )
