"""The stored linkage rates as one asset, and the sensor that shows what became of them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from mspp_dagster.assets.failures import fail, failure_hook
from mspp_dagster.assets.run_log import RunLog
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.pairs import Pairs
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.linkage import report
from mspp_dagster.resources.internals import data_version_of, provenance_tags
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.due.admission import Admission

KEY = dg.AssetKey(["mspp", "linkage"])
"""In two parts, so that no dataset has it."""

_CODE_VERSION = "1"
_SHOWN = 200
_COLUMNS = ("left", "right", "identifier", "left_column", "right_column", "period", "rate")


def linkage_definitions(model: Model) -> dg.Definitions:
    """The linkage asset and its sensor. There are none unless two datasets share an identifier."""
    sources = _sources(Pairs(model))
    if not sources:
        return dg.Definitions()

    @dg.asset(
        key=KEY,
        deps=sources,
        description="Linkage rates of all datasets that share an identifier. See `mspp linkage report`.",
        group_name="linkage",
        kinds={"linkage"},
        code_version=_CODE_VERSION,
        output_required=False,
        hooks={failure_hook()},
    )
    def linkage(context: dg.AssetExecutionContext, mspp: MsppResource) -> Iterator[dg.MaterializeResult[Any]]:
        log = RunLog(context.log)
        with mspp.autopilot(observer=log) as unattended:
            session = unattended.session
            done = session.run(session.linkage.items((), None), Admission(session.actor))
            log.note_waiting(done)
            if version := _version(session):
                yield dg.MaterializeResult(metadata=_metadata(session), data_version=dg.DataVersion(version))
        if done.failed:
            raise fail(context.instance, context.run.run_id, done.failed)

    return dg.Definitions(assets=[linkage], sensors=[linkage_sensor])


@dg.sensor(
    name="mspp_linkage",
    minimum_interval_seconds=14,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Shows rates that were computed elsewhere, and how many are not current.",
)
def linkage_sensor(context: dg.SensorEvaluationContext, mspp: MsppResource) -> dg.SensorResult:
    instance = context.instance
    with mspp.autopilot(sensing=True) as unattended:
        session = unattended.session
        version = _version(session)
        state = f"{version} {_not_current(session)}" if version else context.cursor
        if version is None or state == context.cursor:
            return dg.SensorResult(skip_reason="The rates are as they were.")
        event: dg.AssetMaterialization | dg.AssetObservation
        if data_version_of(instance, KEY) == version:
            event = dg.AssetObservation(KEY, metadata=_metadata(session))
        else:
            keys = map(dg.AssetKey, _sources(session.linkage.pairs))
            inputs = {key: data_version_of(instance, key) for key in keys}
            tags = provenance_tags(instance, version, _CODE_VERSION, inputs)
            event = dg.AssetMaterialization(KEY, metadata=_metadata(session), tags=tags)
        return dg.SensorResult(asset_events=[event], cursor=state)


def _sources(pairs: Pairs) -> list[str]:
    return list(dict.fromkeys(name for pair in pairs.all.values() for name in pair.datasets))


def _version(session: Session) -> str | None:
    """The latest computation. None before the first."""
    heads = (session.board.heads.get(item.build_keys[0]) for item in session.linkage.items((), None))
    run = max((head.run for head in heads if head), default=None)
    return None if run is None else f"{session.repository.identity[:8]}.{run}"


def _not_current(session: Session) -> int:
    return sum(not session.board.is_current(item.build_keys) for item in session.linkage.items((), None))


def _metadata(session: Session) -> dict[str, Any]:
    """Dagster's UI has no users, so it gets the protected view: each link's latest overall rate."""
    rates = report(session, None, None, None, by=(), protected=True)
    latest = {
        (*rate[:3], rate.left_column, rate.right_column): rate for rate in rates if rate.measure is None
    }
    records = [
        dg.TableRecord({name: getattr(rate, name) for name in _COLUMNS})
        for rate in list(latest.values())[:_SHOWN]
    ]
    return {
        "pairs": len(session.linkage.pairs.all),
        "not current": _not_current(session),
        "latest rates": dg.MetadataValue.table(records, dg.TableSchema(list(map(dg.TableColumn, _COLUMNS)))),
        "notes": " ".join(rates.caveats),
    }
