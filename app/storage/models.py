"""Stored probabilistic models: a summary and the JSON form of each."""

import zlib
from typing import Any

from sqlalchemy import JSON, Column, Integer, LargeBinary, String, Table, delete, insert, or_, select

from app.storage.database import Database
from app.storage.tables import metadata
from planner.errors import InvalidInputError

_FORMAT_VERSION = 1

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


class ModelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, summary: dict[str, Any], definition: bytes) -> None:
        row = {"id": summary["id"], "name": summary["name"], "summary": summary}
        row |= {"format_version": _FORMAT_VERSION, "definition": zlib.compress(definition, 1)}
        with self._database.writing() as connection:
            connection.execute(insert(models), row)

    def find(self, reference: str) -> str | None:
        """An id means its model, and a name the newest that has it."""
        has_id = models.c.id == reference
        matches = select(models.c.id).where(or_(has_id, models.c.name == reference))
        with self._database.reading() as connection:
            return connection.scalar(matches.order_by(has_id.desc(), models.c.number.desc()).limit(1))

    def summary(self, model_id: str) -> dict[str, Any] | None:
        with self._database.reading() as connection:
            return connection.scalar(select(models.c.summary).where(models.c.id == model_id))

    def summaries(self) -> list[dict[str, Any]]:
        with self._database.reading() as connection:
            return list(connection.scalars(select(models.c.summary).order_by(models.c.number.desc())))

    def definition(self, model_id: str) -> bytes | None:
        stored = select(models.c.format_version, models.c.definition).where(models.c.id == model_id)
        with self._database.reading() as connection:
            if not (row := connection.execute(stored).first()):
                return None
        if row.format_version != _FORMAT_VERSION:
            raise InvalidInputError(f"the model {model_id} was stored by a newer Betimes; upgrade this one")
        return zlib.decompress(row.definition)

    def remove(self, model_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(models).where(models.c.id == model_id))
