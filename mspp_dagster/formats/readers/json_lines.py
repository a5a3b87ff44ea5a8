"""JSON Lines: one object on each line. Numbers are never parsed, so they keep their digits."""

import json
from collections.abc import Iterator
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.limits import MAX_DEPTH, TOO_DEEP
from mspp_dagster.formats.readers.named_fields import MAX_NAME, Fields, named_table
from mspp_dagster.formats.readers.stored_values import from_digits
from mspp_dagster.formats.readers.text.records import decoded, numbered_lines
from mspp_dagster.formats.readers.text_table import TextTable


class _Number(str):
    """A JSON number, kept as the digits that the file has."""

    __slots__ = ()


# An object becomes a tuple of pairs, since a dict would hide a key that appears twice.
_decode = json.JSONDecoder(
    parse_int=_Number, parse_float=_Number, parse_constant=_Number, object_pairs_hook=tuple
).decode


def json_lines_table(delivery: InputFile, folder: Path) -> TextTable:
    return named_table(lambda: _records(delivery), delivery, folder, stored_numbers=True)


def _records(delivery: InputFile) -> Iterator[tuple[int, Fields]]:
    advice = "JSON Lines has one whole object on each line."
    with decoded(delivery) as file:
        for line, text in numbered_lines(file, delivery):
            if text.isspace():
                continue
            fields: Fields = []
            try:
                if not isinstance(record := _decode(text.rstrip()), tuple):
                    raise delivery.error(f"the line is not an object. {advice}", line)
                _flatten(record, "", 1, fields)
            except json.JSONDecodeError as error:
                raise delivery.error(
                    f"the JSON breaks at character {error.pos + 1}. {advice}", line
                ) from None
            except RecursionError:
                raise delivery.error(TOO_DEEP, line) from None
            yield line, fields


def _flatten(pairs: tuple[tuple[str, object], ...], prefix: str, depth: int, fields: Fields) -> None:
    if depth > MAX_DEPTH:
        raise RecursionError
    for key, value in pairs:
        if isinstance(value, str):
            fields.append((prefix + key, from_digits(value) if type(value) is _Number else value))
        elif isinstance(value, tuple):
            # A name past the limit is refused all the same. Cutting it spares a copy for each field.
            _flatten(value, f"{prefix}{key}_"[: MAX_NAME + 1], depth + 1, fields)
        else:
            fields.append((prefix + key, "" if value is None else _written(value, depth + 1)))


def _written(value: object, depth: int) -> str:
    """As JSON again, which is how a list is stored."""
    if not isinstance(value, list | tuple):
        return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return f"[{','.join(_written(item, depth + 1) for item in value)}]"
    return "{" + ",".join(f"{_written(key, depth)}:{_written(item, depth + 1)}" for key, item in value) + "}"
