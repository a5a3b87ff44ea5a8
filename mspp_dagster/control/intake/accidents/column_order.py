"""A redelivery that differs only in the order of its columns, which is no change of content."""

import shutil
from pathlib import Path

from mspp_dagster.control.corrections.building import uncorrected
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.running.jobs import Job


def keep_column_order(target: Collection, rows: int, job: Job) -> None:
    """Put the data in place where the load has written the same in another order, so its version stays."""
    head = job.head(target)
    if head is None or head.is_pruned:
        return
    content = uncorrected(target.dataset, head.notes, head.content)
    if content.rows != rows or not job.store.is_intact(content, afresh=job.item.forced):
        return
    old, new, engine = job.store.paths(content)[0], job.path(target), job.tools.loader

    def names(path: Path) -> list[str]:
        return list(engine.columns(f"FROM {parquet_scan(path)}"))

    if names(old) != names(new) and engine.same_content(
        Table([("", old)], rows), Table([("", new)], rows), any_column_order=True
    ):
        shutil.copyfile(old, new)
