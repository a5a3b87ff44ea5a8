"""What users see or have stored, as lines of text that no machine, folder or day changes."""

import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

import mspp_dagster
from mspp_dagster.console.api import CALLS
from mspp_dagster.console.api.reference.description import openapi
from mspp_dagster.console.app import DECLARED
from tests.surfaces.project import create, run_commands

SNAPSHOTS = Path(__file__).with_name("snapshots")
NAMES = ("dagster", "exports", "json", "openapi", "recipes", "repository", "rights")


def describe_all(folder):
    """The text of each snapshot, by name."""
    site = create(folder)
    lines = {"json": list(json_results(site)), "dagster": sorted(dagster_names(site))}
    with closing(sqlite3.connect(site.root / ".mspp" / "repository.db")) as database:
        database.row_factory = sqlite3.Row
        lines["repository"] = list(tables(database))
        lines["recipes"] = sorted(set(recipes(database)))
    lines |= {"openapi": sorted(api()), "rights": sorted(rights()), "exports": sorted(exports(site))}
    site.close()
    return {name: "\n".join(lines[name]) + "\n" for name in NAMES}


def shape(values):
    """A line for each place in some JSON values, with the keys and types that are found there."""
    places = defaultdict(lambda: defaultdict(set))

    def kind(value, place):
        if isinstance(value, list):
            return f"[{'|'.join(sorted({kind(item, f'{place}[]') for item in value}))}]"
        if isinstance(value, dict):
            for key, item in value.items():
                places[place][masked(key)].add(kind(item, f"{place}.{masked(key)}"))
            return "{}"
        return "null" if value is None else type(value).__name__

    yield f"  $ is {'|'.join(sorted({kind(value, '$') for value in values}))}"
    for place, keys in sorted(places.items()):
        yield f"  {place} " + ", ".join(f"{key}:{'|'.join(sorted(keys[key]))}" for key in sorted(keys))


def masked(key):
    """Without the salts, numbers and libraries that differ from one project or machine to the next."""
    key = re.sub(r"\S+\.parquet", "FILE.parquet", key)
    key = re.sub(r"(?<=version of package )\S+", "NAME", key)
    return re.sub(r"\b([0-9a-f]{12,}|\d+)\b", "N", key)


def json_results(site):
    for command, output in run_commands(site):
        yield f"{command} (exit {output.code})"
        yield from shape([output.json])


def tables(database):
    """Each table's columns, and the shape of the JSON in them. The journal's is given for each event."""
    for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"):
        columns = database.execute(f"PRAGMA table_info({table})")
        yield f"{table}: " + ", ".join(sorted(f"{column['name']} {column['type']}" for column in columns))
        documents = defaultdict(list)
        for row in map(dict, database.execute(f"SELECT * FROM {table}")):
            for column, text in row.items():
                if isinstance(text, str) and text.startswith(("{", "[")):
                    with suppress(json.JSONDecodeError):
                        value = json.loads(text)
                        documents[f"{table}.{column} {row.get('event', '')}".strip()].append(value)
        for name, values in sorted(documents.items()):
            yield name
            yield from shape(values)
    yield "events: " + ", ".join(
        sorted({row[0] for row in database.execute("SELECT event FROM mspp_journal")})
    )


def recipes(database):
    """Each run's recipe and the names of its notes, and the digests that other tables keep."""
    for run in database.execute("SELECT * FROM mspp_runs JOIN mspp_recipes ON recipe = digest"):
        name = f"{run['process']} {run['period']}".strip()
        yield f"{name}: digest {run['digest']}"
        for part, text in json.loads(run["parts"]).items():
            yield f"{run['process']}: part {part} = {json.dumps(text)}"
        for note in json.loads(run["deliveries"] or "{}"):
            yield f"{run['process']}: note {masked(note)}"
    for row in database.execute("SELECT subject, period, parts FROM mspp_assessments"):
        for part in json.loads(row["parts"]):
            yield f"counts of {row['subject']} {row['period']}: digest {part['digest']}"
    for name, state in database.execute("SELECT name, state FROM mspp_workflows"):
        yield f"workflow {name}: definition {json.loads(state).get('definition')}"


