"""The tables. A change here needs a migration, and a test checks that the two agree."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

metadata = MetaData()

networks = Table(
    "networks",
    metadata,
    Column("number", Integer, primary_key=True),  # orders the versions of a name
    Column("id", String, nullable=False, unique=True),
    Column("name", String, index=True),
    Column("summary", JSON, nullable=False),
)

# A network's file is kept in pieces, since databases handle very large values badly.
network_pieces = Table(
    "network_pieces",
    metadata,
    Column("network_id", ForeignKey("networks.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("number", Integer, primary_key=True),  # orders the versions of a name
    Column("id", String, nullable=False, unique=True),
    Column("name", String, index=True),
    Column("summary", JSON, nullable=False),
    Column("format_version", Integer, nullable=False),
    Column("definition", LargeBinary, nullable=False),  # compressed
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),  # orders jobs by age
    Column("id", String, nullable=False, unique=True),
    Column("format_version", Integer, nullable=False),
    Column("name", String),
    Column("network_id", String, nullable=False),
    # Set only while the job is unfinished, so the database itself refuses to delete its network.
    Column("held_network_id", ForeignKey("networks.id"), index=True),
    Column("defaults", JSON, nullable=False),
    Column("figures_only", Boolean, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("idempotency_key", String, unique=True),
    Column("fingerprint", String, nullable=False),
    Column("status", String, nullable=False),
    Column("detail", String),
    Column("total", Integer, nullable=False),
    Column("done", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
    Column("owner", String),
    # These three are seconds since 1970.
    Column("lease_ends_at", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
)

# A job's queries, in compressed blocks, so that storing a million holds no lock for long.
job_blocks = Table(
    "job_blocks",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("first_position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

job_results = Table(
    "job_results",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
