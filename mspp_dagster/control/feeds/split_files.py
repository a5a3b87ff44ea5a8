"""One delivery that holds many periods, told apart by a column.

Each period has the digest of its own rows, so a redelivery touches only those that changed. Finding
the digests means reading the delivery. That is done once, and kept in the cache with the rows.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from mspp_dagster.control.feeds.feed import NO_ROWS, Arrival, Loaded, about
from mspp_dagster.control.feeds.files import FileFeed
from mspp_dagster.control.feeds.period_values import by_period, left_out
from mspp_dagster.errors import DataError, RunError, suggest
from mspp_dagster.model.definitions import Collection, Dataset, FileOrigin, Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods import has_period, period_of
from mspp_dagster.model.tables import INSTANT
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.storage.queries.instants import has_offsets
from mspp_dagster.storage.quoting import identifier, literal, parquet_scan
from mspp_dagster.storage.store import state_folder
from mspp_dagster.work.jobs import Job

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class Split:
    error: str | None = None
    group: str = ""
    """The SQL expression whose text tells a row's period."""
    periods: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    """For each period, the digest of its rows and the values of that expression."""


class SplitFileFeed(FileFeed):
    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        origin: FileOrigin,
        fingerprints: Fingerprints,
        candidates: Mapping[str, Path],
    ) -> None:
        super().__init__(model, dataset, origin, fingerprints, candidates)
        self._splits: dict[str, Split] = {}

    def arrival(self, target: Collection) -> Arrival:
        if not self.members(target):
            return super().arrival(target)
        split = self._split(target)
        if split.error is not None:
            return Arrival(f"unreadable {super().arrival(target).digest}")
        return Arrival(split.periods[target.period][0] if target.period in split.periods else NO_ROWS)

    def load(self, target: Collection, job: Job, forced: bool) -> Loaded:
        from mspp_dagster.storage.engine import explained

        split, folder = self._split(target), self._folder(target)
        if split.error is not None:
            raise DataError(split.error)
        self.guard_lost_period(target, job, forced)
        notes = self.member_notes(target, job, forced)
        job.log(f"Loading {target.period} from {self.name(target)}.")
        job.log(left_out(split.periods, self.dataset))
        values = ", ".join(map(literal, split.periods.get(target.period, ("", []))[1])) or "NULL"
        sql = f"SELECT * FROM {parquet_scan(folder / 'rows.parquet')} WHERE {split.group} IN ({values})"
        with explained(), about(f"{self.name(target)}, {target.period}"):
            return Loaded(job.bench.loader.write(sql, self.dataset.shape, job.path(target)), notes)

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
        whose = f"{dataset.name} {self.name(target)}{' candidate' * bool(self.candidates)}"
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
                    self._splits[name] = Split(**json.loads((folder / "split.json").read_text()))
                    if self._splits[name].error is None:
                        (folder / "rows.parquet").stat()
                except (OSError, ValueError, TypeError):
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
        if not all(self._fingerprints.is_unchanged(self.model.root / one) for one in self.files(target)):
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
        from mspp_dagster.storage.engine import Engine, explained

        column, dataset = self.origin.period_column or "", self.dataset
        assert dataset.frequency is not None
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
            read_files(
                self.model.root, list(self.members(target)), whole, self.origin, engine, Path(scratch), path
            )
            with explained(), about(self.name(target)):
                types = engine.columns(f"FROM {parquet_scan(path)}")
                name = next((one for one in types if one.lower() == column.lower()), None)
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
                texts = ", ".join(f"CAST({identifier(one)} AS VARCHAR)" for one in types)
                row = f"md5_number_lower(to_json([{texts}]))"
                group = f"CAST({value} AS VARCHAR)"
                query = (
                    f"SELECT {value}, {group}, count(*), sum({row}) FROM {parquet_scan(path)} GROUP BY ALL"
                )
                groups: dict[Any, Any] = {
                    one: rest for one, *rest in engine.connection.execute(query).fetchall()
                }
                periods = by_period(groups, name, dataset.frequency)
                for period in periods:
                    home = self.name(Collection(dataset.name, period))
                    if home != self.name(target) and has_period(dataset.periods, period_of(period)):
                        raise DataError(
                            f"it has rows of {period}, which is read from {home}. Move them there."
                        )
        return Split(
            None,
            group,
            {period: _summary(types, [groups[one] for one in values]) for period, values in periods.items()},
        )


def _summary(types: dict[str, str], groups: list[tuple[str, int, int]]) -> tuple[str, list[str]]:
    texts, counts, hashes = zip(*groups, strict=True)
    return hashlib.sha256(f"{types} {sum(counts)} {sum(hashes)}".encode()).hexdigest(), list(texts)
