"""The process warehouse: workflows, their files and their offsets."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Add the tables of workflows, their stored files and how far their sources were read."""
    op.create_table(
        "mspp_workflows",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("key", sa.Integer(), nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("loaded", sa.DateTime(timezone=True), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
    )
    op.create_table(
        "mspp_workflow_files",
        sa.Column("workflow", sa.Text(), primary_key=True),
        sa.Column("relation", sa.Text(), primary_key=True),
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "mspp_workflow_offsets",
        sa.Column("workflow", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("position", sa.Text(), nullable=False),
    )
