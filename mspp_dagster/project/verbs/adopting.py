"""The verb that makes a folder the project's home."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.storage.home import read_home, write_home
from mspp_dagster.storage.opening import home_here, open_repository, open_store
from mspp_dagster.work.journal.plain_entries import note
from mspp_dagster.work.notifications.outbox import read_messages


@dataclass(frozen=True)
class Adopted:
    """What `adopt` did."""

    home: Path
    previous: Path | None
    """Where the project was at home. None if that was here already."""
    waiting: int
    """The messages in the outbox, which the next update sends from here."""


class AdoptingVerbs(Verbs):
    """The part of `Project` that `mspp adopt` calls."""

    def adopt(self) -> Adopted:
        """Make this folder the project's home, after a move to another disk or machine, or a new deployment.

        From then on it writes to the project's tables and mail, and only it writes to a shared repository
        or store.
        """
        model = self.model()
        here = home_here(model)
        # After the loss of a machine, the data comes back only once the folder may restore it.
        with closing(open_repository(model, without_data=True)) as repository:
            repository.only_home_writes(None)
            with repository.reading() as connection:
                before = read_home(connection)
            was_home = before is None or before.why_not(model.root) is None
            # The store first: if this is cut short, neither folder can write, and it can be run again.
            open_store(model).claim_for(here, take_over=True)
            previous = None if before is None or was_home else Path(before.path)
            if previous is not None:
                with repository.writing() as connection:
                    write_home(connection, here)
                    note(connection, self.actor, "adopted", home=here.path, previous=str(previous))
            waiting = sum(message.state == "waiting" for message in read_messages(repository))
        return Adopted(model.root, previous, waiting)
