"""Create the table for probabilistic models."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, index=True),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("format_version", sa.Integer, nullable=False),
        sa.Column("definition", sa.LargeBinary, nullable=False),
    )
