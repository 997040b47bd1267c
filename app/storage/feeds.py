"""Stored readings and incidents, and checkpoints of what follows from them.

Each change raises its feed's version first, which locks the feed's row, so versions commit in order.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, and_, case, delete, func, insert, select, tuple_, update
from sqlalchemy.exc import IntegrityError

from app.errors import NotFoundError
from app.storage.database import Database
from app.storage.tables import checkpoints, feed_pieces, feeds, incidents, networks
from planner.errors import InvalidInputError, TooLargeError

FORMAT_VERSION = 1
MAX_INCIDENTS = 10_000
# Readings that were sent, those that were worked out from pings or trips' ends, and those two themselves.
PieceKind = Literal["readings", "derived", "pings", "trip_ends"]
LIVE_KINDS: tuple[PieceKind, ...] = ("readings", "derived")
feed_of_network = func.coalesce("name:" + networks.c.name, "id:" + networks.c.id)
Making = Callable[[int], None]  # is told a change's version just before it is committed
_PIECES_AT_ONCE, _ROWS_AT_ONCE = 500, 1_000_000
_pieces = feed_pieces.c


def feed_key(network_id: str, name: str | None) -> str:
    return f"id:{network_id}" if name is None else f"name:{name}"


class Piece(NamedTuple):
    """Part of an upload."""

    kind: PieceKind
    size: int
    newest_s: int
    data: bytes


class PieceEntry(NamedTuple):
    version: int
    position: int
    size: int
    newest_s: int


class StoredIncident(NamedTuple):
    id: str
    version: int
    document: dict[str, Any]


class Head(NamedTuple):
    """A feed at one version."""

    version: int = 0
    cleared_version: int = 0
    newest_s: int | None = None
    incident_ids: list[str] | None = None  # sorted; None if none has changed since the caller's version
    new_incidents: Sequence[StoredIncident] = ()  # those that were put since then


class FeedStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def head(self, feed: str, known_version: int) -> Head:
        """One statement, so that the incidents are those of the version."""
        has_news = feeds.c.incidents_version > known_version
        document = case((incidents.c.version > known_version, incidents.c.document))
        query = (
            select(incidents.c.id, incidents.c.version, document)
            .add_columns(feeds.c.version, feeds.c.cleared_version, feeds.c.newest_s, has_news)
            .select_from(feeds.outerjoin(incidents, and_(incidents.c.feed == feeds.c.key, has_news)))
            .where(feeds.c.key == feed)
        )
        with self._database.reading() as connection:
            if not (rows := connection.execute(query).all()):
                return Head()
        version, cleared_version, newest_s, is_changed = rows[0][3:]
        ids = sorted(row[0] for row in rows if row[0]) if is_changed else None
        new = sorted(StoredIncident(*row[:3]) for row in rows if row[2])
        return Head(version, cleared_version, newest_s, ids, new)

    def incident(self, feed: str, incident_id: str) -> StoredIncident | None:
        query = select(*(incidents.c[name] for name in StoredIncident._fields))
        with self._database.reading() as connection:
            row = connection.execute(query.filter_by(feed=feed, id=incident_id)).first()
        return StoredIncident(*row) if row else None

    def newest_readings(self) -> Sequence[Row[str, int]]:
        """For each feed with readings, its network's name or id, and the time of the newest."""
        reference = func.coalesce(networks.c.name, networks.c.id)
        query = select(reference, feeds.c.newest_s).join(feeds, feeds.c.key == feed_of_network).distinct()
        with self._database.reading() as connection:
            return connection.execute(query.where(feeds.c.newest_s.is_not(None))).all()

    def add(self, feed: str, pieces: Sequence[Piece], making: Making) -> bool:
        """False if the very same upload is stored already, as when a sender tries again."""
        digest = sha256(b"".join(sha256(piece.data).digest() for piece in pieces)).hexdigest()
        newest_s = max((piece.newest_s for piece in pieces if piece.kind in LIVE_KINDS), default=None)
        with self._database.writing() as connection:
            version = self._next_version(connection, feed)
            if feed in connection.scalars(select(_pieces.feed).filter_by(digest=digest)).all():
                connection.rollback()
                return False
            shared = {"feed": feed, "version": version, "digest": digest, "format_version": FORMAT_VERSION}
            for position, piece in enumerate(pieces):
                row = piece._asdict() | shared | {"position": position, "received_at": int(time.time())}
                connection.execute(insert(feed_pieces), row)
            if newest_s is not None:
                later = case((feeds.c.newest_s > newest_s, feeds.c.newest_s), else_=newest_s)
                connection.execute(update(feeds).filter_by(key=feed).values(newest_s=later))
            making(version)
        return True

    def clear(self, feed: str, making: Making) -> None:
        with self._database.writing() as connection:
            version = self._next_version(connection, feed)
            connection.execute(
                update(feeds).filter_by(key=feed).values(cleared_version=version, newest_s=None)
            )
            connection.execute(delete(feed_pieces).filter_by(feed=feed))
            users = select(networks.c.id).where(feed_of_network == feed)
            connection.execute(delete(checkpoints).where(checkpoints.c.network_id.in_(users)))
            making(version)

    def entries(
        self, feed: str, kinds: Sequence[PieceKind], after: int, through: int | None, limit: int | None = None
    ) -> list[PieceEntry]:
        """The pieces of a span of versions, or the last of them, in order."""
        query = (
            select(*(_pieces[name] for name in PieceEntry._fields))
            .where(_pieces.feed == feed, _pieces.kind.in_(kinds), _pieces.version > after)
            .order_by(_pieces.version.desc(), _pieces.position.desc())
            .limit(limit)
        )
        with self._database.reading() as connection:
            rows = connection.execute(query if through is None else query.where(_pieces.version <= through))
            return [PieceEntry(*row) for row in rows][::-1]

    def read(self, feed: str, entries: Sequence[PieceEntry]) -> Iterator[bytes]:
        """Those that have expired meanwhile are left out."""
        place, rest = tuple_(_pieces.version, _pieces.position), iter(entries)
        at_once = min(
            _PIECES_AT_ONCE, _ROWS_AT_ONCE // max((entry.size for entry in entries), default=1) or 1
        )
        while some := [entry[:2] for entry in islice(rest, at_once)]:
            query = select(_pieces.format_version, _pieces.data).where(
                _pieces.feed == feed, _pieces.version.between(some[0][0], some[-1][0]), place.in_(some)
            )
            with self._database.reading() as connection:
                rows = connection.execute(query.order_by(_pieces.version, _pieces.position)).all()
            if any(row.format_version > FORMAT_VERSION for row in rows):
                raise InvalidInputError("these readings were stored by a later release; upgrade Betimes")
            yield from (row.data for row in rows)

    def count_readings(self, feed: str) -> int:
        query = select(func.sum(_pieces.size)).where(_pieces.feed == feed, _pieces.kind.in_(LIVE_KINDS))
        with self._database.reading() as connection:
            return int(connection.scalar(query) or 0)

    def put_incident(
        self, feed: str, incident_id: str, document: Mapping[str, Any], end_s: int, making: Making
    ) -> int:
        """Returns the version since which it has been as it is now."""
        own = {"feed": feed, "id": incident_id}
        with self._database.writing() as connection:
            version = self._next_version(connection, feed, changes_incidents=True)
            old = connection.execute(delete(incidents).filter_by(**own).returning(incidents)).first()
            if old and old.document == document:
                connection.rollback()
                return int(old.version)
            others = connection.scalar(select(func.count()).select_from(incidents).filter_by(feed=feed))
            if (others or 0) >= MAX_INCIDENTS:
                raise TooLargeError(
                    f"a network may have {MAX_INCIDENTS:,} incidents; delete those that are over"
                )
            row = {"version": version, "kept_from": max(end_s, int(time.time())), "document": document}
            connection.execute(insert(incidents), own | row)
            making(version)
        return version

    def remove_incident(self, feed: str, incident_id: str, making: Making) -> bool:
        with self._database.writing() as connection:
            version = self._next_version(connection, feed, changes_incidents=True)
            if connection.execute(delete(incidents).filter_by(feed=feed, id=incident_id)).rowcount:
                making(version)
                return True
            connection.rollback()
        return False

    def expiring(self, before_s: float) -> dict[str, int]:
        """For each feed with pieces that were received before then, the version of the last."""
        query = select(_pieces.feed, _pieces.version).where(_pieces.received_at < int(before_s))
        with self._database.reading() as connection:
            return dict(sorted(tuple(row) for row in connection.execute(query)))

    def expire_readings(self, feed: str, through: int) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(feed_pieces).where(_pieces.feed == feed, _pieces.version <= through))

    def expire_incidents(self, before_s: float) -> None:
        is_due = incidents.c.kept_from < int(before_s)
        with self._database.reading() as connection:
            due = connection.scalars(select(incidents.c.feed).where(is_due).distinct()).all()
        for feed in due:
            with suppress(NotFoundError), self._database.writing() as connection:
                self._next_version(connection, feed, changes_incidents=True)
                connection.execute(delete(incidents).where(incidents.c.feed == feed, is_due))

    def checkpoint_version(self, network_id: str) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(checkpoints.c.version).filter_by(network_id=network_id)) or 0

    def checkpoint(self, network_id: str) -> bytes | None:
        with self._database.reading() as connection:
            return connection.scalar(select(checkpoints.c.data).filter_by(network_id=network_id))

    def save_checkpoint(self, network_id: str, version: int, data: bytes, replacing: int) -> bool:
        """False if the stored one is no longer of the version `replacing`."""
        saving = self._database.upsert(checkpoints).values(network_id=network_id, version=version, data=data)
        saving = saving.on_conflict_do_update(
            index_elements=[checkpoints.c.network_id],
            set_={"version": version, "data": saving.excluded.data},
            where=checkpoints.c.version == replacing,
        )
        # The network may have been deleted, and then needs none.
        with suppress(IntegrityError), self._database.writing() as connection:
            return connection.scalar(saving.returning(checkpoints.c.version)) is not None
        return True

    def _next_version(self, connection: Connection, feed: str, changes_incidents: bool = False) -> int:
        first = {"version": 1, "incidents_version": int(changes_incidents), "cleared_version": 0}
        raised = dict.fromkeys(["version", *["incidents_version"] * changes_incidents], feeds.c.version + 1)
        raising = self._database.upsert(feeds).values(key=feed, **first)
        raising = raising.on_conflict_do_update(index_elements=[feeds.c.key], set_=raised)
        version = connection.execute(raising.returning(feeds.c.version)).scalar_one()
        if version == 1 and not connection.scalar(
            select(networks.c.id).where(feed_of_network == feed).limit(1)
        ):
            raise NotFoundError("the network was deleted meanwhile")
        return int(version)
