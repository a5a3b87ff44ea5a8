"""The wizard for a subject: its data, rules and dimensions, tried on real data before they are saved."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from starlette.responses import Response

from mspp_dagster.console.forms.fields import Fields
from mspp_dagster.console.forms.mistakes import status_of
from mspp_dagster.console.pages.quality import suggestions
from mspp_dagster.console.pages.quality.drafts import RulePart, SubjectDraft
from mspp_dagster.console.pages.quality.steps import STEPS, WizardState, unused_rules
from mspp_dagster.console.pages.quality.views import View
from mspp_dagster.console.rendering import render
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.errors import ModelError, MsppError, RefusedError, RunError, UsageError
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.editing import Editor, Proposal

routes = Routes()


@routes.get("/quality/wizard", Right.EDIT)
def start(visit: Visit, name: str = "", dataset: str = "") -> Response:
    if not name:
        judged = dataset and find_dataset(visit.project.model(), dataset).name
        return _page(visit, WizardState(draft=SubjectDraft(judged=judged, rules=[RulePart()])))
    subject, outline = visit.project.dq.subject(name), visit.project.editor.outline
    if subject.imported:
        raise UsageError(f"{subject.name} came in a message, and only another message can change it.")
    written = outline.entry("quality", subject.name)
    draft = SubjectDraft.of(subject.name, written.value)
    draft.seen = outline.file_digest(written.file)
    return _page(visit, WizardState(draft=draft))


@routes.post("/quality/wizard", Right.EDIT)
def step(visit: Visit, fields: Fields) -> Response:
    """Do what the pressed button says, and show the wizard's next page.

    Whatever goes wrong, the draft comes back.
    """
    state, (verb, *path) = WizardState.of(fields), str(fields.get("do", "")).split(".")
    draft, shown = state.draft, dict[str, Any]()
    draft.name = draft.name or (draft.judged and f"{draft.judged}_records")
    try:
        match verb, path:
            case "go", [name]:
                state = state.go(name)
            case "drop", []:
                state = state.go("review", removes=True)
            case "add", _:
                state.add(path)
                shown["added"] = ".".join(path)
            case "remove", [_, *_]:
                state.remove(path)
            case "try", [number]:
                shown["trials"] = {
                    int(number): _trial(visit, draft, draft.rules[state.index(number, draft.rules)])
                }
            case "measure", []:
                shown["whole"] = _trial(visit, draft, None)
            case "suggest", []:
                visit.need(Right.RECORDS)  # A suggested rule can list values.
                proposed = visit.project.dq.suggest(draft.judged)
                state.offers = suggestions.offers(proposed, draft)
                shown["told"] = "" if state.offers else f"{proposed.collection} suggests no further rule."
            case "take", []:
                ticked = (
                    state.offers[state.index(str(offer), state.offers)] for offer in fields.getlist("offer")
                )
                shown["told"], state.offers = suggestions.take(draft, list(ticked)), []
            case "save", []:
                return _save(visit, state, str(fields.get("comment", "")))
        if state.step == "review":
            shown["proposal"] = proposal = _proposal(visit.project.editor, state)
            has_own = any(rule.kind != "english" and rule.text for rule in draft.rules)
            if has_own and not proposal.errors and not state.removes:
                shown["whole"] = _trial(visit, draft, None)
    except (UsageError, RefusedError, RunError, ModelError) as error:
        return _page(visit, state, error)
    return _page(visit, state, **shown)


@routes.post("/quality/wizard/trial", Right.EDIT)
def trial(visit: Visit, fields: Fields, rule: str) -> Response:
    """The result of trying one rule, without a page around it, for the script that shows it while the rule
    is typed.
    """
    state = WizardState.of(fields)
    found = _trial(visit, state.draft, state.draft.rules[state.index(rule, state.draft.rules)])
    return render("quality/trial.html", visit=visit, trial=found)


def _trial(visit: Visit, draft: SubjectDraft, rule: RulePart | None) -> object:
    """Its result, or the words of its error."""
    if rule:
        rule = rule.model_copy(update={"name": rule.name or "new"})
        draft = draft.model_copy(update={"rules": [rule], "dimensions": []})
    try:
        entry = SubjectEntry.model_validate(draft.value())
        return visit.project.dq.try_subject(
            draft.name or "new", entry, rule=rule.name if rule else None, rows=5
        )
    except ValidationError as error:
        return "\n".join(
            f"{' / '.join(map(str, detail['loc']))}: {detail['msg'].removeprefix('Value error, ')}"
            for detail in error.errors()
        )
    except ModelError as error:
        return "\n".join(problem.message for problem in error.problems)
    except UsageError as error:
        return str(error)
    except RunError as error:
        return str(error) if visit.may(Right.RECORDS) else "A rule cannot run. The cause may quote records."


def _proposal(editor: Editor, state: WizardState) -> Proposal:
    draft = state.draft
    now = editor.outline.entries["quality"].get(draft.name)
    if draft.seen is not None and now and now.value == draft.written:
        draft.seen = editor.outline.file_digest(now.file)  # Others may have edited the rest of its file.
    entry = None if state.removes else draft.value()
    return editor.propose("quality", draft.name, entry, new=draft.seen is None, seen=draft.seen)


def _save(visit: Visit, state: WizardState, comment: str) -> Response:
    editor, name = visit.project.editor, state.draft.name
    editor.save(proposal := _proposal(editor, state), comment)
    if state.removes:
        return visit.redirect("/quality", f"{name} is taken out of {proposal.file}.")
    return visit.redirect(View(name).link(), f"{name} is saved in {proposal.file}.")


def _columns(project: Project, dataset: str) -> dict[str, str]:
    with suppress(MsppError):
        for status in reversed(project.status(dataset)):
            if status.rows:
                return dict(project.show(dataset, status.period).rows.columns)
    return {}


def _page(visit: Visit, state: WizardState, error: MsppError | None = None, **shown: Any) -> Response:
    draft, datasets = state.draft, set[str]()
    with suppress(ModelError):  # Someone else's mistake must not cost the draft.
        datasets.update(visit.project.model().datasets)
    has_columns = state.step == "rules" and draft.judged in datasets and not draft.query.strip()
    return visit.page(
        "quality/wizard.html",
        status_of(error),
        state=state,
        draft=draft,
        steps=STEPS,
        error=error,
        datasets=sorted({*datasets, draft.judged} - {""}),
        columns=_columns(visit.project, draft.judged) if has_columns else {},
        unused=unused_rules(draft),
        **{"added": "", "told": "", "trials": {}, "whole": None, "proposal": None} | shown,
    )
