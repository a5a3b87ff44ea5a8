"""Work items: what a capability hands to this layer.

An item has input collections, a recipe and any number of outputs. This layer decides when it is
due, locks it, runs it and commits what it made. What the item does is the capability's business.
"""

import getpass
import hashlib
import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.work.due.timeliness import Change
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes, WatchedInput

if TYPE_CHECKING:
    from mspp_dagster.work.journal.builds import Head


def command(verb: str, name: str, period: str) -> str:
    """A next step, as the user would type it."""
    return f"mspp {verb} {shlex.quote(name)}" + (f" -p {period}" if period else "")


@dataclass(frozen=True)
class Actor:
    """Who is acting. Without a set of roles, they have every role."""

    name: str
    roles: frozenset[str] | None = None
    origin: str | None = None
    """What is acting for them, such as a step of a Dagster run. It is stored with each run."""
    is_viewer: bool = False
    """Whether they lack the right to see records. They get only what is fit for outsiders."""

    @staticmethod
    def local() -> "Actor":
        """The user of the operating system who runs this program, with every role."""
        try:
            return Actor(getpass.getuser())
        except (KeyError, OSError):  # A container's user may have no name.
            return Actor("local")

    def has_any(self, roles: Iterable[str]) -> bool:
        """Whether the actor has at least one of these roles."""
        return self.roles is None or not self.roles.isdisjoint(roles)


class Recipe:
    """All that decides a result besides its inputs, as named parts of text.

    The digest is stored, so its form is part of the stored format. A part that is empty is left
    out, which lets a later release add parts without making every collection look edited.
    """

    __slots__ = ("digest", "text")

    def __init__(self, parts: Mapping[str, str]) -> None:
        self.text = json.dumps({name: part for name, part in sorted(parts.items()) if part})
        self.digest = hashlib.sha256(self.text.encode()).hexdigest()[:32]

    @property
    def parts(self) -> dict[str, str]:
        """The text of each part that is not empty, by its name."""
        return dict(json.loads(self.text))


class Obstacle(NamedTuple):
    """Why an item cannot run now."""

    reason: str
    next_step: str | None = None
    waits_for: Collection | None = None
    """Set when the trouble is only that this collection is not current."""
    advice: str = ""
    """The ways round it, as a sentence without its full stop."""

    @property
    def in_full(self) -> str:
        """The reason, followed by the advice if there is any."""
        return f"{self.reason}. {self.advice}" if self.advice else self.reason


class StatusChange(NamedTuple):
    """A value that a run gives to one status of a collection, when it starts or when it succeeds."""

    collection: Collection
    status: str
    value: str | None
    """None is the status's default."""


class Notice(NamedTuple):
    """A message to put in the outbox, by default a mail."""

    recipient: str
    subject: str
    body: str
    channel: str = "mail"


@dataclass(frozen=True, slots=True)
class RunOutput:
    """What a successful attempt made."""

    value: int = 0
    rows: Mapping[Collection, int] = field(default_factory=dict)
    """For each output, how many rows were written to its path."""
    notes: BuildNotes = NO_NOTES
    """Stored with the build, for the next run to look at."""
    findings: object = None
    """Handed to `RunEffects.record`."""


class FindingsError(DataError):
    """A failure of which the item has something to record."""

    def __init__(self, message: str, findings: object) -> None:
        super().__init__(message)
        self.findings = findings


@dataclass(frozen=True)
class RunOptions:
    """How items of one kind are run."""

    manual: bool = False
    """Only a person runs it; an update never does."""
    always_due: bool = False
    """It leaves no build behind, so it has no timeliness: an approval."""
    timeout: float | None = None
    if_slow: str = "Raise the process's timeout if it needs longer."
    retries: int = 0
    retry_delay: float = 0.0


class LatestBuilds(Protocol):
    """The part of the board that an item may look at while its timeliness is being judged."""

    heads: dict[Collection, "Head"]

    def sibling_head(self, sibling: Collection, collection: Collection) -> "Head | None":
        """The head of another output of the same item, on which the collection's verdict then depends."""


class Item(ABC):
    """What a piece of work reads and writes, and whether its latest build still holds.

    That is all that the board and the journal need. `RunnableItem` adds what it takes to run it.
    """

    __slots__ = ("build_keys", "forced", "inputs", "name", "options", "outputs", "period", "pinned")

    def __init__(
        self,
        kind: str,
        name: str,
        period: str,
        inputs: Sequence[Collection],
        outputs: Sequence[Collection],
        options: RunOptions,
    ) -> None:
        self.options = options
        self.forced = False
        """Whether a person insists on this run, so what only needs their word is no obstacle."""
        self.name = name
        self.period = period
        self.inputs = inputs
        self.pinned: Sequence[Collection] = ()
        """The inputs that keep the version which its latest build used."""
        self.outputs = outputs
        self.build_keys = outputs or (Collection(f"{kind}:{name}", period),)
        """Where its builds are recorded: its outputs or, having none, a name that no dataset can have."""

    def __str__(self) -> str:
        return f"{self.name} {self.period}".rstrip()

    @property
    def public_period(self) -> str | None:
        """The period as results and verbs have it: None where there is none."""
        return public_period(self.period)

    @property
    @abstractmethod
    def recipe(self) -> Recipe:
        """All that decides the result besides the inputs. A build with another recipe is out of date."""

    def step(self) -> str:
        """The command with which a person runs it."""
        return command("run", self.name, self.period)

    def locks(self) -> Sequence[Collection]:
        """The collections that a run locks against other runs: by default its build keys."""
        return self.build_keys

    def present_notes(self) -> BuildNotes:
        """The notes that are known before a run: deliveries, corrections, the day and messages.

        A build that noted otherwise is due. A delivery that has gone changes nothing.
        """
        return NO_NOTES

    def has_lapsed(self, head: "Head") -> bool:
        """Whether a build no longer holds, for a reason that its recipe and its notes do not show."""
        return False

    def has_expired(self, build_key: Collection, board: LatestBuilds) -> bool:
        """Whether a build used the clock on another day, and is to be made again for that."""
        return False

    def grounds_of_refusal(self) -> str:
        """A text that changes whenever a delivery that was refused might be judged otherwise."""
        return ""

    def outside_change(self) -> Change:
        """What is passed on by sources that are not on this board."""
        return Change.NONE

    def state_of(self, watched: WatchedInput) -> str | None:
        """The present state of something that an earlier run turned out to read."""
        return None


Writers = Callable[[Collection], Item | None]
"""A function that finds the item with a build key. It must return the same object each time."""
