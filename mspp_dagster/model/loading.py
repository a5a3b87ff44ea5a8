"""From a project folder to a checked model."""

import re
from dataclasses import replace
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from zoneinfo import ZoneInfo

from mspp_dagster.errors import ModelError, Problem, UsageError, suggest
from mspp_dagster.model import statuses
from mspp_dagster.model.checks import graph_checks
from mspp_dagster.model.checks.cycles import check_cycles
from mspp_dagster.model.definitions import Dataset, Model, Process
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.quality.entries import context_statuses, same_name
from mspp_dagster.model.quality.resolving import SubjectResolver
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.reads import NAME
from mspp_dagster.model.resolution.datasets import ColumnMeanings, resolve_dataset, resolve_periods
from mspp_dagster.model.resolution.processes import ProcessResolver
from mspp_dagster.model.resolution.resolver import ModelContext
from mspp_dagster.model.schema.cluster import cluster_faults
from mspp_dagster.model.schema.model_file import ModelFile
from mspp_dagster.model.yaml.reading import MODEL_FILE, Entries, read_entries


def project_root(path: Path) -> Path:
    root = (path.parent if path.name == MODEL_FILE else path).resolve()
    if not (root / MODEL_FILE).is_file():
        raise UsageError(
            f"There is no {MODEL_FILE} in {root}. "
            "Pick the project with -C DIR, start one with mspp init, or try mspp demo."
        )
    return root


def load_model(files: ModelFiles) -> Model:
    """The model that these files define.

    Raises ModelError with everything that is wrong with the model's structure.
    """
    model, problems = inspect_model(files)
    if problems:
        raise ModelError(problems)
    return model


def inspect_model(files: ModelFiles) -> tuple[Model, list[Problem]]:
    """As much of the model as is usable, and what is wrong with the rest."""
    problems: list[Problem] = []
    entries = read_entries(files, problems)
    top = entries.top.entry or ModelFile()
    today = datetime.now(ZoneInfo(entries.settings.timezone)).date()
    datasets = _datasets(entries, top, today, files, problems)
    around = ModelContext(
        files,
        today,
        top.periods,
        datasets,
        entries.datasets,
        _statuses(entries, problems)
        | context_statuses(subject.entry for subject in entries.quality.values() if subject.entry),
        entries.settings.connections,
        entries.settings.channels,
    )

    declared: dict[str, Process] = {}
    doubtful = {name for name, checked in entries.datasets.items() if not checked.whole}
    for name, checked in entries.processes.items():
        if checked.entry is None:
            doubtful.update(datasets)
            continue
        resolver = ProcessResolver(name, checked.entry, checked.place, checked.whole, around, problems)
        resolver.targets_known = not checked.lost("periods")
        declared[name] = resolver.resolve()
        if not resolver.targets_known or not checked.whole:
            doubtful.update(_may_write(checked.entry.writes, datasets, checked.whole))

    processes = _loads(datasets, declared, doubtful, problems) | declared
    schedules = {name: checked.entry for name, checked in entries.schedules.items() if checked.entry}
    model = Model(
        top.name or files.root.name,
        files,
        datasets,
        processes,
        around.statuses,
        schedules,
        entries.settings,
        subjects=_subjects(entries, around, problems),
    )
    columns = (
        column for each in entries.datasets.values() if each.entry for column in each.entry.columns.values()
    )
    has_rates = any(subject.rates for subject in model.subjects.values())
    if entries.concepts or top.linkage or has_rates or any(column.concept for column in columns):
        from mspp_dagster.model.linkage.dimensions import dimension_problems
        from mspp_dagster.model.linkage.resolution import resolve_semantics

        model = replace(model, semantics=resolve_semantics(entries, problems))
        problems += dimension_problems(model) if has_rates and not problems else []
    if entries.workflows:
        from mspp_dagster.model.workflows.resolution import resolve_workflows

        model = replace(model, workflows=resolve_workflows(entries, problems))
    problems += graph_checks.check_writers(model, doubtful)
    problems += graph_checks.check_publications(model)
    problems += graph_checks.check_renames(model)
    problems += graph_checks.check_reach(model)
    problems += check_cycles(model)
    problems += _check_cluster(entries, files.root)
    _check_schedules(entries, problems)
    return model, problems


