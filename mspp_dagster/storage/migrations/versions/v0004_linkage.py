"""Stored linkage metrics."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    """Add the table of linkage metrics, with a row for each pair of datasets and period."""
    op.create_table(
        "mspp_linkage",
        sa.Column("left_dataset", sa.Text(), nullable=False),
        sa.Column("right_dataset", sa.Text(), nullable=False),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("computed", sa.DateTime(timezone=True), nullable=False),
        sa.Column("metrics", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("left_dataset", "right_dataset", "period"),
    )
