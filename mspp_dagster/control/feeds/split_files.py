"""One delivery that holds many periods, told apart by a column.

Each period has the digest of its own rows, so a redelivery touches only those that changed. Finding
the digests means reading the delivery. That is done once, and kept in the cache with the rows.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from mspp_dagster.control.feeds.feed import NO_ROWS, Arrival, LoadedData, errors_about
from mspp_dagster.control.feeds.files import FileFeed
from mspp_dagster.control.feeds.period_values import by_period
from mspp_dagster.control.intake.accidents.stray_periods import IMPOSSIBLE, left_out, stray_periods
from mspp_dagster.control.intake.received import DeliveryReading, ReceivedDelivery
from mspp_dagster.control.intake.suspicions import RowSearch, Suspicion
from mspp_dagster.engines.queries.instants import has_offsets
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan
from mspp_dagster.errors import DataError, RunError, suggest
from mspp_dagster.model.definitions import Collection, Dataset, FileOrigin, Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import each_period, has_period, label, period_of
from mspp_dagster.model.tables import INSTANT
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import state_folder
from mspp_dagster.work.running.jobs import Job
from mspp_dagster.work.running.worker_tools import WorkerTools


@dataclass(frozen=True)
class Split:
    """How a delivery's rows fall into periods, or why it cannot be read."""

    error: str | None = None
    group: str = ""
    """The SQL expression whose text tells a row's period."""
    periods: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    """For each period, the digest of its rows and the values of that expression."""
    rows: dict[str, int] = field(default_factory=dict)
    """For each period, their number."""
    reading: DeliveryReading = field(default_factory=DeliveryReading)
    remarks: Sequence[str] = ()

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Split":
        """The split that was stored in the cache as JSON."""
        return replace(Split(**stored), reading=DeliveryReading.from_json(stored["reading"]))


