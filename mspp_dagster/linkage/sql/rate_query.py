"""The query that gives a pair's rates. A row is flagged and not joined, so it counts once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.linkage.kernel.measures import NOISE
from mspp_dagster.linkage.sql.tables import Range, Side, Tables
from mspp_dagster.model.linkage.definitions import Key, Stratum
from mspp_dagster.model.linkage.entries import AGGREGATES
from mspp_dagster.model.linkage.integrability import IdentifierLink
from mspp_dagster.model.linkage.pairs import Pair

_LINK = "identifier, left_column, right_column, period"
_CELL = f"{_LINK}, stratum, stratum_column, stratum_value"
_DEEPEST = 99
"""Ends the climb in a hierarchy that runs in a circle."""

_AGGREGATES = {
    "sum": "COALESCE(SUM({0}), 0)",
    "count": "COUNT({0})",
    "count_distinct": "COUNT(DISTINCT {0})",
    "mean": "CAST(SUM({0}) AS DOUBLE) / NULLIF(COUNT({0}), 0)",
}


def rate_query(tables: Tables, pair: Pair, links: Sequence[IdentifierLink]) -> tuple[dict[str, str], str]:
    """The common table expressions, and the final SELECT."""
    steps: dict[str, str] = {}
    strata = [f"stratum_{number}" for number, _ in enumerate(pair.strata, 1)]
    measures = [f"measure_{number}" for number, _ in enumerate(pair.measures, 1)]
    flagged = []
    for link in links:
        rows = _union(_flagged(tables, pair, link, key, [*strata, *measures], steps) for key in link.left)
        parts = _parts(link.left[0])
        # A number stands for a composite, and for identifiers of different types in one column.
        filled = " AND ".join(f"{part} IS NOT NULL" for part in parts)
        ranked = f"CASE WHEN {filled} THEN DENSE_RANK() OVER (ORDER BY {', '.join(parts)}) END"
        columns = [
            f"{_text(link.identifier)} AS identifier",
            f"{_text(link.left_column)} AS left_column",
            f"{_text(link.right_column)} AS right_column",
            "period",
            f"{parts[0] if len(parts) == len(links) == 1 else ranked} AS id",
            *("linked", *strata, *measures),
        ]
        flagged.append(f"SELECT {', '.join(columns)} FROM ({rows}) AS f")
    steps["_joined"] = _union(flagged)

    def cells(stratum: Stratum | None, value: str, source: str = "_joined") -> str:
        concept = stratum.concept if stratum else None
        column = stratum.column if stratum and pair.is_of_table else None
        names = [
            f"{_text(concept)} AS stratum",
            f"{_text(column)} AS stratum_column",
            f"{value} AS stratum_value",
        ]
        return f"SELECT {', '.join([_LINK, *names, 'id', 'linked', *measures])} FROM {source}"

    every = [cells(None, _text(None))]
    for name, stratum in zip(strata, pair.strata, strict=True):
        every.append(cells(stratum, name))
        if stratum.hierarchy:
            every.append(cells(stratum, "ancestor", _ancestors(tables, pair, stratum.hierarchy, name, steps)))
    steps["_cells"] = _union(every)
    figures = [*_figures("count_distinct", "id", "", False)]
    for name, measure in zip(measures, pair.measures, strict=True):
        repeated = sum(candidate.column == measure.column for candidate in pair.measures) > 1
        is_floating = tables.is_floating(pair.left, measure.column)
        stem = f"{measure.concept}_{measure.column}" if repeated else measure.column
        for aggregate in measure.aggregates:
            prefix = f"{stem}_{aggregate}_"
            figures += _figures(AGGREGATES[aggregate], name, prefix, is_floating)
    order = ", ".join(f"{name} NULLS FIRST" for name in _CELL.split(", "))
    return steps, f"SELECT {_CELL}, {', '.join(figures)} FROM _cells GROUP BY {_CELL} ORDER BY {order}"


def _flagged(
    tables: Tables, pair: Pair, link: IdentifierLink, key: Key, carried: Sequence[str], steps: dict[str, str]
) -> str:
    """Each row of one of the left's tables, with whether it links."""
    among, number = [*link.left, *link.right], len(steps) // 2 + 1
    left, matched = f"_left_{number}", f"_matched_{number}"
    side = tables.side(key, "t", among).as_left()
    values = [
        *(tables.text(key.dataset, stratum.column, "t") for stratum in pair.strata_by_table[key.dataset]),
        *(tables.column(key.dataset, measure.column, "t") for measure in pair.measures),
    ]
    named, own = _named(side, "l")
    others = {"period": side.label, **dict(zip(carried, values, strict=True))}
    steps[left] = f"SELECT {_select(named | others)} FROM {side.source}"
    names = ", ".join(named)
    found = []
    for other in link.right:
        right = tables.side(other, "t", among)
        their_columns, theirs = _named(right, "r")
        found.append(
            f"SELECT {names} FROM (SELECT DISTINCT {names} FROM {left}) AS l WHERE EXISTS (SELECT 1 FROM "
            f"(SELECT {_select(their_columns)} FROM {right.source}) AS r WHERE {own.linking(theirs)})"
        )
    steps[matched] = " UNION ".join(found)
    columns = ", ".join(f"l.{name}" for name in (*_parts(key), *others))
    on = " AND ".join(f"m.{name} = l.{name}" for name in named)
    flag = "CASE WHEN m.id_1 IS NULL THEN 0 ELSE 1 END AS linked"
    return f"SELECT {columns}, {flag} FROM {left} AS l LEFT JOIN {matched} AS m ON {on}"


