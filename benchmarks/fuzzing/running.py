"""A parser must answer every input quickly: with a result, or with its own error."""

import random
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.fuzzing.mutating import mutated
from benchmarks.fuzzing.targets import Target

_MOST_SECONDS = 10


@dataclass
class Tally:
    taken: int = 0
    refused: int = 0
    faults: dict[str, tuple[int, bytes]] = field(default_factory=dict)
    """For each place at which it went wrong, the number and the content of the first such input."""


def fuzz(name: str, target: Target, inputs: int, seed: int = 1) -> Tally:
    for content in target.seeds:
        target.parse(content)
    tally, places = Tally(), set()
    for number in range(inputs):
        chance = random.Random(f"{seed} {name} {number}")
        content, started = mutated(chance.choice(target.seeds), chance), time.process_time()
        try:
            target.parse(content)
            tally.taken += 1
        except Exception as error:
            # Python's own ValueError, from int() say, comes from a line that does not raise.
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (
                type(error) in target.refusals
                and (last.line or "").startswith("raise")
                and "mspp" in last.filename + str(type(error))
            ):
                tally.refused += 1
            elif (place := f"{Path(last.filename).name}:{last.lineno}") not in places:
                places.add(place)
                own = [
                    frame
                    for frame in traceback.extract_tb(error.__traceback__)
                    if "mspp_dagster" in frame.filename
                ] or [last]
                where = f"{place} under {Path(own[-1].filename).name}:{own[-1].lineno}"
                tally.faults[f"{type(error).__name__} at {where}: {str(error)[:200]}"] = number, content
        if time.process_time() - started > _MOST_SECONDS:
            tally.faults.setdefault(f"It took over {_MOST_SECONDS} s.", (number, content))
    return tally
