"""Functions on text. Where the engines have different tables of Unicode, DuckDB's is written out."""

import re
from functools import cache

import duckdb

from mspp_dagster.engines.spark.values import UntranslatableError, Value, in_doubt, once, text

_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_ESCAPED = r"\\[!-/:-@\[-`{-~tnr]"
_MEMBER = rf"(?:{_ESCAPED}|[^\\\[\]&-])"
_TOKEN = re.compile(
    rf"(?P<set>\[\^?-?(?:\\[dws]|{_MEMBER}-{_MEMBER}|{_MEMBER})+-?\])|(?P<named>\\[dwsDWS])"
    r"|(?P<repeat>(?:[*+?]|\{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\})\??)"
    rf"|\(\?:|\((?!\?)|{_ESCAPED}|[^\\\[\](){{}}]|\)"
)
_PLAIN_PATTERNS = r"Keep to characters, [sets], \d, \w, \s, groups, |, ^, $ and repeats, without flags."


def java_pattern(pattern: str, for_groups: bool = False) -> str:
    """RE2's pattern for Java. `for_groups` says that it matters what matched, and not only whether."""
    parts, end, last = [], 0, ""
    while end < len(pattern):
        token = _TOKEN.match(pattern, end)
        if token is None or (token["repeat"] and last in ("", "repeat", "^", "$")):
            raise UntranslatableError(_PLAIN_PATTERNS)
        if token["repeat"] and last == ")" and for_groups and token[0] != "?":
            raise UntranslatableError("They differ on what a repeated group has matched.")
        found, end, last = token[0], token.end(), token.lastgroup or token[0]
        if token["set"]:
            found = re.sub(r"\\(.)", lambda match: _CLASSES.get(match[1], match[0]), found)
        elif token["named"]:
            negation = "^" if found[1].isupper() else ""
            found = f"[{negation}{_CLASSES[found[1].lower()]}]"
        parts.append({".": r"[^\n]", "$": r"\z"}.get(found, found))
    return "".join(parts)


def matches(value: Value, pattern: Value) -> str:
    return f"{value} RLIKE {text(java_pattern(pattern.fixed))}"


def matches_fully(value: Value, pattern: Value) -> str:
    whole = rf"\A(?:{java_pattern(pattern.fixed)})\z"
    return f"{value} RLIKE {text(whole)}"


def extracted(value: Value, pattern: Value, group: Value | None = None) -> str:
    number = int(group.fixed) if group else 0
    return f"regexp_extract({value}, {text(java_pattern(pattern.fixed, True))}, {number})"


def replaced(value: Value, pattern: Value, by: Value, flags: Value | None = None) -> str:
    found = java_pattern(pattern.fixed, True)
    if "\\" in by.fixed or (flags and flags.fixed != "g"):
        raise UntranslatableError("Replace by plain text, with no flag but 'g'.")
    plain = by.fixed.replace("$", r"\$")
    if not flags:
        first = rf"\A([\s\S]*?)(?:{found})"
        return (
            f"regexp_replace({value}, {text(first)}, {text('$1' + re.sub('^(?=[0-9])', chr(92) * 2, plain))})"
        )
    if re.fullmatch(pattern.fixed, ""):
        raise UntranslatableError("They differ on a pattern that matches nothing at all: write + for *.")
    return f"regexp_replace({value}, {text(found)}, {text(plain)})"


def like(value: object, pattern: object) -> str:
    """SQL for LIKE, with a backslash as a plain character.

    DuckDB has no escape character unless it is given one.
    """
    return f"{value} LIKE replace({pattern}, {text(chr(92))}, {text(chr(92) * 2)})"


def in_case(function: str, value: Value) -> str:
    """SQL that changes letter case as DuckDB does.

    Java makes SS of ß, and knows where a sigma ends a word.
    """
    before, after = _changed_by(function)
    other = "translate({}, " + f"{text(before)}, {text(after)})"
    return once(value, lambda x: f"IF(length({x}) = octet_length({x}), {function}({x}), {other.format(x)})")


def trimmed(side: str, value: Value, characters: Value | None = None) -> str:
    """SQL that trims text as DuckDB does. DuckDB also trims a no-break space."""
    return f"trim({side} {characters or text(_changed_by('trim')[0])} FROM {value})"


@cache
def _changed_by(function: str) -> tuple[str, str]:
    with duckdb.connect(config={"threads": 1}) as connection:
        rows = connection.execute(
            f"SELECT c, {function}(c) FROM (SELECT chr((n + 2048 * (n >= 55296)::INTEGER)::INTEGER) AS c "
            f"FROM range(1, 131072) AS t(n)) WHERE c <> {function}(c)"
        ).fetchall()
    return "".join(row[0] for row in rows), "".join(row[1] for row in rows)


def at_least(lowest: int, value: Value, function: str) -> str:
    """The engines count differently from before a text's start."""
    advice = f"Keep {value.label} at {lowest} or more."
    if value.constant is None:
        return once(value, lambda n: f"CAST(IF({n} < {lowest}, {in_doubt(function, n, advice)}, {n}) AS INT)")
    if int(value.constant) < lowest:
        raise UntranslatableError(advice)
    return f"CAST({value} AS INT)"


def substring(value: Value, start: Value, length: Value | None = None) -> str:
    bounds = [at_least(1, start, "substring"), *([at_least(0, length, "substring")] if length else [])]
    return f"substring({value}, {', '.join(bounds)})"


def padded(function: str, value: Value, length: Value, filling: Value) -> str:
    if not filling.fixed:
        raise UntranslatableError("Pad with at least one character.")
    return f"{function}({value}, {at_least(0, length, function)}, {filling})"


def split(value: Value, separator: Value) -> str:
    if not separator.fixed:
        raise UntranslatableError("Split at one character or more.")
    pattern = "".join(rf"\x{{{ord(character):x}}}" for character in separator.fixed)
    return f"split({value}, {text(pattern)}, -1)"
