"""What the two kinds of workflow share on Spark: staging, surrogate keys, and the sum of the pieces."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import polars as pl
import pyarrow.parquet as pq

from mspp_dagster.engines.queries.partitioning import split
from mspp_dagster.engines.quoting import literal
from mspp_dagster.engines.spark.engine import Files, SparkEngine
from mspp_dagster.engines.spark.shuffling import RowGroups, SentRows, Step, cores_of, shuffled, stretches
from mspp_dagster.warehouse.extraction.records import Extract
from mspp_dagster.warehouse.intake import Intake
from mspp_dagster.warehouse.mappings.running import ORDER
from mspp_dagster.warehouse.posting import NAMED, PART
from mspp_dagster.warehouse.relations import Relations
from mspp_dagster.warehouse.spark.executor_store import VARIANTS, ExecutorTask, PieceOutcome

T = TypeVar("T", bound=Intake)

EVENTS = "events"
STAGED, FIRSTS = "staged events", "first mentions"
"""Relations of the load alone."""


def stage(relations: Relations, events: pl.DataFrame) -> None:
    """Put events aside for the executors, with where each name first occurs.

    The events have names and no keys yet. They are in the order in which names get keys.
    """
    relations.add(STAGED, events)
    order = [name if name in events else pl.lit(0).alias(name) for name in ORDER]
    firsts = (
        events.select(*order, dimension=pl.lit(name), name=name).drop_nulls().unique("name", keep="first")
        for name in NAMED
    )
    relations.add(FIRSTS, pl.concat(firsts))


def frames_in(stretch: RowGroups) -> Iterator[pl.DataFrame]:
    """The rows of some row groups, a frame at a time."""
    with pq.ParquetFile(stretch.path) as file:
        yield from map(pl.DataFrame, file.iter_batches(PART, stretch.groups))


class BulkLoad:
    """The driver's side of one load on Spark: it hands out the work, and adds up what the pieces make."""

    def __init__(self, intake: Intake, extract: Extract, spark: SparkEngine) -> None:
        assert spark.jobs is not None
        self.spark, self._jobs = spark, spark.jobs
        self._intake, self._extract, self._workflow_store = intake, extract, intake.workflow_store
        self._folder = spark.new_folder()
        self._folder.mkdir()
        self._own: dict[str, list[Path]] = {STAGED: [], FIRSTS: [], VARIANTS: []}

    def executor_task(self, intake: T, events: int = 0) -> ExecutorTask[T]:
        """A task with the workflow's store as it is now, and enough pieces for so many more events."""
        pieces = (
            max(cores_of(self._jobs), -(-(events + self._workflow_store.rows(EVENTS)) // PART))
            if events
            else 1
        )
        return ExecutorTask.of(intake, self._extract, self._folder, pieces)

    @property
    def has_staged(self) -> bool:
        """Whether any staged events wait for the next step."""
        return bool(self._own[STAGED])

    def take_staged(self) -> list[Path]:
        """The files of the staged events, which are then no longer held as staged."""
        paths, self._own[STAGED] = self._own[STAGED], []
        return paths

    def run(
        self,
        paths: Iterable[Path],
        read: Callable[[RowGroups], Iterable[object]],
        steps: Sequence[Step],
        pieces: int,
    ) -> list[object]:
        """Run the steps on Spark, and take over what the pieces have made. Returns their other results."""
        results = shuffled(self._jobs, list(stretches(paths)), read, steps, pieces)
        self.adopt([result for result in results if isinstance(result, PieceOutcome)])
        return [result for result in results if not isinstance(result, PieceOutcome)]

    def adopt(self, outcomes: Sequence[PieceOutcome]) -> None:
        """Take the pieces' files, counts, rejects and totals into the load."""
        state, before = self._workflow_store.state, self._workflow_store.state.get("postings", 0)
        totals = Counter[str](state.get("totals", {}))
        for outcome in outcomes:
            for file in outcome.made:
                if file.relation in self._own:
                    self._own[file.relation].append(Path(file.path))
                else:
                    self._workflow_store.keep(file.relation, Path(file.path), file.rows)
            self._intake.tally.added += outcome.added
            self._intake.rejects += outcome.rejects
            if outcome.state.get("postings", 0) > before:
                totals.update(outcome.state["totals"])
                state |= outcome.state
        if state.get("postings", 0) > before:
            totals[VARIANTS] = self._post_variants()
            state["totals"] = {name: amount for name, amount in sorted(totals.items()) if amount}

    def keyed(self) -> Files:
        """Gives keys to the new names, and returns the staged events with keys for their names."""
        known = [
            f"SELECT {literal(name)} AS dimension, name FROM {self._stored(f'names.{name}')}"
            for name in NAMED
            if self._workflow_store.of(f"names.{name}")
        ]
        order = ", ".join(ORDER)
        if self._own[FIRSTS]:
            not_known = f"ANTI JOIN ({' UNION ALL '.join(known)}) USING (dimension, name) " if known else ""
            new = self.spark.run(
                f"SELECT dimension, name, row_number() OVER (PARTITION BY dimension ORDER BY {order}) AS nth "
                f"FROM (FROM {self._table(self._own[FIRSTS])} {not_known}"
                f"QUALIFY row_number() OVER (PARTITION BY dimension, name ORDER BY {order}) = 1) "
                "ORDER BY dimension, nth"
            )
            last = {name: self._workflow_store.rows(f"names.{name}") for name in NAMED}
            for frame in _streamed(new):
                for (name,), part in frame.partition_by("dimension", as_dict=True).items():
                    keys = (pl.col("nth") + last[name]).cast(pl.UInt32)
                    self._intake.relations.add(f"names.{name}", part.select(key=keys, name="name"))
        keys_of, joins = [], []
        for name in NAMED:
            has_names = bool(self._workflow_store.of(f"names.{name}"))
            keys_of.append(f"CAST({f'{name}s.key' if has_names else 'NULL'} AS BIGINT) AS {name}_key")
            if has_names:
                joins.append(
                    f"LEFT JOIN {self._stored(f'names.{name}')} AS {name}s ON {name}s.name = e.{name}"
                )
        return self.spark.run(
            f"SELECT e.* EXCLUDE ({', '.join(NAMED)}), {', '.join(keys_of)} "
            f"FROM {self._table(self.take_staged())} AS e {' '.join(joins)}"
        )

    def by_instance(self, pieces: int) -> Callable[[pl.DataFrame], Iterator[SentRows]]:
        """A function that splits events into pieces by instance.

        Neighbouring keys go together, so that a search for one reads few files.
        """
        return partial(_by_instance, self._workflow_store.rows("names.instance") // pieces + 1)

    def _post_variants(self) -> int:
        """Returns how many are in use."""
        moved, self._own[VARIANTS] = self._own[VARIANTS], []
        parts = [f"SELECT variant, instances, instances AS moved FROM {self._table(moved)}"] if moved else []
        if self._workflow_store.of(VARIANTS):
            parts.append(f"SELECT variant, instances, 0 AS moved FROM {self._stored(VARIANTS)}")
        if not parts:
            return 0
        sums = "sum(instances)::BIGINT AS instances, sum(moved)::BIGINT AS moved"
        posting, in_use = pl.lit(self._workflow_store.state["postings"], pl.Int64), 0
        for frame in _streamed(
            self.spark.run(f"SELECT variant, {sums} FROM ({' UNION ALL '.join(parts)}) GROUP BY variant")
        ):
            in_use += int((frame["instances"] > 0).sum())
            moves = frame.filter(pl.col("moved") != 0).select("variant", instances="moved", posting=posting)
            self._intake.relations.add(VARIANTS, moves)
        return in_use

    def _stored(self, relation: str) -> str:
        return self._table(list(map(self._workflow_store.path, self._workflow_store.of(relation))))

    def _table(self, paths: Sequence[Path]) -> str:
        """A column that some files lack is empty in their rows."""
        alike: dict[tuple[tuple[str, str], ...], list[Path]] = {}
        for path in paths:
            alike.setdefault(tuple(self.spark.files(path).columns), []).append(path)
        tables = (f"FROM {self.spark.stand_in(Files(some, columns))}" for columns, some in alike.items())
        return f"({' UNION ALL BY NAME '.join(tables)})"


def named(frame: pl.DataFrame, files: Files) -> pl.DataFrame:
    """The rows of a result, with the names and types that the workflow's store has."""
    frame = frame.rename(dict(zip(files.fields, (name for name, _ in files.columns), strict=True)))
    return frame.cast({f"{name}_key": pl.UInt32 for name in NAMED if f"{name}_key" in frame})


def _streamed(files: Files) -> Iterator[pl.DataFrame]:
    return (named(frame, files) for stretch in stretches(files.paths) for frame in frames_in(stretch))


def _by_instance(span: int, events: pl.DataFrame) -> Iterator[SentRows]:
    parts = split(events.to_arrow(), events["instance_key"] // span) if events.height else ()
    return (SentRows(piece, EVENTS, table) for piece, table in parts)
