"""The one answer to "may this version be pruned"."""

import json
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from mspp_dagster.control.publications import CHANNEL
from mspp_dagster.storage.schema import heads, journal, outbox, releases
from mspp_dagster.upkeep.contents import Contents, VersionKey


class Reason(NamedTuple):
    text: str
    """Completes "it ..."."""
    is_inherited: bool = False


def kept_versions(
    connection: sa.Connection, contents: Contents, datasets: Container[str]
) -> dict[VersionKey, Reason]:
    """`datasets` are those whose latest builds count, assessments and rates among them."""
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
    for number, run in contents.runs.items():
        if run.state == "running":
            add_sources([number], f"run {number}, which is open", every_build=False)
    return kept


def _approved(connection: sa.Connection, contents: Contents) -> Iterator[tuple[VersionKey, Reason]]:
    accepted = Reason("was accepted")
    yield from ((key, accepted) for key, one in contents.versions.items() if "acceptance" in one.statuses)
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


def _unpublished(connection: sa.Connection) -> Iterator[VersionKey]:
    waiting = sa.select(outbox.c.body).where(outbox.c.channel == CHANNEL, outbox.c.delivered.is_(None))
    for order in map(json.loads, connection.scalars(waiting)):
        yield VersionKey(*(order[name] for name in VersionKey._fields))
