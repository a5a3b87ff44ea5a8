"""The script that Alembic runs, on the connection and in the transaction that the repository hands it."""

from alembic import context

from mspp_dagster.storage.schema import FORMAT_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=FORMAT_TABLE,
    render_as_batch=True,
)
context.run_migrations()
