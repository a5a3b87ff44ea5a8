"""The scalar functions that are known to agree, by the types of their arguments.

A signature is a pattern over the letters in `values.py`. The result is cast to the type that DuckDB gives.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial

from mspp_dagster.engines.conforming import REFUSAL
from mspp_dagster.engines.spark import numbers, texts, times
from mspp_dagster.engines.spark.values import UntranslatableError, Value, once, text

Spelling = str | Callable[..., str]

_ANY = "[ihudfrsbDTZn]"
_TIME = "[DTZ]"


def _listed(function: str, before: str = "") -> Spelling:
    return lambda *values: f"{function}({before}{', '.join(map(str, values))})"


def _extreme(function: str) -> Spelling:
    return lambda *values: f"{function}({', '.join(map(str, values))}, NULL)"


def _like(negation: str, folds: bool) -> dict[str, Spelling]:
    fold = partial(texts.in_case, "lower") if folds else str
    return {"ss": lambda value, pattern: f"{negation} ({texts.like(fold(value), fold(pattern))})"}


_SPELLINGS: dict[str, dict[str, Spelling]] = {
    **{sign: {_ANY * 2: f"{{0}} {sign} {{1}}"} for sign in ("=", "!=", "<>", "<", "<=", ">", ">=")},
    "IS DISTINCT FROM": {_ANY * 2: "NOT ({0} <=> {1})"},
    "IS NOT DISTINCT FROM": {_ANY * 2: "{0} <=> {1}"},
    "__between": {_ANY * 3: "{0} BETWEEN {1} AND {2}"},
    "greatest": {f"{_ANY}+": _extreme("greatest")},
    "least": {f"{_ANY}+": _extreme("least")},
    "error": {"s": f"raise_error(concat({text(REFUSAL)}, {{0}}))"},
    "array_extract": {"Li": "IF({1} = 0, NULL, try_element_at({0}, CAST({1} AS INT)))"},
    "+": {
        "[ihdf]": "{0}",
        "ii|hh|dd|ff": "{0} + {1}",
        "Di": "date_add({0}, {1})",
        "iD": "date_add({1}, {0})",
        f"{_TIME}I": partial(times.moved, 1),
    },
    "-": {
        "[ihdf]": "-{0}",
        "ii|hh|dd|ff": "{0} - {1}",
        "Di": "date_sub({0}, {1})",
        "DD": "datediff({0}, {1})",
        f"{_TIME}I": partial(times.moved, -1),
    },
    "*": {"ii|hh|dd|ff": "{0} * {1}"},
    "/": {"ff": numbers.quotient},
    "//": {"ii": "{0} div {1}", "hh": numbers.wide_quotient, "ff": "{0} / {1}"},
    "% mod": {"ii|hh|dd": "{0} % {1}", "ff": numbers.remainder},
    "abs": {"[ihdf]": "abs({0})"},
    "sign": {"[ihd]": "signum({0})", "f": "nanvl(signum({0}), 0D)"},
    "round": {"[ihdf]i?": numbers.rounded},
    "floor": {"d": "floor({0})", "f": numbers.floor},
    "ceil ceiling": {"d": "ceil({0})", "f": lambda value: f"-({numbers.floor(f'(-{value})')})"},
    "trunc": {
        "[ih]": "{0}",
        "d": lambda value: once(value, lambda x: f"{x} - {x} % 1"),
        "f": lambda value: once(value, lambda x: f"signum({x}) * {numbers.floor(f'abs({x})')}"),
    },
    "sqrt": {"f": "sqrt({0})"},
    "isnan": {"f": "isnan({0}) OR ({0} IS NULL AND NULL)"},
    "isinf": {"f": f"abs({{0}}) = {numbers.INFINITY}"},
    "isfinite": {"[fr]": f"abs({{0}}) < {numbers.INFINITY}"},
    "||": {"ss": _listed("concat")},
    "concat": {"s+": _listed("concat_ws", "'', ")},
    "concat_ws": {"s+": _listed("concat_ws")},
    "length len char_length character_length": {"s": "length({0})"},
    "strlen": {"s": "octet_length({0})"},
    "lower lcase": {"s": partial(texts.in_case, "lower")},
    "upper ucase": {"s": partial(texts.in_case, "upper")},
    "trim": {"ss?": partial(texts.trimmed, "BOTH")},
    "ltrim": {"ss?": partial(texts.trimmed, "LEADING")},
    "rtrim": {"ss?": partial(texts.trimmed, "TRAILING")},
    "substring substr": {"sii?": texts.substring},
    "left": {"si": lambda value, count: f"left({value}, {texts.at_least(0, count, 'left')})"},
    "right": {
        "si": lambda value, count: f"reverse(left(reverse({value}), {texts.at_least(0, count, 'right')}))"
    },
    "lpad": {"sis": partial(texts.padded, "lpad")},
    "rpad": {"sis": partial(texts.padded, "rpad")},
    "replace": {"sss": _listed("replace")},
    "string_split": {"ss": texts.split},
    "contains": {"ss": _listed("contains")},
    "starts_with prefix ^@": {"ss": _listed("startswith")},
    "ends_with suffix": {"ss": _listed("endswith")},
    "instr strpos position": {"ss": _listed("instr")},
    "md5": {"s": "md5({0})"},
    "sha256": {"s": "sha2({0}, 256)"},
    "~~": _like("", False),
    "!~~": _like("NOT", False),
    "~~*": _like("", True),
    "!~~*": _like("NOT", True),
    "regexp_matches": {"ss": texts.matches},
    "regexp_full_match": {"ss": texts.matches_fully},
    "regexp_extract": {"ssi?": texts.extracted},
    "regexp_replace": {"ssss?": texts.replaced},
    **{
        part: {_TIME: f"{part}({times.instant('{0}')})"}
        for part in ("year", "quarter", "month", "day", "dayofmonth", "dayofyear", "hour", "minute", "second")
    },
    "week weekofyear": {_TIME: "weekofyear({0})"},
    "dayofweek weekday": {_TIME: "dayofweek({0}) - 1"},
    "isodow": {_TIME: "weekday({0}) + 1"},
    "last_day": {_TIME: "last_day({0})"},
    "make_date": {"iii": "make_date(CAST({0} AS INT), CAST({1} AS INT), CAST({2} AS INT))"},
    "epoch_us": {_TIME: times.microseconds},
    "date_trunc datetrunc": {f"s{_TIME}": times.truncated},
    "date_diff datediff": {"sDD|sTT|sZZ": times.boundaries},
    "strftime": {f"{_TIME}s": times.formatted},
    "timezone": {"s[TZ]": times.in_zone},
}
FUNCTIONS = {
    name: forms
    for names, forms in _SPELLINGS.items()
    for name in (names.split() if names.islower() else [names])
}
OF_CONSTANTS = frozenset(
    {"current_date", "today", "now", "get_current_timestamp", "pi", "strptime", "make_timestamp"}
    | {"pow", "power", "**", "^", "ln", "log", "log10", "exp", "chr", "epoch"}
    | {f"to_{unit}s" for unit in ("year", "month", "week", "day", "hour", "minute", "second")}
)
"""Allowed where no argument depends on the row, since DuckDB then works out the value."""

_ADVICE = {
    "avg mean": "Its last digit depends on the plan that DuckDB picks. Write sum(x) / count(x).",
    "pow power ** ^": "The last digit differs. For a square, write x * x.",
    "ln log log10 log2 exp": "The last digit differs.",
    "-": "For the time between two timestamps, use date_diff or epoch_us.",
    "to_days": "Add the number of days to the date itself.",
    "epoch": "Use epoch_us.",
}


def spelled(name: str, arguments: Sequence[Value]) -> str:
    kinds = "".join(argument.kind for argument in arguments)
    for signature, spelling in FUNCTIONS.get(name, {}).items():
        if re.fullmatch(signature, kinds):
            return spelling.format(*arguments) if isinstance(spelling, str) else spelling(*arguments)
    raise UntranslatableError(advice_on(name))


def advice_on(name: str) -> str:
    return next((advice for names, advice in _ADVICE.items() if name in names.split()), "")
