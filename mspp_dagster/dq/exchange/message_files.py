"""Reads and writes a file of quality metadata, in whichever format it has.

Each format's libraries are imported when it is first used.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from mspp_dagster.dq.messages.kinds import Known, QualityMessage
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.entries import SubjectEntry, same_name


def read_messages(path: Path, folder: Path, known: Known, subject: str | None = None) -> list[QualityMessage]:
    """All the messages in a file, or UsageError. An evaluation's details are left in the empty `folder`.

    `subject` is what dbt's tests are about. The other formats name their own, which must then be the same.
    """
    try:
        with path.open("rb") as file:
            opening = file.read(4096)
    except OSError as error:
        raise UsageError(f"{path.name}: the file cannot be read: {error.strerror}.") from None
    if not opening:
        raise UsageError(f"{path.name}: the file is empty.")
    suffix = path.suffix.lower()
    messages: list[QualityMessage]
    if suffix == ".json" or opening.lstrip().startswith(b"{"):
        from mspp_dagster.dq.exchange.dbt.reading import read_run_results

        return read_run_results(path, folder, known, subject)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods") or opening.startswith((b"PK", b"\xd0\xcf")):
        from mspp_dagster.dq.exchange.workbook.reading import read_definitions

        messages = read_definitions(path, folder)
    else:
        from mspp_dagster.dq.exchange.dqme.reading import read_dqme

        messages = [read_dqme(path, folder, known)]
    for message in messages:
        if subject is not None and same_name(message.subject) != same_name(subject):
            raise UsageError(f'{message.place}: it is about another subject than "{subject}".')
    return messages


def write_message(message: QualityMessage, out: BinaryIO) -> None:
    """Write a message as DQME."""
    from mspp_dagster.dq.exchange.dqme.writing import write_dqme

    write_dqme(message, out)


def write_workbook(subjects: Mapping[str, SubjectEntry], path: Path) -> None:
    """Write the definitions of subjects as an XLSX workbook. Without subjects it is the template."""
    from mspp_dagster.dq.exchange.workbook.writing import write_definitions

    write_definitions(subjects, path)
