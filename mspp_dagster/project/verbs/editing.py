"""`project.editor`: propose a change to a file of the model, see what it would do, and save it."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import unified_diff
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from mspp_dagster.control.editing.effects import (
    AffectedPart,
    Effect,
    RequirementChange,
    affected_part,
    effects,
    requirement_changes,
)
from mspp_dagster.control.editing.merging import merged_entry, merged_text
from mspp_dagster.control.editing.outline import NOUNS, ModelOutline
from mspp_dagster.control.editing.saving import model_lock, new_problems, write_file
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.errors import ModelError, Problem, RefusedError, UsageError, suggest
from mspp_dagster.model.byte_order_marks import TextEncoding
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.model.yaml.rewriting import LayoutError, rewritten
from mspp_dagster.model.yaml.splices import line_end
from mspp_dagster.project.last_good_model import last_good_model, record_if_good, settings_only
from mspp_dagster.project.session import ModelValidation, Session, check_model
from mspp_dagster.storage.own_files import require_own

_UNREADABLE = "\ufffd"


# A server keeps one model until a file changes, and these take long for a large one.
_outline_of = lru_cache(maxsize=1)(ModelOutline)


@lru_cache(maxsize=1)
def _read_code(model: Model) -> None:
    """Read the code of every process.

    A file is known to be the model's once it has been read, and code is read when it is first needed.
    """
    plan = Plan(model)
    for process in model.processes.values():
        with suppress(ModelError):
            plan.methods.of(process, process.periods.first if process.periods else None)


def _with_line_end(text: str, end: str = "\n") -> str:
    return re.sub(r"\r\n|\r|\n", end, text)


def _storage_warning(working: Model, draft: Model) -> str | None:
    """Why the effects of the draft cannot be told: it changes where data is stored, or under which name."""
    old, new = working.settings, draft.settings
    if (old.repository, old.store) != (new.repository, new.store):
        return "This names another repository or store. What is stored stays in the old one until mspp move."
    for name, dataset in draft.datasets.items():
        known = working.datasets[name].renamed_from if name in working.datasets else ()
        for earlier in set(dataset.renamed_from) - set(known):
            return f"Once this is saved, the next update moves the history of {earlier} to {name}."
    return None


class _EditSide:
    """One side of an edit: the files, their model if it can be read, and its problems."""

    def __init__(self, files: ModelFiles, valid_model: Model | None = None) -> None:
        self.files = files
        self.model: Model | None = None
        try:
            self.model, self.problems = (valid_model, []) if valid_model else inspect_model(files)
        except ModelError as error:
            self.problems = error.problems

    def check(self, reach: AffectedPart | None) -> ModelValidation:
        """All that is wrong with this side.

        With `reach`, only the code of the affected processes is checked.
        """
        if self.model is None:
            return ModelValidation(self.problems, [])
        return check_model(self.model, self.problems, reach.processes if reach else None)


@dataclass(frozen=True)
class Proposal:
    """A change to one file of the model that is not saved yet, with its errors and what it would do."""

    file: str
    file_digest: str
    """A digest of the file as it is now. Give it back as `seen`."""
    what: str
    """What is changed, for the journal, like "dataset births"."""
    diff: list[str]
    """The lines of a unified diff, without its heading. Empty when nothing changes."""
    errors: list[Problem]
    """What stands in the way of saving. Lines are those of the new text."""
    remaining: list[Problem]
    """Errors that the edit does not cause."""
    warnings: list[Problem]
    effects: list[Effect] | None
    """What saving would do to the data. None when one side has no working model to tell by."""
    gates: list[RequirementChange]
    session: Session | None = field(repr=False)
    """A session on the model as it would be, if that is sound. For reading only."""
    before: _EditSide = field(repr=False)
    after: _EditSide = field(repr=False)

    @property
    def can_be_saved(self) -> bool:
        """Whether it changes something, and no error stands in its way."""
        return bool(self.diff) and not self.errors

    @property
    def digest(self) -> str:
        """A digest of the changed lines and their impact, to tell whether just this was shown."""
        changed = [line for line in self.diff if line.startswith(("+", "-"))]
        return sha256(repr((self.file, changed, self.effects, self.gates)).encode()).hexdigest()


class Editor:
    """The model's files at one moment. It also works on a broken model. Whoever may edit may run code."""

    def __init__(self, root: Path, load: Callable[[], Model], session_on: Callable[[Model], Session]) -> None:
        self._valid_model: Model | None = None
        with suppress(ModelError):
            self._valid_model = load()
        self._files = self._valid_model.files if self._valid_model else ModelFiles(root)
        self._session_on = session_on

    @cached_property
    def outline(self) -> ModelOutline:
        """The model's sections and entries, with the file that each stands in."""
        return _outline_of(self._files)

    @cached_property
    def _now(self) -> _EditSide:
        return _EditSide(self._files, self._valid_model)

    @cached_property
    def validation(self) -> ModelValidation:
        """The errors and warnings of the files as they are, before any change."""
        return self._now.check(None)

    @cached_property
    def files(self) -> list[str]:
        """The editable files: the YAML, and the queries, calendars and Python that the model reads."""
        if self._now.model:
            _read_code(self._now.model)
        others = (name for name in self._files.names() if name not in self.outline.parts)
        return [*self.outline.parts, *sorted(name for name in others if self._files.find(name) is not None)]

    def text(self, file: str) -> str:
        """The decoded text of a file. It refuses one that is not part of the model."""
        if file not in self.outline.parts and file not in self.files:
            raise UsageError(f'"{file}" is not a file of the model.{suggest(file, self.files)}')
        content = self._files.find(file) or b""
        return TextEncoding.of(content).decode(content)

    def propose(
        self,
        section: str,
        name: str,
        entry: Mapping[str, Any] | None,
        *,
        new: bool = False,
        file: str | None = None,
        seen: str | None = None,
        base: Any = None,
        overrule: str = "",
    ) -> Proposal:
        """Give an entry this whole value, where it stands. None removes it. A `new` one goes into `file`.

        A process brings its new targets along, and takes away those that nothing else fills.
        `seen` is the digest of the file as its reader saw it. If it has changed, RefusedError is raised.

        With `base`, the entry as its reader saw it, what others have changed since is kept. Two changes to
        one value raise EditConflictError, unless `overrule` is that error's digest.
        """
        outline = self.outline
        if base is not None and not new:
            present = outline.section(section).get(name)
            merged = merged_entry(section, base, entry, present.value if present else None)
            entry = merged.settled(f"{NOUNS[section]} {name}", overrule)
            new = present is None and entry is not None
        if new and name in outline.section(section):
            found = outline.entry(section, name)
            raise UsageError(
                f"There is a {NOUNS[section]} {name} already, in {found.file}. Give another name."
            )
        if new and not name.strip():
            raise UsageError(f"Give the {NOUNS[section]} a name.")
        file = (file or outline.default_file(section)) if new else outline.entry(section, name).file
        if not isinstance(outline.parts.get(file), dict):
            raise UsageError(
                f"{file} is not a YAML file of the model that can be read. Edit it as text first."
            )
        self._require_unchanged(file, seen)
        try:
            text = rewritten(self.text(file), (section, name), entry)
            for dataset, value in (
                outline.dependent_datasets(name, entry, file).items() if section == "processes" else ()
            ):
                text = rewritten(text, ("datasets", dataset), value)
        except LayoutError:
            raise UsageError(
                f"{name} shares text with another entry of {file}, through an anchor or an unusual layout, "
                "so this change cannot be written safely. Edit the file as text."
            ) from None
        return self._proposal(file, text, f"{NOUNS[section]} {name}")

    def propose_text(
        self, file: str, text: str, *, seen: str | None = None, base: str | None = None, overrule: str = ""
    ) -> Proposal:
        """Propose this whole text for a file. The file keeps its encoding and its kind of line end.

        `seen`, `base` and `overrule` are as for `propose`, with lines in place of values.
        """
        old = self.text(file)
        self._require_unchanged(file, seen)
        if base is not None:
            text = merged_text(*map(_with_line_end, (base, text, old))).settled(file, overrule)
        if _UNREADABLE in text and TextEncoding.of(content := self._files.read(file)).encode(old) != content:
            raise UsageError(f"{file} is not UTF-8. Type again each letter that shows as {_UNREADABLE}.")
        return self._proposal(file, _with_line_end(text, line_end(old)), "")

    def save(self, proposal: Proposal, comment: str = "") -> None:
        """Write a proposal's file, and note it in the journal in the actor's name: both, or neither."""
        if proposal.errors:
            raise ModelError(proposal.errors)
        if not proposal.diff:
            return
        root, file, old = self._files.root, proposal.file, proposal.before.files
        session = self._session_on(self._journal_model(proposal))
        require_own(session.model, session.repository, root / file)
        ledger = session.ledger
        detail: dict[str, Any] = {"entry": proposal.what, "comment": comment}
        with model_lock(root):
            # Every file counts: it was checked against all of them.
            if not old.is_as_on_disk():
                raise RefusedError(
                    "The model was changed meanwhile. Nothing was saved: check your change again."
                )
            is_written = False
            try:
                with ledger.transaction() as changes:
                    changes.note(
                        None, "edited", file=file, **{key: value for key, value in detail.items() if value}
                    )
                    write_file(root, file, proposal.after.files.read(file))
                    is_written = True
            except BaseException:
                if is_written:
                    write_file(root, file, old.read(file))
                raise
        record_if_good(root)

    def _require_unchanged(self, file: str, seen: str | None) -> None:
        if seen is not None and seen != self.outline.file_digest(file):
            raise RefusedError(f"{file} was changed since you opened it. Nothing was saved.")

    def _proposal(self, file: str, text: str, what: str) -> Proposal:
        now, old = self._now, self.text(file)
        draft = _EditSide(self._files.replaced(file, TextEncoding.of(self._files.read(file)).encode(text)))
        reach = None
        if now.model and draft.model and not now.problems and file in self.outline.parts:
            data = ModelOutline(draft.files).parts.get(file)
            reach = affected_part(self.outline.parts[file], data, (now.model, draft.model))
        before, after = now.check(reach), draft.check(reach)
        errors = new_problems(before.errors, after.errors)
        if new_problems(after.errors, before.errors):
            # An error hides others, and mending it must not wait for those.
            became_readable = now.model is None and draft.model is not None
            errors = [problem for problem in errors if problem.file == file and not became_readable]
        diff = list(unified_diff(old.splitlines(), text.splitlines(), lineterm=""))[2:]
        found, changed, session = None, list[RequirementChange](), None
        warnings = new_problems(before.warnings, after.warnings)
        working = last_good_model(self._files.root) if before.errors else now.model
        if draft.model and working and not after.errors:
            if storage_warning := _storage_warning(working, draft.model):
                warnings.append(Problem(file, 1, storage_warning))
            else:
                try:
                    session, reach = self._session_on(draft.model), None if before.errors else reach
                except ModelError as error:  # It does not fit what is stored.
                    errors = error.problems
        if session and working:
            with suppress(ModelError):  # Code beyond the edit's reach is broken.
                was, then = ((side.plan, side.board) for side in (self._session_on(working), session))
                found, changed = list(effects(was, then, reach)), list(requirement_changes(was, then, reach))
        remaining, file_digest = (
            [problem for problem in after.errors if problem not in errors],
            self.outline.file_digest(file),
        )
        return Proposal(
            file, file_digest, what, diff, errors, remaining, warnings, found, changed, session, now, draft
        )

    def _journal_model(self, proposal: Proposal) -> Model:
        """A model that is good enough to find the journal.

        The settings alone say where the journal is, so an error elsewhere does not hide it.
        """
        for files in (proposal.before.files, proposal.after.files):
            if isinstance(ModelOutline(files).parts[MODEL_FILE], dict) and (model := settings_only(files)):
                return model
        if model := last_good_model(self._files.root):
            return model
        raise UsageError(f"The journal cannot be found. Mend the settings in {MODEL_FILE} first.")
