"""Every command and option, from what `--help` prints."""

from collections.abc import Iterator
from typing import Any

import typer.main

from docs.generators.markdown import page, prose, table
from mspp_dagster.cli.main import app


def command_reference() -> str:
    root = typer.main.get_command(app)
    commands = dict(every_command(root))
    index = [
        [f"[`{name}`](#{name.replace(' ', '-')})", prose((command.help or "").partition("\n\n")[0])]
        for name, command in commands.items()
    ]
    return page(
        "Command reference",
        "[The command line](../cli.md) explains periods, exports, JSON and exit codes. "
        "These options go before the command:",
        _options(root),
        table(["Command", "Does"], index),
        *(part for name, command in commands.items() for part in _section(name, command)),
    )


def every_command(group: Any, name: str = "mspp") -> Iterator[tuple[str, Any]]:
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from every_command(command, f"{name} {word}")
        elif not command.hidden:
            yield f"{name} {word}", command


def _section(name: str, command: Any) -> list[str]:
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    usage = " ".join([name, *(argument.metavar or argument.name.upper() for argument in arguments)])
    return [
        f"## {name}",
        f"`{usage}`",
        *map(prose, (command.help or "").split("\n\n")),
        _options(command),
        f"```\n{command.epilog.removeprefix('Example: ')}\n```",
    ]


def _options(command: Any) -> str:
    rows = [
        [f"`{_spelling(parameter)}`", prose(parameter.help or "") + _remark(parameter)]
        for parameter in command.params
        if parameter.param_type_name == "option" and not parameter.hidden
    ]
    return table(["Option", "Meaning"], rows) if rows else ""


def _spelling(option: Any) -> str:
    names = ", ".join([*option.opts, *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or option.name.strip('_').upper()}"


def _remark(option: Any) -> str:
    remark = ""
    if option.required:
        remark += " Required."
    if option.multiple:
        remark += " May be repeated."
    if not option.is_flag and option.default not in (None, "", [], ()):
        remark += f" Default: `{option.default}`."
    if option.envvar:
        remark += f" Also read from `{option.envvar}`."
    return remark
