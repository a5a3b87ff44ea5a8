"""A workflow with its defaults filled in."""

from dataclasses import dataclass

from mspp_dagster.model.tables import ReadOptions
from mspp_dagster.model.workflows.entries import EventsEntry, LogEntry, SourceEntry, WorkflowEntry
from mspp_dagster.model.yaml.document import Place

BUILT_IN = "mspp"
"""The workflow that the journal feeds."""

INSTANCE = "instance"
"""Stands for the instance itself among the tasks that a mapping starts or ends."""


@dataclass(frozen=True, eq=False)
class Workflow:
    """A declared workflow: its entry, and what follows from that, such as its sources and steps."""

    name: str
    place: Place
    entry: WorkflowEntry
    is_sound: bool = True
    """False only in a model with errors."""

    @property
    def is_mapped(self) -> bool:
        """Whether its events are raw IT events, which go through the two phases."""
        return bool(self.entry.mappings or self.entry.entities or self.entry.events)

    @property
    def log(self) -> LogEntry:
        return self.entry.log or LogEntry()

    @property
    def events(self) -> EventsEntry:
        return self.entry.events or EventsEntry()

    def source(self, name: str) -> SourceEntry:
        """A source's entry with the workflow's defaults.

        The empty name is that of events which are handed over directly.
        """
        own = self.entry.sources.get(name) or SourceEntry()
        form = self.events if self.is_mapped else self.log
        defaults = {"read": self.entry.read, "timezone": form.timezone}
        if not own.key:  # A row of a snapshot is no event, so it lacks their fields.
            defaults |= {"time": form.time, "id": form.id, "type": self.events.type}
        return own.model_copy(update={k: v for k, v in defaults.items() if getattr(own, k) is None})

    def options(self, source: str) -> ReadOptions:
        read = self.source(source).read
        return read.options() if read else ReadOptions()

    @property
    def mapped_tasks(self) -> list[str]:
        named = (
            task for mapping in self.entry.mappings.values() for task in (*mapping.starts, *mapping.ends)
        )
        return [task for task in dict.fromkeys(named) if task != INSTANCE]

    @property
    def steps(self) -> list[str]:
        """The tasks and phases that the flow names."""
        flow = self.entry.flow
        return list(
            dict.fromkeys([*flow, *(step for following in flow.values() for step in following or ())])
        )

    @property
    def first_steps(self) -> list[str]:
        """The first in the flow, and any that follows nothing."""
        following = {step for steps in self.entry.flow.values() for step in steps or ()}
        return [step for number, step in enumerate(self.steps) if number == 0 or step not in following]

    @property
    def final_steps(self) -> list[str]:
        """The steps whose completion terminates an instance."""
        if self.entry.ends_with or self._maps_end:
            return self.entry.ends_with
        return [step for step in self.steps if not self.entry.flow.get(step)]

    @property
    def has_end(self) -> bool:
        """Whether the model says when an instance is over."""
        return self._maps_end or bool(self.final_steps)

    @property
    def _maps_end(self) -> bool:
        return any(INSTANCE in mapping.ends for mapping in self.entry.mappings.values())
