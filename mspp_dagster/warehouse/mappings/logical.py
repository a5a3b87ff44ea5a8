"""The first level: a declarative mapping and its template give a logical mapping, a list of operators."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
import yaml

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import ModelError, suggest
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.macros import macro_source
from mspp_dagster.model.workflows.definitions import INSTANCE, Workflow
from mspp_dagster.model.workflows.entries import MappingEntry
from mspp_dagster.model.yaml.document import Place

FIRST_PHASE = "event_to_change"

_BUILT_IN = Path(__file__).with_name("templates")
_OPERANDS = {"read": str, "filter": str, "derive": dict, "sql": str, "write": dict}

Step = tuple[str, Any]
"""An operator and its operand."""


@dataclass(frozen=True)
class Logical:
    """One effect of a mapping for one of its triggers, as a list of operators."""

    mapping: str
    type: str
    entity: str
    task: str | None
    rank: int
    """Orders what one event causes. The parts of a composed event share it."""
    part: int
    parts: int
    steps: list[Step]
    place: Place


class _Compiled(jinja2.BytecodeCache):
    """A cache in memory of compiled templates, since every load of a stream builds its mappings anew.

    Jinja checks that the source is still the same.
    """

    def __init__(self) -> None:
        self._codes: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Any) -> None:
        bucket.bytecode_from_string(self._codes.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Any) -> None:
        self._codes[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _Compiled()


@lru_cache
def _built_in() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in _BUILT_IN.iterdir()}


def environment(files: ModelFiles, workflow: Workflow) -> jinja2.Environment:
    """The templates of a workflow's mappings.

    A template in the workflow's own folder hides the built-in one, which stays at `mspp/<name>`.
    """

    def source(name: str) -> str | None:
        own = macro_source(files, f"{workflow.entry.templates}/{name}") if name.endswith(".yaml") else None
        return own or _built_in().get(name.removeprefix("mspp/")) or macro_source(files, name)

    found = jinja2.Environment(
        loader=jinja2.FunctionLoader(source),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        bytecode_cache=_COMPILED,
    )
    found.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    found.globals |= {
        "name": identifier,
        "text": literal,
        "one_of": lambda column, values: (
            f"{column} IN ({', '.join(map(literal, values))})" if values else "FALSE"
        ),
    }
    return found


def logical_mappings(templates: jinja2.Environment, workflow: Workflow) -> list[Logical]:
    """The logical mappings of a workflow, in order of rank. Raises ModelError when a template fails."""
    found = []
    effects = (
        (name, entry, *effect)
        for name, entry in workflow.entry.mappings.items()
        for effect in _effects(entry)
    )
    for rank, (name, mapping, kind, task) in enumerate(effects, 1):
        place, triggers = workflow.place / "mappings" / name, mapping.all or [mapping]
        for part, trigger in enumerate(triggers, 1):
            entity = str(mapping.changes or mapping.deletes or trigger.entity)
            values = {"mapping": mapping, "trigger": trigger, "entity": workflow.entry.entities[entity]}
            values |= {"type": kind, "task": task, "parameters": mapping.parameters}  # type: ignore[dict-item]
            template = f"{mapping.template or kind}.yaml"
            try:
                steps = _steps(templates.get_template(template).render(values))
            except jinja2.TemplateNotFound as error:
                cause = f"there is no template {workflow.entry.templates}/{error.name}."
                raise ModelError([place.problem(f"mapping {name}: {cause}")]) from None
            except Exception as error:  # A template can raise whatever Python can.
                cause = " ".join(str(error).split())
                raise ModelError(
                    [place.problem(f"mapping {name}: its template {template} fails: {cause}")]
                ) from None
            found.append(Logical(name, kind, entity, task, rank, part, len(triggers), steps, place))
    return found


def _effects(mapping: MappingEntry) -> Iterator[tuple[str, str | None]]:
    """Its types and tasks, in the order in which they take effect."""
    if mapping.changes or mapping.deletes:
        yield FIRST_PHASE, None
    starts, ends = ([task for task in tasks if task != INSTANCE] for tasks in (mapping.starts, mapping.ends))
    if INSTANCE in mapping.starts:
        yield "change_to_instance_start", None
    yield from (("change_to_task_end", task) for task in ends if task not in starts)
    yield from (("change_to_task_start", task) for task in starts)
    yield from (("change_to_task_end", task) for task in ends if task in starts)
    if INSTANCE in mapping.ends:
        yield "change_to_instance_end", None


def _steps(text: str) -> list[Step]:
    listed = yaml.load(text, yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader)
    if not isinstance(listed, list) or not all(isinstance(item, dict) and len(item) == 1 for item in listed):
        raise ValueError("it must give a list of operators, like - filter: amount > 0")
    steps: list[Step] = [next(iter(item.items())) for item in listed]
    for operator, operand in steps:
        if operator not in _OPERANDS:
            raise ValueError(f'"{operator}" is not an operator.{suggest(operator, _OPERANDS)}')
        if not isinstance(operand, _OPERANDS[operator]):
            takes = "text" if _OPERANDS[operator] is str else "a mapping from columns to expressions"
            raise ValueError(f"{operator} takes {takes}.")
    operators = [operator for operator, _ in steps]
    if operators[:1] != ["read"] or operators[-1] != "write" or {"read", "write"} & set(operators[1:-1]):
        raise ValueError("it must begin with its one read, and end with its one write.")
    return steps
