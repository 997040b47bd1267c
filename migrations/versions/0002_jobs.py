"""Create the tables for batch jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("format_version", sa.Integer, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("network_id", sa.String, nullable=False),
        sa.Column("held_network_id", sa.String, sa.ForeignKey("networks.id"), index=True),
        sa.Column("defaults", sa.JSON, nullable=False),
        sa.Column("figures_only", sa.Boolean, nullable=False),
        sa.Column("notes", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.String, unique=True),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("detail", sa.String),
        sa.Column("total", sa.Integer, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
        sa.Column("failed", sa.Integer, nullable=False),
        sa.Column("owner", sa.String),
        sa.Column("lease_ends_at", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("finished_at", sa.BigInteger),
    )
    for table, position in (("job_blocks", "first_position"), ("job_results", "position")):
        op.create_table(
            table,
            sa.Column("job_id", sa.String, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
            sa.Column(position, sa.Integer, primary_key=True),
            sa.Column("data", sa.LargeBinary, nullable=False),
        )
