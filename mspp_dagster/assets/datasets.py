"""One asset per dataset."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from mspp_dagster.assets.automation import DueAndAllowed, DuePartitions
from mspp_dagster.assets.dependencies import Dependencies, dependencies
from mspp_dagster.assets.failures import alert_hook, failure_hook
from mspp_dagster.assets.materializations import code_version
from mspp_dagster.assets.partitions import freshness_of, partitions_of
from mspp_dagster.assets.steps import run_step
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.status.status_checks import checks_of
from mspp_dagster.model.definitions import Dataset, Model
from mspp_dagster.resources.internals import is_valid_owner, key_from_text
from mspp_dagster.resources.project import MsppResource


def dataset_assets(model: Model, mspp: MsppResource) -> list[dg.AssetsDefinition]:
    """An asset for each dataset of the model, with its partitions, dependencies and checks."""
    plan, edges, checks = Plan(model), dependencies(model), checks_of(model)
    condition = DueAndAllowed(DuePartitions(mspp))
    return [
        _asset(_spec(plan, dataset, edges, condition, mspp), checks[name])
        for name, dataset in model.datasets.items()
    ]


def _asset(spec: dg.AssetSpec, checks: Mapping[str, str]) -> dg.AssetsDefinition:
    dataset = spec.key.path[-1]

    @dg.multi_asset(
        name=f"build_{dataset}",
        # Not `specs`, which names inputs and outputs after datasets: Dagster reserves words like "output".
        outs={"data": dg.AssetOut.from_spec(spec.replace_attributes(deps=[]), dg.Nothing, is_required=False)},
        ins={
            f"source_{number}": dg.AssetIn(
                dep.asset_key, partition_mapping=dep.partition_mapping, dagster_type=dg.Nothing
            )
            for number, dep in enumerate(spec.deps)
        },
        partitions_def=spec.partitions_def,
        check_specs=[
            dg.AssetCheckSpec(name, asset=spec.key, description=meaning, partitions_def=spec.partitions_def)
            for name, meaning in checks.items()
        ],
        can_subset=True,
        hooks={alert_hook, failure_hook([dataset])},
    )
    def build(context: dg.AssetExecutionContext, mspp: MsppResource) -> Iterator[Any]:
        yield from run_step(context, mspp, dataset)

    return build


def _spec(
    plan: Plan, dataset: Dataset, edges: Dependencies, condition: DueAndAllowed, mspp: MsppResource
) -> dg.AssetSpec:
    model, name = plan.model, dataset.name
    writers = model.writers[name]
    others = [key_from_text(key) for key in mspp.upstream.get(name, ())]
    automatic = any(writer.auto and not writer.is_manual for writer in writers)
    return dg.AssetSpec(
        name,
        deps=[*edges.of(name), *others],
        description=_description(model, dataset),
        metadata=_metadata(model, dataset, edges),
        skippable=True,
        group_name=dataset.group or re.sub(r"\W+", "_", model.name, flags=re.ASCII) or "mspp",
        code_version=code_version(plan, name),
        automation_condition=condition if automatic else None,
        owners=list(filter(is_valid_owner, dataset.owners)),
        kinds=set(
            sorted({"file" if dataset.file and writer.kind == "load" else writer.kind for writer in writers})[
                :3
            ]
        ),
        partitions_def=partitions_of(model, dataset),
        freshness_policy=freshness_of(dataset),
    )


def _description(model: Model, dataset: Dataset) -> str:
    """Dagster renders it as Markdown."""
    paragraphs = [
        re.sub(r"[\\`*_\[\]<>#|~]", r"\\\g<0>", text) for text in (dataset.title, dataset.description) if text
    ]
    for writer in model.writers[dataset.name]:
        if writer.kind == "external":
            paragraphs.append(
                f"Made by people: `mspp start {writer.name}`, then `mspp finish {writer.name}`."
            )
        else:
            paragraphs.append(f"Made by `{writer.name}`.")
    return "\n\n".join(paragraphs)


def _metadata(model: Model, dataset: Dataset, edges: Dependencies) -> dict[str, Any]:
    writers, shape = model.writers[dataset.name], dataset.shape
    hidden = (str(read) for edge in edges.hidden[dataset.name] for _, read in edge.reads)
    columns = [
        dg.TableColumn(name, form, dataset.column_notes[name] or None) for name, form in shape.columns.items()
    ]
    facts = {
        "frequency": dataset.frequency,
        "file": dataset.file,
        "other owners": ", ".join(owner for owner in dataset.owners if not is_valid_owner(owner)),
        "key": ", ".join(shape.key),
        "reads": ", ".join(dict.fromkeys(str(read) for writer in writers for read in writer.reads)),
        "reads not drawn, as they would close a cycle": ", ".join(hidden),
        "dagster/column_schema": dg.TableSchema(columns) if columns else None,
    }
    return {name: value for name, value in facts.items() if value}
