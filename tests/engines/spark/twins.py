"""The same project twice, on the embedded engine and on Spark, and all that must be equal in the two."""

import json
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from mspp_dagster.engines.quoting import parquet_scan
from tests.engines.spark.cluster import SPARK
from tests.site import Site
from tests.warehouse.logs import figures


@contextmanager
def twins(folder):
    # Spark takes brackets in a path for a pattern.
    with closing(Site(folder / "embedded")) as embedded, closing(Site(folder / "on [spark] 100%")) as spark:
        yield embedded, spark


def switch(site, **settings):
    text = (site.root / "mspp.yaml").read_text(encoding="utf-8").partition("\nsettings:")[0]
    if text.startswith("{"):
        text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in json.loads(text).items())
    settings = {"spark": SPARK, **(settings or {"engine": "spark"})}
    (site.root / "mspp.yaml").write_text(f"{text}\nsettings: {json.dumps(settings)}\n", encoding="utf-8")


def update(site):
    report = site.project.update()
    assert [failure.error for failure in report.failed] == []
    return report


def content(path, is_ordered=False):
    """As text, so that the last bit and the sign of a zero count."""
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        types = database.execute(
            f"SELECT column_name, column_type FROM (DESCRIBE FROM {parquet_scan(path)})"
        ).fetchall()
        rows = database.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {parquet_scan(path)}").fetchall()
    return types, rows if is_ordered else sorted(rows, key=repr)


def data(site):
    session = site.project.session()
    heads = session.board.heads.items()
    return {
        key: content(session.store.paths(head.content)[0]) for key, head in heads if ":" not in key.dataset
    }


def quality(site):
    """The values, and every stored file of counts, violations and records."""
    details = (site.root / ".mspp" / "data" / "quality.details").glob("*.parquet")
    values = [
        (row.subject, row.period, row.dimension, row.context, row.value, row.assessment)
        for row in site.project.dq.report()
    ]
    return values, sorted({repr(content(path, is_ordered=True)) for path in details})


def rates(site):
    return [rate._replace(computed=None) for rate in site.project.linkage.report()]


def warehouse(site, workflow):
    """With the surrogate keys."""
    events = site.project.events
    key = f"SELECT workflow_key FROM dim_workflow WHERE workflow = '{workflow}'"
    tables = ("fact_event", "fact_execution", "fact_instance", "dim_task", "dim_resource")
    return {
        **{
            name: list(events.sql(f"FROM {name} WHERE workflow_key IN ({key}) ORDER BY ALL"))
            for name in (*tables, "event_attribute", "instance_attribute")
        },
        "report": figures(events.report(workflow)),
        "rejects": [{**reject, "file": Path(reject["file"]).name} for reject in events.rejects(workflow)],
    }
