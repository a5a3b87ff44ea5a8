"""Only resources/internals.py may use what Dagster does not promise to keep."""

import ast
import inspect
import re
from pathlib import Path

import dagster as dg
import pytest
from dagster._annotations import is_public
from dagster._core.launcher import RunLauncher

import mspp_dagster

PACKAGE = Path(mspp_dagster.__file__).parent
PUBLIC_MODULES = {"dagster", "dagster_celery.launcher"}
CLASSES = [
    dg.AssetCheckExecutionContext,
    dg.AssetExecutionContext,
    dg.AssetKey,
    dg.AssetsDefinition,
    dg.AutomationContext,
    dg.DagsterInstance,
    dg.Definitions,
    dg.HookContext,
    dg.OpExecutionContext,
    dg.RepositoryDefinition,
    dg.RunFailureSensorContext,
    dg.ScheduleEvaluationContext,
    dg.SensorEvaluationContext,
    RunLauncher,
]
"""Those whose objects the product handles."""


def members(kind, public):
    found = {name: inspect.getattr_static(kind, name) for name in dir(kind) if not name.startswith("__")}
    return {name for name, member in found.items() if is_public(member) == public}


def private_members():
    """A receiver's type is not known here, so plain words such as `name` are left out."""
    private = set().union(*(members(kind, public=False) for kind in CLASSES))
    public = set().union(*(members(kind, public=True) for kind in CLASSES))
    public |= RunLauncher.__abstractmethods__  # Dagster asks a launcher to define these.
    return {name for name in private - public - set(dir(dg)) if "_" in name}


def private_uses(source):
    nodes = list(ast.walk(ast.parse(source)))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    of_dagster = {module for module in modules if module.startswith("dagster")}
    found = (of_dagster - PUBLIC_MODULES) | set(re.findall(r"\b(?:dagster|dg)\._\w+", source))
    if of_dagster:
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {
            node.attr
            for node in attributes
            if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
        }
        found |= {node.attr for node in attributes} & (private_members() - own)
    return found


def test_no_other_module_uses_the_internals_of_dagster():
    sources = (path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "resources/internals.py")
    found = {str(path.relative_to(PACKAGE)): private_uses(path.read_text("utf-8")) for path in sources}
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    ("line", "is_private"),
    [
        ("from dagster._core.storage import tags", True),
        ("from dagster_celery.tasks import create_task", True),
        ("manager = 'dagster._core.storage.noop_compute_log_manager'", True),
        ("instance.daemon_cursor_storage", True),
        ("context.repository_def.asset_graph", True),
        ("launcher._instance", True),
        ("instance.get_run_by_id(context.run_id)", False),
        ("self._instance = dg.DagsterInstance.get()", False),
    ],
)
def test_the_check_tells_private_from_public(line, is_private):
    assert bool(private_uses(f"import dagster as dg\n{line}")) == is_private
