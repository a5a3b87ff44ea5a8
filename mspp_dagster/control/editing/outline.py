"""The model as it is written, as far as it can be read. An editor needs that of a broken one too."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from mspp_dagster.errors import ModelError, UsageError, suggest
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.yaml.document import read_document
from mspp_dagster.model.yaml.reading import MODEL_FILE

_ORIGINS = ("file", "connection", "project")
NOUNS = {
    "datasets": "dataset",
    "processes": "process",
    "quality": "subject",
    "concepts": "concept",
    "schedules": "schedule",
    "workflows": "workflow",
}


@dataclass(frozen=True)
class WrittenEntry:
    """An entry as plain data, in which every scalar is text."""

    section: str
    name: str
    value: Any
    file: str
    line: int


def listed(entry: Any, key: str) -> list[str]:
    """The names under a key of an entry that may be in any state."""
    value = entry.get(key) if isinstance(entry, dict) else None
    return [value] if isinstance(value, str) else [item for item in value or () if isinstance(item, str)]


class ModelOutline:
    """The entries of the model's files by section and name, unchecked, each with its file and line."""

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self.parts: dict[str, Any] = {}
        """The data of `mspp.yaml` and of what it includes. None for a file that is not YAML."""
        self.entries: dict[str, dict[str, WrittenEntry]] = {section: {} for section in NOUNS}
        top = self._read(MODEL_FILE)
        included = top.get("include") or []
        seen = {(files.root / MODEL_FILE).resolve()}
        for pattern in included if isinstance(included, list) else [included]:
            for name in files.matching(pattern) if isinstance(pattern, str) else ():
                if (path := (files.root / name).resolve()) not in seen and path.is_file():
                    seen.add(path)
                    self._read(name)

    def _read(self, name: str) -> dict[str, Any]:
        self.parts[name] = None
        with suppress(ModelError):
            data, place = read_document(self.files, name, [])
            self.parts[name] = data = {} if data is None else data
            for section, known in self.entries.items() if isinstance(data, dict) else ():
                for key, value in data[section].items() if isinstance(data.get(section), dict) else ():
                    line = (place / section / key).line
                    known.setdefault(
                        key, WrittenEntry(section, key, {} if value is None else value, name, line)
                    )
        return self.parts[name] if isinstance(self.parts[name], dict) else {}

    def section(self, section: str) -> dict[str, WrittenEntry]:
        """The entries of a section by name. Raises UsageError for an unknown section."""
        if section not in NOUNS:
            raise UsageError(f'"{section}" is not a section of the model.{suggest(section, NOUNS)}')
        return self.entries[section]

    def entry(self, section: str, name: str) -> WrittenEntry:
        """A copy of one entry, which the caller may change. Raises UsageError if there is none."""
        if name not in (known := self.section(section)):
            raise UsageError(f'The model\'s files have no {NOUNS[section]} "{name}".{suggest(name, known)}')
        return deepcopy(known[name])  # An outline is shared.

    def default_file(self, section: str) -> str:
        """Where a new entry goes by default: the first of the files with most of its kind."""
        files = [entry.file for entry in self.section(section).values()]
        return max(self.parts, key=files.count)

    def dependent_datasets(self, process: str, entry: Any, file: str) -> dict[str, Any]:
        """The datasets that come or go with a process of this file, since neither is valid alone.

        They are its new targets or, if it is removed, those that nothing else would fill. None removes one.
        """
        datasets, processes = self.entries["datasets"], self.entries["processes"]
        written = listed(processes[process].value, "writes") if process in processes else []
        if None in self.parts.values():
            return {}
        if entry is not None:
            return {name: {} for name in listed(entry, "writes") if name not in (*datasets, *written)}
        others = {
            name
            for other_process in processes.values()
            if other_process.name != process
            for name in listed(other_process.value, "writes")
        }
        return {
            dataset.name: None
            for dataset in filter(None, map(datasets.get, written))
            if dataset.file == file
            and dataset.name not in others
            and not any(listed(dataset.value, key) for key in _ORIGINS)
        }

    def file_digest(self, file: str) -> str:
        """A digest of a file's content, by which an editor can tell that it has changed."""
        return sha256(self.files.find(file) or b"").hexdigest()[:32]
