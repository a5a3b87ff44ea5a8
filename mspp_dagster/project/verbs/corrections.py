"""The verbs with which people amend what is delivered: corrections and skips."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mspp_dagster.control.corrections.stored import Correction, read_corrections
from mspp_dagster.control.feeds import absences
from mspp_dagster.control.feeds.feed import NO_ROWS
from mspp_dagster.errors import RefusedError, UsageError
from mspp_dagster.model.definitions import Collection, ProjectOrigin
from mspp_dagster.model.selection import Periods, find_dataset, is_selected, select_collections
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.work.confirming import Facts, refuse_if_changed
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.running.reports import RunReport

if TYPE_CHECKING:
    from mspp_dagster.control.corrections.recording import CorrectionRecorder, StoredRecord


@dataclass(frozen=True)
class Corrected:
    """The corrections that were made or withdrawn, and the report of the builds that followed."""

    corrections: list[Correction]
    report: RunReport
    """The report of building the corrected collections and assessing them.

    What is built from them waits for an update.
    """


class CorrectionVerbs(Verbs):
    """The part of `Project` that corrects delivered values and skips periods, always with a reason."""

    def correct(
        self,
        dataset: str,
        period: Periods = None,
        *,
        key: Mapping[str, object],
        values: Mapping[str, object],
        reason: str,
        version: int | None = None,
        shown: Facts | None = None,
    ) -> Corrected:
        """Change values of the record that has this key, in the actor's name. None empties one.

        With `version`, it is refused if the data has changed since that version, or is about to.
        With `shown`, the record's `facts`, only a change to this record refuses it, with the difference.
        """
        from mspp_dagster.control.corrections.edits import WantedValues

        session = self.session()
        if not values:
            raise UsageError("Say what is to change, like --set births=812.")
        wanted = WantedValues(_texts(key), _texts(values), _reason(reason))
        if shown is not None:
            present = self.record(dataset, period, key=key)
            refuse_if_changed("The record", shown, present.facts)
            version = present.version
        return self._applied(
            self._recorder(session).correct(_one_collection(session, dataset, period), wanted, version)
        )

    def record(self, dataset: str, period: Periods = None, *, key: Mapping[str, object]) -> "StoredRecord":
        """The record that has this key, with its corrections."""
        session = self.session()
        return self._recorder(session).record(_one_collection(session, dataset, period), _texts(key))

    def correct_from(
        self,
        dataset: str,
        file: str | os.PathLike[str],
        period: Periods = None,
        *,
        reason: str,
        version: int | None = None,
    ) -> Corrected:
        """Take the edited cells of a workbook or a CSV file as corrections: all of them, or none.

        `version` is the one that it was exported from, if it has no `_version`. By default, the closest is.
        """
        session = self.session()
        found = find_dataset(session.model, dataset)
        only = (
            None
            if period is None and found.periods is not None
            else _one_collection(session, dataset, period).period
        )
        added, warnings = self._recorder(session).correct_from(
            found, Path(file), only, version, _reason(reason)
        )
        corrected = self._applied(added)
        corrected.report.warnings.extend(warnings)
        return corrected

    def corrections(
        self, dataset: str | None = None, period: Periods = None, *, everything: bool = False
    ) -> list[Correction]:
        """The corrections in force or in conflict, oldest first. `everything` adds those that have ended."""
        session = self.session()
        where = {"dataset": find_dataset(session.model, dataset).name} if dataset else {}
        with session.repository.reading() as connection:
            found = read_corrections(connection, **where)
        # The delivery that was in conflict may have been taken back since.
        settled = [
            correction.id
            for correction in found
            if correction.conflict and session.board.verdict(correction.collection).cause is None
        ]
        found = [
            replace(correction, state="in_force", conflict=None) if correction.id in settled else correction
            for correction in found
        ]
        return [
            correction
            for correction in found
            if (everything or correction.is_active) and is_selected(correction.period_label, period)
        ]

    def withdraw(self, *corrections: int, reason: str) -> Corrected:
        """Withdraw the corrections with these numbers, so that the delivered values stand again."""
        return self._applied(self._recorder(self.session()).withdraw(corrections, _reason(reason)))

    def skip(self, dataset: str, period: Periods = None, *, reason: str, withdraw: bool = False) -> RunReport:
        """Record that nothing will come, and store the periods as empty.

        A delivery that comes after all is loaded.
        """
        session, reason = self.session(), _reason(reason)
        asked = select_collections(session.model, [dataset], period)
        if period is None and len(asked) != 1:
            raise UsageError(f"Say which periods of {dataset} are meant, with -p.")
        for collection in asked:
            _check_skip(session, collection, withdraw)
        with session.ledger.transaction() as changes:
            for collection in asked:
                absences.record_skip(changes, collection, reason, withdraw)
        return RunReport() if withdraw else self._build(asked)

    def _recorder(self, session: Session) -> "CorrectionRecorder":
        from mspp_dagster.control.corrections.recording import CorrectionRecorder

        return CorrectionRecorder(session.plan, session.ledger, self.reader(session.store))

    def _applied(self, corrections: list[Correction]) -> Corrected:
        return Corrected(corrections, self._build(correction.collection for correction in corrections))

    def _build(self, collections: Iterable[Collection]) -> RunReport:
        session = self.session()
        items = [
            item
            for collection in dict.fromkeys(collections)
            for item in map(session.writer, [collection, *session.model.assessments(collection)])
            if item is not None
        ]
        return session.run(list(dict.fromkeys(items)), Admission(session.actor))


def _reason(reason: str) -> str:
    if not reason.strip():
        raise UsageError("Give a reason, for the record.")
    return reason


def _texts(values: Mapping[str, object]) -> dict[str, str | None]:
    return {name: None if value is None or value == "" else str(value) for name, value in values.items()}


def _one_collection(session: Session, dataset: str, period: Periods) -> Collection:
    asked = select_collections(session.model, [dataset], period)
    if len(asked) != 1:
        raise UsageError(f"A correction is for one period of {dataset}. Name it with -p.")
    return asked[0]


def _check_skip(session: Session, collection: Collection, withdraw: bool) -> None:
    item, head = session.plan.writer(collection), session.board.heads.get(collection)
    assert item is not None
    if not item.process.loads or isinstance(session.model.datasets[collection.dataset].origin, ProjectOrigin):
        raise UsageError(
            f"{collection} is not delivered, but made from other data. Skip that where it is missing."
        )
    if withdraw and collection not in session.plan.skips:
        raise UsageError(f"{collection} was not skipped.")
    for obstacle in item.conditions.lacking_role(session.actor):
        raise RefusedError(f"{collection} cannot be skipped: {obstacle.reason}.")
    has_data = head is not None and head.absence(collection.dataset) is None
    if not withdraw and (has_data or item.expected.arrivals()[collection].digest not in (None, NO_ROWS)):
        raise RefusedError(f"{collection} has been delivered, so it cannot be skipped. Nothing was changed.")
