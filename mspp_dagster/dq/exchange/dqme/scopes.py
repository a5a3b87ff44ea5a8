"""The Scope elements of an evaluation or a measurement."""

from collections.abc import Iterable

from mspp_dagster.dq.exchange.dqme.elements import Elements
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode
from mspp_dagster.dq.exchange.names import SubjectNames
from mspp_dagster.formats.readers.delivery import shown

Scope = dict[str, str | None]


def add_scope(scope: Scope, node: MessageNode, names: SubjectNames) -> None:
    """Add the name and value of a Scope element to `scope`.

    Raises UsageError for a name that is given twice.
    """
    name = names.spelled(node.attributes["name"], node)
    if name in scope:
        raise node.error(f"the scope {shown(name)} is given twice. Send each of its values separately.")
    scope[name] = node.attributes.get("value")


def write_scope(scope: Iterable[tuple[str, str | None]], out: Elements) -> None:
    """Write a Scope element for each name and value."""
    for name, value in scope:
        out.leaf("Scope", {"name": name, "value": value})
