"""Whether the statuses allow a process to run, and what would change them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import Period, each_period, has_period, label, period_of
from mspp_dagster.model.reads import Read
from mspp_dagster.model.statuses import ACCEPTED, ARCHIVAL, CURRENT, is_quality
from mspp_dagster.work.due import quality_status
from mspp_dagster.work.due.admission import not_current
from mspp_dagster.work.due.agenda import with_upstream
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item, Obstacle, command
from mspp_dagster.work.runnable import RunnableWriters

PROCESS = "process"
"""The kind of work item that a process is."""

IsNameTaken = Callable[[Process, Collection], bool]
"""Whether the process has given its release to another version of the collection, and so would be refused."""


def status_of(model: Model, board: Board, collection: Collection, status: str) -> str:
    """The value of any status of a collection.

    One that is not set has its default, and so has one whose check is out of date, unless it is archival.
    """
    if status == "timeliness":
        return board.verdict(collection).timeliness
    if is_quality(status):
        return quality_status.worst(
            quality_status.in_context(quality_status.all_grades(model, board, collection), status)
        )
    value = board.statuses(collection).get(status)
    if value is None or (value != ARCHIVAL and _outdated_check(model, board, collection, status)):
        return model.statuses[status][0]
    return value


def _outdated_check(model: Model, board: Board, collection: Collection, status: str) -> Collection | None:
    """The build key of a check that has judged this version, and whose code or other sources changed."""
    for process, period in setters_of(model, collection, status):
        build_key = Collection(f"{PROCESS}:{process.name}", label(period))
        head = board.heads.get(build_key)
        judged = head is not None and head.sources.get(collection) == board.version(collection)
        # While the collection itself is stale, its timeliness says all that is needed.
        if judged and board.is_current([collection]) and not board.is_current([build_key]):
            return build_key
    return None


def outdated_verdicts(
    model: Model, board: Board, writer: RunnableWriters, item: Item, process: Process, period: Period | None
) -> Iterator[Obstacle]:
    """An obstacle for each required status whose check must run again.

    Even a requirement that the default would meet waits, since the verdict may come out otherwise.
    """
    for requirement in process.requirements:
        if (requirement.read.dataset, requirement.status) in model.setters:
            for collection in (
                source
                for source in model.collections(requirement.read, period)
                if source not in board.pins(item)
            ):
                build_key = _outdated_check(model, board, collection, requirement.status)
                check = writer(build_key) if build_key else None
                if check is not None and item not in with_upstream([check], board, writer):
                    reason = f"{check} must judge the {requirement.status} of {collection} again"
                    yield Obstacle(reason, command("update", *collection))


def unmet_requirements(
    model: Model,
    board: Board,
    item: Item,
    process: Process,
    period: Period | None,
    is_name_taken: IsNameTaken | None = None,
) -> Iterator[Obstacle]:
    """An obstacle for each collection that fails one of a process's requirements.

    A pinned source is not asked about.
    """
    pins = board.pins(item)
    for requirement in process.requirements:
        for collection in model.collections(requirement.read, period):
            if collection in pins:  # That version met them when it was first read.
                continue
            if is_quality(requirement.status):
                if found := quality_status.objection(
                    model, board, collection, requirement.status, requirement.allowed
                ):
                    yield (
                        found
                        if _has_lasting_statuses(board, process, collection)
                        else not_current(board, collection)
                    )
                continue
            value = status_of(model, board, collection, requirement.status)
            if value in requirement.allowed:
                continue
            if requirement.status == "timeliness" and CURRENT in requirement.allowed:
                yield not_current(board, collection)
            elif _has_lasting_statuses(board, process, collection):
                yield wrong_status(
                    model, collection, requirement.status, requirement.allowed, value, is_name_taken
                )
            else:
                yield not_current(board, collection)


def after_its_run(process: Process) -> Process:
    """The process, allowing also the statuses that it has set itself, and the archive for an approval."""
    widened = []
    for requirement in process.requirements:
        allowed = [*requirement.allowed]
        allowed += [
            setting.value
            for setting in process.settings
            if (setting.read, setting.status) == (requirement.read, requirement.status)
        ]
        if requirement.status == "acceptance" and ACCEPTED in allowed:
            allowed.append(ARCHIVAL)
        widened.append(replace(requirement, allowed=tuple(dict.fromkeys(allowed))))
    return replace(process, requirements=tuple(widened), on_start=(), on_result={})


def _has_lasting_statuses(board: Board, process: Process, collection: Collection) -> bool:
    """Whether a collection's statuses are worth reporting: it is current, or the process writes it.

    The statuses of a stale source are about to be reset anyway.
    """
    return collection.dataset in process.writes or board.is_current([collection])


def wrong_status(
    model: Model,
    collection: Collection,
    status: str,
    allowed: Sequence[str],
    value: str,
    is_name_taken: IsNameTaken | None,
) -> Obstacle:
    """The obstacle for a status that has the wrong value, with the command that would give it an allowed
    one.
    """
    if status == "acceptance" and value == "none":
        reason = f"{collection} is not {ACCEPTED if ACCEPTED in allowed else ARCHIVAL}"
    else:
        reason = f"the {status} of {collection} is {value}, and must be {' or '.join(allowed)}"
    if value == ARCHIVAL:
        return Obstacle(reason, reopening_step(model, collection))
    for wanted in allowed:
        setters = list(setters_of(model, collection, status, wanted))
        if is_name_taken and len(setters) > 1:
            setters.sort(key=lambda setter: is_name_taken(setter[0], collection))
        for process, period in setters:
            if process.is_manual or value == model.statuses[status][0]:
                verb = "start" if process.kind == "external" else "run"
                if not reopens(process, collection.dataset) or status != "acceptance":
                    return Obstacle(reason, command(verb, process.name, label(period)))
    return Obstacle(reason)


def setters_of(
    model: Model, collection: Collection, status: str, value: str | None = None
) -> Iterator[tuple[Process, Period | None]]:
    """The processes, each with its period, whose result can give a collection's status a value."""
    for process, setting in model.setters.get((collection.dataset, status), ()):
        if value in (None, setting.value):
            yield from (
                (process, period) for period in _periods_reaching(model, process, setting.read, collection)
            )


