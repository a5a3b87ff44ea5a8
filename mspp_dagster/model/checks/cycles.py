"""No collection is built from itself. Datasets may read each other, as long as periods differ.

A process also waits for the assessments of its sources, so subjects are part of the graph.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from mspp_dagster.errors import Problem
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import each_period, label
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.reads import Read

Reader = Process | Subject


def check_cycles(model: Model) -> Iterator[Problem]:
    sources: dict[Collection, list[Collection]] = {}
    maker: dict[Collection, Reader] = {}
    for reader in _on_dataset_cycles(model):
        for period in each_period(reader.periods):
            taken = [source for read in reader.reads for source in model.collections(read, period)]
            if isinstance(reader, Process):
                taken += [build_key for source in taken for build_key in model.assessments(source)]
            for name in reader.writes if isinstance(reader, Process) else [reader.build_name]:
                target = Collection(name, label(period))
                sources[target], maker[target] = taken, reader
    while True:
        try:
            TopologicalSorter(sources).prepare()
            return
        except CycleError as error:
            cycle: list[Collection] = error.args[1][::-1]
        yield _problem(cycle, maker)
        guilty = {maker[collection] for collection in cycle}
        sources = {target: taken for target, taken in sources.items() if maker[target] not in guilty}


def _problem(cycle: list[Collection], maker: dict[Collection, Reader]) -> Problem:
    start = next(
        (index for index, collection in enumerate(cycle) if isinstance(maker[collection], Subject)), 0
    )
    cycle = [*cycle[start:-1], *cycle[: start + 1]]
    steps = [
        f"the assessment of {maker[collection].name} {collection.period}".rstrip()
        if isinstance(maker[collection], Subject)
        else str(collection)
        for collection in cycle
    ]
    chain = " needs ".join(steps if len(steps) <= 9 else [*steps[:7], "...", steps[-1]])
    reader = maker[cycle[0]]
    if isinstance(reader, Subject):
        advice = (
            f"It must not read what is built from {reader.judged}. Let it judge {cycle[1].dataset} instead."
        )
        return (reader.place / "reads").problem(f"subject {reader.name} is in a cycle: {chain}. {advice}")
    advice = f"Remove a read, or read an earlier period, like {cycle[1].dataset}@-1."
    return (reader.place / "reads").problem(f"process {reader.name} is in a cycle: {chain}. {advice}")


def _on_dataset_cycles(model: Model) -> list[Reader]:
    """Drop the readers that cannot be on a cycle, so that few need expanding into periods."""
    readers: list[Reader] = [
        *(process for process in model.processes.values() if process.writes),
        *model.subjects.values(),
    ]

    def awaited(reader: Reader, read: Read) -> list[Reader]:
        judges = model.judges.get(read.dataset, []) if isinstance(reader, Process) else []
        return [*model.writers[read.dataset], *judges]

    def keeps_time(reader: Reader, read: Read) -> bool:
        source = model.datasets[read.dataset].frequency
        return source == reader.frequency and read.unit is None and read.high <= 0

    # Where no read looks ahead, a step into the past can never be undone.
    monotone = all(
        keeps_time(reader, read) or not any(other.reads for other in awaited(reader, read))
        for reader in readers
        for read in reader.reads
    )
    sorter = TopologicalSorter(
        {
            reader: [
                other
                for read in reader.reads
                if not (monotone and read.high < 0)
                for other in awaited(reader, read)
            ]
            for reader in readers
        }
    )
    try:
        sorter.prepare()
        return []
    except CycleError:
        cleared: set[Reader] = set()
        while ready := sorter.get_ready():
            cleared.update(ready)
            sorter.done(*ready)
        return [reader for reader in readers if reader not in cleared]
