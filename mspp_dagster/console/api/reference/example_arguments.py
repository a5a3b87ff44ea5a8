"""The arguments of each call's example, from a project's own names."""

from dataclasses import dataclass
from typing import Any

from mspp_dagster.model.workflows.definitions import BUILT_IN
from mspp_dagster.project.verbs.for_console.example_names import Choice, ExampleNames

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Blank:
    """A word in an example that its reader must replace, since only they can choose the value."""

    word: str
    meaning: str
    is_number: bool = False


def lacking(word: str, what: str) -> Blank:
    """A blank for a kind of name that the project does not have."""
    return Blank(word, f"{what}. This project has none yet")


WORKFLOW = lacking("WORKFLOW", "a workflow of your own")
_SMCUBE_FILES = ("cube.csv", "cube_structure_item.csv")
_TASK = {"task": Blank("TASK", "an `id` from `/api/tasks`")}


def _named(choice: Choice, what: str, *arguments: str) -> Arguments:
    return dict(choice) or {name: lacking(name.upper(), what) for name in arguments}


def _file(name: str, what: str) -> Arguments:
    return {"file": Blank(name, f"the path of {what}")}


def example_arguments(names: ExampleNames) -> dict[str, Arguments]:
    """The arguments by the id of their call. A call that is not listed is shown without any.

    A call that has `dry_run` is shown with it, and none deletes data as it is copied.
    """
    return _of_data(names) | _of_running(names) | _of_quality(names) | _of_linkage(names) | _of_events(names)


def _of_data(names: ExampleNames) -> dict[str, Arguments]:
    dataset = _named(names.dataset, "a dataset", "dataset")
    delivered = _named(names.delivered, "a dataset that comes in files", "dataset")
    keyed = _named(names.keyed, "a delivered dataset with a key", "dataset")
    release: Arguments = {**names.release} or {
        "dataset": (names.computed or dataset)["dataset"],
        "from": lacking("RELEASE", "the name of a release"),
    }
    key = {
        name: Blank(f"KEY_{number}", f"the record's `{name}`")
        for number, name in enumerate(names.key or ["id"], 1)
    }
    column = names.column or Blank("COLUMN", "the column to correct")
    reason = {"reason": "Confirmed by the supplier"}
    return {
        **dict.fromkeys(("status", "why", "impact", "versions", "diff", "corrections"), dataset),
        "history": {"last": 20},
        "show": dataset | {"limit": 10},
        "revisions": release,
        "reproduce": _named(names.computed, "a computed dataset", "dataset"),
        "deliver": delivered | _file(f"FILE{names.suffix}", "the delivery") | {"dry_run": True},
        "skip": {**delivered, "reason": "Nothing to report"}
        | (
            {"period": Blank("PERIOD", "a period for which no file will come")}
            if delivered.get("period")
            else {}
        ),
        "correct": keyed | {"key": key, "set": {column: Blank("VALUE", "the right value")}} | reason,
        "correct_file": keyed
        | _file("EDITED.csv", "the rows that you exported and edited")
        | {"version": Blank("VERSION", "the version that you exported")}
        | reason,
        "withdraw": {
            "corrections": [Blank("CORRECTION", "an `id` from `/api/corrections`", is_number=True)],
            "reason": "Made in error",
        },
        "add": {"name": "new_dataset", **_file("NEW.csv", "a file of the new dataset"), "dry_run": True},
        "prune": {"dry_run": True},
    }


