"""Changing an entry or a file: first a check that shows the impact, then the saving of just that."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.responses import Response

from mspp_dagster.console.pages.editor.fields import Posted
from mspp_dagster.console.pages.editor.forms import FORMS, OTHER, REQUIREMENTS, EntryForm
from mspp_dagster.console.pages.editor.written import requirement_targets, seen
from mspp_dagster.console.rendering import url
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.control.editing.merging import EditConflictError
from mspp_dagster.errors import MsppError, UsageError
from mspp_dagster.project.verbs.editing import Editor, Proposal
from mspp_dagster.texts import counted

routes = Routes()


async def _posted(request: Request) -> Posted:
    async with request.form(max_fields=50_000, max_part_size=60_000_000) as form:
        return {name: [value for value in form.getlist(name) if isinstance(value, str)] for name in form}


Sent = Annotated[Posted, Depends(_posted)]


def _one(form: Posted, name: str) -> str:
    return (form.get(name) or [""])[-1]


def _is_removal(form: Posted) -> bool:
    """Whether the form asks to remove its entry. The button that overrules a conflict sends no `do`."""
    return _one(form, "do").endswith("removal") if "do" in form else "removing" in form


@dataclass
class SaveAttempt:
    """How far a posted form got. What was typed stays on the page whatever went wrong."""

    proposal: Proposal | None = None
    trouble: str = ""
    ticket: str = ""
    """Stands for the very change and impact that are shown."""
    conflict: EditConflictError | None = None
    overrule: str = ""
    """Stands for the change of someone else that the user has chosen to replace."""
    is_saved: bool = False


def _attempt(editor: Editor, form: Posted, propose: Callable[[], Proposal]) -> SaveAttempt:
    attempt = SaveAttempt(overrule=_one(form, "overrule"))
    try:
        proposal = attempt.proposal = propose()
        attempt.ticket = proposal.digest
        is_saving = _one(form, "do").startswith("save")
        if is_saving and _one(form, "mark") not in ("", proposal.file_digest):
            attempt.trouble = (
                f"{proposal.file} was changed by someone else meanwhile, so nothing was saved yet. "
                "This is what your change does to the file as it is now. Save again to confirm it."
            )
        elif is_saving and proposal.can_be_saved:
            if _one(form, "ticket") == attempt.ticket:
                editor.save(proposal, _one(form, "comment").strip())
                attempt.is_saved = True
            else:
                attempt.trouble = (
                    "Nothing was saved yet: the change or its impact differs from what was shown."
                )
    except EditConflictError as error:
        attempt.conflict = error
    except MsppError as error:
        attempt.trouble = str(error)
    return attempt


def _saved(visit: RequestContext, proposal: Proposal, show: str) -> Response:
    stale = sum(effect.effect.endswith("out_of_date") for effect in proposal.effects or ())
    message = f"Saved {proposal.what} in {proposal.file}." if proposal.what else f"Saved {proposal.file}."
    if stale:
        message += f" That leaves {counted(stale, 'collection')} to be updated."
    return visit.redirect(url("/editor", show=show), message)


def _entry_page(
    visit: RequestContext, form: EntryForm, name: str | None, sent: Posted, attempt: SaveAttempt
) -> Response:
    model = seen(visit)
    written = model.outline.section(form.section).get(name or "")
    if sent:
        base = _base(sent)
        states = form.posted(sent, base)
    else:
        base = {} if name is None else model.outline.entry(form.section, name).value
        states = form.states(base)
    mark = model.outline.file_digest(written.file) if written else ""
    return visit.page(
        "editor/entry.html",
        form=form,
        name=name,
        written=written,
        model=model,
        states=states,
        other=OTHER,
        base=json.dumps(base),
        requirement_targets=requirement_targets(base, states.get("requires", []), model.statuses)
        if form is REQUIREMENTS
        else [],
        mark=""
        if name is None
        else (attempt.proposal.file_digest if attempt.proposal else _one(sent, "mark") or mark),
        typed={key: _one(sent, key) for key in ("new", "into", "comment")},
        is_removal=_is_removal(sent),
        attempt=attempt,
    )


def _base(sent: Posted) -> Any:
    try:
        return json.loads(_one(sent, "base"))
    except (ValueError, RecursionError):
        raise UsageError("The form came incomplete. Open it again.") from None


def _declare(form: EntryForm) -> None:
    @routes.get(f"/editor/{form.name}", Right.EDIT)
    def show(visit: Visit, name: str | None = None) -> Response:
        """Without a name, for a new entry."""
        return _entry_page(visit, form, name or "" if form is REQUIREMENTS else name, {}, SaveAttempt())

    @routes.post(f"/editor/{form.name}", Right.EDIT)
    def change(visit: Visit, sent: Sent, name: str | None = None) -> Response:
        editor, base = visit.project.editor, _base(sent)

        def propose() -> Proposal:
            if name is None:
                entry = form.applied(form.posted(sent, base), base)
                return editor.propose(
                    form.section, _one(sent, "new").strip(), entry, new=True, file=_one(sent, "into")
                )
            edited = None if _is_removal(sent) else form.applied(form.posted(sent, base), base)
            return editor.propose(form.section, name, edited, base=base, overrule=_one(sent, "overrule"))

        attempt = _attempt(editor, sent, propose)
        if attempt.proposal and attempt.is_saved:
            return _saved(visit, attempt.proposal, form.name if form is REQUIREMENTS else form.section)
        return _entry_page(visit, form, name, sent, attempt)


for _form in FORMS.values():
    _declare(_form)


def _file_page(
    visit: RequestContext, name: str, text: str, mark: str, sent: Posted, attempt: SaveAttempt
) -> Response:
    typed = {"comment": _one(sent, "comment")}
    # As JSON, since a browser changes the line ends in a field.
    base = _one(sent, "base") if sent else json.dumps(text)
    errors = [] if sent else [problem for problem in seen(visit).problems if problem.file == name]
    return visit.page(
        "editor/file.html",
        name=name,
        text=text,
        base=base,
        mark=mark,
        errors=errors,
        typed=typed,
        attempt=attempt,
    )


@routes.get("/editor/file", Right.EDIT)
def show_file(visit: Visit, name: str) -> Response:
    editor = visit.project.editor
    return _file_page(visit, name, editor.text(name), editor.outline.file_digest(name), {}, SaveAttempt())


@routes.post("/editor/file", Right.EDIT, large=True)
def change_file(visit: Visit, sent: Sent, name: str) -> Response:
    editor, text = visit.project.editor, _one(sent, "text")
    base, overrule = str(_base(sent)), _one(sent, "overrule")
    attempt = _attempt(editor, sent, lambda: editor.propose_text(name, text, base=base, overrule=overrule))
    if attempt.proposal and attempt.is_saved:
        return _saved(visit, attempt.proposal, "files")
    return _file_page(
        visit,
        name,
        text,
        attempt.proposal.file_digest if attempt.proposal else _one(sent, "mark"),
        sent,
        attempt,
    )
