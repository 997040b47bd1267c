"""Let a job keep the style of its table, for its results."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("csv_style", sa.JSON))
