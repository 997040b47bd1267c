"""The tables. A change here needs a migration, and a test checks that the two agree."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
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
    Column("traffic_version", BigInteger, nullable=False, server_default="0"),
    Column("csv_style", JSON),
)

# The live state that jobs began with, until the last of them has succeeded or been deleted.
job_traffic = Table(
    "job_traffic",
    metadata,
    Column("network_id", ForeignKey("networks.id", ondelete="CASCADE"), primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("job_count", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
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
    Column("is_failure", Boolean),  # null in rows that 0.1.0 stored
)
may_have_failed = job_results.c.is_failure.is_not(False)
Index(
    "ix_job_results_failures",
    job_results.c.job_id,
    job_results.c.position,
    sqlite_where=may_have_failed,
    postgresql_where=may_have_failed,
)

# The readings and incidents of all networks of one name, or of one network without a name.
feeds = Table(
    "feeds",
    metadata,
    Column("key", String, primary_key=True),
    Column("version", BigInteger, nullable=False),  # each change makes the next
    Column("incidents_version", BigInteger, nullable=False),  # the last that changed an incident
    Column("cleared_version", BigInteger, nullable=False),  # the last that deleted all readings
    Column("newest_s", BigInteger),  # the time of the newest reading
)

feed_pieces = Table(
    "feed_pieces",
    metadata,
    Column("feed", ForeignKey("feeds.key", ondelete="CASCADE"), primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("kind", String, nullable=False),
    Column("size", Integer, nullable=False),
    Column("newest_s", BigInteger, nullable=False),
    Column("received_at", BigInteger, nullable=False, index=True),
    Column("digest", String, nullable=False, index=True),  # of the whole upload
    Column("format_version", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("ix_feed_pieces_kind", "feed", "kind", "version", "size"),
)

incidents = Table(
    "incidents",
    metadata,
    Column("feed", ForeignKey("feeds.key", ondelete="CASCADE"), primary_key=True),
    Column("id", String, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("kept_from", BigInteger, nullable=False),  # its end, or when it was stored if that is later
    Column("document", JSON, nullable=False),
)

# A network's live state at some version of its feed, so that only later readings need replaying.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("network_id", ForeignKey("networks.id", ondelete="CASCADE"), primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
