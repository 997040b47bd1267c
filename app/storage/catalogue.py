"""What stored networks and models share: each has an id and a summary, and a name may have versions."""

import re
from typing import Any

from sqlalchemy import String, Table, bindparam, delete, or_, select

from app.errors import NotFoundError
from app.storage.database import Database

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def is_storable(text: str) -> bool:
    """A database raises an error for other text, even in a search."""
    return not _UNSTORABLE.search(text)


class Catalogue:
    """A `reference` is an id or, failing that, a name, which means its newest version."""

    def __init__(self, database: Database, table: Table, noun: str) -> None:
        self._database, self._table, self._noun = database, table, noun
        reference = bindparam("reference", type_=String)
        has_id = table.c.id == reference
        matches = select(table.c.id).where(or_(has_id, table.c.name == reference))
        self._finding = matches.order_by(has_id.desc(), table.c.number.desc()).limit(1)

    def find(self, reference: str) -> str | None:
        with self._database.reading() as connection:
            return connection.scalar(self._finding, {"reference": reference})

    def resolve(self, reference: str) -> str:
        if is_storable(reference) and (found := self.find(reference)):
            return found
        raise self._not_found(reference)

    def summary(self, reference: str) -> dict[str, Any]:
        query = select(self._table.c.summary).filter_by(id=self.resolve(reference))
        with self._database.reading() as connection:
            if summary := connection.scalar(query):
                return summary
        raise self._not_found(reference)

    def summaries(self) -> list[dict[str, Any]]:
        """The newest first."""
        query = select(self._table.c.summary).order_by(self._table.c.number.desc())
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def remove(self, stored_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(self._table).filter_by(id=stored_id))

    def _not_found(self, reference: str) -> NotFoundError:
        return NotFoundError(f"no {self._noun} has the id or name {reference!r:.120}; list those that exist")
