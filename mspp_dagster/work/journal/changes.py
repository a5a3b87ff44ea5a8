"""The rows that one transaction adds: claims, builds, statuses, journal entries and notices.

They are gathered first and written with one statement per table, however many runs they cover.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import ARCHIVAL
from mspp_dagster.storage.schema import heads, journal, recipes, runs, state, versions
from mspp_dagster.work.due.board import Board, with_status
from mspp_dagster.work.items import Actor, Item, Notice, StatusChange
from mspp_dagster.work.journal.builds import OpenRun, VersionStatus, dump_versions, read_noted
from mspp_dagster.work.journal.entries import journal_entry
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.notifications.queueing import queue_notices
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.leases import LEASE, LockHolder, now


def _update(table: sa.Table) -> sa.Update:
    """An update by primary key. Its parameters are the new values, and `at_<column>` for the key."""
    return sa.update(table).where(
        *(column == sa.bindparam(f"at_{column.name}") for column in table.primary_key)
    )


_INSERT = {table: sa.insert(table) for table in (recipes, runs, versions, heads, journal)}
_UPDATE = {table: _update(table) for table in (runs, versions, heads)}
_KNOWN_RECIPES = sa.select(recipes.c.digest).where(
    recipes.c.digest.in_(sa.bindparam("digests", expanding=True))
)
_SET_LAST_RUN = sa.update(state).values(last_run=sa.bindparam("last"))


class RunEffects:
    """What a run changes in the repository besides its builds. By default, nothing."""

    __slots__ = ()

    def on_start(self) -> Sequence[StatusChange]:
        """The statuses that it sets when it is claimed."""
        return ()

    def on_result(self, value: int) -> Sequence[StatusChange]:
        """The statuses that it sets when it ends with this result value."""
        return ()

    def may_reopen(self, collection: Collection) -> bool:
        """Whether its result may take the collection out of the archive."""
        return False

    def record(self, changes: "Changes", run_end: RunEnd) -> None:
        """Store `run_end.findings` in the capability's own tables, in the transaction that ends the run.

        After a failure it is called only if a `FindingsError` or `findings_of_failure` gave some.
        """

    def notices(self, run_end: RunEnd) -> Sequence[Notice]:
        """What goes into the outbox when it ends."""
        return ()


class Changes:
    """What one transaction is about to write. The board shows each change at once, ahead of the commit."""

    def __init__(self, connection: sa.Connection, board: Board, actor: Actor, last_run: int) -> None:
        self.connection = connection
        self.board = board
        self.actor = actor
        self._first_run = self._last_run = last_run
        self.now = now()
        self._inserts: dict[sa.Table, list[dict[str, Any]]] = defaultdict(list)
        self._updates: dict[tuple[sa.Table, tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
        self._recipes: dict[str, str] = {}
        self._notices: list[Notice] = []

    def claim(
        self, item: Item, holder: LockHolder | None, comment: str = "", on_start: Sequence[StatusChange] = ()
    ) -> OpenRun:
        """Open a run. Without a holder it is long-term: it stays open until it is finished or cancelled."""
        board = self.board
        self._last_run += 1
        run = OpenRun(
            self._last_run,
            item.name,
            item.period,
            self.actor.name,
            started=self.now,
            long_term=holder is None,
            holder=holder,
            lease_until=self.now + LEASE if holder else None,
            locks=item.locks(),
            rewrites=not item.options.always_due,
            on_start=[
                VersionStatus(key, board.version(key), status, value) for key, status, value in on_start
            ],
            sources={source: version or 0 for source, version in board.source_versions(item).items()},
        )
        self._inserts[runs].append(
            {
                **run.as_row(),
                "state": "running",
                "origin": self.actor.origin,
                **self._recipe_of(item, NO_NOTES),
            }
        )
        self.note(run, "started")
        if comment:
            self.note(run, "comment", comment=comment)
        board.hold(run)
        return run

    def hand_over(self, run: OpenRun, holder: LockHolder | None, **values: Any) -> OpenRun:
        """Renew a run's lease, or give a long-term run to whoever is finishing it, or take it back."""
        run = replace(run, holder=holder, lease_until=self.now + LEASE if holder else None)
        self._set(
            runs, {"id": run.id}, holder=holder and holder.as_json(), lease_until=run.lease_until, **values
        )
        self.board.hold(run)
        return run

    def close(self, run: OpenRun, how: str, error: str | None = None, **values: Any) -> None:
        """End a run and release its locks."""
        self._set(runs, {"id": run.id}, state=how, ended=self.now, error=error, **values)
        detail = {"error": error} if error else {"result": values["result"]} if "result" in values else {}
        self.note(run, "finished" if how == "done" else how, **detail)
        if run.id in self.board.runs:
            self.board.release(run)

    def end(self, run_end: RunEnd, effects: RunEffects) -> None:
        """Record how a run ended: its builds or its error, the item's findings, and its notices.

        A long-term run that fails stays open.
        """
        item, run = run_end.item, run_end.run
        if run_end.state == "done":
            self._build(run_end, effects)
        elif run.long_term:
            # Weeks of work are not thrown away over a bad file: it can be finished again.
            self.hand_over(run, None, log=run_end.log, error=run_end.error)
            self.note(run, "failed", error=run_end.error)
        else:
            self.close(
                run, run_end.state, run_end.error, log=run_end.log, **self._recipe_of(item, run_end.notes)
            )
        if run_end.state == "done" or run_end.findings is not None:
            effects.record(self, run_end)
        for notice in effects.notices(run_end):
            self.queue(notice)

    def queue(self, notice: Notice) -> None:
        """Put a notice in the outbox, so that it is sent only if this transaction commits."""
        self._notices.append(notice)

    def _build(self, run_end: RunEnd, effects: RunEffects) -> None:
        item, run, board = run_end.item, run_end.run, self.board
        recipe = self._recipe_of(item, run_end.notes)
        for version_status in run.on_start:
            self._apply_status(run, version_status, may_reopen=False)
        for build_key in () if item.options.always_due else item.build_keys:
            old = board.heads.get(build_key)
            head = board.head_after(
                build_key, run.sources, item, run.id, run_end.new_content.get(build_key), recipe["deliveries"]
            )
            key = build_key._asdict()
            values = {"version": head.version, "run": run.id, "revision": board.revision, "repinned": None}
            if old is None:
                self._inserts[heads].append(key | values)
            else:
                self._set(heads, key, **values)
            if build_key in run_end.new_content:
                stored = {"rows": head.rows, "files": head.files_json, "statuses": "{}"}
                self._inserts[versions].append({**key, "version": head.version, "run": run.id, **stored})
                reset = {"reset": old.statuses} if old and old.statuses else {}
                self.note(run, "version", build_key, version=head.version, rows=head.rows, **reset)
            if head.version is not None:
                run_end.versions[build_key] = head.version
            board.put(build_key, head)
        for about, status, value in effects.on_result(run_end.value or 0):
            version = run_end.versions.get(about) or run.sources.get(about) or board.version(about)
            self._apply_status(
                run, VersionStatus(about, version, status, value), may_reopen=effects.may_reopen(about)
            )
        outputs = dump_versions(run_end.versions)
        self.close(run, "done", log=run_end.log, result=run_end.value, outputs=outputs, **recipe)

    def _apply_status(self, run: OpenRun, version_status: VersionStatus, may_reopen: bool) -> None:
        collection, version, status, value = version_status
        head = self.board.heads.get(collection)
        # A verdict on a version that has been replaced meanwhile says nothing about its successor.
        if head is None or head.version != version or head.statuses.get(status) == value:
            return
        before = head.statuses.get(status)
        if before == ARCHIVAL and status == "acceptance" and not may_reopen:
            return  # It was archived while this run was under way.
        self.note(run, "status", collection, version=version, status=status, before=before, after=value)
        self.set_status(collection, status, value)

    def set_status(self, collection: Collection, status: str, value: str | None) -> None:
        """Set a status of the version in place. The caller writes the journal."""
        head = self.board.heads[collection]
        statuses = json.dumps(with_status(head.statuses, status, value))
        self._set(versions, {**collection._asdict(), "version": head.version}, statuses=statuses)
        self._set(heads, collection._asdict(), revision=self.board.revision)
        self.board.put(collection, head._replace(statuses_json=statuses))

    def repin(self, item: Item) -> None:
        """Let the item's next build take the present versions of its pinned reads."""
        for build_key in (build_key for build_key in item.build_keys if build_key in self.board.heads):
            self._set(heads, build_key._asdict(), repinned=True, revision=self.board.revision)
            self.board.put(build_key, self.board.heads[build_key]._replace(repinned=True))

    def _recipe_of(self, item: Item, notes: BuildNotes) -> dict[str, str]:
        self._recipes[item.recipe.digest] = item.recipe.text
        return {"recipe": item.recipe.digest, "deliveries": (item.present_notes() | notes).as_json()}

    def note(self, run: OpenRun | None, event: str, about: Collection | None = None, **detail: Any) -> None:
        """Add to the journal: about a run, about a collection, or both."""
        self._inserts[journal].append(journal_entry(self.actor, event, detail, about, run, self.now))

    def noted(self, event: str) -> set[Collection]:
        """The collections that have a stored journal entry of this kind, outside any run."""
        return read_noted(self.connection, event)

    def _set(self, table: sa.Table, key: dict[str, Any], **values: Any) -> None:
        at = {f"at_{name}": value for name, value in key.items()}
        self._updates[table, tuple(values)].append(at | values)

    def write(self) -> None:
        """Send all the gathered rows to the database. The ledger calls it just before it commits."""
        execute = self.connection.execute
        if self._last_run != self._first_run:
            execute(_SET_LAST_RUN, {"last": self._last_run})
        if self._recipes:
            known = set(execute(_KNOWN_RECIPES, {"digests": list(self._recipes)}).scalars())
            new = self._recipes.keys() - known
            self._inserts[recipes] = [{"digest": digest, "parts": self._recipes[digest]} for digest in new]
        for table, rows in self._inserts.items():
            if rows:
                execute(_INSERT[table], rows)
        queue_notices(self.connection, self._notices, self.now)
        for (table, _), rows in self._updates.items():
            execute(_UPDATE[table], rows)
