"""What a run has seen, as notes on its build, and how each of those things stands now.

A note's name and the form of its value are part of the stored format:

    ./NAME                          the checksum of a file of the project
    watched file SALT NAME          a salted digest of a private file: hidden, or outside the project
    watched name NAME               whether it is a file, a folder or missing
    watched listing [PATTERN, ...]  a digest of the names that match, less those that the other patterns match
    watched variable SALT NAME      a salted digest of the value
    watched own NAME                a file that changed during the run, and may be the command's own
    watched routine [CONNECTION, PROCEDURE, NAME]   a digest of a routine or a view that the procedure uses
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path

from mspp_dagster.control.watching.recorder import (
    MISSING,
    Seen,
    digest_of_names,
    is_outside,
    names_matching,
    pattern_for_similar_names,
    presence_of,
    value_of,
)
from mspp_dagster.storage.files.checksums import checksum, stamp_of
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.work.items import OPENED, WATCHED

PRIVATE_FILE, PRESENCE, LISTING, VARIABLE, OWN_FILE, ROUTINE = (
    f"{WATCHED}{kind} " for kind in ("file", "name", "listing", "variable", "own", "routine")
)
CHANGED = "changed meanwhile"
"""In place of a digest, so that the result is due again."""
_UNSET = "unset"
_OWN = "own"

Routines = Callable[[str, str], Mapping[str, str] | None]
"""For a connection and a procedure, the texts of what that uses. None if the database does not answer."""


class Watched:
    """The files, listings and variables that builds have read. It looks at each once, so use one per plan."""

    def __init__(self, root: Path, fingerprints: Fingerprints, routines: Routines) -> None:
        self._routines = routines
        self._root = root
        self._fingerprints = fingerprints
        self._states: dict[str, str | None] = {}

    def notes(self, seen: Seen, earlier: Mapping[str, str], repository_identity: str) -> dict[str, str]:
        """The notes for a run that has just ended. `earlier` are those of the build before."""
        # One salt for the whole repository, so that a status hashes each value once.
        salt = hashlib.sha256(repository_identity.encode()).hexdigest()[:16]
        notes = {}
        for name, stamp in seen.files.items():
            note, digest = _file_note(name, salt), self._checksum_as_read(name, stamp)
            notes[note] = _file_digest(note, digest) if digest else CHANGED
        # A file that the last run left alone was probably changed by someone else. Another run will tell.
        for note in (_file_note(name, salt) for name in seen.unsure):
            if earlier.get(note, CHANGED) != CHANGED:
                notes[note] = CHANGED
        notes |= {PRESENCE + name: found for name, found in seen.presence.items()}
        notes |= {LISTING + json.dumps(listing): digest for listing, digest in seen.listings.items()}
        self._catch_up(notes)
        for name, value in seen.variables.items():
            notes[f"{VARIABLE}{salt} {name}"] = _secret_digest(f"{salt} {name}", value)
        return notes

    def state(self, note: str) -> str | None:
        """The value that the note would get now. None for a file that has gone: another note tells that."""
        if note not in self._states:
            self._states[note] = self._look(note)
        return self._states[note]

    def change(self, note: str, was: str) -> str:
        """What has happened to the subject of a note whose state is no longer `was`, in words."""
        now, name = self.state(note), subject_of(note)
        if note.startswith(VARIABLE):
            how = "is no longer set" if now == _UNSET else "is now set" if was == _UNSET else "has changed"
            return f"the environment variable {name} {how}"
        if note.startswith(ROUTINE):
            how = "has gone or is no longer called" if now == MISSING else "has changed"
            return f"{json.loads(name)[-1]}, which the procedure used, {how}"
        if note.startswith(OWN_FILE):
            return f"the file {name} changed while it ran"
        if note.startswith(LISTING):
            return f"the list of files {json.loads(name)[0]} has changed"
        if not note.startswith(PRESENCE):
            return f"the file {name} has changed"
        if was == MISSING:
            return f"the {now} {name}, which it looked for, is there now"
        return f"the {was} {name} has gone"

    def unkept_changes(self, notes: Mapping[str, str]) -> Iterator[str]:
        """The changes to what a build read and a replay cannot put back: variables and private files."""
        for note, was in notes.items():
            is_unkept = note.startswith((VARIABLE, PRIVATE_FILE)) or (
                note.startswith((PRESENCE, LISTING)) and is_private(path_of(note))
            )
            if is_unkept and self.state(note) not in (None, was):
                yield self.change(note, was)

    def _catch_up(self, notes: Mapping[str, str]) -> None:
        """Take a run's notes as the present state.

        A run knows better than a look that was taken before it, as when an earlier run wrote the file.
        """
        for note, value in notes.items():
            if value != CHANGED and self.state(note) != value:
                is_file = note.startswith((OPENED, PRIVATE_FILE))
                self._states[note] = value if is_file else self._look(note)

    def _look(self, note: str) -> str | None:
        observe, name = self._fingerprints.observe, subject_of(note)
        if note.startswith(VARIABLE):
            return _secret_digest(note.removeprefix(VARIABLE), observe(partial(value_of, name, os.environ)))
        if note.startswith(OWN_FILE):
            return _OWN
        if note.startswith(ROUTINE):
            connection, procedure, routine = json.loads(name)
            if (texts := self._routines(connection, procedure)) is None:
                return None
            return _text_digest(texts[routine]) if routine in texts else MISSING
        if note.startswith(LISTING):
            return digest_of_names(observe(partial(names_matching, self._root, json.loads(name))))
        if note.startswith(PRESENCE):
            return observe(partial(presence_of, self._root / name))
        found = self._fingerprints.of(self._root / name)
        return _file_digest(note, found.digest) if found else None

    def _checksum_as_read(self, name: str, stamp: str) -> str | None:
        """The checksum of a file that a run read. None if the file is no longer as the run found it."""
        path = self._root / name
        if (found := self._fingerprints.of(path)) and found.stamp in (stamp, ""):
            return found.digest
        try:
            digest = checksum(path)
            return digest if stamp_of(path.stat()) == stamp else None
        except OSError:
            return None


def changed_meanwhile_notes(names: Iterable[str], earlier: Iterable[str]) -> dict[str, str]:
    """Notes that make a build due once more, for files that someone else may have changed while it ran.

    A file is the command's own if the `earlier` notes show that it, or one named like it, changed then too.
    """
    known = {pattern_for_similar_names(subject_of(note)) for note in earlier if note.startswith(OWN_FILE)}
    return {
        OWN_FILE + name: _OWN if pattern_for_similar_names(name) in known else CHANGED
        for name in sorted(names)
    }


def routine_notes(connection: str, procedure: str, texts: Mapping[str, str]) -> dict[str, str]:
    """The notes of a build with a digest of each routine or view that its procedure uses."""
    return {
        ROUTINE + json.dumps([connection, procedure, name]): _text_digest(text)
        for name, text in texts.items()
    }


def subject_of(note: str) -> str:
    """A note's name without its kind and its salt."""
    if note.startswith(OPENED):
        return note.removeprefix(OPENED)
    return note.split(" ", 3 if note.startswith((VARIABLE, PRIVATE_FILE)) else 2)[-1]


