"""A throwaway copy of a repository's present state."""

from pathlib import Path

import sqlalchemy as sa

from mspp_dagster.storage import schema
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import heads, runs, versions

_WHOLE = (
    *(heads, versions, schema.subjects, schema.submissions),
    *(schema.assessments, schema.skips, schema.corrections),
)
_BUILDS = sa.select(*(column for column in runs.c if column.name != "log")).where(
    sa.or_(runs.c.id.in_(sa.select(heads.c.run)), runs.c.id.in_(sa.select(versions.c.run)))
)


def throwaway_repository(repository: Repository, folder: Path) -> Repository:
    """A new SQLite repository in `folder` with the present state of this one, for a trial.

    It is without the journal, the outbox or any lock.
    """
    copy = Repository(folder)
    with repository.reading() as source, copy.writing() as target:
        kept = sa.select(*(schema.state.c[name] for name in ("revision", "last_run", "first_destinations")))
        target.execute(sa.update(schema.state).values(**source.execute(kept).mappings().one()))
        for table, query in [(runs, _BUILDS), *((table, sa.select(table)) for table in _WHOLE)]:
            for rows in source.execute(query).mappings().partitions(5000):
                target.execute(sa.insert(table), [dict(row) for row in rows])
    return copy
