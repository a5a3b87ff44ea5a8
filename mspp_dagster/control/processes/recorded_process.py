"""A process as a stored recipe describes it, fit to be run again."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.control.watching.restaging import nested_root, restage
from mspp_dagster.errors import RunError
from mspp_dagster.model.definitions import Collection, Dataset, Kind, Model, Process
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.periods.period import Calendar, Period, Span, period_of
from mspp_dagster.model.reads import parse_recorded_read
from mspp_dagster.model.tables import Shape
from mspp_dagster.model.yaml.document import Place
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.store import Store
from mspp_dagster.work.items import Recipe
from mspp_dagster.work.journal.notes import BuildNotes

_QUERY = "the query for "
_NAMED = re.compile(
    r"the (list of reads|function's name|command|body of the procedure)|what (the process sets|it "
    r"calls or publishes to)"
    r"|the (query for|(declared columns|key|source|file name|read options) of) \w+"
)
_MARGIN = 40
_NOWHERE = Place("the recorded recipe", {})


@dataclass(frozen=True)
class RecordedProcess:
    """A process as one build recorded it: the parts of its recipe, its notes, its sources and its targets."""

    name: str
    period: Period | None
    parts: Mapping[str, str]
    notes: BuildNotes
    sources: Sequence[Collection]
    targets: Sequence[str]

    @property
    def is_delivered(self) -> bool:
        """Whether its data came from a file, a database or people. That cannot be had again."""
        return any(
            re.fullmatch(r"the (source|file name) of \w+|what it calls or publishes to", name)
            for name in self.parts
        )

    def shape(self, target: str) -> Shape:
        """The columns and the key that were declared for a target at the time."""
        columns = json.loads(self.parts.get(f"the declared columns of {target}", "{}"))
        key = tuple(self.parts.get(f"the key of {target}", "").splitlines())
        return Shape(columns, key, keeps_offsets=self.notes.has_kept_offsets)

    def restore(self, present: Model, store: Store, folder: Path) -> tuple[Model, Process, ProcessCode]:
        """The model, the process and the code for a replay, whose files are written into the empty `folder`.

        Raises RunError if any is lost.
        """
        root = nested_root(folder, self.notes)
        files = {name: text for name, text in self.parts.items() if not _NAMED.fullmatch(name)}
        used = {name: text for name, text in files.items() if re.fullmatch(r"[0-9a-f]{64}", text)}
        modules = {name: text for name, text in files.items() if name not in used and name.endswith(".py")}
        for name, digest in (used | self.notes.project_files()).items():
            _restore_file(present.root, store, root, name, digest)
        for name, text in modules.items():
            if (path := (root / name).resolve()).is_relative_to(root):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")
        for environment in present.root.glob("*venv"):
            (root / environment.name).symlink_to(environment)
        restage(present.root, root, self.notes)
        queries = {
            name.removeprefix(_QUERY): sql for name, sql in self.parts.items() if name.startswith(_QUERY)
        }
        arguments = [
            text.replace(str(present.root), str(root))
            for text in json.loads(self.parts.get("the command", "[]"))
        ]
        python = self.parts.get("the function's name", "")
        kind: Kind = "sql" if queries else "python" if python else "command"
        values = dict.fromkeys(map(int, json.loads(self.parts.get("what the process sets", "{}"))), ())
        process = Process(
            self.name, _NOWHERE, kind, None, writes=tuple(self.targets), python=python, on_result=values
        )
        model, process = self._with_reads(
            replace(present, files=ModelFiles(root), processes={}, subjects={}), process
        )
        return model, process, ProcessCode(queries, modules, used, Recipe(self.parts), arguments)

    def _with_reads(self, model: Model, process: Process) -> tuple[Model, Process]:
        """The model and the process with the recorded reads.

        The reads must come to the recorded sources, whatever has happened to the model's periods.
        """
        reads = list(map(parse_recorded_read, self.parts.get("the list of reads", "").splitlines()))
        writer = model.datasets.get(self.targets[0])
        for as_today in (True, False):
            datasets = {name: Dataset(name, _NOWHERE, None, shape=self.shape(name)) for name in self.targets}
            for name in {read.dataset for read in reads}:
                source = model.datasets.get(name) or Dataset(name, _NOWHERE, None)
                periods = self._span(name, source.calendar if as_today else self._calendar_seen(name))
                datasets[name] = replace(source, periods=periods, origin=None, shape=self.shape(name))
            calendar = writer.calendar if writer and as_today else None
            counted = tuple(replace(read, calendar=calendar) for read in reads)
            restored = replace(model, datasets=datasets)
            if {
                collection for read in counted for collection in restored.collections(read, self.period)
            } == set(self.sources):
                return restored, replace(process, reads=counted)
        raise RunError("The calendar has changed so much that its reads no longer come to the same periods.")

    def _periods(self, dataset: str) -> list[Period]:
        return sorted(
            filter(None, (period_of(source.period) for source in self.sources if source.dataset == dataset))
        )

    def _span(self, dataset: str, calendar: Calendar | None) -> Span | None:
        periods = self._periods(dataset)
        return Span(periods[0], periods[-1], calendar=calendar) if periods else None

    def _calendar_seen(self, dataset: str) -> Calendar | None:
        """A calendar that leaves out, around the periods that were read, all the others."""
        if not (periods := self._periods(dataset)):
            return None
        around = Span(periods[0].shift(-_MARGIN), periods[-1].shift(_MARGIN))
        closed = (Span(period, period).overlapping("day") for period in set(around) - set(periods))
        return Calendar(holidays=frozenset(day.start for days in closed for day in days))


def _restore_file(home: Path, store: Store, root: Path, name: str, digest: str) -> None:
    original, path = home / name, (root / name).resolve()
    is_unchanged = original.is_file() and checksum(original) == digest
    if is_unchanged and Path(name).is_absolute():
        return
    source = original if is_unchanged else store.copy_of(digest)
    if source is None or not path.is_relative_to(root):
        raise RunError(
            f"It used {name}, which {'is outside the project' if source else 'has changed since'}."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, path)
    path.chmod(0o700)
