"""A viewer, and what follows by sums and differences from the figures that they see."""

import numpy as np

from mspp_dagster import Actor, Project

MINIMUM = 5


def as_viewer(site):
    return Project.open(site.root, actor=Actor("viewer", frozenset(["viewer"]), is_viewer=True))


def derivable(shown, wanted):
    """Those of the `wanted` sets of unknowns whose sum is a linear combination of the `shown` sums."""
    shown, wanted = list(shown), [cell for cell in wanted if cell]
    unknowns = list(set().union(*shown, *wanted))
    if not shown or not wanted:
        return []
    known, asked = (
        np.array([[unknown in cell for unknown in unknowns] for cell in cells], float)
        for cells in (shown, wanted)
    )
    rest = asked - asked @ np.linalg.pinv(known) @ known
    return [cell for cell, left in zip(wanted, rest, strict=True) if np.abs(left).max() < 1e-7]


def linked_cells(rates, leaves_of):
    """The shown and the withheld linked counts, each as the (period, lowest value) that it adds up.

    Both directions of one pair count the same identifiers, and each of those is in one period alone.
    """
    whole, seen = ([rate for rate in found if rate.measure is None] for found in rates)
    unknowns = {
        (rate.period, rate.stratum_value)
        for rate in whole
        if rate.period
        and rate.stratum
        and rate.total
        and leaves_of(rate.stratum_value) == {rate.stratum_value}
    }
    visible = {rate[:6] for rate in seen if not rate.suppressed}
    shown, withheld = [], []
    for rate in whole:
        cell = {
            (period, value)
            for period, value in unknowns
            if rate.period in (None, period) and (not rate.stratum or value in leaves_of(rate.stratum_value))
        }
        (shown if rate[:6] in visible else withheld).append(cell)
    return shown, withheld
