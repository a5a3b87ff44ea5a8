"""The repository's tables. A change here needs a migration in `migrations/versions`.

Names carry a prefix because Dagster's own tables can share the database. A collection without a
period has the empty string for one, so that it can be part of a primary key. Columns that hold
JSON are plain text: most are never parsed when the board is loaded.
"""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

FORMAT = "0007"
"""The newest migration."""

FORMAT_TABLE = "mspp_format"


class Instant(TypeDecorator[datetime]):
    """The type of a column that holds a time in UTC.

    SQLite keeps no offset, so it is put back on the way out.
    """

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """A time on its way into the database, converted to UTC."""
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """A time on its way out of the database, in UTC. One without an offset was stored in UTC."""
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


# SQLite numbers rows by itself only for a key of exactly this type.
Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

# One row. Every writing transaction updates it first, which puts all of them in one order.
state = Table(
    "mspp_state",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("last_run", BigInteger, nullable=False),
    Column("home", Text),  # JSON: the folder that may write outside itself
    Column("first_destinations", Text),  # JSON: {connection: where it led at the upgrade to format 0007}
)

# A run that is `running` is a lock. One that is `done` is a build.
runs = Table(
    "mspp_runs",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("process", Text, nullable=False),
    Column("period", Text, nullable=False),
    Column("state", Text, nullable=False),  # running, done, failed, cancelled or abandoned
    Column("actor", Text, nullable=False),
    Column("origin", Text),  # what launched it, such as a step of a Dagster run
    Column("started", Instant, nullable=False),
    Column("ended", Instant),
    Column("long_term", Boolean, nullable=False),
    Column("holder", Text),  # JSON; empty while a long-term run waits for its finish
    Column("lease_until", Instant),
    Column("locks", Text, nullable=False),  # JSON: [[dataset, period]]
    Column("rewrites", Boolean, nullable=False),
    Column("on_start", Text, nullable=False),  # JSON: [[dataset, period, version, status, value]]
    Column("sources", Text, nullable=False),  # JSON: [[dataset, period, version]]
    Column("recipe", Text, nullable=False),
    Column("deliveries", Text, nullable=False),  # JSON: the run's BuildNotes
    Column("outputs", Text),  # JSON: [[dataset, period, version]]
    Column("result", BigInteger),
    Column("error", Text),
    Column("log", Text),
    Index("mspp_runs_by_process", "process", "period"),
    Index("mspp_runs_by_state", "state"),
)

recipes = Table(
    "mspp_recipes",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("parts", Text, nullable=False),  # JSON: {name of the part: its text}
)

