"""The small value types of a model file, each with the message for getting it wrong."""

import re
from datetime import timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, PlainValidator, WithJsonSchema

from mspp_dagster.errors import suggest
from mspp_dagster.model.periods.period import parse_period
from mspp_dagster.model.reads import NAME
from mspp_dagster.model.tables import SQL_TYPES

CURRENT_PERIOD = re.compile(r"current\s*(?:([+-])\s*(\d{1,3}))?")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION_PART = r"(\d{1,5}(?:\.\d+)?)\s*([smhdw])\s*"
_LEAST_MEMORY = 500 * 10**6
_CRON_WORDS = ("@hourly", "@daily", "@weekly", "@monthly")
_CRON_FIELDS = [
    (range(60), ""),
    (range(24), ""),
    (range(1, 32), "l"),
    (range(1, 13), "jan feb mar apr may jun jul aug sep oct nov dec"),
    (range(8), "sun mon tue wed thu fri sat"),
]
_SHORT_MONTHS = {"2": 29, "feb": 29} | dict.fromkeys(["4", "6", "9", "11", "apr", "jun", "sep", "nov"], 30)
_TYPE_SLIPS = {
    **dict.fromkeys(["string", "str", "varchar", "char"], "text"),
    **dict.fromkeys(["int", "bigint", "long"], "integer"),
    **dict.fromkeys(["float", "double", "real"], "number"),
    **dict.fromkeys(["decimal", "numeric"], "decimal(18,2)"),
    "datetime": "timestamp",
}


def as_list(value: Any) -> Any:
    """Let `writes: balance` stand for `writes: [balance]`."""
    return [value] if isinstance(value, str) else value


def _duration(value: Any) -> timedelta:
    if not isinstance(value, str) or not re.fullmatch(f"(?:{_DURATION_PART})+", value):
        raise ValueError(f'"{value}" is not a length of time. Write one like 30s, 10m, 2h, 20d or 1w.')
    return timedelta(seconds=sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION_PART, value)))


def _signed_duration(value: Any) -> timedelta:
    is_negative = isinstance(value, str) and value.startswith("-")
    return -_duration(value[1:]) if is_negative else _duration(value)


def _size(value: Any, of: str = "disk space") -> int:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([mgt])(i?)b?", str(value), re.IGNORECASE | re.ASCII)
    if not found:
        raise ValueError(f'"{value}" is not an amount of {of}. Write one like 800MB, 4GB or 1.5GiB.')
    return int(float(found[1]) * (1024 if found[3] else 1000) ** (2 + "mgt".index(found[2].lower())))


def _memory(value: Any) -> int:
    size = _size(value, "memory")
    if size < _LEAST_MEMORY:
        raise ValueError(f'"{value}" is too little memory to work in. Allow at least 500MB.')
    return size


def _column_type(value: str) -> str:
    name = value.lower().replace(" ", "")
    if name in SQL_TYPES:
        return name
    if match := re.fullmatch(r"decimal\((\d{1,2}),(\d{1,2})\)", name):
        if 1 <= int(match[1]) <= 38 and int(match[2]) <= int(match[1]):
            return name
        raise ValueError(f'"{value}" needs 1 to 38 digits in all, and no more than that after the point.')
    if name.startswith("decimal("):
        raise ValueError('Write a decimal like "decimal(18,2)", with the quotes when it is inside braces.')
    hint = suggest(_TYPE_SLIPS.get(name, name), [*SQL_TYPES, "decimal(18,2)"])
    raise ValueError(f'"{value}" is not a type.{hint}')


def _first_period(value: str) -> str:
    parse_period(value)
    return value


def _last_period(value: str) -> str:
    return value if CURRENT_PERIOD.fullmatch(value) else _first_period(value)


def _header(value: Any) -> int:
    rows = {"false": "0", "true": "1"}.get(str(value).lower(), str(value))
    if not rows.isdecimal() or value == "0":
        raise ValueError(f'"{value}" is neither a row number, counted from 1, nor false.')
    return int(rows)


def _encoding(value: str) -> str:
    try:
        "".encode(value)
    except LookupError:
        raise ValueError(f'"{value}" is not an encoding. Write one like windows-1250 or latin-1.') from None
    return value


def _delimiter(value: str) -> str:
    value = "\t" if value.lower() in ("tab", r"\t") else value
    if len(value) != 1 or value in '"\r\n':
        raise ValueError('A delimiter is one character in quotes, such as ";", or the word tab.')
    return value


def _timezone(value: str) -> str:
    try:
        ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{value}" is not a time zone.{suggest(value, available_timezones())}') from None
    return value


def is_address(value: str) -> bool:
    return re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", value, re.ASCII) is not None


def _address(value: str) -> str:
    if not is_address(value):
        raise ValueError(f'"{value}" is not a mail address. Write one like team@example.org.')
    return value


def _name(value: str) -> str:
    if not re.fullmatch(NAME, value):
        raise ValueError(f'"{value}" may have only ASCII letters, digits and underscores.')
    return value


def _cron(value: str) -> str:
    fields = value.lower().split()
    if value not in _CRON_WORDS and (len(fields) != 5 or not all(map(_is_cron_field, fields, _CRON_FIELDS))):
        raise ValueError(f'"{value}" is not a cron expression. Write five fields, like "0 6 * * 1-5".')
    first_day = min(map(int, re.findall(r"(?:^|,)(\d+)", fields[2])), default=1) if fields[2:] else 1
    if first_day > 29 and all(
        _SHORT_MONTHS.get(month.lstrip("0"), 31) < first_day for month in fields[3].split(",")
    ):
        raise ValueError(f'"{value}" would never come: that month has no day {first_day}.')
    return value


def _is_cron_field(field: str, allowed: tuple[range, str]) -> bool:
    numbers, names = allowed
    value = "(?:" + "|".join([*(f"0?{number}" for number in numbers), *names.split()]) + ")"
    part = rf"(?:\*|{value}(?:-{value})?)(?:/[1-9]\d?|#[1-5])?"
    return re.fullmatch(f"{part}(?:,{part})*", field) is not None


# An editor that checks the file against the JSON Schema sees 2014 as a number and true as a boolean.
_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})

Text = Annotated[str, _SCALAR]
Texts = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=list[Text] | Text)]
Duration = Annotated[timedelta, PlainValidator(_duration), WithJsonSchema({"type": "string"})]
SignedDuration = Annotated[timedelta, PlainValidator(_signed_duration), WithJsonSchema({"type": "string"})]
Size = Annotated[int, PlainValidator(lambda value: _size(value)), WithJsonSchema({"type": "string"})]
Memory = Annotated[int, PlainValidator(_memory), WithJsonSchema({"type": "string"})]
ColumnType = Annotated[str, AfterValidator(_column_type)]
FirstPeriod = Annotated[str, AfterValidator(_first_period), _SCALAR]
LastPeriod = Annotated[str, AfterValidator(_last_period), _SCALAR]
HeaderRow = Annotated[int, PlainValidator(_header), WithJsonSchema({"type": ["integer", "boolean"]})]
Encoding = Annotated[str, AfterValidator(_encoding)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Name = Annotated[str, AfterValidator(_name)]
Cron = Annotated[str, AfterValidator(_cron)]
Address = Annotated[str, AfterValidator(_address)]
Addresses = Annotated[list[Address], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]
