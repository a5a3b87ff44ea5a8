"""`project.dq`: definitions, evaluations and measurements in and out."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from mspp_dagster.dq.catalogue import read_definitions
from mspp_dagster.dq.messages.kinds import DefinitionMessage, QualityMessage
from mspp_dagster.dq.reports.selection import find_subject, find_subjects, scopes_of
from mspp_dagster.errors import RefusedError, UsageError, suggest
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.selection import Periods, find_dataset
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.quality import Scopes
from mspp_dagster.project.verbs.quality_analysis import AnalysisVerbs
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.running.reports import RunReport

if TYPE_CHECKING:
    from mspp_dagster.dq.messages.importing import ReceivedMessage
    from mspp_dagster.dq.suggesting.proposing import Proposed

_MESSAGES = ("definition", "evaluations", "measurements")


@dataclass(frozen=True)
class ImportResult:
    """The quality messages that were received, and the report of the assessments that followed."""

    messages: list["ReceivedMessage"]
    report: RunReport
    """The report of the assessments that followed."""


@dataclass(frozen=True)
class SubjectInfo:
    """A quality subject in brief: the dataset that it judges, its parts, and where it is defined."""

    subject: str
    dataset: str | None
    categories: list[str]
    scopes: list[str]
    rules: list[str]
    dimensions: list[str]
    items: list[str]
    defined: str
    """Its place in the model, or which imported version is in place."""


class QualityVerbs(AnalysisVerbs):
    """All the verbs of `project.dq`. This class adds those that suggest, import and export."""

    def subjects(self) -> list[SubjectInfo]:
        """A summary of every quality subject, whether the model defines it or it was imported."""
        return [
            SubjectInfo(
                *(subject.name, subject.judged, subject.entry.categories, subject.entry.scopes),
                *(list(subject.entry.rules), list(subject.dimensions)),
                list(subject.entry.items or dict.fromkeys(read.dataset for read in subject.reads)),
                f"imported, version {subject.imported}" if subject.imported else str(subject.place),
            )
            for subject in self._session().model.subjects.values()
        ]

    def suggest(self, dataset: str, period: Periods = None) -> "Proposed":
        """Profile a collection, by default the latest, and propose subjects for its dataset."""
        from mspp_dagster.dq.suggesting.proposing import propose

        session = self._session()
        model, engine = session.model, self._reader(session.store)
        return propose(model, session.board, session.store, engine, find_dataset(model, dataset), period)

    def import_files(
        self,
        *files: str | os.PathLike[str],
        period: Periods = None,
        subject: str | None = None,
        before_defining: Callable[[], None] | None = None,
    ) -> ImportResult:
        """Take DQME messages, definition workbooks and dbt's results, and assess what they are about.

        If any is wrong it raises UsageError, and none is stored. `before_defining` is called if one would
        change a definition, and may refuse them all by raising.
        """
        from mspp_dagster.dq.messages.importing import store_messages
        from mspp_dagster.dq.messages.validation import ImportValidator

        session = self._session()
        validator = ImportValidator(
            session.model, session.repository, None if period is None else str(period), subject
        )
        with _scratch(session) as folder:
            accepted = validator.read(list(map(Path, files)), Path(folder))
            changing = (arrival.message for arrival in accepted if arrival.ignored is None)
            if before_defining and any(isinstance(message, DefinitionMessage) for message in changing):
                before_defining()
            received = store_messages(session.ledger, accepted)
        return self._assess_received(received)

    def audit(
        self,
        subject: str,
        period: Periods = None,
        *,
        counts: Mapping[str, tuple[object, object]] | None = None,
        values: Mapping[str, object] | None = None,
        version: int | None = None,
        confirmed: Sequence[str] = (),
    ) -> ImportResult:
        """Store what the actor counted or measured, as messages of this moment would be, and assess it.

        `counts` has for each rule the records checked and those that failed, and `values` has the value of
        each dimension. With `version`, it is refused unless that version of the judged data is in place.
        A value below or above all bands is refused, unless `confirmed` names its dimension.
        """
        from mspp_dagster.dq.messages.audits import audit_messages
        from mspp_dagster.dq.messages.importing import store_messages
        from mspp_dagster.dq.messages.validation import ImportValidator

        session = self._session()
        found, when = find_subject(session.model, subject), None if period is None else str(period)
        messages = audit_messages(found, when, session.actor.name, counts or {}, values or {}, confirmed)
        validator = ImportValidator(session.model, session.repository, None, None)
        accepted = [replace(validator.accept(message), version=version) for message in messages]
        return self._assess_received(store_messages(session.ledger, accepted))

    def _assess_received(self, received: Sequence["ReceivedMessage"]) -> ImportResult:
        session = self._session()
        items = [
            item
            for receipt in received
            if (found := session.model.subjects.get(same_name(receipt.subject)))
            for item in session.quality.of(found)
            if receipt.message == "definition" or item.period == receipt.period_label
            if all(source in session.board.heads for source in item.inputs)
        ]
        return ImportResult(list(received), session.run(list(dict.fromkeys(items)), Admission(session.actor)))

    def export(
        self,
        out: BinaryIO,
        subject: str,
        message: str,
        period: Periods = None,
        *,
        by: Scopes = (),
        version: int | None = None,
        stale: bool | Callable[[str], None] = False,
    ) -> QualityMessage:
        """Write one DQME message. Without a period, it is about the latest that has an assessment.

        One that is not current takes `stale`. A function there is told why, and may refuse by raising.
        """
        from mspp_dagster.dq.exchange.message_files import write_message
        from mspp_dagster.dq.messages import exporting

        if message not in _MESSAGES:
            raise UsageError(f'"{message}" is not a message.{suggest(message, _MESSAGES)}')
        session = self._session()
        if message == "evaluations" and session.actor.is_viewer:
            raise RefusedError(
                "Evaluations hold records, which takes the right records. Export measurements."
            )
        found, sender = find_subject(session.model, subject), session.model.name
        made: QualityMessage
        with _scratch(session) as folder:
            if message == "definition":
                with session.repository.reading() as connection:
                    made = exporting.definition_message(
                        sender, found, read_definitions(connection, found.key), version
                    )
            else:
                *earlier, assessed = self._assessed(session, found, period)
                if earlier and period is not None:
                    raise UsageError(f"A message is about one period. Name one, like -p {assessed.period}.")
                if assessed.caveat and callable(stale):
                    stale(assessed.caveat)
                if assessed.caveat and not stale:
                    raise UsageError(
                        f"{assessed.caveat}. Nothing was written: add --stale to export it anyway."
                    )
                assessed, details = self._as_it_was(session, assessed), self._details(session, assessed)
                made = (
                    exporting.evaluation_message(sender, assessed, details, Path(folder))
                    if message == "evaluations"
                    else exporting.measurement_message(
                        sender, assessed, details, scopes_of(assessed.subject, by)
                    )
                )
            write_message(made, out)
        return made

    def write_workbook(self, path: str | os.PathLike[str], *subjects: str, template: bool = False) -> None:
        """Write the definitions of these subjects, or of all, as a workbook to edit and import."""
        from mspp_dagster.dq.exchange.message_files import write_workbook
        from mspp_dagster.formats.exports import refuse_project_file, replacing

        model = self._session().model
        if Path(path).suffix.lower() != ".xlsx":
            raise UsageError(f"{path} must end in .xlsx.")
        refuse_project_file(model, Path(path))
        found = (
            []
            if template
            else [subject for name in subjects or (None,) for subject in find_subjects(model, name)]
        )
        with replacing(Path(path)) as partial:
            write_workbook(
                {subject.name: subject.entry for subject in found}, book := partial.with_suffix(".xlsx")
            )
            book.replace(partial)


def _scratch(session: Session) -> TemporaryDirectory[str]:
    """A temporary folder beside the store, so that a finished file can be moved into it."""
    return TemporaryDirectory(prefix="exchange-", dir=session.store.folder)
