"""The repository's table of linkage metrics."""

import sqlalchemy as sa

from mspp_dagster.storage.schema import Instant, metadata

# The latest metrics of each ordered pair and period. One row holds all their cells: with thousands
# of strata, a row for each would take longer to store than to compute.
linkage = sa.Table(
    "mspp_linkage",
    metadata,
    sa.Column("left_dataset", sa.Text, primary_key=True),
    sa.Column("right_dataset", sa.Text, primary_key=True),
    sa.Column("period", sa.Text, primary_key=True),
    sa.Column("run", sa.BigInteger, nullable=False),
    sa.Column("computed", Instant, nullable=False),
    sa.Column("metrics", sa.Text, nullable=False),  # JSON, in the form of linkage/metrics.py
)
