"""The state of every collection at one revision of the repository.

It is read with three queries whatever the size of the model, and kept up to date by reading only
the rows that changed. Verdicts are worked out on demand and forgotten when something upstream moves.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.storage.store import Content
from mspp_dagster.work.due.timeliness import Cause, Change, Verdict, judge
from mspp_dagster.work.items import Item, Writers
from mspp_dagster.work.journal.builds import (
    Head,
    OpenRun,
    Versions,
    dump_versions,
    read_counters,
    read_heads,
    read_open_runs,
)
from mspp_dagster.work.journal.maintenance import require_same_epoch
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.running.leases import now


class Board:
    """The latest builds and open runs in memory, from which it tells what is current and why not."""

    def __init__(self, writer: Writers) -> None:
        self.writer = writer
        self.overtaken: set[Collection] = set()
        """The collections that another command has built since this board was first read."""
        self.is_for_viewer = False
        """Whether reasons must name no value of a quality dimension, which may rest on a few records."""
        self.transaction_time: datetime | None = None
        """When the transaction began in which this board is being used, if any."""
        self.reset()

    def time(self) -> datetime:
        """The present. It stands still in a transaction, so what is checked there is also what is done."""
        return self.transaction_time or now()

    def read_as_viewer(self, is_viewer: bool) -> None:
        """Say whether a viewer reads the board from now on, so that reasons are worded for them."""
        if is_viewer != self.is_for_viewer:
            self.is_for_viewer = is_viewer
            self.findings.clear()  # They hold reasons.

    def reset(self) -> None:
        """Forget all that was read, so that the next `refresh` reads everything."""
        self.revision = -1
        self.heads: dict[Collection, Head] = {}
        self.runs: dict[int, OpenRun] = {}
        """The open runs that hold their locks."""
        self.orphans: list[OpenRun] = []
        """Open runs whose holders are gone. They count for nothing, and the next writer closes them."""
        self.locks: dict[Collection, OpenRun] = {}
        self.findings: dict[Collection, Any] = {}
        """What a capability has worked out from a collection's sources. It is forgotten with the verdict."""
        self._verdicts: dict[Collection, Verdict] = {}
        self._dependants: dict[Collection, list[Collection]] = {}
        self._siblings: dict[Collection, set[Collection]] = {}

    def refresh(self, connection: sa.Connection, own_token: str | None = None) -> None:
        """Read the builds that changed since the last call, and the open runs.

        The runs held under `own_token` are never taken for dead.
        """
        revision, _ = read_counters(connection)
        require_same_epoch(self.revision, revision)
        for collection, head in read_heads(connection, self.revision):
            if self.revision >= 0 and (
                collection not in self.heads or self.heads[collection].run != head.run
            ):
                self.overtaken.add(collection)
            self.put(collection, head)
        self.revision = revision
        live, self.orphans = {}, []
        for run in read_open_runs(connection):
            is_orphan = run.holder is not None and run.holder.token != own_token and run.is_orphan
            if is_orphan:
                self.orphans.append(run)
            if run.long_term or not is_orphan:
                live[run.id] = run
        for ended in self.runs.keys() - live.keys():
            self.release(self.runs[ended])
        for run in live.values():
            self.hold(run)

    def put(self, collection: Collection, head: Head) -> None:
        """Set a collection's latest build, and forget the verdicts that depended on the old one."""
        self.heads[collection] = head
        for changed in (collection, *self._siblings.pop(collection, ())):
            self._forget(changed)

    def sibling_head(self, sibling: Collection, collection: Collection) -> Head | None:
        """The head of another output of the same item, on which a collection's verdict then depends."""
        self._siblings.setdefault(sibling, set()).add(collection)
        return self.heads.get(sibling)

    def head_after(
        self,
        collection: Collection,
        sources: Versions,
        item: Item,
        run: int,
        new_content: Content | None,
        notes_json: str,
    ) -> Head:
        """The head that a build leaves. New content is a new version, with no status set."""
        old = self.heads.get(collection)
        build = run, item.recipe.digest, dump_versions(sources), notes_json
        if new_content is None:
            return Head._make((*build, *old[len(build) : -1], None)) if old else Head(*build)
        version = (self.version(collection) or 0) + 1
        return Head(*build, version, new_content.rows, json.dumps(new_content.files), "{}")

    def hold(self, run: OpenRun) -> None:
        """Enter an open run and its locks, or replace it with a renewed one."""
        is_new = run.id not in self.runs
        self.runs[run.id] = run
        for collection in run.locks:
            self.locks[collection] = run
            if is_new:
                self._forget(collection)

    def release(self, run: OpenRun) -> None:
        """Take an ended run and its locks off the board."""
        del self.runs[run.id]
        for collection in run.locks:
            self.locks.pop(collection, None)
            self._forget(collection)

    def version(self, collection: Collection) -> int | None:
        """The number of the version in place. None before the first build, and for work without output."""
        head = self.heads.get(collection)
        return head.version if head else None

    def pins(self, item: Item) -> Versions:
        """The versions that the item's pinned reads keep to."""
        head = next(filter(None, map(self.heads.get, item.build_keys)), None) if item.pinned else None
        if head is None or head.repinned:
            return {}
        used, notes = head.sources, head.notes
        return {
            collection: used[collection]
            for collection in item.pinned
            if collection in used and not notes.is_unpinned(collection)
        }

    def passed_pins(self, item: Item) -> dict[Collection, int]:
        """The item's pins, by source, of which there is a newer version."""
        return {
            source: version for source, version in self.pins(item).items() if version != self.version(source)
        }

    def live_inputs(self, item: Item) -> Sequence[Collection]:
        """The inputs whose changes and statuses matter to an item: those that are not pinned."""
        pins = self.pins(item) if item.pinned else None
        return [source for source in item.inputs if source not in pins] if pins else item.inputs

    def source_versions(self, item: Item) -> dict[Collection, int | None]:
        """The version of each input that a run would read now, pins included."""
        return {**{source: self.version(source) for source in item.inputs}, **self.pins(item)}

    def statuses(self, collection: Collection) -> Mapping[str, str]:
        """The statuses that are not at their default, with those that open runs set on starting."""
        head = self.heads.get(collection)
        statuses = head.statuses if head else {}
        for run in self.runs.values():
            for pending in run.on_start:
                applies = pending.collection == collection and pending.version == self.version(collection)
                if applies and not (head and head.is_archival and pending.status == "acceptance"):
                    statuses = with_status(statuses, pending.status, pending.value)
        return statuses

    def is_current(self, collections: Iterable[Collection]) -> bool:
        """Whether the timeliness of every one of these collections is current."""
        return all(self.verdict(collection).timeliness == CURRENT for collection in collections)

    def verdict(self, collection: Collection) -> Verdict:
        """A collection's timeliness and its cause. It is worked out once, with those of all its sources."""
        verdicts = self._verdicts
        pending = [collection]
        while collection not in verdicts:  # No recursion: a daily series is thousands of builds deep.
            nearest = pending[-1]
            item = self.writer(nearest)
            if unknown := [source for source in item.inputs if source not in verdicts] if item else []:
                pending += unknown
            elif pending.pop() not in verdicts:
                verdicts[nearest] = self._judge(nearest, item)
        return verdicts[collection]

    def _judge(self, collection: Collection, item: Item | None) -> Verdict:
        upstream = item.outside_change() if item else Change.NONE
        for source in self.live_inputs(item) if item else ():
            upstream = max(upstream, self._verdicts[source].passes_on)
        for source in item.inputs if item else ():
            self._dependants.setdefault(source, []).append(collection)
        head, lock = self.heads.get(collection), self.locks.get(collection)
        return judge(
            self.cause(collection, item),
            upstream,
            lock is not None and lock.rewrites,
            head is not None and head.is_archival,
            bool(item and item.pinned and self.passed_pins(item)),
        )

    def cause(self, collection: Collection, item: Item | None) -> Cause | None:
        """How a collection's own latest build differs from what would be run now. None if it does not."""
        head = self.heads.get(collection)
        # Only a dataset that was out of the model can have lost the version in place.
        if head is None or item is None or head.is_pruned:
            return Cause.NEVER_BUILT
        if self.moved_sources(head, item):
            return Cause.SOURCES
        if head.recipe != item.recipe.digest:
            return Cause.RECIPE
        if self.outdated_notes(collection, item) or item.has_lapsed(head):
            return Cause.DELIVERY
        return Cause.CLOCK if item.has_expired(collection, self) else None

    def outdated_notes(self, collection: Collection, item: Item) -> BuildNotes:
        """The notes of the latest build that no longer hold, as for a new delivery or an edited file."""
        return self.heads[collection].notes.outdated(item.present_notes(), item.state_of)

    def moved_sources(self, head: Head, item: Item) -> list[Collection]:
        """The sources whose version is not the one that the latest build used."""
        # Nearly always nothing has moved, and that shows without parsing. Names and periods need no escapes.
        present = ", ".join(
            f'["{collection[0]}", "{collection[1]}", {self.version(collection)}]'
            for collection in item.inputs
        )
        if head.sources_json == f"[{present}]":
            return []
        used = head.sources
        moved = [source for source in self.live_inputs(item) if used.get(source, 0) != self.version(source)]
        if not moved and len(used) == len(item.inputs):
            return moved
        if head.recipe != item.recipe.digest:
            # Reading other collections is then an edit of the recipe, not a change of data.
            return [source for source in moved if source in used]
        return moved + sorted(used.keys() - set(item.inputs))

    def watch(self, other: Collection, collection: Collection) -> None:
        """Forget the findings about a collection also when this other one moves."""
        self.verdict(other)
        self._dependants.setdefault(other, []).append(collection)

    def _forget(self, collection: Collection) -> None:
        pending = [collection]
        while pending:
            nearest = pending.pop()
            if self._verdicts.pop(nearest, None) is not None:
                self.findings.pop(nearest, None)
                pending += self._dependants.pop(nearest, ())


def with_status(statuses: Mapping[str, str], status: str, value: str | None) -> dict[str, str]:
    """A copy of the statuses with one of them set. None puts it back to its default."""
    others = {name: old for name, old in statuses.items() if name != status}
    return others if value is None else others | {status: value}
