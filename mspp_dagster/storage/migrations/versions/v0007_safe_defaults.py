"""The project's home, the copies of used files, and messages that wait, are refused or are given up."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    """Add the columns for the home, the destinations and messages' retries, and the table of used copies."""
    op.add_column("mspp_state", sa.Column("home", sa.Text(), nullable=True))
    op.add_column("mspp_state", sa.Column("first_destinations", sa.Text(), nullable=True))
    op.add_column("mspp_outbox", sa.Column("ended", sa.Text(), nullable=True))
    op.add_column("mspp_outbox", sa.Column("retry_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("mspp_outbox", sa.Column("refused_login", sa.Text(), nullable=True))
    op.create_table("mspp_used_copies", sa.Column("digest", sa.Text(), primary_key=True))
