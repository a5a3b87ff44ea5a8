"""A build's notes: what a run records besides its recipe and the versions of its sources.

They are stored as one JSON object of texts, in the column `deliveries` of the table of runs. Its keys and
the forms of its values are part of the stored format, and no other module spells them.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from mspp_dagster.model.definitions import Collection

# The start of a key that ends with a dataset's name. The name alone is the key of its delivery's digest.
_ABSENCE = "absence of "
_CORRECTIONS = "corrections of "
_UNCORRECTED = "uncorrected "
_FILE_FACTS = "files of "
_RESPELLING = "respelled:"

# Other parts of keys.
_UNPINNED = "unpinned "  # Before a collection.
_PACKAGE = "version of package "  # Before a package's name.
_MEMBER = "<"  # Between a pattern and the name of one of its files.
_PROJECT_FILE = "./"
_SECRET = "watched "  # Starts the key of every watched input other than a file of the project.

# Whole keys.
_DAY = "the day"
_REFUSAL = "refused delivery"
_KEPT_OFFSETS = "kept offsets"
_GRADES = "grades"
_SOUND_ARITHMETIC = "sound arithmetic"
_LATEST_MESSAGE = "the messages"
_ZONE = "zone:"

CHANGED = "changed meanwhile"
"""The state of a watched input that changed during the run. It matches no digest, so the build is due."""


class WatchedKind(StrEnum):
    """The kinds of thing that a run may turn out to read, each with the start of its key."""

    PROJECT_FILE = _PROJECT_FILE
    """Its state is its checksum."""
    PRIVATE_FILE = f"{_SECRET}file "
    """A file that is hidden, or outside the project. Its state is a salted digest."""
    PRESENCE = f"{_SECRET}name "
    """A name that was looked for. Its state is whether that is a file, a folder or missing."""
    LISTING = f"{_SECRET}listing "
    """Its state is a digest of the names that match the first pattern and none of the others."""
    VARIABLE = f"{_SECRET}variable "
    """An environment variable. Its state is a salted digest of the value."""
    OWN_FILE = f"{_SECRET}own "
    """A file that changed during the run, and may be the command's own."""
    ROUTINE = f"{_SECRET}routine "
    """A routine or a view that a procedure uses. Its state is a digest of the text."""


_WATCHED = tuple(WatchedKind)


class WatchedInput(NamedTuple):
    """Something that a run turned out to read. The build is due once it is in another state."""

    kind: WatchedKind
    name: str
    salt: str = ""
    """Only a private file and a variable have one."""

    @staticmethod
    def listing(patterns: Sequence[str]) -> "WatchedInput":
        """The names of the files that match the first of these patterns and none of the others."""
        return WatchedInput(WatchedKind.LISTING, json.dumps(patterns))

    @staticmethod
    def routine(connection: str, procedure: str, name: str) -> "WatchedInput":
        """A routine or a view that this procedure uses, in the database of this connection."""
        return WatchedInput(WatchedKind.ROUTINE, json.dumps([connection, procedure, name]))

    @property
    def parts(self) -> list[str]:
        """What a listing or a routine was made from."""
        return list(json.loads(self.name))

    @property
    def path(self) -> str:
        """A file's name, or the pattern that a listing matches."""
        return self.parts[0] if self.kind is WatchedKind.LISTING else self.name

    @property
    def salted_name(self) -> str:
        """The name, after the salt and a space if there is a salt."""
        return f"{self.salt} {self.name}" if self.salt else self.name

    @property
    def key(self) -> str:
        """The key under which its state is stored: the kind's prefix, then the salted name."""
        return self.kind + self.salted_name


@lru_cache(maxsize=4096)
def _watched_input(key: str) -> WatchedInput:
    for kind in WatchedKind:
        if key.startswith(kind):
            name, salt = key.removeprefix(kind), ""
            if kind in (WatchedKind.PRIVATE_FILE, WatchedKind.VARIABLE):
                salt, _, name = name.partition(" ")
            return WatchedInput(kind, name, salt)
    raise ValueError(f"{key} is no kind of watched input.")


