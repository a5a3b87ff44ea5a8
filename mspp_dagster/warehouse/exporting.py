"""Writes a workflow's events as XES (IEEE 1849)."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError
from mspp_dagster.warehouse.star import Star

_EXTENSIONS = {
    "Concept": "concept",
    "Time": "time",
    "Lifecycle": "lifecycle",
    "Organizational": "org",
    "Identity": "identity",
}
_MACROS = r"""
CREATE MACRO escaped(text) AS regexp_replace(
    replace(replace(replace(replace(replace(replace(replace(
        text, '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'),
        chr(9), '&#9;'), chr(10), '&#10;'), chr(13), '&#13;'),
    '[\x00-\x1f\x{fffe}\x{ffff}]', chr(65533), 'g');
CREATE MACRO string(name, text) AS '<string key="' || escaped(name) || '" value="' || escaped(text) || '"/>';
CREATE MACRO attribute(name, text, is_taken) AS string(if(is_taken, 'attribute:', '') || name, text);
CREATE MACRO instant(name, moment) AS
    '<date key="' || name || '" value="' || strftime(moment, '%Y-%m-%dT%H:%M:%S.%f+00:00') || '"/>'
"""
_LINES = """
WITH of_traces AS (
    SELECT instance_key,
           string_agg(
               attribute(regexp_replace(name, '^case:', ''), value, name = 'case:concept:name'), ''
               ORDER BY name) AS more
    FROM instance_attribute
    WHERE name LIKE 'case:%' OR name NOT IN (SELECT name FROM event_attribute) GROUP BY ALL
), of_events AS (
    SELECT instance_key, position, string_agg(attribute(name, value, name IN (
               'concept:name', 'lifecycle:transition', 'time:timestamp', 'start_timestamp', 'org:resource'
           ) OR (name = 'identity:id' AND id IS NOT NULL)), '' ORDER BY name) AS more
    FROM event_attribute JOIN fact_event USING (instance_key, position)
    WHERE name NOT LIKE 'case:%' GROUP BY ALL
), lines AS (
    SELECT instance_key, 0 AS position, concat('<trace>', string('concept:name', instance), more) AS line
    FROM fact_instance LEFT JOIN of_traces USING (instance_key)
    UNION ALL
    SELECT instance_key, position, concat(
        '  <event>', string('concept:name', coalesce(task, lifecycle)),
        string('lifecycle:transition', lifecycle), instant('time:timestamp', time),
        instant('start_timestamp', started), string('org:resource', resource),
        string('identity:id', id), more, '</event>')
    FROM fact_event LEFT JOIN dim_task USING (task_key) LEFT JOIN dim_resource USING (resource_key)
    LEFT JOIN of_events USING (instance_key, position)
    UNION ALL
    SELECT instance_key, events + 1, '</trace>' FROM fact_instance
)
SELECT line FROM lines ORDER BY instance_key, position
"""


def export_xes(star: Star, path: Path) -> None:
    """Write the events to a .xes or .xes.gz file, whole or not at all."""
    if not path.name.lower().endswith((".xes", ".xes.gz")) or not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{path} cannot be written: name a .xes or .xes.gz file in a folder that exists.")
    with TemporaryDirectory(prefix=".mspp-export-", dir=path.absolute().parent) as folder:
        partial = Path(folder, path.name)
        with (gzip.open if path.suffix.lower() == ".gz" else open)(partial, "wt", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in _lines(star))
        partial.replace(path)


def _lines(star: Star) -> Iterator[str | None]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<log xes.version="1849-2016" xes.features="" xmlns="http://www.xes-standard.org/">'
    for name, prefix in _EXTENSIONS.items():
        yield f'<extension name="{name}" prefix="{prefix}" uri="http://www.xes-standard.org/{prefix}.xesext"/>'
    star.records(_MACROS)
    yield from (line for (line,) in Rows(star.engine, _LINES).as_text())
    yield "</log>"
