"""Releasing pinned reads from the versions that they keep to."""

from collections.abc import Sequence
from dataclasses import dataclass

from mspp_dagster.errors import RefusedError
from mspp_dagster.work.due.admission import archival_outputs
from mspp_dagster.work.items import Item
from mspp_dagster.work.journal.ledger import Ledger


@dataclass(frozen=True)
class Repinned:
    """A pinned read that was moved on: the process, its source, and the old and the new version."""

    process: str
    period: str | None
    source: str
    source_period: str | None
    old: int
    new: int | None


def repin(ledger: Ledger, items: Sequence[Item]) -> list[Repinned]:
    """Move these items' pins to the versions in place, and return the pins that moved.

    Those that have a newer version become due. Archival ones keep their pins.
    """
    found, refused, board = [], [], ledger.board
    with ledger.transaction() as changes:
        for item in items:
            passed = board.passed_pins(item)
            if passed and (obstacles := archival_outputs(item, board)):
                refused += obstacles
            elif passed:
                changes.repin(item)
                for source, old in passed.items():
                    new = board.version(source)
                    about = item.outputs[0] if item.outputs else item.inputs[0]
                    changes.note(
                        None, "repinned", about, reader=item.name, source=str(source), old=old, new=new
                    )
                    found.append(
                        Repinned(
                            item.name, item.public_period, source.dataset, source.public_period, old, new
                        )
                    )
        if refused and not found:
            raise RefusedError(f"{refused[0].reason}, so it keeps its pins.")
    return found
