"""The sums of a table's columns, for those where a sum means something and counts nothing twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.model.tables import PERIOD_COLUMN

_TOTAL_LABEL = r"(?i)_t|tot|all|sum|(grand |sub-?)?totals?\b.*"
_ROUNDING = 0.001
"""How far a rounded total may lie from the sum of its parts, as a share of it."""
MOST_CODES = 20_000
"""A column with more values names records, and is no classification."""


@dataclass(frozen=True)
class Summing:
    """What the model says about adding up a dataset's rows. Column names are in lower case."""

    columns: frozenset[str] = frozenset()
    """Those that can be summed."""
    labels: frozenset[str] = frozenset()
    """Those that name a record or a group, even if they hold numbers."""
    hierarchies: Mapping[str, Sequence[Table]] = field(default_factory=dict)
    """For a label, tables with the columns `member` and `parent`."""


@dataclass(frozen=True)
class Sums:
    """Queries over one version, or over a series of them period by period."""

    engine: Engine
    select: str
    with_period: bool
    labels: Sequence[str]
    """The columns that tell its rows apart."""
    summing: Summing

    def query(self, columns: Sequence[str], form: str) -> str:
        """A row for each period and column: `_period`, `name`, `total`, `is_sound` and `hides_total`.

        Rows that are totals of others are left out. The sum is sound if the highest rows give the same as
        the lowest: otherwise parts are missing, or overlap. A table of one row is its own total.
        """
        levels = [self._level(label) for label in self.labels]
        lowest = " AND ".join(f"NOT ({is_total})" for is_total, _ in levels) or "true"
        highest = " AND ".join(f"NOT ({is_part})" for _, is_part in levels) or "true"
        period = PERIOD_COLUMN if self.with_period else "''"
        named = [f"{identifier(label)} AS label_{number}" for number, label in enumerate(self.labels)]
        values = [f"TRY_CAST({identifier(name)} AS {form}) AS value_{n}" for n, name in enumerate(columns)]
        marks = [f"{period} AS {PERIOD_COLUMN}", f"{lowest} AS is_lowest", f"{highest} AS is_highest"]
        sums = [self._sum(name, f"value_{number}", form) for number, name in enumerate(columns)]
        return (
            f"WITH marked AS (SELECT {', '.join([*marks, *named, *values])} FROM ({self.select})) "
            + " UNION ALL ".join(sums)
        )

    def query_of_records(self, column: str, form: str) -> str:
        """What `query` gives for a series and one summable column, without keeping or grouping the rows.

        There must be one label, which names records: it is unique in a period, and has no hierarchy and more
        than MOST_CODES values.
        """
        (label,) = self.labels
        is_word = _is_total_word(f"CAST({identifier(label)} AS VARCHAR)")
        add, value = "fsum" if form == "DOUBLE" else "sum", f"TRY_CAST({identifier(column)} AS {form})"
        rows = f"SELECT {PERIOD_COLUMN}, {is_word} AS is_total, {value} AS value FROM ({self.select})"
        sums = (
            f"SELECT {PERIOD_COLUMN}, {add}(value) FILTER (NOT is_total) AS total, "
            f"if(bool_or(is_total), {add}(value) FILTER (is_total), total) AS whole, "
            f"count(*) FILTER (NOT is_total) AS parts, count(value) AS filled FROM ({rows}) GROUP BY 1"
        )
        halves = (
            f"SELECT {PERIOD_COLUMN} FROM ({rows}) JOIN sums USING ({PERIOD_COLUMN}) WHERE parts > 2 AND "
            f"CASE WHEN {_is_half('value::DOUBLE', 'total::DOUBLE')} THEN NOT is_total END"
        )
        return (
            f"WITH sums AS MATERIALIZED ({sums}) SELECT {PERIOD_COLUMN}, {literal(column)} AS name, total, "
            f"coalesce({_agree('total', 'whole')}, filled = 0) AS is_sound, "
            f"{PERIOD_COLUMN} IN ({halves}) AS hides_total FROM sums"
        )

    def _sum(self, name: str, value: str, form: str) -> str:
        head, groups = f"SELECT {PERIOD_COLUMN}, {literal(name)} AS name", f"GROUP BY {PERIOD_COLUMN}"
        if name.lower() not in self.summing.columns:
            return (
                f"{head}, any_value({value}) AS total, count(*) = 1 AS is_sound, false AS hides_total "
                f"FROM marked {groups}"
            )
        add = "fsum" if form == "DOUBLE" else "sum"
        parts, whole = (f"{add}({value}) FILTER ({level})" for level in ("is_lowest", "is_highest"))
        agree = _agree(parts, whole)
        labels = [f"label_{number}" for number in range(len(self.labels))]
        suspects = " UNION ".join(find(label, value) for label in labels for find in (_halves, _nested_codes))
        hides_total = f"{PERIOD_COLUMN} IN ({suspects})" if suspects else "false"
        return (
            f"{head}, {parts} AS total, coalesce({agree}, count({value}) = 0) AS is_sound, "
            f"{hides_total} AS hides_total FROM marked {groups}"
        )

    def _level(self, label: str) -> tuple[str, str]:
        """Tests of whether a row's label is the total of another that the table has, and is part of one."""
        text = f"CAST({identifier(label)} AS VARCHAR)"
        present = f"SELECT {text} FROM ({self.select})"
        is_word = _is_total_word(text)
        has_both = f"(SELECT bool_or({is_word}) AND NOT bool_and({is_word}) FROM ({self.select}))"
        if self.with_period:  # One period may have a total that the others lack.
            both = f"GROUP BY ALL HAVING bool_or({is_word}) AND NOT bool_and({is_word})"
            has_both = f"{PERIOD_COLUMN} IN (SELECT {PERIOD_COLUMN} FROM ({self.select}) {both})"
        is_total, is_part = f"{has_both} AND {is_word}", f"{has_both} AND NOT {is_word}"
        if tables := self.summing.hierarchies.get(label.lower()):
            edges = " UNION ".join(
                "SELECT member::VARCHAR AS member, parent::VARCHAR AS parent "
                f"FROM ({self.engine.select(table)})"
                for table in tables
            )
            pairs = (
                f"WITH RECURSIVE edges AS ({edges}), "
                "above AS (FROM edges UNION SELECT above.member, edges.parent "
                "FROM above JOIN edges ON edges.member = above.parent) "
                f"FROM above WHERE member <> parent AND member IN ({present}) AND parent IN ({present})"
            )
            is_total += f" OR coalesce({text} IN (SELECT parent FROM ({pairs})), false)"
            is_part += f" OR coalesce({text} IN (SELECT member FROM ({pairs})), false)"
        return is_total, is_part


