import itertools
import random

import pytest

from mspp_dagster.work.small_cells import Blocks
from tests.differencing import MINIMUM, derivable


def test_a_small_cell_takes_the_last_large_one_with_it():
    blocks = Blocks.of_counts({"a": 50, "b": 20, "c": 1}, MINIMUM)
    assert [blocks.admit([name]) for name in "abc"] == [True, False, False]


def test_small_cells_that_are_large_together_take_no_other():
    blocks = Blocks.of_counts({"a": 50, "b": 20, "c": 3, "d": 2}, MINIMUM)
    assert [blocks.admit([name]) for name in "abcd"] == [True, True, False, False]


@pytest.mark.parametrize("seed", range(40))
def test_admitted_cells_give_neither_a_refused_one_nor_any_few_records(seed):
    chance = random.Random(seed)
    counts = {group: chance.choice([1, 1, 2, 4, 5, 30]) for group in range(9)}
    cells = [set(chance.sample(range(9), chance.randint(1, 9))) for _ in range(25)]
    blocks = Blocks.of_counts(counts, MINIMUM)
    admitted = [set(counts), *filter(blocks.admit, cells)]
    unions = (set(union) for size in range(1, MINIMUM) for union in itertools.combinations(counts, size))
    small = [union for union in unions if sum(map(counts.get, union)) < MINIMUM]
    assert derivable(admitted, [*small, *(cell for cell in cells if cell not in admitted)]) == []
    assert all(map(blocks.shows, admitted))