class FileFacts(NamedTuple):
    """When a load read which files. The checks of the next delivery compare with it."""

    moment: float
    files: Mapping[str, Sequence[Any]]
    """By name, each file's digest, size, time and number of rows."""
    zeros: Mapping[str, int | list[str]] = {}
    """By column, the trailing zeros that it lost in becoming numbers. Earlier releases noted none."""
    arrived: float | None = None
    """When the last of the files was put in its folder, if that is known."""


class Respelling(NamedTuple):
    """The columns of which a load dropped the file's spelling."""

    numbers: Sequence[str]
    times: Sequence[str]


class NotedGrade(NamedTuple):
    """An assessment's result for one dimension in one context."""

    dimension: str
    context: str
    state: str
    value: float | None


class BuildNotes:
    """The notes of one run. They never change: each `of_` method makes some, and `|` joins them.

    Each kind's reader follows its maker below. A reader gives None, or nothing, if there is no such note.
    """

    __slots__ = ("stored",)

    def __init__(self, stored: Mapping[str, str]) -> None:
        self.stored = stored
        """The stored keys and values, for a digest or for showing. Use a reader to ask for any one."""

    @staticmethod
    @lru_cache(maxsize=1024)
    def from_json(text: str) -> "BuildNotes":
        """The notes in a stored text. An empty text has none."""
        return BuildNotes(json.loads(text) if text else {})

    def as_json(self) -> str:
        """The text that is stored with a run, secret notes included."""
        return json.dumps(self.stored)

    def __or__(self, later: "BuildNotes") -> "BuildNotes":
        return BuildNotes({**self.stored, **later.stored}) if later.stored else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BuildNotes) and self.stored == other.stored

    def __hash__(self) -> int:
        return hash(frozenset(self.stored.items()))

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        return f"BuildNotes({self.without_secrets().stored!r})"

    # Deliveries

    @staticmethod
    def of_deliveries(digests: Mapping[str, str]) -> "BuildNotes":
        """The digest of what was delivered, by dataset."""
        return BuildNotes(digests)

    def delivery(self, dataset: str) -> str | None:
        """The digest of what was delivered for a dataset, if the run loaded it."""
        return self.stored.get(dataset)

    @staticmethod
    def of_members(pattern: str, digests: Mapping[str, str]) -> "BuildNotes":
        """The digests of the files that match a pattern, by name."""
        return _with_prefix(pattern + _MEMBER, digests)

    def members(self, pattern: str) -> dict[str, str]:
        """The digests of the files that matched a pattern, by name."""
        return self._under(pattern + _MEMBER)

    @staticmethod
    def of_file_facts(dataset: str, facts: FileFacts) -> "BuildNotes":
        """A note of when a dataset was loaded from which files, for judging its next delivery."""
        return BuildNotes({_FILE_FACTS + dataset: json.dumps(facts, separators=(",", ":"))})

    def file_facts(self, dataset: str) -> FileFacts | None:
        """When and from which files a dataset was loaded, if that was noted."""
        noted = self.stored.get(_FILE_FACTS + dataset)
        return FileFacts(*json.loads(noted)) if noted else None

    @staticmethod
    def of_respelling(dataset: str, respelling: Respelling) -> "BuildNotes":
        """A note of the columns of a dataset whose spelling the load dropped."""
        return BuildNotes({_RESPELLING + dataset: json.dumps(respelling._asdict())})

    def respelling(self, dataset: str) -> Respelling | None:
        """The columns of a dataset whose spelling the load dropped, if that was noted."""
        noted = self.stored.get(_RESPELLING + dataset)
        return Respelling(**json.loads(noted)) if noted else None

    @staticmethod
    def may_hold_respelling(text: str) -> bool:
        """Whether this JSON may note a respelling. That it does not shows without parsing it."""
        return _RESPELLING in text

    @staticmethod
    def of_absences(reasons: Mapping[str, str]) -> "BuildNotes":
        """Why nothing came, by dataset."""
        return _with_prefix(_ABSENCE, reasons)

    def absence(self, dataset: str) -> str | None:
        """Why nothing came for a dataset. None if it was not absent."""
        return self.stored.get(_ABSENCE + dataset)

    def absences(self) -> dict[str, str]:
        """Why nothing came, for each dataset that was absent."""
        return self._under(_ABSENCE)

    @staticmethod
    def may_hold_absence(text: str) -> bool:
        """Whether this JSON may note an absence. That it does not shows without parsing it."""
        return _ABSENCE in text

    @staticmethod
    def of_refusal(grounds: str) -> "BuildNotes":
        """A note that the gate refused the delivery. `grounds` changes when it might judge otherwise."""
        return BuildNotes({_REFUSAL: grounds})

    @property
    def is_refusal(self) -> bool:
        """Whether the run failed because the gate refused its delivery."""
        return _REFUSAL in self.stored

    # Corrections

    @staticmethod
    def of_corrections(numbers: Mapping[str, str]) -> "BuildNotes":
        """The numbers of the corrections that were applied, with spaces between them, by dataset."""
        return _with_prefix(_CORRECTIONS, numbers)

    def corrections(self) -> dict[str, str]:
        """The numbers of the corrections that were applied, with spaces between them, by dataset."""
        return self._under(_CORRECTIONS)

    @staticmethod
    def of_uncorrected(dataset: str, files: Mapping[str, str]) -> "BuildNotes":
        """The stored files that hold the data without its corrections, with their checksums."""
        return BuildNotes({_UNCORRECTED + dataset: json.dumps(files)})

    def uncorrected_files(self, dataset: str) -> dict[str, str] | None:
        """The stored files of a dataset without its corrections, with their checksums, if any were kept."""
        noted = self.uncorrected_json(dataset)
        return dict(json.loads(noted)) if noted else None

    def uncorrected_json(self, dataset: str) -> str | None:
        """The uncorrected files as unparsed JSON, for a check that must expect damage."""
        return self.stored.get(_UNCORRECTED + dataset)

    def without_corrections(self) -> "BuildNotes":
        """The same notes without those of the applied corrections and of the uncorrected files."""
        return self._without(_CORRECTIONS, _UNCORRECTED)

    # Computing

    @staticmethod
    def of_day(day: str) -> "BuildNotes":
        """The day that SQL saw, if it may use the clock. Empty if it turned out not to."""
        return BuildNotes({_DAY: day})

    @property
    def day(self) -> str | None:
        """The day that the SQL saw. Empty if it turned out not to use the clock, and None without a note."""
        return self.stored.get(_DAY)

    @staticmethod
    def of_unpinned(sources: Iterable[Collection]) -> "BuildNotes":
        """The pinned sources that were read while they were absent."""
        return _with_prefix(_UNPINNED, {str(source): "" for source in sources})

    def is_unpinned(self, source: Collection) -> bool:
        """Whether this pinned source was absent when it was read, so that no pin holds it yet."""
        return f"{_UNPINNED}{source}" in self.stored

    @staticmethod
    def of_kept_offsets() -> "BuildNotes":
        """A note for a computed build whose declared timestamps could be instants, to reproduce it by."""
        return BuildNotes({_KEPT_OFFSETS: ""})

    @property
    def has_kept_offsets(self) -> bool:
        """Whether the build's declared timestamps could be instants."""
        return _KEPT_OFFSETS in self.stored

    @staticmethod
    def of_packages(versions: Mapping[str, str]) -> "BuildNotes":
        """The versions of the packages that were used, by name. They make nothing due."""
        return _with_prefix(_PACKAGE, versions)

    def packages(self) -> dict[str, str]:
        """The versions of the packages that the run used, by name."""
        return self._under(_PACKAGE)

    @staticmethod
    def of_watched(states: Mapping[WatchedInput, str]) -> "BuildNotes":
        """What the run turned out to read, each with the state in which it was."""
        return BuildNotes({watched.key: state for watched, state in states.items()})

    def watched(self) -> dict[WatchedInput, str]:
        """What the run turned out to read, each with the state that it had then."""
        return {_watched_input(key): state for key, state in self.stored.items() if key.startswith(_WATCHED)}

    def project_files(self) -> dict[str, str]:
        """The watched files of the project of which a copy may be kept, with their checksums."""
        return {name: state for name, state in self._under(_PROJECT_FILE).items() if state != CHANGED}

    def without_secrets(self) -> "BuildNotes":
        """The same notes without those from which a password could be guessed."""
        return self._without(_SECRET)

    # Assessments and linkage

    @staticmethod
    def of_grades(grades: Sequence[NotedGrade]) -> "BuildNotes":
        """A note of an assessment's results, from which the `quality` status follows."""
        return BuildNotes({_GRADES: json.dumps(grades)})

    def grades(self) -> list[NotedGrade] | None:
        """An assessment's results, or None if none were noted.

        Ask only the build of an item without outputs: a dataset may have this key as its name.
        """
        noted = self.stored.get(_GRADES)
        return list(map(NotedGrade._make, json.loads(noted))) if noted else None

    @staticmethod
    def of_sound_arithmetic() -> "BuildNotes":
        """A note that every assessment gets.

        Those of earlier releases lack it, and may have counted otherwise.
        """
        return BuildNotes({_SOUND_ARITHMETIC: ""})

    @property
    def has_sound_arithmetic(self) -> bool:
        """Whether the assessment is from a release that counts as this one does."""
        return _SOUND_ARITHMETIC in self.stored

    @staticmethod
    def of_latest_message(number: int) -> "BuildNotes":
        """The number of the latest message that an assessment took in."""
        return BuildNotes({_LATEST_MESSAGE: str(number)})

    @property
    def latest_message(self) -> int:
        """The number of the latest message that the assessment took in, or 0 if there was none."""
        return int(self.stored.get(_LATEST_MESSAGE, 0))

    @staticmethod
    def of_zone(zone: str) -> "BuildNotes":
        """The time zone in which a linkage counted instants by their day."""
        return BuildNotes({_ZONE: zone})

    @property
    def zone(self) -> str | None:
        """The time zone in which a linkage counted instants by their day, if it noted one."""
        return self.stored.get(_ZONE)

    # Comparing and renaming

    def outdated(self, present: "BuildNotes", state_of: Callable[[WatchedInput], str | None]) -> "BuildNotes":
        """The notes that a run would now make otherwise, with the values that they have here.

        `present` are those that are known before a run. One that is missing here gets an empty value.
        The day is left out, since a build may outlast it. So is a watched input whose state is None.
        """
        noted, found = self.stored, {}
        for key, value in present.stored.items():
            if noted.get(key) != value and key != _DAY:
                found[key] = noted.get(key, "")
        for key, was in noted.items():
            if key.startswith(_WATCHED) and state_of(_watched_input(key)) not in (None, was):
                found[key] = was
        return BuildNotes(found) if found else NO_NOTES

    @property
    def are_all_corrections(self) -> bool:
        """Whether there are notes, and none but of the corrections that were applied."""
        return 0 < len(self) == len(self.corrections())

    @property
    def are_all_variables(self) -> bool:
        """Whether there are notes, and none but of environment variables."""
        return 0 < len(self) == len(self._under(WatchedKind.VARIABLE))

    def show_other_data(self, other: "BuildNotes") -> bool:
        """Whether two builds read different data. That only one of them read a file shows an edit instead."""
        ours, theirs = (
            notes._without(_FILE_FACTS, _PACKAGE, WatchedKind.VARIABLE).stored for notes in (self, other)
        )
        return any(
            ours.get(key) != theirs.get(key)
            for key in ours.keys() | theirs.keys()
            if not key.startswith(_WATCHED) or (key in ours and key in theirs)
        )

    def renamed(self, old: str, new: str, has_outputs: bool) -> "BuildNotes":
        """The notes once a dataset has a new name. Those of a run without outputs name only its sources."""
        starts = [_UNPINNED]
        if has_outputs:
            starts += ["", _ABSENCE, _CORRECTIONS, _UNCORRECTED, _RESPELLING, _FILE_FACTS]
        naming = re.compile(rf"({'|'.join(starts)}){re.escape(old)}( \d\S*)?")
        found = {}
        for key, value in self.stored.items():
            match = naming.fullmatch(key)
            found[f"{match[1]}{new}{match[2] or ''}" if match else key] = value
        return BuildNotes(found)

    def _under(self, prefix: str) -> dict[str, str]:
        """The values of the keys that start so, by the rest of each key."""
        return {
            key.removeprefix(prefix): value for key, value in self.stored.items() if key.startswith(prefix)
        }

    def _without(self, *prefixes: str) -> "BuildNotes":
        return BuildNotes({key: value for key, value in self.stored.items() if not key.startswith(prefixes)})


def _with_prefix(prefix: str, values: Mapping[str, str]) -> BuildNotes:
    return BuildNotes({prefix + name: value for name, value in values.items()})


NO_NOTES = BuildNotes({})
