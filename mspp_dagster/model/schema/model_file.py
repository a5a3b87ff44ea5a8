"""The keys of a model file. These classes check it and give its JSON Schema."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import GenerateJsonSchema

from mspp_dagster.model.linkage.entries import ConceptEntry, LinkageEntry, Role
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.schema import values
from mspp_dagster.model.schema.access import ConsoleEntry
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.cluster import Broker, StoreEntry
from mspp_dagster.model.schema.engines import EngineName, SparkEntry
from mspp_dagster.model.schema.periods_entry import Periods
from mspp_dagster.model.schema.read_entry import ReadEntry
from mspp_dagster.model.schema.values import Text, Texts
from mspp_dagster.model.workflows import DescribedOnly


class ColumnEntry(Entry):
    type: values.ColumnType | None = Field(
        default=None, description="text, integer, number, decimal(p,s), boolean, date or timestamp."
    )
    description: Text = Field(default="", description="A longer text for people.")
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
    title: Text = Field(default="", description="A name for people, in any text.")
    description: Text = Field(default="", description="A longer text for people.")
    group: values.Name | None = Field(default=None, description="Its group of assets in Dagster.")
    owners: values.Addresses | None = Field(
        default=None, description="Mail addresses that hear when it is overdue, or fails in Dagster."
    )
    periods: Periods | None = Field(
        default=None, description="Overrides the model's periods in what it names."
    )
    file: str | None = Field(
        default=None,
        description="The delivered file, or a pattern for several. {period} stands for the period.",
    )
    read: ReadEntry | None = Field(default=None, description="Options for reading the file.")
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
    optional_columns: Texts = Field(
        default=[], description="Columns that only some periods or files have. They read as NULL elsewhere."
    )
    key: Texts = Field(
        default=[],
        description="Columns that are filled and, together, unique. Diffs and corrections find rows by them.",
    )
    deadline: values.SignedDuration | None = Field(
        default=None,
        description="It is overdue without a version this long after the period ends or, like -5d, before.",
    )
    optional: bool = Field(default=False, description="Whether its file may be absent.")
    renamed_from: Texts = Field(default=[], description="Its earlier name, whose history it takes over.")


Settings = dict[str, dict[str, Text]]


class ProcedureEntry(Entry):
    connection: str = Field(description="A name under settings.connections.")
    name: str = Field(description="The procedure's name in that database.")


class PublishEntry(Entry):
    connection: str = Field(description="A name under settings.connections.")
    table: str = Field(description="The table that gets the rows.")
    period_column: str = Field(default="period", description="The column that gets their period.")


class ProcessEntry(Entry):
    title: Text = Field(default="", description="A name for people, in any text.")
    description: Text = Field(default="", description="A longer text for people.")
    kind: Literal["automatic", "virtual", "external"] = Field(
        default="automatic",
        description="A virtual one only sets statuses. People start and finish an external one.",
    )
    periods: Periods | None = Field(
        default=None, description="Narrows the periods of what the process writes."
    )
    reads: Texts = Field(
        default=[],
        description="Sources: name, name@-1, name@-3..0, name@year-1.last, name@ytd, name overlapping.",
    )
    writes: Texts = Field(
        default=[], description="Targets. Several share a frequency and are committed together."
    )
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
    uses: Texts = Field(
        default=[],
        description="Other files, folders or patterns that decide the result. {period} works here.",
    )
    requires: dict[str, dict[str, Texts]] = Field(
        default={}, description="The allowed values of statuses, by dataset and status."
    )
    on_start: Settings = Field(default={}, description="Statuses to set before the run.")
    on_result: dict[int, Settings | None] = Field(default={}, description="Statuses to set, by result value.")
    sets: Settings = Field(default={}, description="Short for on_result: {0: ...}.")
    release: Text | None = Field(default=None, description="Labels the versions that it sets, for good.")
    roles: Texts = Field(default=[], description="Whoever runs the process needs one of these.")
    four_eyes: bool = Field(default=False, description="Whoever produced the data cannot run this approval.")
    notify: values.Addresses = Field(default=[], description="Who gets a mail when a run ends.")
    enabled: bool = Field(
        default=True, description="With false it is not ready to run, and may lack an implementation."
    )
    auto: bool = Field(
        default=True, description="With false, Dagster's sensors and automation leave it alone."
    )
    timeout: values.Duration | None = Field(default=None, description="How long one attempt may take.")
    retries: int = Field(
        default=0,
        ge=0,
        le=100,
        description="Further attempts after a failure, but not after an unfit result.",
    )
    retry_delay: values.Duration = Field(default=timedelta(0), description="The wait before each of them.")
    threads: int | None = Field(default=None, ge=1, le=1024, description="Threads for a query.")


class ScheduleEntry(Entry):
    cron: values.Cron = Field(description="When it updates, like 0 6 * * 1-5.")
    datasets: Texts = Field(default=[], description="What it updates. By default everything.")


class MailEntry(Entry):
    host: str = Field(description="The SMTP server.")
    port: int = Field(default=25, ge=1, le=65535, description="Its port.")
    sender: values.Address = Field(description="The address that mail comes from.")
    security: Literal["none", "starttls", "tls"] | None = Field(
        default=None, description="By default tls on port 465, starttls when there is a user, else none."
    )
    user: Text | None = Field(default=None, description="For a server that wants a login.")
    password: Text = Field(default="", repr=False, description="That user's password.")
    allowed_domains: Texts = Field(default=[], description="Where imported subjects may send mail.")


class SettingsEntry(Entry):
    timezone: values.Timezone = Field(default="UTC", description="For periods, deadlines and schedules.")
    repository: str | None = Field(
        default=None,
        repr=False,
        description="postgresql://user:password@host/database. By default SQLite in .mspp/.",
    )
    store: StoreEntry | None = Field(default=None, description="Where the data lies. By default in .mspp/.")
    broker: Broker | None = Field(
        default=None, repr=False, description="redis://... With it, Dagster's runs go to mspp worker."
    )
    workers: int | None = Field(
        default=None, ge=1, le=256, description="Runs at a time. By default one per core, from 2 to 8."
    )
    memory: values.Memory | None = Field(
        default=None, description="Like 4GB. The workers share it, and spill what does not fit to disk."
    )
    engine: EngineName = Field(default="embedded", description="For SQL, rules, linkage and event files.")
    engines: dict[str, EngineName] = Field(
        default={}, description="Exceptions, by the name of a process, subject, workflow or kind of work."
    )
    spark: SparkEntry = Field(default_factory=SparkEntry.model_construct, description="Where Spark runs.")
    quiet: values.Duration = Field(
        default=timedelta(seconds=10),
        description="How long a file must be untouched before it is loaded unattended.",
    )
    mail: MailEntry | None = Field(
        default=None, description="The mail server. Without one, mail waits in the outbox."
    )
    console: ConsoleEntry = Field(
        default_factory=ConsoleEntry.model_construct, description="Rights and limits of mspp serve."
    )
    channels: dict[str, str] = Field(default={}, repr=False, description="Apprise URLs for alerts, by name.")
    url: str = Field(default="http://127.0.0.1:8000", description="Where people reach mspp serve, for links.")
    connections: dict[str, str] = Field(default={}, repr=False, description="SQLAlchemy URLs, by name.")
    poll: values.Duration = Field(
        default=timedelta(minutes=1), description="How often sensors look at those databases."
    )

    def runs_on_spark(self, *names: str) -> bool:
        """Whether some work does. `names` are its own, if it has one, and then that of its kind."""
        return next((self.engines[name] for name in names if name in self.engines), self.engine) == "spark"

    def uses_spark(self) -> bool:
        """Whether any work runs on Spark."""
        return "spark" in (self.engine, *self.engines.values())


class PartFile(Entry):
    """What an included file may hold."""

    statuses: dict[str, Texts] = Field(
        default={}, description="Your own statuses. The first value is the default."
    )
    concepts: dict[str, ConceptEntry | Role] = Field(default={}, description="What columns can mean.")
    datasets: dict[str, DatasetEntry | None] = Field(
        default={}, description="The tables that are delivered or computed."
    )
    processes: dict[str, ProcessEntry] = Field(
        default={}, description="What computes, checks and approves them."
    )
    schedules: dict[str, ScheduleEntry] = Field(default={}, description="When Dagster updates.")
    quality: dict[str, SubjectEntry] = Field(default={}, description="Quality subjects, by name.")
    workflows: dict[str, Annotated[Any, DescribedOnly()]] = Field(
        default={}, description="What the process warehouse watches."
    )


class ModelFile(PartFile):
    """An mspp-dagster model."""

    name: Text | None = Field(
        default=None, description="Starts the subject of mails. By default the folder's name."
    )
    title: Text = Field(default="", description="A name for people, in any text.")
    description: Text = Field(default="", description="A longer text for people.")
    include: Texts = Field(
        default=[], description="Files or patterns with more datasets, processes and so on."
    )
    periods: Periods | None = Field(default=None, description="The default for every dataset.")
    owners: values.Addresses = Field(default=[], description="The default for every dataset.")
    linkage: LinkageEntry | None = Field(
        default=None, description="Datasets of several tables, and confidentiality."
    )
    settings: SettingsEntry | None = Field(default=None, description="${NAME} here reads the environment.")


class _AsTyped(GenerateJsonSchema):
    """A generator of JSON Schema that writes durations as a user types them.

    An editor offers a default as the value, and a model takes no PT10S.
    """

    def encode_default(self, dft: Any) -> Any:
        return f"{dft.total_seconds():.0f}s" if isinstance(dft, timedelta) else super().encode_default(dft)


def json_schema() -> dict[str, Any]:
    schema = ModelFile.model_json_schema(schema_generator=_AsTyped)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
