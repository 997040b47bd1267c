"""Stored networks: a summary and a file each."""

from io import BytesIO
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.exc import IntegrityError

from app.errors import ConflictError
from app.storage.catalogue import Catalogue
from app.storage.database import Database
from app.storage.tables import jobs, network_pieces, networks

_PIECE_BYTES = 4 << 20


class NetworkStore(Catalogue):
    def __init__(self, database: Database) -> None:
        super().__init__(database, networks, "network")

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
        try:
            super().remove(stored_id)
        except IntegrityError:
            with self._database.reading() as connection:
                users = connection.scalars(select(jobs.c.id).filter_by(held_network_id=stored_id).limit(3))
                raise ConflictError(
                    f"unfinished jobs use this network ({', '.join(users)}); cancel them or let them finish"
                ) from None
