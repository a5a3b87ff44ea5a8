"""The one answer to "may this version be pruned"."""

import json
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from mspp_dagster.control.processes.publications import CHANNEL
from mspp_dagster.model.linkage.pairs import KIND as LINKAGE
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.quality.subjects import KIND as QUALITY
from mspp_dagster.model.reads import parse_read
from mspp_dagster.storage.schema import heads, journal, outbox, releases, subjects
from mspp_dagster.upkeep.contents import RepositoryContents, VersionKey
from mspp_dagster.work.notifications.outbox import IS_UNDELIVERED


class Reason(NamedTuple):
    """Why a version must be kept, and whether that is only for the sake of something else."""

    text: str
    """Completes "it ..."."""
    is_inherited: bool = False


def kept_versions(
    connection: sa.Connection, contents: RepositoryContents, datasets: Container[str]
) -> dict[VersionKey, Reason]:
    """The versions that may not be pruned, each with one reason.

    `datasets` are those whose latest builds count, assessments and rates among them. Pins always do.
    """
    builds: dict[VersionKey, list[int]] = defaultdict(list)
    for number, run in contents.runs.items():
        for output in run.outputs:
            builds[output].append(number)

    def add_sources(runs: list[int], whose: str, every_build: bool) -> None:
        """A rerun that gives the same content is another build of the same version, from other sources."""
        pending, reason = list(runs), Reason(f"is behind {whose}", True)
        while pending:
            if (number := pending.pop()) not in followed and number in contents.runs:
                followed.add(number)
                for source in contents.runs[number].sources:
                    kept.setdefault(source, reason)
                    pending += builds[source] if every_build else sorted(builds[source])[:1]

    kept, followed = dict(_approved(connection, contents)), set[int]()
    for key in list(kept):
        add_sources(builds[key], str(key), every_build=True)
    for key in _unpublished(connection):
        kept.setdefault(key, Reason("is waiting to be published"))
    in_place = connection.execute(sa.select(heads.c.dataset, heads.c.period, heads.c.version, heads.c.run))
    for dataset, period, version, number in in_place:
        if dataset in datasets:
            key = VersionKey(dataset, period, version)
            if version is not None:
                kept[key] = Reason("is in place")
            whose = str(key) if version else f"{dataset} {period}".rstrip()
            add_sources([number, *sorted(builds[key])[:1]], whose, every_build=False)
    for key, reader in _pinned_outside(connection, contents, datasets):
        kept.setdefault(key, Reason(f"may be pinned by {reader}, which has left the model", True))
        add_sources(sorted(builds[key])[:1], str(key), every_build=False)
    for number, run in contents.runs.items():
        if run.state == "running":
            add_sources([number], f"run {number}, which is open", every_build=False)
    return kept


def _approved(connection: sa.Connection, contents: RepositoryContents) -> Iterator[tuple[VersionKey, Reason]]:
    accepted = Reason("was accepted")
    yield from (
        (key, accepted) for key, version in contents.versions.items() if "acceptance" in version.statuses
    )
    # An acceptance that was taken back shows only in the journal.
    changes = sa.select(journal.c.dataset, journal.c.period, journal.c.detail).where(
        journal.c.event == "status"
    )
    for dataset, period, text in connection.execute(changes):
        detail = json.loads(text)
        if detail.get("status") == "acceptance" and isinstance(detail.get("version"), int):
            yield VersionKey(dataset, period, detail["version"]), accepted
    for row in connection.execute(sa.select(releases)):
        yield VersionKey(row.dataset, row.period, row.version), Reason(f"was released as {row.release}")


def _pinned_outside(
    connection: sa.Connection, contents: RepositoryContents, datasets: Container[str]
) -> Iterator[tuple[VersionKey, str]]:
    """What subjects and checks that are not among `datasets` would go on reading, were they put back."""
    pinned_by: dict[str, set[str]] = defaultdict(set)
    defined = sa.select(subjects.c.subject, subjects.c.entry).where(subjects.c.entry.is_not(None))
    for subject, entry in connection.execute(defined):
        with suppress(ValueError):  # It is damaged, or from another release. All its reads then count.
            reads = list(map(parse_read, SubjectEntry.model_validate_json(entry).reads))
            pinned_by[f"{QUALITY}:{subject}"] |= {read.dataset for read in reads if read.pinned}
    without_output = sa.select(heads.c.dataset, heads.c.run).where(heads.c.dataset.contains(":"))
    for build_name, number in connection.execute(without_output):
        kind, _, name = build_name.partition(":")
        if build_name not in datasets and kind != LINKAGE and number in contents.runs:
            for source in contents.runs[number].sources:
                # Only a subject's definition is stored. Any read of a check may have been pinned.
                if build_name not in pinned_by or source.dataset in pinned_by[build_name]:
                    yield source, name


def _unpublished(connection: sa.Connection) -> Iterator[VersionKey]:
    waiting = sa.select(outbox.c.body).where(outbox.c.channel == CHANNEL, IS_UNDELIVERED)
    for order in map(json.loads, connection.scalars(waiting)):
        yield VersionKey(*(order[name] for name in VersionKey._fields))