versions = Table(
    "mspp_versions",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("run", BigInteger, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("files", Text, nullable=False),  # JSON: {path in the store: BLAKE3 checksum}
    Column("statuses", Text, nullable=False),  # JSON: {status: value}, for those that were set
)

# The latest build of each collection, and of each work item that has no output.
heads = Table(
    "mspp_heads",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("version", Integer),
    Column("run", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("repinned", Boolean),  # its next build takes the present versions of its pinned reads
    Index("mspp_heads_by_revision", "revision"),
)

journal = Table(
    "mspp_journal",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("run", BigInteger),
    Column("process", Text),
    Column("dataset", Text),
    Column("period", Text, nullable=False),
    Column("detail", Text, nullable=False),  # JSON
    Index("mspp_journal_by_run", "run"),
    Index("mspp_journal_by_dataset", "dataset", "period"),
)

outbox = Table(
    "mspp_outbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("created", Instant, nullable=False),
    Column("channel", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("holder", Text),
    Column("lease_until", Instant),
    Column("error", Text),
    Column("delivered", Instant),
    Column("ended", Text),  # refused, cancelled or dropped
    Column("retry_at", Instant),
    Column("refused_login", Text),  # a few digits of a hash of the settings that the server refused
    Index("mspp_outbox_by_delivered", "delivered"),
)

# Every version of each quality subject. That of a model's subject is stored when it is first assessed.
subjects = Table(
    "mspp_subjects",
    metadata,
    Column("subject", Text, primary_key=True),  # the name without letter case and spaces
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("entry", Text),  # JSON, with the model's keys; empty for a deletion
    Column("created", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("initiator", Text),  # with time, from the header of the message that brought it
    Column("time", Instant),
)

# Evaluations and measurements from elsewhere, and the messages that delete them.
submissions = Table(
    "mspp_submissions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("period", Text, nullable=False),
    Column("dataset", Text),  # with version, the judged collection when the message came
    Column("version", Integer),
    Column("kind", Text, nullable=False),  # evaluations or measurements
    Column("change", Text, nullable=False),  # create, update or delete
    Column("time", Instant, nullable=False),
    Column("initiator", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("content", Text, nullable=False),  # JSON: {totals, files}, or [[dimension, value, scope]]
    Column("retired", Boolean, nullable=False),  # its subject was deleted
    Index("mspp_submissions_by_subject", "subject", "period"),
)

assessments = Table(
    "mspp_assessments",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("subject", Text, nullable=False),
    Column("period", Text, nullable=False),
    Column("definition", Integer, nullable=False),
    Column("version", Integer),  # of the judged collection
    Column("run", BigInteger, nullable=False),
    Column("time", Instant, nullable=False),
    Column("only_history", Boolean, nullable=False),  # its message came late, or its subject was deleted
    Column("results", Text, nullable=False),  # JSON: [[dimension, context, exact value, assessment, time]]
    Column("parts", Text, nullable=False),  # JSON: [{totals, files, digest, time}]
    Column("measurements", Text, nullable=False),  # JSON: [[dimension, exact value, scope]]
    Column("failure", Text),  # if its run failed, a digest of the data and the rules
    Index("mspp_assessments_by_subject", "subject", "period"),
    Index("mspp_assessments_by_failure", "failure"),
)

actions = Table(
    "mspp_actions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("assessment", BigInteger, nullable=False),
    Column("dimension", Text, nullable=False),
    Column("context", Text, nullable=False),
    Column("state_before", Text, nullable=False),
    Column("state_after", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("urgent", Boolean, nullable=False),
    Column("messages", Text, nullable=False),  # JSON: [id in the outbox]
    Column("undeliverable", Text),
    Column("acknowledged", Instant),
    Column("acknowledged_by", Text),
)

# The periods for which someone has said that nothing will come. The journal has who and when.
skips = Table(
    "mspp_skips",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("reason", Text, nullable=False),
)

releases = Table(
    "mspp_releases",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    Column("release", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
)

# One row per corrected value. Values are text, as the engine spells them.
corrections = Table(
    "mspp_corrections",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("dataset", Text, nullable=False),
    Column("period", Text, nullable=False),
    Column("key", Text, nullable=False),  # JSON: {column: value}
    Column("column", Text, nullable=False),
    Column("delivered", Text),  # differs from old where an earlier correction was in force
    Column("old", Text),
    Column("new", Text),
    Column("reason", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("at", Instant, nullable=False),
    Column("ended", Text),  # withdrawn or replaced
    Column("conflict", Text),  # JSON: {why, delivered}
    Index("mspp_corrections_by_dataset", "dataset", "period"),
)

# The files that processes used, and of which the store has a copy. Recipes and runs say who used them.
used_copies = Table("mspp_used_copies", metadata, Column("digest", Text, primary_key=True))

users = Table(
    "mspp_users",
    metadata,
    Column("name", Text, primary_key=True),  # in lower case
    Column("roles", Text, nullable=False),  # JSON: [role]
    Column("password", Text),  # an Argon2 hash; empty for one who has only tokens or comes through a proxy
    Column("created", Instant, nullable=False),
)

# API tokens, and the cookies of those who are logged in.
tokens = Table(
    "mspp_tokens",
    metadata,
    Column("digest", Text, primary_key=True),  # SHA-256 of the secret
    Column("user", Text, nullable=False),
    Column("label", Text),  # empty for a login
    Column("created", Instant, nullable=False),
    Column("expires", Instant),
)
