"""A superseded file that comes back, as after a restore of its folder or a sync in the wrong direction."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from mspp_dagster.control.intake.earlier import EarlierLoads
from mspp_dagster.control.intake.received import LoadedFile, ReceivedDelivery
from mspp_dagster.control.intake.suspicions import Suspicion, key_of
from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.journal.builds import Head


def restored_old_files(
    received: ReceivedDelivery,
    before: Mapping[str, LoadedFile],
    heads: Mapping[Collection, Head],
    loads: EarlierLoads,
) -> Iterator[Suspicion]:
    """A suspicion for each file that gave an earlier version, and is older than the file that it replaces.

    Someone who means to go back saves or uploads the file again, which gives it a new time.
    """
    for file in received.files:
        replaced = before.get(file.place)
        if replaced is None or file.modified >= replaced.modified:
            continue
        if replaced.digest is not None and replaced.is_same(file):
            continue
        for target, head in heads.items():
            # A file of several periods is known by the rows of each.
            digest = received.period_digests.get(target, file.digest)
            if digest == head.notes.delivery(target.dataset):
                continue
            if version := loads.version_from(digest, target, head):
                saved = datetime.fromtimestamp(file.modified, UTC)
                yield Suspicion(
                    key_of("old file", file.digest, replaced.digest, replaced.modified),
                    f"{file.name} is an old file that has come back. It gave version {version} of {target}, "
                    f"and its time, {saved:%Y-%m-%d %H:%M} UTC, is before that of the file it replaces.",
                    "Put the newer file back.",
                )
                break
