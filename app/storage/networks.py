"""Stored networks: a summary and a file each."""

from io import BytesIO
from typing import Any

from sqlalchemy import delete, func, insert, select
from sqlalchemy.exc import IntegrityError

from app.errors import ConflictError
from app.storage.catalogue import Catalogue, is_storable
from app.storage.database import Database
from app.storage.feeds import feed_of_network
from app.storage.tables import feeds, jobs, network_pieces, networks

_PIECE_BYTES = 4 << 20


class NetworkStore(Catalogue):
    def __init__(self, database: Database) -> None:
        super().__init__(database, networks, "network")
        version = select(feeds.c.version).where(feeds.c.key == feed_of_network).scalar_subquery()
        self._finding_with_version = self._finding.add_columns(func.coalesce(version, 0))

    def resolve_with_traffic(self, reference: str) -> tuple[str, int]:
        """The id and the traffic's version in one statement, so that following it costs a query nothing."""
        if is_storable(reference):
            with self._database.reading() as connection:
                if row := connection.execute(self._finding_with_version, {"reference": reference}).first():
                    return row[0], row[1]
        raise self._not_found(reference)

    def add(self, summary: dict[str, Any], file: BytesIO) -> None:
        file.seek(0)
        with self._database.writing() as connection:
            connection.execute(
                insert(networks).values(id=summary["id"], name=summary["name"], summary=summary)
            )
            for position, data in enumerate(iter(lambda: file.read(_PIECE_BYTES), b"")):
                piece = {"network_id": summary["id"], "position": position, "data": data}
                connection.execute(insert(network_pieces), piece)

    def read(self, network_id: str) -> bytes:
        pieces = select(network_pieces.c.data).filter_by(network_id=network_id)
        with self._database.reading() as connection:
            if data := b"".join(connection.scalars(pieces.order_by(network_pieces.c.position))):
                return data
        raise self._not_found(network_id)

    def remove(self, stored_id: str) -> None:
        """Readings and incidents go with the last network that they belong to."""
        try:
            with self._database.writing() as connection:
                connection.execute(delete(networks).filter_by(id=stored_id))
                connection.execute(delete(feeds).where(feeds.c.key.not_in(select(feed_of_network))))
        except IntegrityError:
            with self._database.reading() as connection:
                users = connection.scalars(select(jobs.c.id).filter_by(held_network_id=stored_id).limit(3))
                raise ConflictError(
                    f"unfinished jobs use this network ({', '.join(users)}); "
                    "let them finish, or cancel them, as with betimes jobs cancel"
                ) from None
