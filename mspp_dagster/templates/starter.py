"""The smallest project worth editing."""

import json
from pathlib import Path

from mspp_dagster.model.schema.model_file import json_schema
from mspp_dagster.templates.copying import template_files, write_files


def create_starter(root: Path) -> list[str]:
    files = template_files("survey") | {"mspp.schema.json": json.dumps(json_schema(), indent=2).encode()}
    write_files(root, dict(sorted(files.items(), key=lambda file: file[0] != "mspp.yaml")))
    return list(files)
