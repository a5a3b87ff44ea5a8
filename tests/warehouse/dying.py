"""Polls a project's workflows, and is killed at the n-th of the moments that matter to durability."""

import itertools
import os
import signal
import sys

from mspp_dagster import Project
from mspp_dagster.warehouse.workflow_store import Shelf

moments = itertools.count(1)


def perhaps_die(*_):
    if next(moments) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)


def around(method):
    def call(*arguments, **options):
        perhaps_die()
        method(*arguments, **options)
        perhaps_die()

    return call


Shelf.keep, Shelf.commit, Shelf._replace = around(Shelf.keep), around(Shelf.commit), around(Shelf._replace)
Project.open(sys.argv[1]).events.poll()
