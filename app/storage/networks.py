"""Stored networks: a summary and a file each."""

from io import BytesIO
from typing import Any

from sqlalchemy import String, bindparam, delete, insert, or_, select
from sqlalchemy.exc import IntegrityError

from app.errors import ConflictError
from app.storage.database import Database
from app.storage.tables import jobs, network_pieces, networks

_PIECE_BYTES = 4 << 20
_REFERENCE = bindparam("reference", type_=String)
_FIND = (
    select(networks.c.id)
    .where(or_(networks.c.id == _REFERENCE, networks.c.name == _REFERENCE))
    .order_by((networks.c.id == _REFERENCE).desc(), networks.c.number.desc())
    .limit(1)
)


class NetworkStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, network_id: str, name: str | None, summary: dict[str, Any], file: BytesIO) -> None:
        file.seek(0)
        with self._database.writing() as connection:
            connection.execute(insert(networks).values(id=network_id, name=name, summary=summary))
            for position, data in enumerate(iter(lambda: file.read(_PIECE_BYTES), b"")):
                piece = {"network_id": network_id, "position": position, "data": data}
                connection.execute(insert(network_pieces), piece)

    def find(self, reference: str) -> str | None:
        """The id of the network with this id or, failing that, of the newest with this name."""
        with self._database.reading() as connection:
            found: str | None = connection.scalar(_FIND, {"reference": reference})
            return found

    def summaries(self, network_id: str | None = None) -> list[dict[str, Any]]:
        """Of one network or of all, the newest first."""
        query = select(networks.c.summary).order_by(networks.c.number.desc())
        if network_id:
            query = query.where(networks.c.id == network_id)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def read(self, network_id: str) -> BytesIO | None:
        pieces = select(network_pieces.c.data).where(network_pieces.c.network_id == network_id)
        with self._database.reading() as connection:
            data = b"".join(connection.scalars(pieces.order_by(network_pieces.c.position)))
        return BytesIO(data) if data else None

    def remove(self, network_id: str) -> None:
        try:
            with self._database.writing() as connection:
                connection.execute(delete(networks).where(networks.c.id == network_id))
        except IntegrityError:
            with self._database.reading() as connection:
                users = connection.scalars(select(jobs.c.id).filter_by(held_network_id=network_id).limit(3))
                raise ConflictError(
                    f"unfinished jobs use this network ({', '.join(users)}); cancel them or let them finish"
                ) from None
