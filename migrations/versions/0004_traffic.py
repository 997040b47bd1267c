"""Create the tables for readings and incidents, and let a job keep its traffic."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _key_of(name: str, parent: str) -> sa.Column[str]:
    return sa.Column(name, sa.String, sa.ForeignKey(parent, ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "feeds",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("incidents_version", sa.BigInteger, nullable=False),
        sa.Column("cleared_version", sa.BigInteger, nullable=False),
        sa.Column("newest_s", sa.BigInteger),
    )
    op.create_table(
        "feed_pieces",
        _key_of("feed", "feeds.key"),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("newest_s", sa.BigInteger, nullable=False),
        sa.Column("received_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("format_version", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Index("ix_feed_pieces_kind", "feed", "kind", "version", "size"),
    )
    op.create_table(
        "incidents",
        _key_of("feed", "feeds.key"),
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("kept_from", sa.BigInteger, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
    )
    op.create_table(
        "checkpoints",
        _key_of("network_id", "networks.id"),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "job_traffic", _key_of("job_id", "jobs.id"), sa.Column("data", sa.LargeBinary, nullable=False)
    )
    op.add_column("jobs", sa.Column("traffic_version", sa.BigInteger, nullable=False, server_default="0"))