def path_of(note: str) -> str:
    """The name or the pattern of a note that is not about a variable."""
    return str(json.loads(subject_of(note))[0]) if note.startswith(LISTING) else subject_of(note)


def project_files(notes: Mapping[str, str]) -> dict[str, str]:
    """The files of the project that a build read and of which a copy may be kept, with their checksums."""
    return {
        subject_of(note): digest
        for note, digest in notes.items()
        if note.startswith(OPENED) and digest != CHANGED
    }


def is_private(name: str) -> bool:
    """Whether a file may well hold a password, as `.env` does, or is not the project's to copy."""
    return is_outside(name) or any(part.startswith(".") for part in name.split("/"))


def _text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _file_note(name: str, salt: str) -> str:
    return f"{PRIVATE_FILE}{salt} {name}" if is_private(name) else OPENED + name


def _file_digest(note: str, file_checksum: str) -> str:
    if note.startswith(OPENED):
        return file_checksum
    return hashlib.sha256(os.fsencode(f"{note} {file_checksum}")).hexdigest()[:32]


@lru_cache(maxsize=256)
def _secret_digest(salt: str, value: str | None) -> str:
    """A digest that is slow to guess from, since the value may be a password."""
    if value is None:
        return _UNSET
    return hashlib.scrypt(os.fsencode(value), salt=os.fsencode(salt), n=2**12, r=8, p=1, dklen=12).hex()
