"""What decides the result of a process, gathered from the model and the project's files."""

import contextlib
import glob
import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib.util import decode_source
from pathlib import Path

from mspp_dagster.control.feeds.polling import Polls
from mspp_dagster.errors import ModelError, suggest
from mspp_dagster.formats.databases.procedures import body_of
from mspp_dagster.model.definitions import FileOrigin, Model, Origin, Process, TableOrigin
from mspp_dagster.model.periods.file_names import argument, file_name
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.python_sources import PythonSources, defined_names
from mspp_dagster.model.templates import Templates
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.work.items import Recipe


@dataclass(frozen=True)
class ProcessCode:
    """A process's code for one period. A run executes this text, and the recipe is its fingerprint."""

    queries: Mapping[str, str]
    modules: Mapping[str, str]
    used: Mapping[str, str | None]
    """The files under `uses`, with their digests. None for one that is not there."""
    recipe: Recipe
    arguments: Sequence[str] = ()
    fault: str | None = None
    """Why the code cannot be read just now."""


class RecipeBuilder:
    """Gathers the code and the recipe of processes, only once for all the periods in which they are the
    same.
    """

    def __init__(
        self,
        model: Model,
        fingerprints: Fingerprints,
        templates: Templates,
        polls: Polls | None,
        destination: Callable[[str], str],
    ) -> None:
        """`destination` says where a connection leads."""
        self._destination = destination
        self._polls = polls
        self._model = model
        self._fingerprints = fingerprints
        self._templates = templates
        self._python = PythonSources(model.files)
        self._declarations: dict[Process, dict[str, str]] = {}
        self._constant: dict[Process, ProcessCode] = {}
        """Those that are the same in every period."""
        self._known: dict[tuple[object, ...], ProcessCode] = {}

    def of(self, process: Process, period: Period | None) -> ProcessCode:
        """A process's code for one period.

        Raises ModelError when a template fails or the Python code cannot be found.
        """
        if process in self._constant:
            return self._constant[process]
        queries = {
            target: self._templates.render(f"process {process.name}", query, period)
            for target, query in process.queries.items()
        }
        patterns = [file_name(pattern, period) for pattern in process.uses]
        arguments = [argument(text, period) for text in process.command]
        reads = "\n".join(sorted(self._model.recipe_lines(process.reads, period)))
        key = process, reads, *queries.values(), *patterns, *arguments
        if key not in self._known:
            used = self._used(patterns) | self._scripts(arguments)
            body, fault = self._procedure(process)
            modules = self._modules(process, used) if process.python else {}
            parts = {
                **self._declared(process),
                "the list of reads": reads,
                **{f"the query for {target}": sql for target, sql in queries.items()},
                **{name: digest or "missing" for name, digest in used.items()},
                **modules,
                "the command": json.dumps(arguments) if arguments else "",
                "the body of the procedure": body,
            }
            self._known[key] = ProcessCode(queries, modules, used, Recipe(parts), arguments, fault)
        templates = (query.template for query in process.queries.values())
        has_fields = any("{" in text for text in (*templates, *process.uses, *process.command))
        if not has_fields and not self._model.meets_weeks(process.reads, period):
            self._constant[process] = self._known[key]
        return self._known[key]

    def _declared(self, process: Process) -> dict[str, str]:
        """The parts of the recipe that the model's declarations give.

        Parts are named so that `why` can say "the list of reads has changed".
        """
        if process not in self._declarations:
            settings = {
                str(value): sorted(f"{setting.read} {setting.status}={setting.value}" for setting in group)
                for value, group in process.on_result.items()
            }
            parts = {
                "the function's name": process.python,
                "what it calls or publishes to": _text(dict(process.procedure or process.publish or {})),
                "the database that it publishes to": (
                    self._destination(process.publish.connection) if process.publish else ""
                ),
                "what the process sets": _text(settings),
            }
            for name in process.writes:
                dataset = self._model.datasets[name]
                parts[f"the declared columns of {name}"] = _text(dataset.shape.columns)
                parts[f"the key of {name}"] = "\n".join(dataset.shape.key)
                if dataset.origin is not None and process.kind not in ("sql", "python"):
                    parts[f"the source of {name}"] = _source(dataset.origin)
                    options = {key: value for key, value in asdict(dataset.options).items() if value}
                    if dataset.options.header == 0:
                        options["header"] = list(dataset.shape.columns)
                    parts[f"the file name of {name}"] = dataset.file or ""
                    parts[f"the read options of {name}"] = _text(options)
            self._declarations[process] = parts
        return self._declarations[process]

    def _used(self, patterns: list[str]) -> dict[str, str | None]:
        root, used = self._model.root, {}
        for pattern in patterns:
            for name in self._fingerprints.observe(partial(_files_matching, root, pattern)) or [pattern]:
                found = self._fingerprints.of(root / name)
                used[Path(name).as_posix()] = found.digest if found else None
        return used

    def _scripts(self, arguments: Sequence[str]) -> dict[str, str | None]:
        """The files that a command's arguments name, and the modules that Python scripts among them import.

        The program itself counts only if it is in the project: upgrading R is no edit.
        """
        root, names = self._model.root, list[str]()
        for position, text in enumerate(arguments):
            if position and arguments[position - 1] == "-m":
                names += self._python.closure(f"{text}.__main__")
            for path in (root / name for name in {text, text.partition("=")[2]} - {""}):
                inside = path.is_relative_to(root) and not any(
                    part.endswith("venv") for part in path.relative_to(root).parts
                )
                if (inside or position) and self._fingerprints.observe(partial(os.path.isfile, path)):
                    names.append((path.relative_to(root) if inside else path).as_posix())
        for script in [name for name in names if _is_python(root / name)]:
            folder = script.rpartition("/")[0]
            names += PythonSources(self._model.files, folder and f"{folder}/").closure("", (script,))
        return {name: found.digest for name in sorted(names) if (found := self._fingerprints.of(root / name))}

    def _procedure(self, process: Process) -> tuple[str, str | None]:
        """The body of the process's procedure, or why that cannot be had."""
        procedure = process.procedure
        if procedure is None or self._polls is None:
            return "", None
        return self._polls.answer(
            procedure.connection,
            ("procedure", procedure.name),
            lambda connection: (body_of(connection, procedure.name), None),
            lambda error: ("unknown", error),
        )

    def _modules(self, process: Process, used: Mapping[str, str | None]) -> dict[str, str]:
        def wrong(message: str) -> ModelError:
            return ModelError([(process.place / "python").problem(f"process {process.name} {message}")])

        module, _, function = process.python.partition(":")
        entry = self._python.file_of(module)
        if entry is None:
            hint = suggest(module, sorted(path.stem for path in self._model.root.glob("*.py")))
            raise wrong(f"needs {module.replace('.', '/')}.py in the project's folder.{hint}")
        extra = tuple(name for name, digest in used.items() if digest and name.endswith(".py"))
        sources = self._python.closure(module, extra)
        for name in sources:
            if name.partition("/")[0].removesuffix(".py") in sys.stdlib_module_names and name not in extra:
                raise wrong(f"imports {name}, which has the name of a standard Python module. Rename it.")
        names = defined_names(sources[entry])
        if names is not None and function not in names:
            raise wrong(
                f'calls "{function}", which {entry} does not define.{suggest(function, sorted(names))}'
            )
        return {name: decode_source(source) or "\n" for name, source in sources.items()}


def _is_python(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return path.suffix == ".py" or re.match(rb"#!.*python", file.readline(200)) is not None
    return False


def _source(origin: Origin) -> str:
    """A dataset's origin for its recipe, as far as a file's name and its read options do not cover it."""
    if isinstance(origin, FileOrigin):
        fields = {
            "period_column": origin.period_column,
            "resubmitted": origin.resubmitted.replace("refuse", ""),
        }
    elif isinstance(origin, TableOrigin):
        fields = {**vars(origin), "query": origin.query.template if origin.query else None}
    else:
        fields = vars(origin)
    return _text({name: value for name, value in fields.items() if value})


def _text(mapping: Mapping[str, object]) -> str:
    return json.dumps(mapping, sort_keys=True) if mapping else ""


def _files_matching(root: Path, pattern: str) -> list[str]:
    within = f"{glob.escape(pattern)}/**" if (root / pattern).is_dir() else pattern
    matches = glob.glob(within, root_dir=root, recursive=True)  # noqa: PTH207 (may be absolute)
    return sorted(name for name in matches if (root / name).is_file() and "__pycache__" not in name)
