"""An SDMX file whose ACTION says to merge it into earlier data, which a load would replace instead."""

from collections.abc import Callable, Iterator

from mspp_dagster.control.intake.received import ReceivedDelivery
from mspp_dagster.control.intake.suspicions import Suspicion, key_of
from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.formats.readers.text.sdmx_csv import identifying, is_measure
from mspp_dagster.texts import counted

_REMEDY = "A delivery is read as all of the data, so ask for all of it, with NaN for a missing value."


def partial_updates(
    engine: Engine, received: ReceivedDelivery, in_place: Callable[[], Table | None]
) -> Iterator[Suspicion]:
    """A suspicion, if loading an SDMX update as the whole data would drop observations that are in place."""
    pairs = zip(received.files, received.reading.files, strict=True)
    updates = [(file, read) for file, read in pairs if read.is_update]
    if not updates or (table := in_place()) is None:
        return
    old = engine.select(table)
    old_names = {name.lower() for name in engine.columns(old)}
    names = [name for name in engine.columns(received.rows) if name.lower() in old_names]
    key = [name for name in received.dataset.shape.key if name in names] or identifying(names)
    same = [f"old.{name}::VARCHAR IS NOT DISTINCT FROM new.{name}::VARCHAR" for name in map(identifier, key)]
    if any(read.has_empty_measures for _, read in updates):
        measures = map(identifier, filter(is_measure, names))
        same += [f"(old.{name} IS NULL OR new.{name} IS NOT NULL)" for name in measures]
    lost = engine.value(
        f"SELECT count(*) FROM ({old}) old ANTI JOIN ({received.rows}) new ON {' AND '.join(same) or 'true'}"
    )
    if isinstance(lost, int) and lost:
        yield Suspicion(
            key_of("partial update", [file.digest for file, _ in updates], lost),
            f"By its ACTION, {updates[0][0].name} is to be merged into earlier data. Loading it would drop "
            f"{counted(lost, 'observation')} that it means to leave unchanged.",
            _REMEDY,
        )
