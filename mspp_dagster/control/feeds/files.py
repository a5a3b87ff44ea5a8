"""A file for each period, or a pattern that matches several."""

import glob
import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from mspp_dagster.control.feeds.feed import Arrival, Feed, Loaded
from mspp_dagster.model.definitions import Collection, Dataset, FileOrigin, Model
from mspp_dagster.model.file_names import file_name, is_pattern
from mspp_dagster.model.periods import period_of
from mspp_dagster.storage.files.companions import companions, may_have_companions
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.work.jobs import Job

_MEMBER = "<"
"""Stands between the dataset and a file's name, in the notes of a build."""


class FileFeed(Feed):
    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        origin: FileOrigin,
        fingerprints: Fingerprints,
        candidates: Mapping[str, Path],
    ) -> None:
        """`candidates` stand in for the deliveries of these names, or join those that are patterns."""
        super().__init__(model, dataset)
        self.origin = origin
        self.candidates = candidates
        self._fingerprints = fingerprints
        self._members: dict[str, dict[str, str]] = {}
        self._companions: dict[str, list[str]] = {}

    def name(self, target: Collection) -> str:
        return file_name(self.origin.pattern, period_of(target.period))

    def describe(self, target: Collection) -> str:
        return f"the {'delivery' if is_pattern(self.origin.pattern) else 'file'} {self.name(target)}"

    def members(self, target: Collection) -> dict[str, str]:
        """The files that are there, with their digests, in the order in which they count as sent."""
        name = self.name(target)
        if name not in self._members:
            names = self._fingerprints.listed(lambda: self._matching(name)) if is_pattern(name) else [name]
            if candidate := self.candidates.get(name):
                others = [one for one in names if is_pattern(name) and Path(one).name != candidate.name]
                names = sorted(
                    [*others, candidate.as_posix()], key=lambda one: _as_people_count(Path(one).name)
                )
            found = ((one, self._digest(one)) for one in names)
            self._members[name] = {one: digest for one, digest in found if digest}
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

    def load(self, target: Collection, job: Job, forced: bool) -> Loaded:
        from mspp_dagster.control.feeds.reading import read_files

        notes = self.member_notes(target, job, forced)
        names = list(self.members(target))
        job.log(f"Loading {names[0]}" + (f" and {len(names) - 1:,} more." if names[1:] else "."))
        bench, path = job.bench, job.path(target)
        read = read_files(
            self.model.root, names, self.dataset, self.origin, bench.loader, bench.scratch, path
        )
        return Loaded(read.rows, {**notes, **read.notes})

    def member_notes(self, target: Collection, job: Job, forced: bool) -> dict[str, str]:
        """Raises DataError if a file that was loaded before has gone. One that was only renamed has not."""
        if not is_pattern(self.origin.pattern):
            return {}
        members, prefix = self.members(target), f"{self.name(target)}{_MEMBER}"
        before = {
            key.removeprefix(prefix): digest
            for key, digest in job.notes_in_place(target).items()
            if key.startswith(prefix)
        }
        lost = [
            name for name, digest in before.items() if name not in members and digest not in members.values()
        ]
        if lost and not forced and self.name(target) not in self.candidates:
            more = f" and {len(lost) - 1:,} more" if lost[1:] else ""
            raise self.refuse_loss(target, job, f"{lost[0]}{more} was loaded before, and is no longer there.")
        return {prefix + name: digest for name, digest in members.items()}

    def _matching(self, name: str) -> list[str]:
        root = self.model.root
        # Only * and ? are special, and *.csv matches B.CSV. Excel's lock files and folders are no deliveries.
        folder, slash, last = name.replace("[", "[[]").rpartition("/")
        any_case = re.sub("[A-Za-z]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", last)
        found = glob.glob(folder + slash + any_case, root_dir=root, recursive=True)  # noqa: PTH207 (may be absolute)
        names = [
            Path(one).as_posix()
            for one in found
            if (root / one).is_file() and not Path(one).name.startswith("~$")
        ]
        beside = {companion for one in names for companion in companions(root / one)}
        return sorted((one for one in names if root / one not in beside), key=_as_people_count)

    def _digest(self, name: str) -> str | None:
        root = self.model.root
        beside = (
            self._fingerprints.listed(partial(companions, root / name)) if may_have_companions(name) else []
        )
        self._companions[name] = [Path(name).with_name(path.name).as_posix() for path in beside]
        own, *others = (self._fingerprints.of(root / one) for one in (name, *self._companions[name]))
        if own is None:
            return None
        return _combined(one.digest for one in (own, *others) if one) if others else own.digest


def _combined(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="backslashreplace")).hexdigest()


def _as_people_count(name: str) -> tuple[list[str | int], str]:
    """So that v10 comes after v9, and a.csv before a_v2.csv."""
    stem = name.lower().removesuffix(Path(name).suffix.lower())
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", stem))
    ], name
