"""How `settings.memory` is divided among the workers of one command.

The shares are equal and fixed. What spills then depends on the data and the settings, and not on what else
happens to be running, so a rerun adds its floating-point numbers in the same order.
"""

import os

from mspp_dagster.model.schema.model_file import SettingsEntry

_PER_WORKER = 10**9
_PROGRAM = 200 * 10**6
"""Python and its libraries."""
_COUNTED = 0.9
"""The rest is for the model, the board, and what allocators have yet to give back."""


def workers_of(settings: SettingsEntry) -> int:
    wanted = settings.workers or min(8, max(2, os.cpu_count() or 2))
    return wanted if settings.memory is None else min(wanted, max(1, settings.memory // _PER_WORKER))


def share_of(settings: SettingsEntry) -> int | None:
    """The bytes that one worker may fill with data. None without a limit."""
    if settings.memory is None:
        return None
    return int(_COUNTED * settings.memory - _PROGRAM) // workers_of(settings)
