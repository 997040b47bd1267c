"""The tables. A change here needs a migration, and a test checks that the two agree."""

from sqlalchemy import JSON, Column, ForeignKey, Integer, LargeBinary, MetaData, String, Table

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
