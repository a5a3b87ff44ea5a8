"""The `mspp events` group. Its commands are built on first use, so that the others start no later for it."""

from functools import cached_property
from typing import Any

import typer
from typer.core import TyperGroup


class _Group(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        del self.commands

    @cached_property
    def commands(self) -> dict[str, Any]:  # type: ignore[override]
        from mspp_dagster.cli import event_questions, events

        return {
            name: command
            for module in (events, event_questions)
            for name, command in typer.main.get_group(module.commands).commands.items()
        }


commands = typer.Typer()
commands.add_typer(
    typer.Typer(cls=_Group, no_args_is_help=True, rich_markup_mode=None),
    name="events",
    help="The process warehouse: load events, and ask where the time goes.",
    epilog="Example: mspp events report mspp",
)
