"""The wizard for a subject: its data, rules and dimensions, tried on real data before they are saved.

Every button is answered with a redirect to a page that can be fetched again, so the browser's Back works.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

from mspp_dagster.console.forms.fields import Fields
from mspp_dagster.console.forms.mistakes import status_of
from mspp_dagster.console.pages.quality import suggestions
from mspp_dagster.console.pages.quality.drafts import RulePart, SubjectDraft
from mspp_dagster.console.pages.quality.steps import STEPS, WizardState, unused_rules
from mspp_dagster.console.pages.quality.views import View
from mspp_dagster.console.rendering import render, url
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.editing.merging import EditConflictError
from mspp_dagster.errors import ModelError, MsppError, RefusedError, RunError, UsageError
from mspp_dagster.model.quality.entries import SubjectEntry, same_name
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.editing import Editor, Proposal
from mspp_dagster.project.verbs.for_console.subject_review import check_draft, consequences

routes = Routes()

_MOST_DRAFTS = 500
_MISTAKES = (UsageError, RefusedError, RunError, ModelError)


@dataclass(frozen=True)
class _KeptDraft:
    """A wizard's latest state, with what the last button gave to show on its step."""

    state: WizardState
    error: MsppError | None = None
    shown: dict[str, Any] = field(default_factory=dict)


def _keep(visit: Visit, kept: _KeptDraft) -> None:
    drafts, key = visit.server_state.drafts, (visit.actor.name, kept.state.id)
    drafts[key] = kept
    drafts.move_to_end(key)
    if len(drafts) > _MOST_DRAFTS:
        drafts.popitem(last=False)


def _go_on(visit: Visit, kept: _KeptDraft, message: str = "") -> Response:
    _keep(visit, kept)
    state = kept.state
    name = None if state.draft.written is None else state.draft.name
    return visit.redirect(url("/quality/wizard", name=name, draft=state.id, step=state.step), message)


@routes.get("/quality/wizard", Right.EDIT)
def show(visit: Visit, name: str = "", dataset: str = "", draft: str = "", step: str = "data") -> Response:
    """A step of a draft as it is now. Without a draft, it begins one."""
    kept: _KeptDraft | None = visit.server_state.drafts.get((visit.actor.name, draft))
    if kept is None:
        message = "That draft is no longer kept, so this is a new one." if draft else ""
        return _go_on(visit, _KeptDraft(WizardState(draft=_first_draft(visit, name, dataset))), message)
    if step != kept.state.step:
        kept = _KeptDraft(kept.state.go(step))
    if step != "review":
        return _page(visit, kept.state, kept.error, **kept.shown)
    try:
        return _page(visit, kept.state, kept.error, **_review(visit, kept.state))
    except _MISTAKES as error:
        return _page(visit, kept.state, error)


def _first_draft(visit: Visit, name: str, dataset: str) -> SubjectDraft:
    if not name:
        judged = dataset and find_dataset(visit.project.model(), dataset).name
        return SubjectDraft(judged=judged, rules=[RulePart()])
    subject, outline = visit.project.dq.subject(name), visit.project.editor.outline
    if subject.imported:
        raise UsageError(f"{subject.name} came in a message, and only another message can change it.")
    return SubjectDraft.of(subject.name, outline.entry("quality", subject.name).value)


@routes.post("/quality/wizard", Right.EDIT)
def press(visit: Visit, fields: Fields) -> Response:
    """Do what the pressed button says, and lead to the wizard's next page.

    Whatever goes wrong, the draft comes back.
    """
    state, (verb, *path) = WizardState.of(fields), str(fields.get("do", "")).split(".")
    draft, shown = state.draft, dict[str, Any]()
    draft.name = draft.name or (draft.judged and f"{draft.judged}_records")
    try:
        match verb, path:
            case "go", [name]:
                target = state.go(name)
                # A mistake is shown on the step that has its field, and never bars the way back.
                if list(STEPS).index(name) > list(STEPS).index(state.step):
                    for earlier, so_far in target.drafts_before().items():
                        state = state.go(earlier)
                        check_draft(visit.project, draft.name, so_far.entry(), is_new=draft.written is None)
                state = target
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
                return _save(visit, state, str(fields.get("ticket", "")))
    except _MISTAKES as error:
        return _go_on(visit, _KeptDraft(state, error.with_traceback(None)))
    return _go_on(visit, _KeptDraft(state, None, shown))


@routes.post("/quality/wizard/trial", Right.EDIT)
def trial(visit: Visit, fields: Fields, rule: str) -> Response:
    """The result of trying one rule, without a page around it, for the script that shows it while the rule
    is typed.
    """
    state = WizardState.of(fields)
    found = _trial(visit, state.draft, state.draft.rules[state.index(rule, state.draft.rules)])
    return render("quality/trial.html", visit=visit, trial=found)


def _trial(visit: Visit, draft: SubjectDraft, rule: RulePart | None) -> object:
    """The result of trying a rule or the whole draft, or the words of its error."""
    if rule:
        rule = rule.model_copy(update={"name": rule.name or "new"})
        draft = draft.model_copy(update={"rules": [rule], "dimensions": []})
    try:
        return _tried(visit, draft.name or "new", draft.entry(), rule.name if rule else None)
    except UsageError as error:
        return str(error)


def _tried(visit: Visit, name: str, entry: SubjectEntry, rule: str | None) -> object:
    try:
        return visit.project.dq.try_subject(name, entry, rule=rule, rows=5)
    except ModelError as error:
        return "\n".join(problem.message for problem in error.problems)
    except UsageError as error:
        return str(error)
    except RunError as error:
        return str(error) if visit.may(Right.RECORDS) else "A rule cannot run. The cause may quote records."


def _proposal(editor: Editor, state: WizardState) -> Proposal:
    draft = state.draft
    entry = None if state.removes else draft.value()
    return editor.propose(
        "quality", draft.name, entry, new=draft.written is None, base=draft.written, overrule=state.overrule
    )


def _review(visit: Visit, state: WizardState) -> dict[str, Any]:
    """What the last step shows: of the subject as it would be saved, with what others have changed in it."""
    proposal = _proposal(visit.project.editor, state)
    shown: dict[str, Any] = {"proposal": proposal}
    session = None if proposal.errors else proposal.session
    if session and (subject := session.model.subjects.get(same_name(state.draft.name))):
        shown["consequences"] = consequences(session, subject)
        if subject.own_rules:
            shown["whole"] = _tried(visit, subject.name, subject.entry, None)
    return shown


def _save(visit: Visit, state: WizardState, ticket: str) -> Response:
    editor, name = visit.project.editor, state.draft.name
    proposal = _proposal(editor, state)
    if proposal.diff and proposal.digest != ticket:
        raise RefusedError(
            "Someone else has changed the subject or its data meanwhile, so nothing was saved yet. "
            "This is what your draft does now. Save again to confirm it."
        )
    editor.save(proposal, state.comment.strip())
    if state.removes:
        return visit.redirect("/quality", f"{name} is taken out of {proposal.file}.")
    # Back now leads to an edit of what was saved.
    saved = SubjectDraft.of(name, visit.project.editor.outline.entry("quality", name).value)
    _keep(visit, _KeptDraft(WizardState(draft=saved, id=state.id)))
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
        is_conflict=isinstance(error, EditConflictError),
        datasets=sorted({*datasets, draft.judged} - {""}),
        columns=_columns(visit.project, draft.judged) if has_columns else {},
        unused=unused_rules(draft),
        **{"added": "", "told": "", "trials": {}, "whole": None, "proposal": None, "consequences": []}
        | shown,
    )
