"""Field types shared by the documents that users write, and how their faults are worded."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from planner.errors import InvalidInputError

_MAX_FAULTS_SHOWN = 3
_MAX_FIELDS = 100
Model = TypeVar("Model", bound=BaseModel)


def _stop_at_first_faulty_item(schema: Any) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _stop_at_first_faulty_item(part)


class Document(BaseModel):
    """Refuses unknown fields, NaN and infinities."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    # pydantic reports every fault, so a few megabytes of them would take gigabytes to refuse.
    @model_validator(mode="before")
    @classmethod
    def _refuse_many_fields(cls, given: Any) -> Any:
        if type(given) is dict and len(given) > _MAX_FIELDS:
            raise ValueError(f"there are {len(given):,} fields, so most are unknown; remove them")
        return given

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        _stop_at_first_faulty_item(handler.resolve_ref_schema(schema := handler(source)))
        return schema


def _integer_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _read_instant(value: Any) -> datetime:
    """pydantic alone would take a number for seconds since 1970, and a date for its midnight."""
    try:
        has_time = isinstance(value, str) and len(value) > len("2027-03-02")
        instant = datetime.fromisoformat(value.upper()) if has_time else value
    except ValueError:
        instant = None
    if not isinstance(instant, datetime):
        raise ValueError("give an ISO 8601 date and time, such as 2027-03-02T08:00")
    if not 1900 <= instant.year <= 2999:
        raise ValueError("the year must be from 1900 to 2999")
    return instant


Text = Annotated[str, Field(strict=True, min_length=1, max_length=256, pattern=r"^[^\x00]*$")]
Id = Annotated[Text, BeforeValidator(_integer_as_text, json_schema_input_type=str | int)]
Number = Annotated[float, Field(strict=True)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Longitude = Annotated[Number, Field(ge=-180, le=180)]
Latitude = Annotated[Number, Field(ge=-90, le=90)]
Instant = Annotated[datetime, BeforeValidator(_read_instant)]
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
