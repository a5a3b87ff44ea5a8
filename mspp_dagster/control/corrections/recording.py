"""Puts corrections on the record, and takes them back."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.control.corrections import stored
from mspp_dagster.control.corrections.applying import LONGEST_SHOWN, shown
from mspp_dagster.control.corrections.edits import WantedValues, edits_of, values_of
from mspp_dagster.control.corrections.exported_version import ExportedValues, name_the_version
from mspp_dagster.control.corrections.keyed import KeyedData
from mspp_dagster.control.corrections.stored import Correction, Edit, cell_of, record_name
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.work.confirming import Facts
from mspp_dagster.work.items import command
from mspp_dagster.work.journal.builds import read_old_version
from mspp_dagster.work.journal.ledger import Ledger


@dataclass(frozen=True)
class StoredRecord:
    """One record of the version in place, with the corrections that are in force on it."""

    version: int | None
    key: Mapping[str, str]
    values: Mapping[str, str | None]
    """As the engine spells them."""
    types: Mapping[str, str]
    corrections: list[Correction]
    obstacle: str | None
    """Why the actor cannot correct it now."""

    @property
    def facts(self) -> Facts:
        """Its values, as a form carries what was shown. A long one ends in a checksum of the whole."""
        found = {}
        for name, value in self.values.items():
            is_cut = value is not None and len(value) > LONGEST_SHOWN
            checksum = f"... ({zlib.crc32(ascii(value).encode()):08x})" if is_cut else ""
            found[name] = shown(value) + checksum
        return found


class CorrectionRecorder:
    """Checks corrections against the stored data and the actor's role, and records or withdraws them.

    It changes no data: the collection's next build applies them.
    """

    def __init__(self, plan: Plan, ledger: Ledger, engine: Engine) -> None:
        self._plan = plan
        self._ledger = ledger
        self._engine = engine
        self._seen: dict[Collection, int | None] = {}

    def _data(self, collection: Collection, version: int | None = None) -> KeyedData:
        dataset, head = (
            self._plan.model.datasets[collection.dataset],
            self._ledger.board.heads.get(collection),
        )
        if not dataset.shape.key:
            raise UsageError(
                f"{dataset.name} has no key, so nothing tells what record is meant. Give it one."
            )
        if head is None or head.version is None:
            raise UsageError(f"{collection} has no data to correct.\n  Next: {command('why', *collection)}")
        self._seen[collection] = head.version
        if version not in (None, head.version):
            if version is None or not 0 < version < head.version:
                raise UsageError(f"{collection} has no version {version}. Its latest is {head.version}.")
            with self._ledger.repository.reading() as connection:
                head = read_old_version(connection, collection, version)
        self._ledger.store.require_intact(head.content, collection)
        return KeyedData(self._engine, self._ledger.store.paths(head.content)[0], dataset.shape.key)

    def correct(
        self, collection: Collection, wanted: WantedValues, seen: int | None = None
    ) -> list[Correction]:
        """Record the corrections that give one record these values, and return them.

        `seen` is the version that the clerk looked at.
        """
        with explained():
            data = self._data(collection)
            self._ledger.board.verdict(collection)  # It hashes deliveries, which no transaction may wait for.
            self._check_unchanged(collection, seen)
            return self._add({collection: edits_of(data, collection, [wanted])}, seen)

    def record(self, collection: Collection, key: Mapping[str, str | None]) -> StoredRecord:
        """Look up the record with this key in the version in place, and whether the actor may correct it."""
        with explained():
            data = self._data(collection)
            values = values_of(data, collection, key)
        with self._ledger.repository.reading() as connection:
            made = stored.read_corrections(connection, **collection._asdict())
        own = {name: values[name] or "" for name in data.key}
        try:
            self._check_allowed(collection)
            self._check_unchanged(collection, self._seen[collection])
            obstacle = None
        except RefusedError as refusal:
            obstacle = str(refusal)
        active = [
            correction
            for correction in made
            if correction.is_active and cell_of(correction.key, "") == cell_of(own, "")
        ]
        return StoredRecord(self._seen[collection], own, values, data.types, active, obstacle)

    def _check_unchanged(self, collection: Collection, seen: int | None) -> None:
        """Refuse if the data has changed since the version `seen`.

        A delivery or a correction that is yet to be applied is a change too.
        """
        board = self._ledger.board
        if seen is not None and board.version(collection) != seen:
            raise RefusedError(
                f"{collection} has changed since you saw version {seen}. Nothing was corrected: "
                f"look at version {board.version(collection)}, and try again."
            )
        if seen is not None and board.verdict(collection).cause:
            raise RefusedError(
                f"{collection} is due to be rebuilt, so version {seen} may not have its present values. "
                "Update it before you correct it."
            )

    def correct_from(
        self, dataset: Dataset, path: Path, period: str | None, version: int | None, reason: str
    ) -> tuple[list[Correction], list[str]]:
        """Record the edits in a returned file as corrections, all or none.

        Returns them, and warnings about what was left alone.
        """
        from mspp_dagster.control.corrections.workbooks import ReturnedFile

        if not path.is_file():
            raise UsageError(f"There is no file {path}.")
        with TemporaryDirectory(dir=self._ledger.store.folder) as folder:
            file = ReturnedFile(self._engine, path, Path(folder), dataset, self._data, self._seen.get)
            returned = file.read(period, version, reason)
        edits = {}
        for collection, wanted_records in returned.wanted_records.items():
            with explained():
                edits[collection] = edits_of(
                    self._data(collection), collection, [wanted for wanted, _ in wanted_records]
                )
            self._check_as_exported(
                collection, edits[collection], wanted_records, returned.inferred.get(collection, [])
            )
        warnings = list(returned.remarks)
        if returned.ignored:
            warnings.append(
                f"These columns cannot be corrected in {dataset.name}: {', '.join(returned.ignored)}."
            )
        return self._add(edits), warnings

    def _check_as_exported(
        self,
        collection: Collection,
        edits: Sequence[Edit],
        wanted_records: Sequence[tuple[WantedValues, ExportedValues]],
        inferred: list[int],
    ) -> None:
        """Refuses an edit to a value that has changed since the export, or may have."""
        latest = self._seen[collection] or 1
        corrected = set()
        if latest in inferred:  # To change a value that is corrected already undoes no delivery.
            with self._ledger.repository.reading() as connection:
                made = stored.read_corrections(connection, **collection._asdict())
            corrected = {cell_of(earlier.key, earlier.column) for earlier in made if earlier.is_active}
        # Edits come column by column, each in the order of the records.
        columns = dict.fromkeys(edit.column for edit in edits)
        exported = [
            (wanted, values[name]) for name in columns for wanted, values in wanted_records if name in values
        ]
        for edit, (wanted, old) in zip(edits, exported, strict=True):
            if edit.old in (old, edit.new) or cell_of(edit.key, edit.column) in corrected:
                continue
            when, advice = "when the file was made", "Export the rows again, or remove that line."
            if inferred:
                when = f"in version {inferred[0]}, which the file may come from"
                advice = f"Nothing was corrected. {name_the_version(latest)}"
            raise UsageError(
                f"{wanted.place}{edit.column} of {record_name(edit.key)} was {shown(old)} {when}, "
                f"and is now {shown(edit.old)}. {advice}"
            )

    def _add(self, edits: Mapping[Collection, Sequence[Edit]], seen: int | None = None) -> list[Correction]:
        added = []
        with self._ledger.transaction() as changes:
            for collection, own in edits.items():
                self._check_allowed(collection)
                self._check_unchanged(collection, seen)
                if self._ledger.board.version(collection) != self._seen[collection]:
                    raise RefusedError(f"{collection} has just got a new version. Look at it, and try again.")
                if self._ledger.board.verdict(collection).cause is None:
                    stored.note_conflicts(changes, collection, {})
                active = [
                    correction
                    for correction in stored.read_corrections(changes.connection, **collection._asdict())
                    if correction.is_active
                ]
                if seen is not None and {str(correction.id) for correction in active} != self._applied(
                    collection
                ):
                    raise RefusedError(f"{collection} has just been corrected. Look at it, and try again.")
                added += stored.add_corrections(changes, collection, _effective(own, active))
        return added

    def _applied(self, collection: Collection) -> set[str]:
        """The numbers of the corrections that the version in place has."""
        notes = self._ledger.board.heads[collection].notes
        return set(notes.corrections().get(collection.dataset, "").split())

    def withdraw(self, numbers: Sequence[int], reason: str) -> list[Correction]:
        """End the corrections with these numbers, all or none, and return them as they are now."""
        with self._ledger.transaction() as changes:
            known = {made.id: made for made in stored.read_corrections(changes.connection)}
            for number in numbers:
                if number not in known or not known[number].is_active:
                    raise UsageError(f"No correction {number} is in force. mspp corrections lists them.")
                self._check_allowed(known[number].collection)
            ended = [known[number] for number in dict.fromkeys(numbers)]
            stored.end_corrections(changes, ended, "withdrawn")
            for correction in ended:
                changes.note(
                    None,
                    "correction withdrawn",
                    correction.collection,
                    correction=correction.id,
                    reason=reason,
                )
            return [made for made in stored.read_corrections(changes.connection) if made.id in numbers]

    def _check_allowed(self, collection: Collection) -> None:
        head, writer = self._ledger.board.heads.get(collection), self._plan.writer(collection)
        if head and head.is_archival:
            raise RefusedError(f"{collection} is archival, so its corrections cannot change.")
        for obstacle in writer.conditions.lacking_role(self._ledger.actor) if writer else ():
            raise RefusedError(f"{collection} cannot be corrected: {obstacle.reason}.")


def _effective(edits: Sequence[Edit], active: Sequence[Correction]) -> list[Edit]:
    """The edits that change something. Saying a contested value again is an edit: it settles the conflict."""
    corrected = {cell_of(correction.key, correction.column): correction for correction in active}
    found: dict[object, Edit] = {}
    for edit in edits:
        if found.setdefault(cell_of(edit.key, edit.column), edit).new != edit.new:
            raise UsageError(f"{edit.column} of {record_name(edit.key)} is given two values. Keep one.")

    def changes(edit: Edit) -> bool:
        earlier = corrected.get(cell_of(edit.key, edit.column))
        return edit.new != edit.old if earlier is None else bool(earlier.conflict) or edit.new != earlier.new

    return list(filter(changes, found.values()))