def _of_running(names: ExampleNames) -> dict[str, Arguments]:
    process = _named(names.process, "a process", "process")
    external = _named(names.external, "an external process", "process")
    computed = names.computed or names.dataset
    chosen: Arguments = {"datasets": [computed["dataset"]], "period": computed["period"]} if computed else {}
    return {
        "update": chosen | {"dry_run": True},
        "trial": chosen or {"datasets": [lacking("DATASET", "a dataset")]},
        "run": process,
        "log": process,
        "approve": _named(names.approval, "a virtual process", "process")
        | {"version": Blank("VERSION", "the version that you reviewed, from `/api/status`", is_number=True)},
        **dict.fromkeys(("start", "finish", "cancel"), external),
        "repin": _named(names.pinning, "a dataset with a pinned read", "dataset"),
        "outbox_drop": {"ids": [Blank("MESSAGE", "an `id` from `/api/outbox`", is_number=True)]},
        **dict.fromkeys(("tasks_task", "tasks_task_result", "tasks_task_events", "tasks_task_stop"), _TASK),
    }


def _of_quality(names: ExampleNames) -> dict[str, Arguments]:
    subject = _named(names.subject, "a quality subject", "subject")
    return {
        **dict.fromkeys(("dq_assess", "dq_report", "dq_report_file", "dq_rules"), subject),
        "dq_violations": subject | {"rule": names.rule or lacking("RULE", "one of its rules")},
        "dq_ack": {
            "alerts": [Blank("ALERT", "an `id` from `/api/dq/alerts`", is_number=True)],
            "note": "Seen",
        },
        "dq_waive": subject
        | {
            "reason": "The supplier has confirmed the figures",
            "version": Blank("VERSION", "the version to let through, from `/api/status`", is_number=True),
        },
        "dq_suggest": _named(names.dataset, "a dataset", "dataset"),
        "dq_import": _file("MESSAGE.xml", "a DQME message, such as `/api/dq/export` gives"),
        "dq_export": subject | {"message": "measurements"},
        "dq_workbook": {"subject": [subject["subject"]]},
    }


def _of_linkage(names: ExampleNames) -> dict[str, Arguments]:
    pair = _named(names.pair, "one of two datasets that share an identifier", "left", "right")
    return {
        **dict.fromkeys(("linkage_report", "linkage_compute", "linkage_sql", "linkage_explain"), pair),
        "linkage_import_smcube": {
            "file": [Blank(f"EXPORT/{name}", "the path of that file of the export") for name in _SMCUBE_FILES]
        },
    }


def _of_events(names: ExampleNames) -> dict[str, Arguments]:
    workflows = names.workflows
    own: Arguments = {"workflow": workflows[0].name if workflows else WORKFLOW}
    any_workflow = own if workflows else {"workflow": BUILT_IN}
    mapped = [workflow.name for workflow in workflows if workflow.is_mapped]
    published = [workflow.name for workflow in workflows if workflow.entry.publish]
    sources = list(workflows[0].entry.sources) if workflows else []
    questions = ("report", "variants", "slas", "slowest", "rejects", "export")
    with_flow = [workflow.name for workflow in workflows if workflow.entry.flow]
    return {
        **{f"events_{question}": any_workflow for question in questions},
        "events_replay": own,
        "events_rejects_discard": {
            "workflow": Blank("WORKFLOW", "the workflow whose rejects are to go for good")
        },
        "events_poll": any_workflow,
        "events_load": own
        | {"source": next(iter(sources), None)}
        | _file("EVENTS.jsonl", "a file of events"),
        "events_reset": own | {"keep_events": True},
        "events_publish": {
            "workflow": next(iter(published), lacking("WORKFLOW", "a workflow with `publish`"))
        },
        "events_explain": {"workflow": next(iter(mapped), lacking("WORKFLOW", "a workflow with mappings"))},
        "events_strays": {"workflow": next(iter(with_flow), lacking("WORKFLOW", "a workflow with a `flow`"))},
        "events_measures": any_workflow | {"by": ["task"]},
        "events_timeline": any_workflow | {"instance": Blank("INSTANCE", "one from `/api/events/slowest`")},
        "events_sql": {"query": "SELECT table_name FROM information_schema.tables"},
        "events_why": {"period": names.dataset.get("period") or lacking("PERIOD", "a period")},
    }
