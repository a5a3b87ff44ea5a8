"""A project's Dagster definitions with an instance, driven tick by tick and without a daemon."""

import dagster as dg

from mspp_dagster import build_definitions

QUIETLY = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

# A chain of three hops below a delivery, with an approval in it.
CHAIN = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q4}
owners: [owner@example.org]
datasets:
  flow: {file: "flow_{period}.csv", columns: {n: {type: integer, description: People}}, deadline: 20d}
  clean: {}
  total: {title: Razem, group: results}
  report: {}
processes:
  cleanse: {reads: flow, writes: clean, sql: SELECT n FROM flow WHERE n > 0}
  add_up: {reads: clean, writes: total, sql: SELECT 60 // sum(n)::INT + 0 AS n FROM clean}
  accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {total: {acceptance: archival}}}
  publish:
    reads: total
    requires: {total: {acceptance: [accepted, archival]}}
    writes: report
    sql: FROM total
    notify: readers@example.org
"""
QUARTERS = {"2014-Q1": "2014-01", "2014-Q2": "2014-04", "2014-Q3": "2014-07", "2014-Q4": "2014-10"}


def build_chain(site, **settings):
    for quarter in QUARTERS:
        site.write(f"flow_{quarter}.csv", "n\n1\n")
    project = site.model(CHAIN, **{"quiet": "0s"} | settings)
    project.update()
    project.run("accept", 2014)
    project.update()
    return project


class Platform:
    def __init__(self, site, instance):
        self.site = site
        self.instance = instance
        self._cursor = None

    @property
    def defs(self):
        return build_definitions(self.site.root)

    def materialize(self, dataset, partition=None, defs=None, **options):
        defs = defs or self.defs
        return dg.materialize(
            defs.assets,
            selection=dataset,
            partition_key=partition,
            resources=defs.resources,
            instance=self.instance,
            run_config=QUIETLY,
            raise_on_error=False,
            **options,
        )

    def tick(self, sensor):
        """Evaluates a sensor and carries out the runs that it asks for."""
        defs = self.defs
        with dg.build_sensor_context(self.instance, definitions=defs, resources=defs.resources) as context:
            return self._launch(defs, defs.resolve_sensor_def(sensor).evaluate_tick(context))

    def schedule(self, name):
        defs = self.defs
        with dg.build_schedule_context(self.instance, resources=defs.resources) as context:
            return self._launch(defs, defs.resolve_schedule_def(name).evaluate_tick(context))

    def _launch(self, defs, tick):
        self.skipped = tick.skip_message
        return [
            defs.resolve_job_def(request.job_name or "mspp_catch_up").execute_in_process(
                request.run_config | QUIETLY, self.instance, tags=request.tags, raise_on_error=False
            )
            for request in tick.run_requests or []
        ]

    def requested(self):
        """What the automation condition asks for."""
        defs = self.defs
        result = dg.evaluate_automation_conditions(defs, self.instance, cursor=self._cursor)
        self._cursor = result.cursor
        keys = (asset.key for asset in defs.assets)
        return {
            (key.path[0], partition) for key in keys for partition in result.get_requested_partitions(key)
        }

    def materializations(self, dataset, partition=None):
        return materializations(self.instance, dataset, partition)

    def checks(self, dataset, name):
        return shown_checks(self.instance, dataset, name)


def materializations(instance, dataset, partition=None):
    only = dg.AssetRecordsFilter(dg.AssetKey(dataset), asset_partitions=partition and [partition])
    return [
        record.asset_materialization
        for record in instance.fetch_materializations(only, 1000, ascending=True).records
    ]


def shown_checks(instance, dataset, name):
    """The latest result of each partition, oldest first, unless a materialization has cleared it."""
    key, storage = dg.AssetCheckKey(dg.AssetKey(dataset), name), instance.event_log_storage
    standing = {
        info.partition_key for info in storage.get_asset_check_partition_info([key]) if info.is_current
    }
    shown = {}
    for record in reversed(storage.get_asset_check_execution_history(key, 1000)):
        shown.pop(record.partition, None)
        if record.partition in standing and record.status.value != "PLANNED":
            shown[record.partition] = record.evaluation
    return shown
