"""The repository's tables for the process warehouse. Events and facts are in the files that they name."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from mspp_dagster.storage.schema import Instant, metadata

workflows = Table(
    "mspp_workflows",
    metadata,
    Column("name", Text, primary_key=True),
    Column("key", Integer, nullable=False),
    Column("batch", BigInteger, nullable=False),  # counts its commits
    Column("loaded", Instant),
    Column("state", Text, nullable=False),  # JSON: counters, and the totals behind the report
)

workflow_files = Table(
    "mspp_workflow_files",
    metadata,
    Column("workflow", Text, primary_key=True),
    Column("relation", Text, primary_key=True),
    Column("path", Text, primary_key=True),  # in the store
    Column("checksum", Text, nullable=False),
    Column("rows", BigInteger, nullable=False),
)

# How far each source has been read, and each destination written.
workflow_offsets = Table(
    "mspp_workflow_offsets",
    metadata,
    Column("workflow", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Text, nullable=False),  # JSON
)
