"""The states of the files, listings, variables and routines that runs have read: then, and now.

The form of a state is part of the stored format.
"""

import hashlib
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
from mspp_dagster.work.journal.notes import CHANGED, BuildNotes, WatchedInput, WatchedKind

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
        self._states: dict[WatchedInput, str | None] = {}

    def states_seen(
        self, seen: Seen, earlier: Mapping[WatchedInput, str], repository_identity: str
    ) -> dict[WatchedInput, str]:
        """The states to note for a run that has just ended. `earlier` are those of the build before."""
        # One salt for the whole repository, so that a status hashes each value once.
        salt = hashlib.sha256(repository_identity.encode()).hexdigest()[:16]
        states = {}
        for name, stamp in seen.files.items():
            file, digest = _watched_file(name, salt), self._checksum_as_read(name, stamp)
            states[file] = _file_digest(file, digest) if digest else CHANGED
        # A file that the last run left alone was probably changed by someone else. Another run will tell.
        for file in (_watched_file(name, salt) for name in seen.unsure):
            if earlier.get(file, CHANGED) != CHANGED:
                states[file] = CHANGED
        states |= {WatchedInput(WatchedKind.PRESENCE, name): found for name, found in seen.presence.items()}
        states |= {WatchedInput.listing(patterns): digest for patterns, digest in seen.listings.items()}
        self._catch_up(states)
        for name, value in seen.variables.items():
            variable = WatchedInput(WatchedKind.VARIABLE, name, salt)
            states[variable] = _secret_digest(variable.salted_name, value)
        return states

    def state(self, watched: WatchedInput) -> str | None:
        """The state that it is in now. None for a file that has gone: the note of its presence tells that."""
        if watched not in self._states:
            self._states[watched] = self._look(watched)
        return self._states[watched]

    def change(self, watched: WatchedInput, was: str) -> str:
        """What has happened to an input whose state is no longer `was`, in words."""
        now, kind, name = self.state(watched), watched.kind, watched.name
        if kind is WatchedKind.VARIABLE:
            how = "is no longer set" if now == _UNSET else "is now set" if was == _UNSET else "has changed"
            return f"the environment variable {name} {how}"
        if kind is WatchedKind.ROUTINE:
            how = "has gone or is no longer called" if now == MISSING else "has changed"
            return f"{watched.parts[-1]}, which the procedure used, {how}"
        if kind is WatchedKind.OWN_FILE:
            return f"the file {name} changed while it ran"
        if kind is WatchedKind.LISTING:
            return f"the list of files {watched.path} has changed"
        if kind is not WatchedKind.PRESENCE:
            return f"the file {name} has changed"
        if was == MISSING:
            return f"the {now} {name}, which it looked for, is there now"
        return f"the {was} {name} has gone"

    def unkept_changes(self, notes: BuildNotes) -> Iterator[str]:
        """The changes to what a build read and a replay cannot put back: variables and private files."""
        for watched, was in notes.watched().items():
            is_unkept = watched.kind in (WatchedKind.VARIABLE, WatchedKind.PRIVATE_FILE) or (
                watched.kind in (WatchedKind.PRESENCE, WatchedKind.LISTING) and is_private(watched.path)
            )
            if is_unkept and self.state(watched) not in (None, was):
                yield self.change(watched, was)

    def _catch_up(self, states: Mapping[WatchedInput, str]) -> None:
        """Take the states that a run saw as the present ones.

        A run knows better than a look that was taken before it, as when an earlier run wrote the file.
        """
        for watched, state in states.items():
            if state != CHANGED and self.state(watched) != state:
                is_file = watched.kind in (WatchedKind.PROJECT_FILE, WatchedKind.PRIVATE_FILE)
                self._states[watched] = state if is_file else self._look(watched)

    def _look(self, watched: WatchedInput) -> str | None:
        observe, kind, name = self._fingerprints.observe, watched.kind, watched.name
        if kind is WatchedKind.VARIABLE:
            return _secret_digest(watched.salted_name, observe(partial(value_of, name, os.environ)))
        if kind is WatchedKind.OWN_FILE:
            return _OWN
        if kind is WatchedKind.ROUTINE:
            connection, procedure, routine = watched.parts
            if (texts := self._routines(connection, procedure)) is None:
                return None
            return _text_digest(texts[routine]) if routine in texts else MISSING
        if kind is WatchedKind.LISTING:
            return digest_of_names(observe(partial(names_matching, self._root, watched.parts)))
        if kind is WatchedKind.PRESENCE:
            return observe(partial(presence_of, self._root / name))
        found = self._fingerprints.of(self._root / name)
        return _file_digest(watched, found.digest) if found else None

    def _checksum_as_read(self, name: str, stamp: str) -> str | None:
        """The file's checksum, or None if it is no longer as the run found it."""
        path = self._root / name
        if (found := self._fingerprints.of(path)) and found.stamp in (stamp, ""):
            return found.digest
        try:
            digest = checksum(path)
            return digest if stamp_of(path.stat()) == stamp else None
        except OSError:
            return None


def changed_meanwhile_states(
    names: Iterable[str], earlier: Iterable[WatchedInput]
) -> dict[WatchedInput, str]:
    """States that make a build due once more, for files that someone else may have changed while it ran.

    A file is the command's own if it, or one named like it, changed during the `earlier` runs too.
    """
    known = {
        pattern_for_similar_names(watched.name) for watched in earlier if watched.kind is WatchedKind.OWN_FILE
    }
    return {
        WatchedInput(WatchedKind.OWN_FILE, name): _OWN
        if pattern_for_similar_names(name) in known
        else CHANGED
        for name in sorted(names)
    }


def routine_notes(connection: str, procedure: str, texts: Mapping[str, str]) -> BuildNotes:
    """The notes of the routines and views that a procedure uses, given their texts by name."""
    return BuildNotes.of_watched(
        {
            WatchedInput.routine(connection, procedure, name): _text_digest(text)
            for name, text in texts.items()
        }
    )


def is_private(name: str) -> bool:
    """Whether a file may well hold a password, as `.env` does, or is not the project's to copy."""
    return is_outside(name) or any(part.startswith(".") for part in name.split("/"))


def _text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _watched_file(name: str, salt: str) -> WatchedInput:
    if is_private(name):
        return WatchedInput(WatchedKind.PRIVATE_FILE, name, salt)
    return WatchedInput(WatchedKind.PROJECT_FILE, name)


def _file_digest(file: WatchedInput, file_checksum: str) -> str:
    if file.kind is WatchedKind.PROJECT_FILE:
        return file_checksum
    return hashlib.sha256(os.fsencode(f"{file.key} {file_checksum}")).hexdigest()[:32]


@lru_cache(maxsize=256)
def _secret_digest(salt: str, value: str | None) -> str:
    """A digest that is slow to guess from, since the value may be a password."""
    if value is None:
        return _UNSET
    return hashlib.scrypt(os.fsencode(value), salt=os.fsencode(salt), n=2**12, r=8, p=1, dklen=12).hex()