def _is_total_word(text: str) -> str:
    """A test of whether a label says that it is a total. ROLLUP leaves the label of a total empty."""
    return f"coalesce(regexp_full_match(trim({text}), '{_TOTAL_LABEL}'), true)"


def _agree(parts: str, whole: str) -> str:
    return f"abs({parts}::DOUBLE - {whole}::DOUBLE) <= {_ROUNDING} * abs({whole}::DOUBLE)"


def _is_half(part: str, total: str) -> str:
    return f"abs(2 * {part} - {total}) < {_ROUNDING} * abs({part})"


def _halves(label: str, value: str) -> str:
    """The periods in which one of several labels has half of the sum, as a total by any name would."""
    return (
        f"(SELECT {PERIOD_COLUMN} FROM (SELECT {PERIOD_COLUMN}, fsum({value}::DOUBLE) AS part FROM marked "
        f"WHERE is_lowest GROUP BY {PERIOD_COLUMN}, {label}) WINDOW period AS (PARTITION BY {PERIOD_COLUMN}) "
        f"QUALIFY count(*) OVER period > 2 "
        f"AND {_is_half('part', 'sum(part) OVER period')})"
    )


def _nested_codes(label: str, value: str) -> str:
    """The periods in which most codes that begin several others are their sum, as A is of A1 and A2."""
    codes = (
        f"SELECT {PERIOD_COLUMN}, {label}::VARCHAR AS code, fsum({value}::DOUBLE) AS part FROM marked "
        f"WHERE is_lowest AND (SELECT approx_count_distinct({label}) FROM marked) <= {MOST_CODES} "
        "GROUP BY ALL"
    )
    beginnings = "unnest([left(code, size) FOR size IN range(1, least(length(code), 20))])"
    below = (
        f"SELECT {PERIOD_COLUMN}, code, sum(part) AS parts FROM "
        f"(SELECT {PERIOD_COLUMN}, {beginnings} AS code, part FROM codes) GROUP BY ALL HAVING count(*) > 1"
    )
    return (
        f"(WITH codes AS ({codes}) SELECT {PERIOD_COLUMN} FROM codes JOIN ({below}) "
        f"USING ({PERIOD_COLUMN}, code) GROUP BY ALL "
        f"HAVING avg((abs(part - parts) < {_ROUNDING} * abs(part))::INT) >= 0.5)"
    )
