"""Make a job keep the versions of the models that its rows name."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec

from app.errors import NotFoundError
from app.services.jobs.inputs import Batch
from app.services.models import ModelService

FIELD = "regimes_from"


def may_name_a_model(query: bytes) -> bool:
    """Spares most rows from being decoded. JSON may write any letter as an escape."""
    return FIELD.encode() in query or b"\\u00" in query


def with_model_ids(batch: Batch, models: ModelService) -> Batch:
    model_id = lru_cache(1000)(models.resolve)

    def pinned(query: bytes) -> bytes:
        if may_name_a_model(query):
            with suppress(ValueError, RecursionError, NotFoundError):  # the row will fail by itself
                return msgspec.json.encode(_pinned(msgspec.json.decode(query), model_id))
        return query

    return replace(batch, queries=map(pinned, batch.queries), defaults=_pinned(batch.defaults, model_id))


def _pinned(fields: Any, model_id: Callable[[str], str]) -> Any:
    match fields:
        case {"regimes_from": {"model": str() | int() as reference} as evidence}:
            return fields | {FIELD: evidence | {"model": model_id(str(reference))}}
    return fields
