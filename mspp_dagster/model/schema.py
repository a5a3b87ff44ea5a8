"""The keys of a model file. These classes check it and give its JSON Schema."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mspp_dagster.model import values
from mspp_dagster.model.cluster import Broker, StoreEntry
from mspp_dagster.model.keys import Entry
from mspp_dagster.model.linkage.entries import ConceptEntry, LinkageEntry, Role
from mspp_dagster.model.periods_entry import Periods
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.read_entry import ReadEntry
from mspp_dagster.model.values import Text, Texts
from mspp_dagster.model.workflows import DescribedOnly


class ColumnEntry(Entry):
    type: values.ColumnType | None = Field(
        default=None, description="text, integer, number, decimal(p,s), boolean, date or timestamp."
    )
    description: Text = ""
    concept: Texts = Field(default=[], description="What it means, for linkage. It then needs no type.")
    party: Text | None = Field(default=None, description="Joins the parts of one composite identifier.")


Column = Annotated[
    ColumnEntry,
    BeforeValidator(
        lambda value: {"type": value} if isinstance(value, str) else value,
        json_schema_input_type=ColumnEntry | str,
    ),
]


class DatasetEntry(Entry):
    title: Text = ""
    description: Text = ""
    group: values.Name | None = Field(default=None, description="Its group of assets in Dagster.")
    owners: values.Addresses | None = Field(default=None, description="Who hears when it is late or fails.")
    periods: Periods | None = Field(
        default=None, description="Overrides the model's periods in what it names."
    )
    file: str | None = Field(default=None, description="The delivered file. {period} stands for the period.")
    read: ReadEntry | None = None
    period_column: Text | None = Field(default=None, description="Splits one file or table into periods.")
    resubmitted: Literal["refuse", "first", "last"] | None = Field(
        default=None, description="Which of several files with the same key counts, by their names."
    )
    connection: str | None = Field(
        default=None, description="For table or query: a name under settings.connections."
    )
    table: str | None = Field(default=None, description="A table or view in that database.")
    query: str | None = Field(default=None, description="A query in that database's own dialect.")
    project: str | None = Field(
        default=None, description="The folder of another project to take the data from."
    )
    dataset: str | None = Field(default=None, description="Its name in that project, if it differs.")
    columns: dict[str, Column] = Field(
        default={}, description="Columns that must be there, with their types."
    )
    optional_columns: Texts = Field(default=[], description="Columns that only some periods have.")
    key: Texts = Field(default=[], description="Columns that are filled and, together, unique.")
    deadline: values.SignedDuration | None = Field(
        default=None, description="Due this long after the period ends or, like -5d, before."
    )
    optional: bool = Field(default=False, description="Whether its file may be absent.")


Settings = dict[str, dict[str, Text]]


class ProcedureEntry(Entry):
    connection: str
    name: str


class PublishEntry(Entry):
    connection: str
    table: str
    period_column: str = "period"


class ProcessEntry(Entry):
    title: Text = ""
    description: Text = ""
    kind: Literal["automatic", "virtual", "external"] = "automatic"
    periods: Periods | None = Field(
        default=None, description="Narrows the periods of what the process writes."
    )
    reads: Texts = Field(
        default=[], description="Sources: name, name@-1, name@-3..0, name@year-1.last, name@ytd."
    )
    writes: Texts = []
    sql: str | dict[str, str] | None = Field(
        default=None, description="A query or a .sql file, or one per target."
    )
    python: str | None = Field(default=None, description="module:function, in the project folder.")
    command: list[Text] | None = Field(default=None, min_length=1, description="A program and its arguments.")
    procedure: ProcedureEntry | None = Field(
        default=None, description="A stored procedure, called with the period."
    )
    publish: PublishEntry | None = Field(
        default=None, description="Copies what the process reads to a table."
    )
    idempotent: bool = Field(default=False, description="Whether an interrupted call may be made again.")
    uses: Texts = Field(default=[], description="Other files that decide the result.")
    requires: dict[str, dict[str, Texts]] = Field(default={}, description="The allowed values of statuses.")
    on_start: Settings = Field(default={}, description="Statuses to set before the run.")
    on_result: dict[int, Settings | None] = Field(default={}, description="Statuses to set, by result value.")
    sets: Settings = Field(default={}, description="Short for on_result: {0: ...}.")
    release: Text | None = Field(default=None, description="Labels the versions that it sets, for good.")
    roles: Texts = Field(default=[], description="Whoever runs the process needs one of these.")
    notify: values.Addresses = Field(default=[], description="Who gets a mail when a run ends.")
    enabled: bool = True
    auto: bool = Field(default=True, description="Whether Dagster may run it as soon as it is due.")
    timeout: values.Duration | None = Field(default=None, description="How long one attempt may take.")
    retries: int = Field(default=0, ge=0, le=100, description="Further attempts after a failure.")
    retry_delay: values.Duration = Field(default=timedelta(0), description="The wait before each of them.")
    threads: int | None = Field(default=None, ge=1, le=1024, description="Threads for a query.")


class ScheduleEntry(Entry):
    cron: values.Cron
    datasets: Texts = []


class MailEntry(Entry):
    host: str
    port: int = Field(default=25, ge=1, le=65535)
    sender: values.Address
    security: Literal["none", "starttls", "tls"] | None = Field(
        default=None, description="By default tls on port 465, starttls when there is a user, else none."
    )
    user: Text | None = None
    password: Text = Field(default="", repr=False)
    allowed_domains: Texts = Field(default=[], description="Where imported subjects may send mail.")


class SettingsEntry(Entry):
    timezone: values.Timezone = Field(default="UTC", description="For periods, deadlines and schedules.")
    repository: str | None = Field(
        default=None, repr=False, description="postgresql://... By default SQLite."
    )
    store: StoreEntry | None = Field(default=None, description="Where the data lies. By default in .mspp/.")
    broker: Broker | None = Field(
        default=None, repr=False, description="redis://... With it, Dagster's runs go to mspp worker."
    )
    workers: int | None = Field(
        default=None, ge=1, le=256, description="Runs at a time. By default one per core."
    )
    memory: values.Memory | None = Field(
        default=None, description="Like 4GB. The workers share it, and spill what does not fit to disk."
    )
    quiet: values.Duration = Field(
        default=timedelta(seconds=10),
        description="How long a file must be untouched before it is loaded unattended.",
    )
    mail: MailEntry | None = None
    channels: dict[str, str] = Field(default={}, repr=False, description="Apprise URLs for alerts, by name.")
    url: str = Field(default="http://127.0.0.1:8000", description="Where people reach mspp serve, for links.")
    connections: dict[str, str] = Field(default={}, repr=False, description="SQLAlchemy URLs, by name.")
    poll: values.Duration = Field(
        default=timedelta(minutes=1), description="How often sensors look at those databases."
    )


class PartFile(Entry):
    """What an included file may hold."""

    statuses: dict[str, Texts] = Field(
        default={}, description="Your own statuses. The first value is the default."
    )
    concepts: dict[str, ConceptEntry | Role] = Field(default={}, description="What columns can mean.")
    datasets: dict[str, DatasetEntry | None] = {}
    processes: dict[str, ProcessEntry] = {}
    schedules: dict[str, ScheduleEntry] = {}
    quality: dict[str, SubjectEntry] = Field(default={}, description="Quality subjects, by name.")
    workflows: dict[str, Annotated[Any, DescribedOnly()]] = {}


class ModelFile(PartFile):
    """An mspp-dagster model."""

    name: Text | None = Field(default=None, description="By default the folder's name.")
    title: Text = ""
    description: Text = ""
    include: Texts = Field(
        default=[], description="Files or patterns with more datasets, processes and so on."
    )
    periods: Periods | None = Field(default=None, description="The default for every dataset.")
    owners: values.Addresses = Field(default=[], description="The default for every dataset.")
    linkage: LinkageEntry | None = None
    settings: SettingsEntry | None = Field(default=None, description="${NAME} here reads the environment.")


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **ModelFile.model_json_schema()}
