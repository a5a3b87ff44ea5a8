"""A subject that came in a message, fitted to the model. Nothing in it is trusted."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from mspp_dagster.errors import Problem
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.quality.entries import SubjectEntry, same_name
from mspp_dagster.model.quality.resolving import SubjectResolver
from mspp_dagster.model.quality.subjects import Subject, runs
from mspp_dagster.model.reads import NAME, parse_read
from mspp_dagster.model.resolution.resolver import ModelContext
from mspp_dagster.model.yaml.document import Place

_PERIOD = re.compile(r"\{\{\s*period(?:\.(year|quarter|month|start|end|next_start))?\s*\}\}")


def imported_subject(model: Model, name: str, version: int, entry: SubjectEntry) -> Subject:
    """The subject for an imported entry, with its `fault` if it does not fit the model.

    It judges a dataset if the first of its tables is one. Otherwise it is evaluated elsewhere.
    """
    reads = _reads(model, entry)
    subject, problems = fitted(model, name, entry, reads, version)
    if not problems:
        return subject
    if reads and not subject.reads:  # What it judges must be held up, not let through unjudged.
        judged = model.datasets[parse_read(reads[0]).dataset]
        subject = replace(subject, reads=(parse_read(judged.name),), periods=judged.periods)
    return replace(subject, fault=problems[0].message)


def fitted(
    model: Model, name: str, entry: SubjectEntry, reads: Sequence[str], imported: int = 0
) -> tuple[Subject, list[Problem]]:
    """A subject that is in none of the model's files, and what is wrong with it."""
    today, channels = datetime.now(ZoneInfo(model.settings.timezone)).date(), model.settings.channels
    around = ModelContext(
        model.files, today, None, model.datasets, model.datasets, model.statuses, (), channels
    )
    problems: list[Problem] = []
    resolver = SubjectResolver(name, entry, Place(name, {}), True, around, problems, imported)
    return resolver.resolve(reads), problems


def own_tables(entry: SubjectEntry) -> list[str]:
    """The names of the tables that a subject's SQL may use."""
    aliases = []
    for text in entry.reads:
        with suppress(ValueError):
            aliases.append(parse_read(text).alias)
    named = (
        table
        for name, item in entry.items.items()
        for table in [element.table for element in item.elements if element.table] or [name]
    )
    return aliases or list(dict.fromkeys(named))


def _reads(model: Model, entry: SubjectEntry) -> list[str]:
    datasets = {same_name(name): name for name in model.datasets}

    def spelled(name: re.Match[str]) -> str:
        return name[0] if name[0] in model.datasets else datasets.get(same_name(name[0]), name[0])

    if entry.reads:
        reads = [re.sub(NAME, spelled, text, count=1) for text in entry.reads]
        with suppress(ValueError):
            return reads if parse_read(reads[0]).dataset in model.datasets else []
        return []
    tables = [datasets.get(same_name(table)) for table in own_tables(entry)]
    is_here = tables and tables[0] and any(map(runs, entry.rules.values()))
    return list(dict.fromkeys(filter(None, tables))) if is_here else []


def with_period(sql: str, period: Period | None) -> str:
    """An imported rule's SQL with the period filled in.

    A template can run any code, so an imported rule gets only the period and its parts.
    """
    if period is None:
        return sql
    return _PERIOD.sub(lambda match: str(getattr(period, match[1]) if match[1] else period), sql)
