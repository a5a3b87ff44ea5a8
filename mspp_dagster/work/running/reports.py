"""What a command that runs work has to say afterwards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mspp_dagster.model.result_rows import ProcessRow
from mspp_dagster.work.due.quality_status import noted_quality
from mspp_dagster.work.items import Item, Obstacle
from mspp_dagster.work.running.jobs import RunEnd

_REASONS_NAMED = 4


@dataclass(frozen=True, slots=True)
class FinishedRun(ProcessRow):
    """A run that succeeded, or that would be made after a dry run."""

    process: str
    period: str | None
    changed: bool | None
    """Whether it made a new version. None in a dry run, which cannot know."""
    quality: str | None = None
    """What an assessment found, at its worst."""


@dataclass(frozen=True, slots=True)
class Failed(ProcessRow):
    """A run that failed or was interrupted, with its error."""

    process: str
    period: str | None
    error: str


@dataclass(frozen=True, slots=True)
class WaitingWork(ProcessRow):
    """Work that is due and could not run, with the reason."""

    process: str
    period: str | None
    reason: str
    next: str | None = None
    """The command that would help most."""
    knock_on: bool = False
    """Whether it waits only for other work that is not done."""
    unadvised: str | None = None
    """The reason without its advice, if it has any."""


@dataclass(frozen=True, slots=True)
class Condemned:
    """A current collection that may not leave, for the quality of something that it is built from."""

    dataset: str
    period: str | None
    reason: str
    next: str | None


@dataclass
class RunReport:
    """What a command ran, what failed and what still waits, with its warnings."""

    ran: list[FinishedRun] = field(default_factory=list)
    failed: list[Failed] = field(default_factory=list)
    waiting: list[WaitingWork] = field(default_factory=list)
    condemned: list[Condemned] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    undelivered: int = 0
    """Notifications that were tried afterwards and are still in the outbox."""

    def add_run_end(self, run_end: RunEnd) -> None:
        """List a run under `ran`, with its warnings, or under `failed`."""
        item = run_end.item
        if run_end.state == "done":
            quality = None if item.outputs else noted_quality(run_end.notes)
            self.ran.append(FinishedRun(item.name, item.public_period, bool(run_end.new_content), quality))
            self.add_warnings(run_end.warnings)
        else:
            self.failed.append(Failed(item.name, item.public_period, run_end.error or ""))

    def add_warnings(self, warnings: Iterable[str]) -> None:
        """Add warnings, each once, since all the periods of one file have the same to say."""
        self.warnings += [warning for warning in dict.fromkeys(warnings) if warning not in self.warnings]

    def add_waiting(self, item: Item, obstacles: Sequence[Obstacle]) -> None:
        """List an item as waiting, with its obstacles in one line and the first next step."""
        knock_on = all(obstacle.waits_for for obstacle in obstacles)
        reason, step = summarise(obstacles)
        bare = summarise([obstacle._replace(advice="") for obstacle in obstacles])[0]
        unadvised = None if bare == reason else bare
        self.waiting.append(WaitingWork(item.name, item.public_period, reason, step, knock_on, unadvised))


def summarise(obstacles: Sequence[Obstacle]) -> tuple[str, str | None]:
    """The reasons in one line, and the first next step."""
    reasons = [obstacle.in_full for obstacle in obstacles[:_REASONS_NAMED]]
    if len(obstacles) > len(reasons):
        reasons.append(f"and {len(obstacles) - len(reasons)} more")
    return "; ".join(reasons), next(
        (obstacle.next_step for obstacle in obstacles if obstacle.next_step), None
    )