def dagster_names(site):
    repository = mspp_dagster.build_definitions(site.root).get_repository_def()
    for asset in repository.asset_graph.asset_nodes:
        name, partitions = asset.key.to_user_string(), asset.partitions_def
        parents = sorted(key.to_user_string() for key in asset.parent_keys)
        yield f"asset {name}: group {asset.group_name}, tags {compact(asset.tags)}, after {parents}"
        yield f"asset {name}: metadata {sorted(asset.metadata)}, code version {asset.code_version}"
        yield f"asset {name}: partitions {partitions and partitions.get_partition_keys()}"
        yield f"asset {name}: checks {sorted(key.name for key in asset.check_keys)}"
    for job in repository.get_all_jobs():
        yield f"job {job.name}: tags {compact(job.tags)}, run tags {compact(job.run_tags)}"
        for op in job.graph.iterate_op_defs():
            fields = config_fields(op.config_schema.as_field())
            yield f"job {job.name}: op {op.name}, tags {compact(op.tags)}, pool {op.pool}, config {fields}"
    for kind, found in (("sensor", repository.sensor_defs), ("schedule", repository.schedule_defs)):
        for trigger in found:
            yield f"{kind} {trigger.name}: {trigger.default_status.value}, tags {compact(trigger.tags)}"
    for name, resource in repository.get_top_level_resources().items():
        yield f"resource {name}: config {config_fields(resource.config_schema.as_field())}"
    # Some tags are set only while a run goes on, so they are looked for in the source.
    sources = (path.read_text("utf-8") for path in Path(mspp_dagster.__file__).parent.rglob("*.py"))
    yield from {f"tag {tag}" for source in sources for tag in re.findall(r'"(mspp/\w+)"', source)}


def config_fields(field):
    fields = getattr(field.config_type, "fields", {})
    return sorted(name if inner.is_required else f"{name}?" for name, inner in fields.items())


def compact(value):
    return json.dumps(value, sort_keys=True).replace("#/components/schemas/", "").replace('"', "")


def without_prose(value, are_fields=False):
    """A field may itself be called description or title, and then it stays."""
    if isinstance(value, list):
        return [without_prose(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without_prose(item, key == "properties" and not are_fields)
        for key, item in value.items()
        if are_fields or key not in ("description", "summary", "title")
    }


def api():
    document = without_prose(openapi(CALLS))
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            for argument in operation.pop("parameters", ()):
                yield f"{path} {method} argument {argument.pop('name')} {compact(argument)}"
            for status, response in operation.pop("responses").items():
                yield f"{path} {method} gives {status} {compact(response.get('content'))}"
            yield f"{path} {method} {compact(operation)}"
    for name, schema in document["components"]["schemas"].items():
        for field, description in schema.pop("properties", {}).items():
            yield f"{name}.{field} {compact(description)}"
        yield f"{name} {compact(schema | {'required': sorted(schema.get('required', ()))})}"


def rights():
    return (f"{route.path} {route.method} {' '.join(route.needs.all)}" for route in DECLARED)


def exports(site):
    """The exported names with their members, also those of `project.dq` and the like."""
    classes = {name: getattr(mspp_dagster, name) for name in mspp_dagster.__all__}
    for name in ("dq", "editor", "events", "linkage", "users"):
        classes[f"Project.{name}"] = type(getattr(site.project, name))
    for name, exported in classes.items():
        own = [
            base for base in getattr(exported, "__mro__", ()) if base.__module__.startswith("mspp_dagster")
        ]
        members = {member for base in own for member in vars(base) if not member.startswith("_")}
        yield f"{name}: {', '.join(sorted(members))}".rstrip()
