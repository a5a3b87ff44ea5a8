"""A late file that loses to an earlier one, since `resubmitted: last` goes by the files' names."""

from collections.abc import Iterator, Mapping

from mspp_dagster.control.intake.received import DIGEST_LENGTH, LoadedFile, ReceivedDelivery
from mspp_dagster.control.intake.suspicions import Suspicion, key_of
from mspp_dagster.texts import counted

_TOGETHER = 60
"""Files that are so many seconds apart or less may have been copied in one go, in any order."""


def overruled_new_files(received: ReceivedDelivery, before: Mapping[str, LoadedFile]) -> Iterator[Suspicion]:
    """A suspicion for each newly arrived file whose rows give way to those of a file that came before it."""
    files = {file.name: file for file in received.files}
    # By content, since a file that was only renamed has not newly arrived.
    loaded = {(file.digest or "")[:DIGEST_LENGTH] for file in before.values()}
    for overruled in received.reading.overruled:
        loser, winner = files[overruled.loser], files[overruled.winner]
        if loser.digest[:DIGEST_LENGTH] in loaded:
            continue
        if winner.digest[:DIGEST_LENGTH] in loaded or loser.modified > winner.modified + _TOGETHER:
            yield Suspicion(
                key_of("resubmission", loser.digest, winner.digest),
                f"{loser.name} came after {winner.name}, but its name sorts first, so the older file would "
                f"count where they differ: in {counted(overruled.rows, 'row')}, from {overruled.first_key}.",
                "To make the new file count, give it a name that sorts last.",
            )
