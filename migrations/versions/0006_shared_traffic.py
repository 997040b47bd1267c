"""Let jobs share the traffic that they began with, and index their failed rows."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("CREATE TABLE own_traffic AS SELECT * FROM job_traffic")
    op.drop_table("job_traffic")
    op.create_table(
        "job_traffic",
        sa.Column(
            "network_id", sa.String, sa.ForeignKey("networks.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("job_count", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.execute(
        "INSERT INTO job_traffic SELECT network_id, traffic_version, job_count, data FROM own_traffic JOIN ("
        " SELECT network_id, traffic_version, count(*) AS job_count, min(id) AS first_id"
        " FROM jobs JOIN own_traffic ON job_id = id WHERE network_id IN (SELECT id FROM networks)"
        " GROUP BY network_id, traffic_version"
        ") AS shared ON job_id = first_id"
    )
    op.drop_table("own_traffic")

    op.add_column("job_results", sa.Column("is_failure", sa.Boolean))
    where = sa.column("is_failure", sa.Boolean).is_not(False)
    op.create_index(
        "ix_job_results_failures",
        "job_results",
        ["job_id", "position"],
        sqlite_where=where,
        postgresql_where=where,
    )
