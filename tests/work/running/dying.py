"""Runs `update` and dies without cleaning up at the nth step that touches the disk or the repository."""

import itertools
import os
import sys

import sqlalchemy as sa

from mspp_dagster import Project

root, fatal_step = sys.argv[1], int(sys.argv[2])
steps = itertools.count(1)


def step(*_):
    if next(steps) == fatal_step:
        os._exit(9)


def before_writes(connection, cursor, statement, *_):
    if statement.startswith(("INSERT", "UPDATE")):
        step()


sync = os.fsync
os.fsync = lambda descriptor: (step(), sync(descriptor))
sa.event.listen(sa.Engine, "before_cursor_execute", before_writes)
sa.event.listen(sa.Engine, "commit", step)
Project.open(root).update()
