"""Proposes shared identifiers among columns that have no concept, from the values that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from rapidfuzz import fuzz

from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.linkage.diagnosis.findings import IdentifierSuggestion
from mspp_dagster.linkage.kernel.comparing import kind_of
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.model.linkage.definitions import Semantics

_FEWEST_SHARED = 3
_LEAST_SHARE = 0.5
_KEY_LIKE = 0.9
"""The share of a column's values that must be distinct."""
_MANY = 50
_SHORT_NUMBER = r"^-?\d{1,5}$"
_WORDS = r"\pL\s+\pL|\p{Lu}\p{Ll}{3,}(\s|$)"
"""A name or an address is shared too, and is no identifier."""


class _Column(NamedTuple):
    """A column that may be an identifier, with what its values look like."""

    dataset: str
    name: str
    concept: str | None
    filled: int
    distinct: int
    is_short_number: bool
    is_words: bool

    @property
    def uniqueness(self) -> float:
        return self.distinct / self.filled


def suggest_identifiers(
    engine: Engine, sources: Sequence[LinkSource], semantics: Semantics | None
) -> list[IdentifierSuggestion]:
    """The pairs of columns that look like one identifier, given one source for each dataset.

    All columns are compared in one pass, by grouping on the value.
    """
    execute = engine.connection.execute
    columns: list[_Column] = []
    with explained():
        execute("CREATE OR REPLACE TEMP TABLE held (place INTEGER, value VARCHAR, rows BIGINT)")
        try:
            for source in sources:
                table = engine.select(Table([("", path) for path in source.paths], source.rows))
                for name, concept in _candidates(source, semantics):
                    value, place = identifier(name), len(columns)
                    execute(
                        f"INSERT INTO held SELECT {place}, CAST({value} AS VARCHAR), count(*) FROM ({table}) "
                        f"WHERE {value} IS NOT NULL GROUP BY {value}"
                    )
                    mostly = "avg(regexp_matches(value, ?)::INT) > 0.5"
                    (facts,) = execute(
                        f"SELECT sum(rows), count(*), {mostly}, {mostly} FROM held WHERE place = {place}",
                        [_SHORT_NUMBER, _WORDS],
                    ).fetchall()
                    columns.append(_Column(source.collection.dataset, name, concept, *facts))
            groups = execute(
                "SELECT places, count(*) FROM (SELECT list_sort(list(place)) AS places FROM held WHERE value "
                "IN (SELECT value FROM held GROUP BY value HAVING count(*) > 1) GROUP BY value) "
                "GROUP BY places"
            ).fetchall()
        finally:
            execute("DROP TABLE held")
    shared: Counter[tuple[int, int]] = Counter()
    for places, count in groups:
        shared.update(dict.fromkeys(combinations(places, 2), count))
    found = (
        _judge(columns[first], columns[second], count) for (first, second), count in sorted(shared.items())
    )
    return sorted(filter(None, found), key=lambda suggestion: -suggestion.shared)


def _candidates(source: LinkSource, semantics: Semantics | None) -> Iterator[tuple[str, str | None]]:
    profile = semantics and semantics.profiles.get(source.collection.dataset)
    keys = {key.label.lower(): key.identifier for key in profile.keys} if profile else {}
    for name, field in source.fields.items():
        is_free = not profile or name in keys or name not in profile.tagged
        if is_free and kind_of(field.type) in ("integer", "text"):
            yield field.name, keys.get(name)


def _judge(first: _Column, second: _Column, shared: int) -> IdentifierSuggestion | None:
    left, right = sorted((first, second), key=lambda column: column.uniqueness)
    fewer = min(left.distinct, right.distinct)
    if left.dataset == right.dataset or (left.concept and right.concept) or right.is_words:
        return None
    if shared < max(_FEWEST_SHARED, _LEAST_SHARE * fewer):
        return None
    alike = _are_named_alike(left, right)
    # Any two columns of small numbers overlap, and two panels repeat their identifiers on both sides.
    is_chance = left.is_short_number and not alike
    is_panel = left.name.lower() == right.name.lower() and shared >= _MANY and not left.is_short_number
    if is_chance or (right.uniqueness < _KEY_LIKE and not is_panel):
        return None
    rates = shared / left.distinct, shared / right.distinct
    return IdentifierSuggestion(
        left.dataset, left.name, right.dataset, right.name, shared, *rates, left.concept or right.concept
    )


def _are_named_alike(left: _Column, right: _Column) -> bool:
    """`customer_id` is named like the `id` of `customers`."""
    names = (right.name, f"{right.dataset}_{right.name}", right.dataset)
    return any(fuzz.ratio(left.name.lower(), name.lower()) >= 80 for name in names)
