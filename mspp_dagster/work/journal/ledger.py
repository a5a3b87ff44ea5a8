"""One command's access to the repository: a board that is true within each transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Actor, Item, Writers
from mspp_dagster.work.journal.builds import OpenRun, read_counters
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.running.leases import LockHolder


class Ledger:
    """One command's way to read the board and to write changes, under its own name as a lock holder."""

    def __init__(
        self, repository: Repository, store: Store, writer: Writers, actor: Actor, board: Board | None = None
    ) -> None:
        """Read the board. `board` may have been read in part already."""
        self.repository = repository
        self.store = store
        self.actor = actor
        self.holder = LockHolder.new()
        self.board = board or Board(writer)
        self.board.read_as_viewer(actor.is_viewer)
        self.foreign_changes = 0
        """How often another command was seen to have written."""
        self.catch_up()
        self.board.overtaken.clear()

    def catch_up(self) -> None:
        """Bring the board up to date with what other commands have committed."""
        seen = self.board.revision
        with self.repository.reading() as connection:
            self.board.refresh(connection, self.holder.token)
        self.foreign_changes += self.board.revision != seen

    def prepare(self, items: Iterable[Item]) -> None:
        """Hash the items' files now. That can take minutes, for which no transaction may stay open."""
        for item in items:
            _ = item.recipe, item.present_notes(), self.board.is_current(item.build_keys)

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        """A writing transaction, whose changes are committed when the block ends. It closes dead runs first.

        Nobody else writes until this ends, so what is decided from the board here is still true then.
        """
        board = self.board
        try:
            with self.repository.writing() as connection:
                revision, last_run = read_counters(connection)
                is_behind = revision != board.revision + 1
                if is_behind or board.orphans or any(not self.holds(run) for run in board.runs.values()):
                    board.refresh(connection, self.holder.token)
                    self.foreign_changes += is_behind or bool(board.orphans)
                board.revision = revision
                changes = Changes(connection, board, self.actor, last_run)
                board.transaction_time = changes.now
                orphans, board.orphans = board.orphans, []
                for run in orphans:
                    if run.long_term:
                        changes.hand_over(run, None)
                    else:
                        changes.close(run, "abandoned", "Its process died or stopped answering.")
                yield changes
                changes.write()
        except BaseException:
            board.reset()  # It shows what was not committed.
            raise
        finally:
            board.transaction_time = None
        for run in orphans:
            assert run.holder is not None
            self.store.discard(run.locks, run.holder.token, run.id)
            self.store.remove_scratch(run.holder.token)

    def holds(self, run: OpenRun) -> bool:
        """Whether the run is still open, and still this command's."""
        return run.id in self.board.runs and self.board.runs[run.id].holder == self.holder
