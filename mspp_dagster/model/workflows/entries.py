"""The keys of a workflow."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mspp_dagster.model.schema import values
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.read_entry import ReadEntry
from mspp_dagster.model.schema.values import Name, Text, Texts

Operation = Literal["insert", "update", "delete"]
Operations = Annotated[
    list[Operation], BeforeValidator(values.as_list, json_schema_input_type=list[Operation] | Operation)
]


class LogEntry(Entry):
    """The columns of an event log. Those left out are looked for under their XES names."""

    instance: Text | None = Field(default=None, description="The case that an event belongs to.")
    task: Text | None = Field(default=None, description="What was done.")
    time: Text | None = Field(default=None, description="When it happened.")
    lifecycle: Text | None = Field(
        default=None, description="Such as start. Without one, it is a completion."
    )
    resource: Text | None = Field(default=None, description="Who did it.")
    started: Text | None = Field(default=None, description="The start time, where a row is a whole task.")
    id: Text | None = Field(default=None, description="Identifies an event. By default its content does.")
    timezone: values.Timezone = Field(default="UTC", description="For times without an offset.")
    lifecycles: dict[str, Literal["start", "complete", "abort"]] = Field(
        default={}, description="The meaning of your own lifecycle values."
    )
    attributes: Texts | None = Field(default=None, description="Other columns to keep. By default all.")


class EventsEntry(Entry):
    """The form of raw IT events."""

    time: Text | None = Field(default=None, description="The field that says when it happened.")
    type: Text | None = Field(default=None, description="The field that a mapping's event is compared with.")
    id: Text | None = Field(default=None, description="Identifies an event. By default its content does.")
    timezone: values.Timezone = Field(default="UTC", description="For times without an offset.")
    fields: dict[str, values.ColumnType] = Field(default={}, description="The fields that mappings use.")


class SourceEntry(Entry):
    file: str | None = Field(default=None, description="Files to load as they appear. It may hold a *.")
    follow: str | None = Field(default=None, description="A log file that is appended to.")
    pattern: str | None = Field(default=None, description="Splits a followed line by its named groups.")
    connection: str | None = Field(default=None, description="A name under settings.connections.")
    table: str | None = Field(default=None, description="A table or view in that database.")
    query: str | None = Field(default=None, description="A query in that database's own dialect.")
    cursor: Text | None = Field(default=None, description="A column that grows with each new row.")
    lookback: Text | None = Field(
        default=None, description="How far behind the cursor a row may be committed: 1000, or 5m."
    )
    key: Texts = Field(default=[], description="Its rows are states, which are compared by these columns.")
    read: ReadEntry | None = Field(default=None, description="Overrides the workflow's.")
    time: Text | None = Field(default=None, description="Overrides the workflow's.")
    type: Text | None = Field(default=None, description="Overrides the workflow's.")
    id: Text | None = Field(default=None, description="Overrides the workflow's.")
    timezone: values.Timezone | None = Field(default=None, description="Overrides the workflow's.")


class EntityEntry(Entry):
    key: Name = Field(description="The name of its identifier, which is text.")
    attributes: dict[Name, values.ColumnType] = Field(
        default={}, description="What is kept of it, with the types."
    )
    instance: Text | None = Field(default=None, description="The instance it belongs to. By default its key.")


class TriggerEntry(Entry):
    """A change of business data."""

    entity: str | None = Field(default=None, description="The entity whose versions it looks at.")
    operation: Operations = Field(default=[], description="By default insert and update.")
    changed: Texts = Field(default=[], description="Attributes of which one must have changed.")
    when: Text | None = Field(default=None, description="A condition in SQL.")
    instance: Text | None = Field(default=None, description="Overrides the entity's correlation.")
    resource: Text | None = Field(default=None, description="Who did it, as an expression.")


class MappingEntry(TriggerEntry):
    event: Texts = Field(default=[], description="The types of event that it applies to.")
    source: Texts = Field(default=[], description="The sources that it applies to.")
    changes: str | None = Field(default=None, description="The entity that is inserted or updated.")
    deletes: str | None = Field(default=None, description="The entity that is deleted.")
    key: Text | None = Field(default=None, description="Which one, as an expression over the fields.")
    set: dict[str, Text] = Field(default={}, description="Constants for attributes.")
    take: dict[str, Text] = Field(default={}, description="Expressions over the fields, for attributes.")
    all: list[TriggerEntry] = Field(default=[], description="Changes that must all have happened.")
    starts: Texts = Field(default=[], description="Tasks, or the word instance.")
    ends: Texts = Field(default=[], description="Tasks, or the word instance.")
    template: Name | None = Field(default=None, description="A template of your own for this mapping.")
    parameters: dict[str, Text] = Field(default={}, description="Values for that template.")


class SlaEntry(Entry):
    within: values.Duration | None = Field(default=None, description="The longest it may take.")
    silent: values.Duration | None = Field(
        default=None, description="The longest an active instance may go without an event."
    )
    task: Text | None = Field(default=None, description="Limits each execution of this task.")
    after: Text | None = Field(default=None, description="Starts the clock at this task's first completion.")
    until: Text | None = Field(default=None, description="Stops the clock at this task's next completion.")
    notify: Texts = Field(default=[], description="Mail addresses, or names under settings.channels.")


class WarehouseEntry(Entry):
    connection: str = Field(description="A PostgreSQL database under settings.connections.")
    schema_name: Name = Field(
        default="process_warehouse", alias="schema", description="The schema that gets the tables."
    )


class WorkflowEntry(Entry):
    title: Text = Field(default="", description="A name for people, in any text.")
    description: Text = Field(default="", description="A longer text for people.")
    log: LogEntry | None = Field(default=None, description="For events that name instances and tasks.")
    events: EventsEntry | None = Field(default=None, description="For raw IT events, which need mappings.")
    read: ReadEntry | None = Field(default=None, description="Options for reading its files.")
    sources: dict[Name, SourceEntry] = Field(default={}, description="Where a poll finds events.")
    entities: dict[Name, EntityEntry] = Field(
        default={}, description="The business data that raw events change."
    )
    mappings: dict[Name, MappingEntry] = Field(
        default={}, description="From events to changes, and on to tasks."
    )
    templates: str = Field(default="mappings", description="The folder of your own mapping templates.")
    phases: dict[str, Texts] = Field(default={}, description="The tasks of each business phase. * matches.")
    flow: dict[str, Texts | None] = Field(default={}, description="What may follow each task or phase.")
    ends_with: Texts = Field(default=[], description="Tasks whose completion terminates an instance.")
    slas: dict[Name, SlaEntry] = Field(default={}, description="Limits on how long things may take.")
    publish: WarehouseEntry | None = Field(default=None, description="A copy of the star schema.")
