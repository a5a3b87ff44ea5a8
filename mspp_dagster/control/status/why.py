"""Why a collection is not current, and what to do about it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.requirements import reopening_step
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.reads import BY_THURSDAY
from mspp_dagster.model.statuses import Timeliness
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.failed_runs import FailedRuns
from mspp_dagster.work.items import Actor, command
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.history import History

_READS = "the list of reads"


@dataclass(frozen=True, slots=True)
class Link:
    """One collection in a chain of causes, `depth` steps upstream of the one asked about."""

    dataset: str
    period: str | None
    depth: int
    timeliness: Timeliness
    reasons: list[str]


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a collection is not current or is held back, and the commands to run next."""

    dataset: str
    period: str | None
    timeliness: Timeliness
    held_back: bool
    causes: list[Link]
    """The collection itself, then depth first what is not current upstream. Empty when all is well."""
    next: list[str]
    doubts: list[str]
    """For one that is current: a quality that is not normal, its own or upstream, and absent sources."""


class Explainer:
    """Traces why collections are not current, back through their sources.

    A chain stops at a collection that an earlier answer of the same explainer has covered.
    """

    def __init__(self, plan: Plan, board: Board, history: History, actor: Actor) -> None:
        self._plan = plan
        self.board = board
        self._admission = Admission(actor)
        self._failed_runs = FailedRuns(history, board)
        self._way_out = WayOut(plan.model, board)
        self._roots: dict[Collection, Collection] = {}
        self._recipe = cache(history.recipe)
        self._covered: dict[Collection, list[str]] = {}

    def explain(self, asked: Collection) -> Explanation:
        """The chain of causes behind one collection's state, and the next steps."""
        board, verdict = self.board, self.board.verdict(asked)
        links: list[Link] = []
        steps: list[str] = []
        seen: set[Collection] = set()
        pending = [] if board.is_current([asked]) and not verdict.held_back else [(asked, 0)]
        while pending:
            collection, depth = pending.pop()
            if collection in seen:
                continue
            seen.add(collection)
            item = self._plan.writer(collection)
            if collection in self._covered and depth:
                reasons = ["as explained above"]
                steps += self._covered[collection]
            elif item is None:
                reasons = ["its period has not come"]
            else:
                stale = [source for source in board.live_inputs(item) if not board.is_current([source])]
                reasons = [
                    *self._own_causes(collection, item),
                    *self._obstacle_reasons(collection, item, asked, steps),
                ]
                reasons = reasons or [f"it is built from {_listed(stale)}"]
                pending += [(source, depth + 1) for source in reversed(stale)]
            timeliness = board.verdict(collection).timeliness
            links.append(Link(collection.dataset, collection.public_period, depth, timeliness, reasons))
        if verdict.held_back and board.heads[asked].is_archival:
            steps = list(filter(None, [reopening_step(self._plan.model, asked)]))
        elif verdict.held_back:
            steps.append(command("repin", *asked))
        steps += [found.next_step for found in self._way_out.quality_objections(asked) if found.next_step]
        self._covered[asked] = steps = list(dict.fromkeys(steps))
        return Explanation(
            asked.dataset,
            asked.public_period,
            verdict.timeliness,
            verdict.held_back,
            links,
            steps,
            self._way_out.doubts(asked),
        )

    def in_brief(self, asked: Collection) -> str:
        """The cause at the root of one chain, and the next step. For a collection that is not current."""
        root, steps = self._root(asked), list[str]()
        item, state = self._plan.writer(root), self.board.verdict(root).timeliness.replace("_", " ")
        reasons = (
            [*self._own_causes(root, item), *self._obstacle_reasons(root, item, asked, steps)] if item else []
        )
        text = f"{root} is {state}: {'; '.join(reasons).rstrip('.') or 'its period has not come'}."
        if root != asked:
            text = f"{asked} is {self.board.verdict(asked).timeliness.replace('_', ' ')}, because {text}"
        return f"{text} Next: {steps[0]}" if steps else text

    def _root(self, collection: Collection) -> Collection:
        chain = []
        while collection not in self._roots:
            chain.append(collection)
            item = self._plan.writer(collection)
            stale = (
                (source for source in self.board.live_inputs(item) if not self.board.is_current([source]))
                if item
                else ()
            )
            if (further := next(iter(stale), None)) is None:
                self._roots[collection] = collection
            else:
                collection = further
        self._roots.update(dict.fromkeys(chain, self._roots[collection]))
        return self._roots[collection]

    def _own_causes(self, collection: Collection, item: ProcessItem) -> Iterator[str]:
        board, head = self.board, self.board.heads.get(collection)
        if head is None:
            yield "it has never been built"
            return
        for source in board.moved_sources(head, item):
            was, now = head.sources.get(source), board.version(source)
            if was is None or source not in item.inputs:
                yield f"{source} is {'now' if was is None else 'no longer'} among its sources"
            else:
                yield f"{source} went from version {was} to {now}"
        for source, version in board.passed_pins(item).items():
            yield (
                f"it is pinned to version {version} of {source}, "
                f"which now has version {board.version(source)}"
            )
        if item.expected.needs_spelling(head):
            yield "it was loaded without offsets or an identifier's spelling, which the model now needs"
        elif item.expected.has_stray_rows():
            yield "its delivery has gained a row whose date cannot be right"
        elif item.has_lapsed(head):
            yield "it was taken as absent, and is now awaited"
        if item.has_expired(collection, board):
            yield "its query uses the clock, and the day has changed since it ran"
        yield from self._edits(head, item)
        outdated = board.outdated_notes(collection, item)
        for target, feed in item.expected.feeds().items():
            if outdated.delivery(target.dataset) is not None:
                yield f"{feed.describe(target)} has changed"
        for _ in outdated.corrections():
            yield "its corrections have changed"
        for watched, state in outdated.watched().items():
            yield self._plan.watched.change(watched, state)

    def _edits(self, head: Head, item: ProcessItem) -> Iterator[str]:
        if head.recipe != item.recipe.digest and not item.method.fault:
            old, new = self._recipe(head.recipe), item.recipe.parts
            edited = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
            if _READS in edited and _without_weeks(old) == _without_weeks(new):
                edited.remove(_READS)
                yield (
                    "it reads other periods now: a week counts only where its Thursday is, "
                    "unless the read says overlapping"
                )
            if edited:
                yield f"there was an edit to {_listed(edited)}"

    def _obstacle_reasons(
        self, collection: Collection, item: ProcessItem, asked: Collection, steps: list[str]
    ) -> Iterator[str]:
        """What keeps the writer from running, other than stale sources. Adds to the next steps."""
        if self.board.verdict(collection).held_back and self.board.heads[collection].is_archival:
            yield "it is archival, so it stays as it is"
            return
        if item.name in self._plan.in_doubt:
            steps.append("mspp validate")
            yield f"{item.name} was edited, and the model has errors"
            return
        obstacles = self._admission.decide(item, self.board)
        for obstacle in obstacles or ():
            if obstacle.waits_for is None:
                yield f"{item.name} waits: {obstacle.in_full}"
                steps += filter(None, [obstacle.next_step])
        if obstacles == []:
            for run in self._failed_runs.since_latest_build(item)[-1:]:
                if run.state != "cancelled":
                    yield f"the last run of {item.name} failed: {run.error}"
                    steps.append(command("log", item.name, item.period))
            steps.append(command("update", *asked))


def _without_weeks(recipe: Mapping[str, str]) -> set[str]:
    """Its reads, whichever way they count weeks."""
    return set(recipe.get(_READS, "").replace(BY_THURSDAY, "").splitlines())


def _listed(things: list[Collection] | list[str]) -> str:
    names = list(map(str, things))
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
