"""Field types shared by the documents that users write, and how their faults are worded."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
)

from planner.errors import InvalidInputError

_MAX_FAULTS_SHOWN = 3
Model = TypeVar("Model", bound=BaseModel)


class Document(BaseModel):
    """Refuses unknown fields, NaN and infinities."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


def _integer_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, Field(strict=True, min_length=1, max_length=256, pattern=r"^[^\x00]*$")]
Id = Annotated[Text, BeforeValidator(_integer_as_text, json_schema_input_type=str | int)]
Number = Annotated[float, Field(strict=True)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Longitude = Annotated[Number, Field(ge=-180, le=180)]
Latitude = Annotated[Number, Field(ge=-90, le=90)]
# Written with the zone's offset even where that is zero, for which pydantic would write Z.
LocalTime = Annotated[
    datetime,
    PlainSerializer(datetime.isoformat, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def describe_faults(faults: Iterable[Mapping[str, Any]]) -> str:
    """Word pydantic's errors as `field: fault`, without echoing the input."""
    lines = []
    for fault in faults:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step:.80}" for step in fault["loc"])
        field, message = "".join(steps).lstrip("."), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            message = "unknown field; check its spelling or remove it"
        lines.append(f"{field}: {message:.300}" if field else message)
    hidden = len(lines) - _MAX_FAULTS_SHOWN
    return "; ".join(lines[:_MAX_FAULTS_SHOWN]) + (f"; and {hidden} more" if hidden > 0 else "")


def parse(model: type[Model], data: Any, where: str = "") -> Model:
    """Validate `data`, or raise `InvalidInputError` naming `where` and the field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = describe_faults(error.errors(include_url=False, include_input=False))
        raise InvalidInputError(f"{where}: {faults}" if where else faults) from None
