"""Stored probabilistic models: a summary and the JSON form of each."""

import zlib
from typing import Any

from sqlalchemy import insert, select

from app.storage.catalogue import Catalogue
from app.storage.database import Database
from app.storage.tables import models
from planner.errors import InvalidInputError

_FORMAT_VERSION = 2  # adds fields to the JSON form, and so reads version 1 as it is


class ModelStore(Catalogue):
    def __init__(self, database: Database) -> None:
        super().__init__(database, models, "model")

    def add(self, summary: dict[str, Any], definition: bytes) -> None:
        row = {"id": summary["id"], "name": summary["name"], "summary": summary}
        row |= {"format_version": _FORMAT_VERSION, "definition": zlib.compress(definition, 1)}
        with self._database.writing() as connection:
            connection.execute(insert(models), row)

    def read(self, model_id: str) -> bytes:
        stored = select(models.c.format_version, models.c.definition).filter_by(id=model_id)
        with self._database.reading() as connection:
            if not (row := connection.execute(stored).first()):
                raise self._not_found(model_id)
        if row.format_version > _FORMAT_VERSION:
            raise InvalidInputError("this model was stored by a later release; upgrade Betimes")
        return zlib.decompress(row.definition)