def _periods_reaching(
    model: Model, process: Process, read: Read, collection: Collection
) -> list[Period | None]:
    if not read.offset and process.frequency == model.datasets[collection.dataset].frequency:
        period = period_of(collection.period)
        return [period] if has_period(process.periods, period) else []
    return [
        period for period in each_period(process.periods) if collection in model.collections(read, period)
    ]


def reopens(process: Process, dataset: str) -> bool:
    """Whether the process is there to take archival collections of the dataset out of that state."""
    return process.kind == "virtual" and any(
        (requirement.read.dataset, requirement.read.offset, requirement.status) == (dataset, "", "acceptance")
        and ARCHIVAL in requirement.allowed
        for requirement in process.requirements
    )


def reopening_step(model: Model, collection: Collection) -> str | None:
    """The command that takes a collection out of the archive, if the model has a process for that."""
    for value in ("none", ACCEPTED):
        for process, period in setters_of(model, collection, "acceptance", value):
            if reopens(process, collection.dataset):
                return command("run", process.name, label(period))
    return None


def protected_archives(
    model: Model, board: Board, process: Process, period: Period | None
) -> Iterator[Obstacle]:
    """An obstacle for each archival collection whose acceptance the process would change.

    An ordinary approval must not take a collection out of the archive.
    """
    for setting in process.settings:
        dataset = setting.read.dataset
        if setting.status == "acceptance" and setting.value != ARCHIVAL and dataset not in process.writes:
            for collection in () if reopens(process, dataset) else model.collections(setting.read, period):
                if status_of(model, board, collection, "acceptance") == ARCHIVAL:
                    yield Obstacle(f"{collection} is archival")
