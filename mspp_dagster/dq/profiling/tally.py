"""Counts all row rules for all cells in one scan."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mspp_dagster.dq.assessment.evaluations import CELL, FAILED, RULE, TOTAL, Count
from mspp_dagster.dq.profiling.asked import Within, has_values
from mspp_dagster.dq.profiling.codes import ALWAYS, by_code
from mspp_dagster.dq.profiling.fields import fields_beside
from mspp_dagster.dq.profiling.judged import JudgedRows
from mspp_dagster.dq.profiling.verdicts import RuleVerdict
from mspp_dagster.dq.profiling.workspace import ROW, SMALL, Workspace, hidden
from mspp_dagster.engines.quoting import identifier, literal


class RuleCounter:
    """The counts of a subject's row rules, in all and in each cell of its scopes."""

    def __init__(
        self,
        verdicts: Sequence[RuleVerdict],
        judged: JudgedRows,
        scopes: Mapping[str, str],
        workspace: Workspace,
    ) -> None:
        """`scopes` has the column of each scope."""
        self.verdicts, self.judged, self.workspace = verdicts, judged, workspace
        self._scopes = scopes
        self._scope_columns = [hidden(f"scope{number}") for number in range(len(scopes))]
        self._stored: str | None = None
        if judged.rows >= SMALL and judged.is_stored and not workspace.is_on_cluster:
            self.verdicts = verdicts = by_code(verdicts, judged, workspace)
        # A second reading costs a small table more than keeping the first, and a window could differ in it.
        if (
            judged.rows < SMALL
            or workspace.is_on_cluster
            or any(verdict.depends_on_order for verdict in verdicts)
        ):
            self._stored = workspace.create("TABLE", hidden("verdicts"), self._select(verdicts))
        self.cells = workspace.create("TABLE", hidden("cells"), self._counts())
        sums = ", ".join(f"sum(total{verdict.number}), sum(failed{verdict.number})" for verdict in verdicts)
        [found] = workspace.local.rows(f"SELECT {sums} FROM {self.cells}")
        self.totals = {
            verdict.check.name: Count(total or 0, failed or 0)
            for verdict, total, failed in zip(verdicts, found[::2], found[1::2], strict=True)
        }

    def failures(self, within: Within) -> list[int]:
        """How many rows within these scopes fail each verdict."""
        if not within:
            return [self.totals[verdict.check.name].failed for verdict in self.verdicts]
        sums = ", ".join(f"coalesce(sum(failed{verdict.number}), 0)" for verdict in self.verdicts)
        return list(
            self.workspace.rows(f"SELECT {sums} FROM {self.cells} WHERE {self._is_within(within)}")[0]
        )

    def _is_within(self, within: Within) -> str:
        columns = dict(zip(self._scopes, self._scope_columns, strict=True))
        return has_values({columns[scope]: value for scope, value in within.items()})

    def failing_rows(self, verdict: RuleVerdict, within: Within) -> str:
        """A query for the numbers of the rows within these scopes that fail a verdict, in no order."""
        source = self._stored or f"({self._select([verdict])})"
        return (
            f"SELECT {ROW} FROM {source} WHERE ({verdict.fails(verdict.column)}) AND "
            f"{self._is_within(within)}"
        )

    def cell_of(self, rows: str) -> tuple[str, str]:
        """The cell of a row of `rows`, which has the judged columns, and the join that finds it."""
        same = [
            f"{rows}.{identifier(column)} IS NOT DISTINCT FROM cells.{scope}"
            for column, scope in zip(self._scopes.values(), self._scope_columns, strict=True)
        ]
        if not same:
            return "CAST(NULL AS BIGINT)", ""
        return "cells.cell", f"JOIN {self.cells} AS cells ON {' AND '.join(same)}"

    def write(self, folder: Path) -> Path | None:
        """Write the counts by cell into `folder`, and return the file. None without scopes or rows."""
        if not self._scopes or not self.judged.rows:
            return None
        scopes = fields_beside(
            (RULE, CELL, TOTAL, FAILED),
            [
                (name, value, self.judged.columns[column])
                for (name, column), value in zip(self._scopes.items(), self._scope_columns, strict=True)
            ],
        )
        names = ", ".join(literal(verdict.check.name) for verdict in self.verdicts)
        totals, failures = (
            ", ".join(f"{count}{verdict.number}" for verdict in self.verdicts)
            for count in ("total", "failed")
        )
        path = folder / "counts.parquet"
        self.workspace.local.write(
            f"SELECT unnest([{names}]) AS {RULE}, cell AS {CELL}, unnest([{totals}]) AS {TOTAL}, "
            f"unnest([{failures}]) AS {FAILED}, {scopes} FROM {self.cells}",
            path,
        )
        return path

    def _select(self, verdicts: Sequence[RuleVerdict]) -> str:
        scopes = zip(map(identifier, self._scopes.values()), self._scope_columns, strict=True)
        columns = [*scopes, *((verdict.sql, verdict.column) for verdict in verdicts)]
        listed = ", ".join(f"{value} AS {name}" for value, name in columns)
        joins = " ".join(dict.fromkeys(verdict.join for verdict in verdicts))
        return f"SELECT {ROW}, {listed} FROM {self.judged.source} {joins}"

    def _counts(self) -> str:
        counts = []
        for verdict in self.verdicts:
            total = f"count({verdict.column})" if verdict.check.skips_nulls else "count(*)"
            passed = f"CAST(coalesce(count_if({verdict.column}), 0) AS BIGINT)"
            if verdict.sql == ALWAYS:
                total = passed = "count(*)"
            counts.append(f"{total} AS total{verdict.number}, {total} - {passed} AS failed{verdict.number}")
        source = self._stored or f"({self._select(self.verdicts)})"
        if not (scopes := ", ".join(self._scope_columns)):
            return f"SELECT {', '.join(counts)} FROM {source}"
        return (
            f"SELECT row_number() OVER (ORDER BY {scopes}) AS cell, {scopes}, {', '.join(counts)} "
            f"FROM {source} GROUP BY {scopes} ORDER BY cell"
        )
