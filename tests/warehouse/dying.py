"""Polls a project's workflows, and is killed at the n-th of the moments that matter to durability."""

import itertools
import os
import signal
import sys

from mspp_dagster import Project
from mspp_dagster.warehouse.workflow_store import WorkflowStore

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


WorkflowStore.keep, WorkflowStore.commit, WorkflowStore._replace = (
    around(WorkflowStore.keep),
    around(WorkflowStore.commit),
    around(WorkflowStore._replace),
)
Project.open(sys.argv[1]).events.poll()
