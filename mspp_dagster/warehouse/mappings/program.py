"""All of a workflow's mappings as a chain of views, from the table `it_events` to the facts."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import ModelError, Problem, RunError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.tables import sql_type
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.lifecycles import ABORTS
from mspp_dagster.warehouse.mappings import physical
from mspp_dagster.warehouse.mappings.logical import FIRST_PHASE, Logical, environment, logical_mappings


class MappingProgram:
    """The SQL that leads from a workflow's raw events to its facts."""

    def __init__(self, model: Model, workflow: Workflow) -> None:
        self.workflow = workflow
        self._templates = environment(model.files, workflow)
        self.logical = logical_mappings(self._templates, workflow)
        self.first_phase = [mapping for mapping in self.logical if mapping.type == FIRST_PHASE]
        self.entities = list(dict.fromkeys(mapping.entity for mapping in self.first_phase))
        """Those that have any changes."""

    def __getstate__(self) -> dict[str, object]:
        """For Spark's executors, which get the views and cannot get the templates."""
        return {**vars(self), "views": self.views, "_templates": None}

    @property
    def staging(self) -> str:
        """The statement that creates the table that the chain starts from."""
        columns = {"_arrival": "BIGINT", "_time": "TIMESTAMP", "_source": "VARCHAR", "_type": "VARCHAR"}
        columns |= {"_snapshot": "BOOLEAN"} | {n: sql_type(t) for n, t in self.workflow.events.fields.items()}
        return f"CREATE TABLE it_events ({', '.join(f'{identifier(n)} {t}' for n, t in columns.items())})"

    def query(self, logical: Logical) -> str:
        """The SELECT of one logical mapping."""
        return physical.query(self.workflow, logical)

    @cached_property
    def views(self) -> dict[str, str]:
        """The query of each view, by name. Each reads only those before it."""
        views, render = {}, self._render
        for name in self.entities:
            entity = self.workflow.entry.entities[name]
            views[f"{name}_changes"] = self._union(
                [mapping for mapping in self.first_phase if mapping.entity == name]
            )
            views[f"{name}_history"] = render(
                "history", entity=name, key=entity.key, attributes=entity.attributes
            )
        views["signals"] = self._union([mapping for mapping in self.logical if mapping.type != FIRST_PHASE])
        return views | {
            name: render(name, aborts=list(ABORTS)) for name in ("progress", "executions", "instances")
        }

    @property
    def digest(self) -> str:
        """A digest of all that decides the facts besides the raw events."""
        meaning = {
            "time": True,
            "type": True,
            "id": True,
            "timezone": True,
            "read": {"decimal", "date_format"},
        }
        forms = {
            name: self.workflow.source(name).model_dump(include=meaning, exclude_none=True)  # type: ignore[arg-type]
            for name in ("", *self.workflow.entry.sources)
        }
        return hashlib.sha256(repr((self.staging, self.views, forms)).encode()).hexdigest()[:32]

    def _union(self, mappings: list[Logical]) -> str:
        return "\nUNION ALL\n".join(map(self.query, mappings))

    def _render(self, template: str, **values: object) -> str:
        return self._templates.get_template(f"mspp/{template}.sql").render(values)

    def check(self) -> None:
        """Raises ModelError for each mapping that the engine would not run."""
        with closing(Engine(Path(tempfile.gettempdir()))) as engine:
            engine.connection.execute("SET enable_external_access = false")
            engine.connection.execute(self.staging)
            if not (problems := list(self._problems(engine, self.first_phase))):
                for name, sql in self.views.items():
                    if name.endswith(("_changes", "_history")):
                        engine.connection.execute(f"CREATE TABLE {identifier(name)} AS {sql}")
                problems += self._problems(
                    engine, [mapping for mapping in self.logical if mapping.type != FIRST_PHASE]
                )
        if problems:
            raise ModelError(problems)

    def _problems(self, engine: Engine, mappings: list[Logical]) -> Iterator[Problem]:
        for logical in mappings:
            if logical.entity not in self.entities:
                yield logical.place.problem(
                    f"mapping {logical.mapping}: no mapping changes {logical.entity}."
                )
                continue
            attributes = self.workflow.entry.entities[logical.entity].attributes
            try:
                with explained():
                    engine.columns(self.query(logical))
                    for name, constant in self.workflow.entry.mappings[logical.mapping].set.items():
                        engine.value(f"SELECT CAST({literal(constant)} AS {sql_type(attributes[name])})")
            except RunError as error:
                yield logical.place.problem(f"mapping {logical.mapping}: {self._worded(logical, str(error))}")

    def _worded(self, logical: Logical, error: str) -> str:
        if not (unknown := re.search(r'[Cc]olumn "?([^"\s]+)"? (?:was )?not found', error)):
            return error.partition("\n")[0]
        what = (
            "a field under events.fields"
            if logical.type == FIRST_PHASE
            else f"an attribute of {logical.entity}"
        )
        return f'"{unknown[1]}" is not {what}. A constant needs quotes of its own, like "\'{unknown[1]}\'".'


def mapping_problems(model: Model) -> Iterator[Problem]:
    """The errors in the mappings of every workflow that is otherwise sound."""
    for workflow in model.workflows.values():
        try:
            if workflow.is_mapped and workflow.is_sound:
                MappingProgram(model, workflow).check()
        except ModelError as error:
            yield from error.problems
