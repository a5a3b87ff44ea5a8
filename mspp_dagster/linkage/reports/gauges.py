"""A stored rate as the value of a quality dimension."""

import json
from fractions import Fraction

import sqlalchemy as sa

from mspp_dagster.linkage import stored
from mspp_dagster.linkage.item_source import LinkageItemSource
from mspp_dagster.linkage.reports.rates import exact_rate
from mspp_dagster.model.linkage.dimensions import choose_rate
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.work.gauges import Gauge


def gauge_of(item_source: LinkageItemSource, left: str, entry: RateEntry, period: Period | None) -> Gauge:
    """What a quality dimension needs of a rate: the item that computes it, and how to read its overall
    value.
    """
    pair, link, weight = choose_rate(item_source.pairs, left, entry)

    def read(connection: sa.Connection) -> Fraction | None:
        (found,) = stored.read(connection, [pair.left], [pair.right], [label(period)])
        overall = found.metrics[link]["breakdowns"][0]
        if weight is None:
            return exact_rate(overall, None, None)
        return exact_rate(overall, overall["weights"][weight[0]], weight[1])

    item = item_source.item(pair, period)
    return Gauge(item, json.dumps([item.recipe.digest, link, weight]), read)