def _named(side: Side, alias: str) -> tuple[dict[str, str], Side]:
    """The side's expressions under names, and the side as seen through those."""
    named = {f"id_{number}": part for number, part in enumerate(side.parts, 1)}
    parts = [f"{alias}.{name}" for name in named]

    def through(prefix: str, bounds: Range | None) -> Range | None:
        if bounds is None:
            return None
        named[f"{prefix}_starts"], named[f"{prefix}_ends"] = bounds
        return f"{alias}.{prefix}_starts", f"{alias}.{prefix}_ends"

    return named, replace(
        side,
        source=alias,
        parts=parts,
        period=through("period", side.period),
        own_time=through("time", side.own_time),
        thursday=through("thursday", side.thursday),
    )


def _ancestors(tables: Tables, pair: Pair, hierarchy: str, stratum: str, steps: dict[str, str]) -> str:
    """The rows again, once for each member above their own."""
    edges, above = f"_edges_{stratum}", f"_above_{stratum}"
    side = tables.source(hierarchy, "t")
    member, parent = (tables.text(hierarchy, name, "t") for name in ("member", "parent"))
    source, during, same = side.source, "''", ""
    if side.period and pair.periods is not None:
        calendar = tables.calendar(pair.links[0].left[0].dataset, "p")
        source += f" JOIN {calendar.source} ON {calendar.shares_period_with(side)}"
        during, same = "p.period", " AND a.during = period"
    steps[edges] = (
        f"SELECT {during} AS during, {member} AS member, {parent} AS parent FROM {source} "
        f"WHERE {member} <> {parent}"
    )
    steps[f"{above} (during, member, ancestor, depth)"] = (
        f"SELECT during, member, parent, 1 FROM {edges} UNION ALL "
        f"SELECT a.during, a.member, e.parent, a.depth + 1 FROM {above} AS a "
        f"JOIN {edges} AS e ON e.during = a.during AND e.member = a.ancestor WHERE a.depth < {_DEEPEST}"
    )
    pairs = f"SELECT DISTINCT during, member, ancestor FROM {above}"
    return f"_joined JOIN ({pairs}) AS a ON a.member = {stratum}{same}"


def _figures(function: str, value: str, prefix: str, is_floating: bool) -> Iterator[str]:
    total = _AGGREGATES[function].format(value)
    linked = _AGGREGATES[function].format(f"CASE WHEN linked = 1 THEN {value} END")
    rate = f"CAST({linked} AS DOUBLE) / NULLIF({total}, 0)"
    if is_floating and function in ("sum", "mean"):
        rate = f"CASE WHEN ABS(SUM({value})) > SUM(ABS({value}) * {NOISE}) THEN {rate} END"
    for name, figure in (("total", total), ("linked", linked), ("rate", rate)):
        yield f"{figure} AS {identifier(prefix + name)}"


def _parts(key: Key) -> list[str]:
    return [f"id_{number}" for number, _ in enumerate(key.columns, 1)]


def _select(named: dict[str, str]) -> str:
    return ", ".join(f"{value} AS {name}" for name, value in named.items())


def _text(value: str | None) -> str:
    return "CAST(NULL AS TEXT)" if value is None else literal(value)


def _union(selects: Iterable[str]) -> str:
    return " UNION ALL ".join(selects)
