"""What can be told about a subject's SQL and actions without running them."""

from collections.abc import Iterator, Sequence

from mspp_dagster.dq.assessment.methods import AssessmentMethods
from mspp_dagster.errors import ModelError, Problem, suggest
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.periods.period import Period, each_period
from mspp_dagster.model.quality import actions
from mspp_dagster.model.quality.subjects import Subject


def rule_problems(model: Model) -> Iterator[Problem]:
    """The errors in the templates and the SQL of every subject that reads data."""
    methods = AssessmentMethods(model)
    for subject in (candidate for candidate in model.subjects.values() if candidate.reads):
        try:
            for period in each_period(subject.periods):  # A template can fail in one period alone.
                methods.of(subject, period)
            method = methods.of(subject, first_period(subject))
        except ModelError as error:
            yield from error.problems
        else:
            rules = {name: sql for name, sql, _, _ in method.checks if sql}
            yield from sql_problems(subject, method.query, rules, [read.alias for read in subject.reads])


def first_period(subject: Subject) -> Period | None:
    """A subject's first period, or None if it has no periods."""
    return None if subject.periods is None else subject.periods.first


def sql_problems(
    subject: Subject, query: str | None, rules: dict[str, str], tables: Sequence[str]
) -> Iterator[Problem]:
    """An error for the query and for each rule that is not plain SQL over the subject's tables."""
    from mspp_dagster.dq.profiling.guard import fault_of_query, fault_of_rule

    if query and (fault := fault_of_query(query, tables)):
        yield (subject.place / "sql").problem(f"subject {subject.name}: its query {fault}")
    for name, sql in rules.items():
        if fault := fault_of_rule(sql, tables):
            yield (subject.place / "rules" / name).problem(f"subject {subject.name}: rule {name} {fault}")


def subject_warnings(model: Model) -> Iterator[Problem]:
    """Warnings about actions that cannot be delivered, or that never fire."""
    for subject in model.subjects.values():
        for name, dimension in subject.dimensions.items():
            at = subject.place / "dimensions" / name / "actions"
            for action in (action for use in dimension.uses.values() for action in use.actions):
                if actions.kind(action) not in actions.TYPES:
                    hint = suggest(action.type, actions.TYPES)
                    yield at.problem(
                        f'subject {subject.name}: an action "{action.type}" is undeliverable.{hint}'
                    )
                elif action.start == action.end != actions.ANY:
                    yield at.problem(
                        f"subject {subject.name}: an action from {action.end} to {action.end} never fires."
                    )
