"""Reads and checks every file of an import before any of it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

from mspp_dagster.dq.catalogue import read_definitions, with_subjects
from mspp_dagster.dq.exchange.message_files import read_messages
from mspp_dagster.dq.messages.imported import imported_subject, own_tables, with_period
from mspp_dagster.dq.messages.kinds import (
    DefinitionMessage,
    EvaluationMessage,
    MeasurementMessage,
    QualityMessage,
)
from mspp_dagster.dq.static_checks import first_period, sql_problems
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.checks.cycles import check_cycles
from mspp_dagster.model.checks.graph_checks import check_reach
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.periods.period import Period, label, parse_period
from mspp_dagster.model.quality.entries import SubjectEntry, same_name
from mspp_dagster.model.quality.subjects import Subject, runs
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.running.leases import now

REPEATED = "It was sent before, and counts once."
_LEEWAY = timedelta(days=1)
_ANY_PERIOD = parse_period("2000")


@dataclass(frozen=True)
class AcceptedMessage:
    """A message that has passed the checks of an import, and is yet to be stored."""

    message: QualityMessage
    subject: Subject | None
    """As it is defined once the message is applied."""
    period: str = ""
    ignored: str | None = None
    """Why it changes nothing."""
    version: int | None = None
    """Of the judged collection, if the sender knows which it is about."""


class ImportValidator:
    """Checks messages against the model, as it would be after the earlier messages of the same import."""

    def __init__(self, model: Model, repository: Repository, period: str | None, subject: str | None) -> None:
        self._model = model
        self._repository = repository
        self._period = period
        self._subject = subject
        self._versions: dict[str, list[tuple[datetime | None, SubjectEntry | None]]] = {}
        """The definitions of each subject, with those that this import adds."""

    def read(self, paths: Sequence[Path], scratch: Path) -> list[AcceptedMessage]:
        """Read and check the messages of these files, in the order given, except that a file may come
        before the definition that it needs.
        """
        accepted: list[AcceptedMessage] = []
        put_off: list[Path] = []
        for attempt in (paths, put_off):
            for path in list(attempt):
                unknown: list[str] = []
                try:
                    messages = self._messages(path, Path(mkdtemp(dir=scratch)), unknown)
                except UsageError:
                    if attempt is put_off or not unknown or len(paths) == 1:
                        raise
                    put_off.append(path)
                else:
                    accepted += map(self.accept, messages)
        return accepted

    def _messages(self, path: Path, folder: Path, unknown: list[str]) -> list[QualityMessage]:
        def known(name: str) -> SubjectEntry | None:
            subject = self._model.subjects.get(same_name(name))
            if subject is None:
                unknown.append(name)
            return subject.entry if subject else None

        return read_messages(path, folder, known, self._subject)

    def accept(self, message: QualityMessage) -> AcceptedMessage:
        """Check one message. Raises UsageError, for instance, for a time that is more than a day ahead."""
        if message.header.time > now() + _LEEWAY:
            raise UsageError(
                f"{message.place}: its time, {message.header.time.isoformat()}, is more than a day ahead, "
                "and would overrule every message until then. Correct it, and send the message again."
            )
        if isinstance(message, DefinitionMessage):
            return self._define(message)
        assert isinstance(message, EvaluationMessage | MeasurementMessage)
        subject = self._model.subjects[same_name(message.subject)]
        return AcceptedMessage(message, subject, label(self._period_of(message, subject)))

    def _period_of(self, message: EvaluationMessage | MeasurementMessage, subject: Subject) -> Period | None:
        try:
            named = {parse_period(text) for text in (message.period, self._period) if text}
        except ValueError as error:
            raise UsageError(f"{message.place}: {error}") from None
        if len(named) > 1:
            raise UsageError(f"{message.place}: it is for {message.period}, and -p says {self._period}.")
        if subject.periods is None:
            return None if subject.reads else next(iter(named), None)
        if not named:
            raise UsageError(
                f"{message.place}: it names no period, and {subject.name} has periods. Give one with -p."
            )
        if (period := named.pop()) not in subject.periods:
            raise UsageError(
                f"{message.place}: {subject.name} has no period {period}. It has {subject.periods}."
            )
        return period

    def _define(self, message: DefinitionMessage) -> AcceptedMessage:
        key, header = same_name(message.subject), message.header
        present = self._model.subjects.get(key)
        if present and not present.imported:
            if header.change != "delete" and message.entry == present.entry:
                return AcceptedMessage(message, present, ignored="The model has this very definition.")
            raise UsageError(
                f"{message.place}: {present.name} is defined at {present.place}, "
                f"and a message cannot change that. "
                "Edit the model, or give the subject another name."
            )
        if key not in self._versions:
            with self._repository.reading() as connection:
                self._versions[key] = [
                    (definition.time, definition.entry) for definition in read_definitions(connection, key)
                ]
        versions, deletes = self._versions[key], header.change == "delete"
        others = {name: defined for name, defined in self._model.subjects.items() if name != key}
        if deletes and present is None:
            if not versions:
                raise UsageError(f'{message.place}: there is no subject "{message.subject}" to delete.')
            return AcceptedMessage(message, None, ignored=REPEATED)
        if present and not deletes and present.entry == message.entry:
            return AcceptedMessage(message, present, ignored=REPEATED)
        if present and versions and (latest := versions[-1][0]):
            if not deletes and (header.time, message.entry) in versions and header.time <= latest:
                return AcceptedMessage(message, present, ignored=REPEATED)
            if header.time < latest:
                return AcceptedMessage(
                    message, present, ignored=f"The definition in place is newer: {latest.isoformat()}."
                )
        versions.append((header.time, None if deletes else message.entry))
        if deletes:
            self._model = with_subjects(self._model, others)
            return AcceptedMessage(message, None)
        subject = imported_subject(self._model, message.subject, len(versions), message.entry)
        self._model = with_subjects(self._model, others | {key: subject})
        if fault := self._detachment(present, subject) or self._fault(subject):
            raise UsageError(f"{message.place}: {fault}")
        return AcceptedMessage(message, subject)

    def _detachment(self, present: Subject | None, subject: Subject) -> str | None:
        """A definition that still has reads or SQL rules is hardly meant to leave its dataset unjudged."""
        entry = subject.entry
        if not present or not present.judged or subject.judged:
            return None
        if not entry.reads and not any(map(runs, entry.rules.values())):
            return None
        first = next(iter(entry.reads or own_tables(entry)), None)
        cause = (
            f'"{first}" is not a dataset.{suggest(first, self._model.datasets)}'
            if first
            else "it names none."
        )
        return (
            f"{present.name} judges the dataset {present.judged}, and would judge nothing: {cause} "
            "Correct its reads or, if that is meant, delete the subject first."
        )

    def _fault(self, subject: Subject) -> str | None:
        if subject.fault:
            return subject.fault
        entry, period = subject.entry, first_period(subject) or _ANY_PERIOD
        rules = {name: with_period(rule.sql, period) for name, rule in entry.rules.items() if rule.sql}
        tables = [read.alias for read in subject.reads] or own_tables(entry)
        problems = [
            *sql_problems(subject, entry.sql and with_period(entry.sql, period), rules, tables),
            *(problem for problem in check_reach(self._model) if problem.file == subject.place.file),
            *check_cycles(self._model),
        ]
        return problems[0].message if problems else None
