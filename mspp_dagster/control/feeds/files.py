"""A file for each period, or a pattern that matches several."""

import glob
import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.control.feeds.feed import Arrival, Feed, LoadedData
from mspp_dagster.control.intake.accidents.sent_names import named_for_another_period
from mspp_dagster.control.intake.received import DeliveredFile, DeliveryReading, ReceivedDelivery
from mspp_dagster.control.intake.suspicions import Suspicion, key_of
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection, Dataset, FileOrigin, Model
from mspp_dagster.model.periods.file_names import file_name, is_pattern
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.storage.files.companions import companions, may_have_companions
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.jobs import Job
from mspp_dagster.work.running.worker_tools import WorkerTools


class FileFeed(Feed):
    """The feed of a dataset that comes as a file for each period, or as the files that match a pattern."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        repository: Repository | None,
        origin: FileOrigin,
        fingerprints: Fingerprints,
        candidates: Mapping[str, Path],
    ) -> None:
        """`candidates` stand in for the deliveries of these names, or join those that are patterns."""
        super().__init__(model, dataset, repository)
        self.origin = origin
        self.candidates = candidates
        self._fingerprints = fingerprints
        self._members: dict[str, dict[str, str]] = {}
        self._companions: dict[str, list[str]] = {}

    def name(self, target: Collection) -> str:
        """The name or pattern of the target's delivery: the dataset's `file` with the period filled in."""
        return file_name(self.origin.pattern, period_of(target.period))

    def describe(self, target: Collection) -> str:
        return f"the {'delivery' if is_pattern(self.origin.pattern) else 'file'} {self.name(target)}"

    def members(self, target: Collection) -> dict[str, str]:
        """The files that are there, with their digests, in the order in which they count as sent."""
        name = self.name(target)
        if name not in self._members:
            names = self._fingerprints.observe(lambda: self._matching(name)) if is_pattern(name) else [name]
            if candidate := self.candidates.get(name):
                others = [path for path in names if is_pattern(name) and Path(path).name != candidate.name]
                names = sorted(
                    [*others, candidate.as_posix()], key=lambda path: _natural_order(Path(path).name)
                )
            found = ((path, self._digest(path)) for path in names)
            self._members[name] = {path: digest for path, digest in found if digest}
        return self._members[name]

    def files(self, target: Collection) -> list[str]:
        return [name for member in self.members(target) for name in (member, *self._companions[member])]

    def arrival(self, target: Collection) -> Arrival:
        members = self.members(target)
        if not members:
            return Arrival(None, f"{self.name(target)} has not arrived")
        if not is_pattern(self.origin.pattern):
            return Arrival(next(iter(members.values())))
        return Arrival(_combined(f"{name} {digest}" for name, digest in members.items()))

    def load(self, target: Collection, job: Job) -> LoadedData:
        from mspp_dagster.control.feeds.reading import read_files

        paths, tools, path = self.paths(target), job.tools, job.path(target)
        first, *others = paths
        job.log(f"Loading {first}" + (f" and {len(others):,} more." if others else "."))
        read = read_files(paths, self.dataset, tools.loader, tools.scratch, path)
        for remark in read.remarks:
            job.warn(remark)
        notes = self.member_notes(target) | read.notes
        received = self.received(target, path, read.reading)
        return LoadedData(read.rows, notes, received, self.misplaced_files(target, job))

    @contextmanager
    def read_ahead(self, target: Collection, tools: WorkerTools) -> Iterator[ReceivedDelivery | None]:
        from mspp_dagster.control.feeds.reading import read_files

        with TemporaryDirectory(dir=tools.scratch) as folder:
            path, paths, received = Path(folder, "rows.parquet"), self.paths(target), None
            # What is wrong with it is for its own load to say.
            with suppress(DataError):
                if paths:
                    read = read_files(paths, self.dataset, tools.loader, tools.scratch, path)
                    received = self.received(target, path, read.reading)
            yield received

    def paths(self, target: Collection) -> dict[str, Path]:
        """The path of each file of the target's delivery, by name, in the order in which they count as
        sent.
        """
        return {name: self.model.root / name for name in self.members(target)}

    def received(self, target: Collection, path: Path, reading: DeliveryReading) -> ReceivedDelivery:
        """The delivery as the gate checks it, once its rows have been read into `path`."""
        rows = f"FROM {parquet_scan(path)}"
        return ReceivedDelivery(
            self.dataset, self.name(target), [target], rows, reading, self.delivered(target)
        )

    def delivered(self, target: Collection) -> list[DeliveredFile]:
        """The delivery's files with their digests, sizes and times.

        A candidate counts as modified just now.
        """
        name, files = self.name(target), []
        candidate = self.candidates.get(name)
        for member, digest in self.members(target).items():
            path = self.model.root / member
            try:
                status = path.stat()
            except OSError:
                continue  # Its load says that it changed while it was read.
            place, modified = member, status.st_mtime
            if path == candidate:
                # A person has chosen it just now, however old it is.
                place = Path(name).with_name(path.name).as_posix() if is_pattern(name) else name
                modified = time.time()
            files.append(
                DeliveredFile(member, place, path, digest, status.st_size, modified, status.st_ctime)
            )
        return files

    def stamp(self, target: Collection) -> str:
        return _combined(f"{file.name} {file.digest} {file.modified}" for file in self.delivered(target))

    def absent_folder(self) -> str | None:
        return self._absent_folder

    @cached_property
    def _absent_folder(self) -> str | None:
        # A folder for each period may be cleared away like a file. The one that holds them all may not.
        folder = re.split("[{*?]", self.origin.pattern)[0].rpartition("/")[0]
        is_there = not folder or self._fingerprints.observe(partial(os.path.isdir, self.model.root / folder))
        return None if is_there else folder

    def member_notes(self, target: Collection) -> BuildNotes:
        """The build's notes of which files matched the pattern, with their digests.

        Empty for a single file.
        """
        members = self.members(target) if is_pattern(self.origin.pattern) else {}
        return BuildNotes.of_members(self.name(target), members) if members else NO_NOTES

    def misplaced_files(self, target: Collection, job: Job) -> Sequence[Suspicion]:
        """Suspicions about a candidate with another period's name, or a loaded file that has gone and was
        not only renamed.
        """
        name, members = self.name(target), self.members(target)
        if candidate := self.candidates.get(name):
            digest = members.get(candidate.as_posix(), "")
            return named_for_another_period(self.origin.pattern, target, candidate.name, digest)
        before = job.notes_in_place(target).members(name)
        digests = set(members.values())
        lost = [file for file, digest in before.items() if file not in members and digest not in digests]
        if not lost:
            return []
        more = f" and {len(lost) - 1:,} more" if lost[1:] else ""
        key = key_of("lost files", lost, target.period, job.version(target))
        return [Suspicion(key, f"{lost[0]}{more} was loaded before, and is no longer there.", "Put it back.")]

    def _matching(self, name: str) -> list[str]:
        root = self.model.root
        # Only * and ? are special, and *.csv matches B.CSV. Excel's lock files and folders are no deliveries.
        folder, slash, last = name.replace("[", "[[]").rpartition("/")
        any_case = re.sub("[A-Za-z]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", last)
        found = glob.glob(folder + slash + any_case, root_dir=root, recursive=True)  # noqa: PTH207 (may be absolute)
        names = [
            Path(path).as_posix()
            for path in found
            if (root / path).is_file() and not Path(path).name.startswith("~$")
        ]
        beside = {companion for file in names for companion in companions(root / file)}
        return sorted((file for file in names if root / file not in beside), key=_natural_order)

    def _digest(self, name: str) -> str | None:
        root = self.model.root
        beside = (
            self._fingerprints.observe(partial(companions, root / name)) if may_have_companions(name) else []
        )
        self._companions[name] = [Path(name).with_name(path.name).as_posix() for path in beside]
        own, *others = (self._fingerprints.of(root / file) for file in (name, *self._companions[name]))
        if own is None:
            return None
        return (
            _combined(fingerprint.digest for fingerprint in (own, *others) if fingerprint)
            if others
            else own.digest
        )


def _combined(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="backslashreplace")).hexdigest()


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key for file names by which v10 comes after v9, and a.csv before a_v2.csv."""
    stem = name.lower().removesuffix(Path(name).suffix.lower())
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", stem))
    ], name
