"""The questions that a `Router` answers."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from planner.definition import check_sum
from planner.fields import Document, Id, Latitude, Longitude, Number, Probability

Objective = Literal["mean", "on_time", "quantile"]
Grouping = Literal["positional", "most_probable", "equal_width"]
MAX_ROUTE_EDGES = 100_000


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


Instant = Annotated[datetime, BeforeValidator(_read_instant)]
MaxStates = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]


class Point(Document):
    lon: Longitude
    lat: Latitude


End = Annotated[
    Annotated[Id, Tag("id")] | Annotated[Point, Tag("point")],
    Discriminator(lambda end: "point" if isinstance(end, dict | Point) else "id"),
]


class Conditions(Document):
    """When a trip is made, and in what state of the world."""

    depart_at: Instant | None = Field(None, description="Local time if it has no offset. Default: now.")
    arrive_by: Instant | None = None
    regime_probabilities: dict[str, Probability] | None = Field(
        None, description="Replaces the network's; regimes left out get 0."
    )

    @model_validator(mode="after")
    def _check_regimes(self) -> Self:
        if self.regime_probabilities is not None:
            check_sum(list(self.regime_probabilities.values()), "regime_probabilities")
        return self


class RouteQuery(Conditions):
    origin: End
    destination: End
    objective: Objective | None = Field(None, description="By default, follows from the fields given.")
    confidence: Annotated[Number, Field(gt=0, le=1)] | None = Field(None, description="Default: 0.95.")
    tolerance: Annotated[Number, Field(ge=0, le=1e9)] | None = Field(
        None, description="In the objective's unit. Default: 0.001 for a probability, else one step."
    )
    time_limit_s: Annotated[Number, Field(ge=0, le=600)] = 10
    max_states: MaxStates | None = Field(None, description="A cap on each label's superstates.")
    avoid_edges: Annotated[list[Id], Field(max_length=MAX_ROUTE_EDGES)] = []
    snap_radius_m: Annotated[Number, Field(gt=0, le=100_000)] = 1000

    @property
    def chosen_objective(self) -> Objective:
        if self.objective:
            return self.objective
        if self.arrive_by:
            return "on_time"
        return "mean" if self.confidence is None else "quantile"

    @model_validator(mode="after")
    def _check_objective(self) -> Self:
        if self.objective == "on_time" and not self.arrive_by:
            raise ValueError("arrive_by: the objective on_time needs it")
        return self


class EvaluateQuery(Conditions):
    edges: Annotated[list[Id], Field(max_length=MAX_ROUTE_EDGES)]
    max_states: MaxStates | None = Field(None, description="Adds bounds from this many superstates.")
    grouping: Grouping = "positional"
