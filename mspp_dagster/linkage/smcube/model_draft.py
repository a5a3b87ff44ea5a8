"""An SMCube export as the start of a model: a dataset for each cube, and the strata's hierarchies."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from mspp_dagster.errors import UsageError
from mspp_dagster.linkage.smcube.reading import SmcubeExport
from mspp_dagster.model.linkage.entries import ConceptEntry
from mspp_dagster.model.linkage.resolution import Tag


def write_model(
    folder: Path,
    export: SmcubeExport,
    concepts: Mapping[str, ConceptEntry],
    tags: Mapping[str, Sequence[Tag]],
) -> list[str]:
    """Write the model's files into a folder, without overwriting anything. Returns the files."""
    strata = {name for name, concept in concepts.items() if concept.role == "stratum"}
    variables = {tag.column for own in tags.values() for tag in own if tag.concept in strata}
    texts = {"datasets.yaml": _datasets(tags), **_hierarchies(export, variables)}
    if taken := [name for name in texts if (folder / name).exists()]:
        raise UsageError(f"{folder / taken[0]} exists already. Name another folder. Nothing was written.")
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return [str(folder / name) for name in texts]


def _name(text: str) -> str:
    """The export's own text never becomes a path."""
    return re.sub(r"^(?=\d)|\W", "_", text, flags=re.ASCII)[:100]


def _datasets(tags: Mapping[str, Sequence[Tag]]) -> str:
    datasets = {}
    for cube, own in tags.items():
        columns: dict[str, dict[str, list[str]]] = {}
        for tag in own:
            columns.setdefault(tag.column, {"concept": []})["concept"].append(tag.concept)
        if columns:
            datasets[_name(cube)] = {
                "periods": "none",
                "file": f"deliveries/{_name(cube)}.csv",
                "columns": columns,
            }
    return yaml.safe_dump(
        {"datasets": datasets}, sort_keys=False, default_flow_style=None, allow_unicode=True
    )


def _hierarchies(export: SmcubeExport, variables: set[str]) -> dict[str, str]:
    """Members go by their codes, which is what data holds, and by their ids where they have none."""
    domains = {domain for variable, domain in export.variables if variable in variables}
    wanted = {name for name, domain in export.hierarchies if name and domain in domains}
    codes = {member: code or member for member, code in export.members}
    rows: dict[str, list[list[str | None]]] = {}
    for name, *edge in export.rows(
        "member_hierarchy_node", "MEMBER_HIERARCHY_ID", "MEMBER_ID", "PARENT_MEMBER_ID"
    ):
        if name in wanted:
            rows.setdefault(name, []).append([codes.get(member, member) for member in edge])
    texts = {}
    for name, edges in rows.items():
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([["member", "parent"], *edges])
        texts[f"hierarchies/{_name(name)}.csv"] = text.getvalue()
    return texts
