"""A dry run: the same decisions as a real one, on a board that is then thrown away."""

import json
from collections.abc import Sequence

from mspp_dagster.storage.store import Content
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.agenda import Agenda
from mspp_dagster.work.due.board import Board, with_status
from mspp_dagster.work.runnable import RunnableItem
from mspp_dagster.work.running.reports import FinishedRun, RunReport

_UNWRITTEN = Content({"unwritten": ""}, 0)
"""The content of a pretended build. A version without any file would count as pruned."""


def rehearse(items: Sequence[RunnableItem], board: Board, admission: Admission) -> RunReport:
    """The report that running these items would give.

    It changes the board, and stores nothing. It supposes that every run succeeds with the value 0 and changes
    its outputs.
    """
    report, agenda = RunReport(), Agenda(items, board)
    while item := agenda.take():
        obstacles = admission.decide(item, board)
        if obstacles:
            report.add_waiting(item, obstacles)
        elif obstacles is not None:
            report.ran.append(FinishedRun(item.name, item.public_period, None))
            _pretend(item, board)
        agenda.settle(item)
    return report


def _pretend(item: RunnableItem, board: Board) -> None:
    planned = item.plan_run(board)
    sources = {source: version or 0 for source, version in board.source_versions(item).items()}
    for build_key in item.build_keys:
        board.put(
            build_key,
            board.head_after(
                build_key,
                sources,
                item,
                0,
                _UNWRITTEN if item.outputs else None,
                item.present_notes().as_json(),
            ),
        )
    for collection, status, value in planned.on_result(0):
        head = board.heads[collection]
        board.put(
            collection, head._replace(statuses_json=json.dumps(with_status(head.statuses, status, value)))
        )