class SplitFileFeed(FileFeed):
    """The feed of a dataset whose files hold several periods, told apart by its `period_column`."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        repository: Repository | None,
        origin: FileOrigin,
        fingerprints: Fingerprints,
        candidates: Mapping[str, Path],
    ) -> None:
        super().__init__(model, dataset, repository, origin, fingerprints, candidates)
        self._splits: dict[str, Split] = {}
        self._received: dict[str, ReceivedDelivery] = {}
        self._strays: dict[str, list[Suspicion]] = {}
        self._left_out: dict[str, str | None] = {}
        self._is_loaded: dict[str, bool] = {}

    def arrival(self, target: Collection) -> Arrival:
        if not self.members(target):
            return super().arrival(target)
        split = self._split(target)
        if split.error is not None:
            return Arrival(f"unreadable {super().arrival(target).digest}")
        return Arrival(split.periods[target.period][0] if target.period in split.periods else NO_ROWS)

    def load(self, target: Collection, job: Job) -> LoadedData:
        from mspp_dagster.engines.engine import explained

        split, folder = self._split(target), self._folder(target)
        if split.error is not None:
            raise DataError(split.error)
        job.log(f"Loading {target.period} from {self.name(target)}.")
        for remark in filter(None, [*split.remarks, self._count_left_out(target)]):
            job.warn(remark)
        values = split.periods.get(target.period, ("", []))[1]
        sql = f"SELECT * FROM {parquet_scan(folder / 'rows.parquet')} WHERE {_among(split, values)}"
        with explained(), errors_about(f"{self.name(target)}, {target.period}"):
            rows = job.tools.loader.write(sql, self.dataset.shape, job.path(target))
        suspicions = [
            *self.lost_period(target, job),
            *self.misplaced_files(target, job),
            *self._stray_rows(target),
        ]
        return LoadedData(rows, self.member_notes(target), self._whole(target), suspicions)

    @contextlib.contextmanager
    def read_ahead(self, target: Collection, tools: WorkerTools) -> Iterator[ReceivedDelivery | None]:
        yield self._whole(target) if self.members(target) and self._split(target).error is None else None

    def stray_rows(self, target: Collection) -> Sequence[Suspicion]:
        strays = self._stray_rows(target) if self.members(target) else ()
        return strays if strays and not self._was_loaded(target) else ()

    def left_out(self, target: Collection) -> str | None:
        counted = self._count_left_out(target) if self.members(target) else None
        return counted if counted and not self._was_loaded(target) else None

    @cached_property
    def _targets(self) -> dict[str, list[Collection]]:
        """The dataset's collections, by the name of their delivery."""
        found: dict[str, list[Collection]] = {}
        for period in each_period(self.dataset.periods):
            target = Collection(self.dataset.name, label(period))
            found.setdefault(self.name(target), []).append(target)
        return found

    def _whole(self, target: Collection) -> ReceivedDelivery:
        """The delivery with all its periods, since the gate takes or refuses a file as a whole."""
        name, split = self.name(target), self._split(target)
        if name not in self._received:
            targets = self._targets[name]
            beyond = split.periods.keys() - {taken.period for taken in targets}
            untaken = [value for period in beyond for value in split.periods[period][1]]
            self._received[name] = replace(
                self.received(target, self._folder(target) / "rows.parquet", split.reading),
                targets=targets,
                period_digests={taken: split.periods.get(taken.period, (NO_ROWS,))[0] for taken in targets},
                taken=f"NOT {_among(split, untaken)}",
            )
        return self._received[name]

    def _stray_rows(self, target: Collection) -> list[Suspicion]:
        name, split = self.name(target), self._split(target)
        if name not in self._strays:
            self._strays[name] = stray_periods(
                self.model,
                self.dataset,
                split.rows,
                lambda period: split.periods[period][1],
                lambda values: RowSearch(list(self.members(target)), _among(split, values)),
            )
        return self._strays[name]

    def _count_left_out(self, target: Collection) -> str | None:
        if (name := self.name(target)) not in self._left_out:
            self._left_out[name] = left_out(name, self._split(target).rows, self.dataset)
        return self._left_out[name]

    def _was_loaded(self, target: Collection) -> bool:
        """Whether these very files are the ones that the latest load of any of their periods read."""
        if (name := self.name(target)) not in self._is_loaded:
            heads = list(filter(None, map(self.loads.heads.get, self._targets[name])))
            before = self.loads.files(name, heads)
            self._is_loaded[name] = all(
                file.place in before and before[file.place].is_same(file) for file in self.delivered(target)
            )
        return self._is_loaded[name]

    def _folder(self, target: Collection) -> Path:
        dataset = self.dataset
        reading = (
            super().arrival(target).digest,
            dataset.shape,
            dataset.options,
            self.origin,
            dataset.frequency,
            self.model.settings.timezone,
        )
        whose = f"{dataset.name} {self.name(target)}"
        if self.candidates:
            whose += " candidate"
        place = hashlib.sha256(whose.encode()).hexdigest()[:24]
        content = hashlib.sha256(repr((reading, sorted(dataset.optional_columns))).encode()).hexdigest()[:24]
        return state_folder(self.model.root) / "cache" / place / content

    def _split(self, target: Collection) -> Split:
        name = self.name(target)
        if name not in self._splits:
            folder = self._folder(target)
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.parent.with_suffix(".lock")):
                try:
                    self._splits[name] = Split.from_json(json.loads((folder / "split.json").read_text()))
                    if self._splits[name].error is None:
                        (folder / "rows.parquet").stat()
                except (OSError, ValueError, TypeError, KeyError):
                    self._splits[name] = self._make(target, folder)
        return self._splits[name]

    def _make(self, target: Collection, folder: Path) -> Split:
        for earlier in folder.parent.iterdir():
            shutil.rmtree(earlier, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        try:
            split = self._read(target, folder / "rows.parquet")
        except DataError as error:
            split = Split(str(error))
        except (
            RunError,
            OSError,
        ) as error:  # A full disk, say, is no fault of the file's: do not remember it.
            return Split(str(error))
        if not all(self._fingerprints.is_unchanged(self.model.root / file) for file in self.files(target)):
            return Split(
                f"{self.name(target)} changed while it was being read. Try again once it is complete."
            )
        with contextlib.suppress(OSError):
            if split.error is None:
                with (folder / "rows.parquet").open("r+b") as rows:
                    os.fsync(rows.fileno())
            (folder / "split.json").write_text(json.dumps(asdict(split)))
        return split

    def _read(self, target: Collection, path: Path) -> Split:
        from mspp_dagster.control.feeds.reading import read_files
        from mspp_dagster.control.intake.accidents.total_rows import HOW_TO_DROP
        from mspp_dagster.engines.engine import Engine, explained

        column, dataset = self.origin.period_column or "", self.dataset
        # A key need only be unique within its period.
        key = (
            tuple({name.lower(): name for name in (column, *dataset.shape.key)}.values())
            if dataset.shape.key
            else ()
        )
        whole = replace(dataset, shape=replace(dataset.shape, key=key))
        with (
            TemporaryDirectory(dir=path.parent) as scratch,
            contextlib.closing(Engine(Path(scratch), share=share_of(self.model.settings))) as engine,
        ):
            read = read_files(self.paths(target), whole, engine, Path(scratch), path)
            with explained(), errors_about(self.name(target)):
                types = engine.columns(f"FROM {parquet_scan(path)}")
                name = next(
                    (column_name for column_name in types if column_name.lower() == column.lower()), None
                )
                if name is None:
                    raise DataError(
                        f'there is no column "{column}" to take the period from.{suggest(column, types)}'
                    )
                value = identifier(name)
                if types[name] == "VARCHAR" and dataset.shape.keeps_offsets:
                    has_offsets(name, parquet_scan(path), engine.value)  # It names a mixture as the cause.
                if types[name] == INSTANT:
                    value = f"timezone({literal(self.model.settings.timezone)}, {value})"
                value = f"CAST({value} AS DATE)" if types[name].startswith("TIMESTAMP") else value
                # MD5 of JSON, since the engine's own hash may change with a release.
                texts = ", ".join(f"CAST({identifier(column_name)} AS VARCHAR)" for column_name in types)
                row = f"md5_number_lower(to_json([{texts}]))"
                group = f"CAST({value} AS VARCHAR)"
                query = (
                    f"SELECT {value}, {group}, count(*), sum({row}) FROM {parquet_scan(path)} GROUP BY ALL"
                )
                groups: dict[Any, Any] = {
                    period_value: rest for period_value, *rest in engine.connection.execute(query).fetchall()
                }
                try:
                    periods = by_period(groups, name, dataset)
                except DataError as error:
                    for file in read.reading.files:
                        if file.total and file.total.is_marked:
                            raise DataError(
                                f"{error} The {file.total.end} row is the sum of the others. {HOW_TO_DROP}"
                            ) from None
                    raise
                for period in sorted(periods.keys() - {IMPOSSIBLE}):
                    home = self.name(Collection(dataset.name, period))
                    if home != self.name(target) and has_period(dataset.periods, period_of(period)):
                        raise DataError(
                            f"it has rows of {period}, which is read from {home}. Move them there."
                        )
        return Split(
            None,
            group,
            {
                period: _summary(types, [groups[period_value] for period_value in values])
                for period, values in periods.items()
            },
            {period: sum(groups[value][1] for value in values) for period, values in periods.items()},
            read.reading,
            read.remarks,
        )


def _among(split: Split, values: Sequence[str]) -> str:
    """The condition of the rows whose period column has one of these values."""
    return f"({split.group} IN ({', '.join(map(literal, values))}))" if values else "false"


def _summary(types: dict[str, str], groups: list[tuple[str, int, int]]) -> tuple[str, list[str]]:
    texts, counts, hashes = zip(*groups, strict=True)
    return hashlib.sha256(f"{types} {sum(counts)} {sum(hashes)}".encode()).hexdigest(), list(texts)