def _subjects(entries: Entries, around: ModelContext, problems: list[Problem]) -> dict[str, Subject]:
    subjects: dict[str, Subject] = {}
    for name, checked in entries.quality.items():
        if other := subjects.get(same_name(name)):
            problems.append(checked.place.problem(f"subject {name} is already defined at {other.place}."))
        elif checked.entry is not None:
            resolver = SubjectResolver(name, checked.entry, checked.place, checked.whole, around, problems)
            subjects[same_name(name)] = resolver.resolve(checked.entry.reads)
    return subjects


def _may_write(names: list[str], datasets: dict[str, Dataset], whole: bool) -> list[str]:
    """The datasets that a faulty process probably means to write, which must not be called unwritten."""
    if not names and not whole:
        return list(datasets)
    return [match for name in names for match in get_close_matches(name, datasets, n=1)]


def _datasets(
    entries: Entries, top: ModelFile, today: date, files: ModelFiles, problems: list[Problem]
) -> dict[str, Dataset]:
    if entries.top.lost("periods"):
        return {}
    meanings = _column_meanings(entries)
    datasets = {}
    for name, checked in entries.datasets.items():
        entry, place = checked.entry, checked.place
        if entry is None or checked.lost("periods"):
            continue
        try:
            periods = resolve_periods(entry.periods, top.periods, today, files, entry.deadline)
        except ValueError as error:
            at, whose = (
                (entries.top.place, "the model") if entry.periods is None else (place, f"dataset {name}")
            )
            problems.append((at / "periods").problem(f"{whose}: {error}"))
            continue
        datasets[name] = resolve_dataset(
            name, entry, place, periods, top.owners, entries.settings, meanings, problems
        )
    return datasets


def _column_meanings(entries: Entries) -> ColumnMeanings:
    concepts = {name: checked.entry for name, checked in entries.concepts.items() if checked.entry}
    labels = {entry.hierarchy: ["member", "parent"] for entry in concepts.values() if entry.hierarchy}
    for checked in entries.quality.values():
        if (
            checked.entry
            and checked.entry.reads
            and (judged := re.match(NAME, checked.entry.reads[0].strip()))
        ):
            labels.setdefault(judged[0], []).extend(scope.lower() for scope in checked.entry.scopes)

    def with_role(role: str) -> set[str]:
        return {
            part for name, entry in concepts.items() if entry.role == role for part in (name, *entry.parts)
        }

    return ColumnMeanings(with_role("identifier"), with_role("stratum"), with_role("measure"), labels)


def _statuses(entries: Entries, problems: list[Problem]) -> dict[str, tuple[str, ...]]:
    known = dict(statuses.BUILT_IN)
    for name, (values, place) in entries.statuses.items():
        if name in statuses.RESERVED or not re.fullmatch(NAME, name):
            advice = f"Use ASCII letters, digits and underscores, and none of {', '.join(statuses.RESERVED)}."
            problems.append(place.problem(f'"{name}" cannot name a status. {advice}'))
        elif not values:
            problems.append(place.problem(f"status {name} needs its values, like [unknown, complete]."))
        else:
            known[name] = tuple(values)
    return known


def _loads(
    datasets: dict[str, Dataset], declared: dict[str, Process], doubtful: set[str], problems: list[Problem]
) -> dict[str, Process]:
    written = doubtful.union(*(process.writes for process in declared.values()))
    loads = {}
    for dataset in datasets.values():
        if dataset.origin is not None and dataset.name not in written:
            name = f"load_{dataset.name}"
            loads[name] = Process(name, dataset.place, "load", dataset.periods, writes=(dataset.name,))
            if name in declared:
                doubtful.add(dataset.name)
                problems.append(
                    declared[name].place.problem(
                        f"{name} is the built-in load of {dataset.name}. Rename yours."
                    )
                )
    return loads


def _check_cluster(entries: Entries, root: Path) -> list[Problem]:
    settings, place = entries.settings, entries.top.place / "settings"
    faults = cluster_faults(
        root, settings.store, settings.broker is not None, settings.repository is not None
    )
    return [(place / key).problem(f"settings: {text}") for key, text in faults]


def _check_schedules(entries: Entries, problems: list[Problem]) -> None:
    for name, checked in entries.schedules.items():
        for index, dataset in enumerate(checked.entry.datasets if checked.entry else []):
            if dataset not in entries.datasets:
                hint = suggest(dataset, entries.datasets)
                message = f'schedule {name} names "{dataset}", which is not a dataset.{hint}'
                problems.append((checked.place / "datasets" / index).problem(message))
