"""The JSON form of a network."""

from datetime import date
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, model_validator

from planner.assumed import RoadClass
from planner.distributions import MAX_REGIMES
from planner.fields import Document, Id, Latitude, Longitude, Number, Probability, Text
from planner.network.dynamics import Dynamics
from planner.network.gazetteer import NamedPlace
from planner.network.holidays import check_region
from planner.network.learned import MAX_TYPICAL_S, LearnedTraffic
from planner.network.network_state import NetworkState
from planner.network.roads import PLAIN_ROAD, Condition, Road
from planner.network.week import Day
from planner.network.zones import check_zone
from planner.units import WEEK_S

MAX_EDGES = 5_000_000
MAX_POINTS = 100_000
MAX_PERIODS = 20_160

_SUM_TOLERANCE = 1e-6 + 1e-12


def _within_a_week(seconds: float) -> float:
    if seconds > WEEK_S:
        raise ValueError(f"reaches beyond 7 days ({WEEK_S} s); check the unit")
    return seconds


def _all_within_a_week(seconds: list[float]) -> list[float]:
    _within_a_week(max(seconds))
    return seconds


_NotNegative = Annotated[Number, Field(ge=0)]
_Seconds = Annotated[_NotNegative, AfterValidator(_within_a_week)]
_Delay = Annotated[Number, Field(ge=0, le=3600)]
_Points = Field(min_length=1, max_length=MAX_POINTS)
_SecondsList = Annotated[list[_NotNegative], _Points, AfterValidator(_all_within_a_week)]
_Probabilities = Annotated[list[Probability], _Points]
ClockTime = Annotated[
    str, Field(pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$", examples=["08:00"])
]
Zone = Annotated[Text, AfterValidator(check_zone)]
Holidays = (
    Annotated[str, Field(strict=True, pattern=r"^[A-Z]{2}(-[A-Z0-9]{1,3})?$"), AfterValidator(check_region)]
    | Annotated[tuple[date, ...], Field(max_length=2000)]
)
Correlation = Annotated[Number, Field(ge=0, le=0.95)]
Step = Annotated[int, Field(ge=1, le=3600)]
OsmId = Annotated[int, Field(gt=-(2**63), lt=2**63)]


def check_sum(probabilities: list[float], field: str = "probabilities") -> None:
    if abs(sum(probabilities) - 1) > _SUM_TOLERANCE:
        raise ValueError(f"{field} sum to {sum(probabilities):.9g}, and must sum to 1")


def _check_pairing(field: str, points: int, probabilities: list[float]) -> None:
    if points != len(probabilities):
        raise ValueError(f"{field} has {points} entries but probabilities has {len(probabilities)}")


def _check_cumulative(probabilities: list[float]) -> None:
    if any(later < earlier for earlier, later in pairwise(probabilities)):
        raise ValueError("probabilities are cumulative, so they must not decrease")
    if 1 - probabilities[-1] > _SUM_TOLERANCE:
        raise ValueError(f"probabilities end at {probabilities[-1]:.9g}, and must end at 1")


class Constant(Document):
    kind: Literal["constant"]
    seconds: _Seconds


class Pmf(Document):
    kind: Literal["pmf"]
    seconds: _SecondsList
    probabilities: _Probabilities

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_pairing("seconds", len(self.seconds), self.probabilities)
        check_sum(self.probabilities)
        return self


class Cdf(Document):
    """P(travel time ≤ seconds[i]), in steps or, with `interpolate`, in straight lines."""

    kind: Literal["cdf"]
    seconds: _SecondsList
    probabilities: _Probabilities
    interpolate: StrictBool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_pairing("seconds", len(self.seconds), self.probabilities)
        if any(later < earlier for earlier, later in pairwise(self.seconds)):
            raise ValueError("seconds must be in ascending order")
        _check_cumulative(self.probabilities)
        return self


class Samples(Document):
    """Equally likely travel times."""

    kind: Literal["samples"]
    seconds: _SecondsList


class Continuous(Document):
    """`min_s` plus a variable of mean `mean_s` − `min_s` and deviation `sd_s`."""

    kind: Literal["lognormal", "gamma"]
    mean_s: _Seconds
    sd_s: _Seconds
    min_s: _Seconds = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.mean_s < self.min_s or (self.sd_s > 0 and self.mean_s - self.min_s < 1e-6):
            raise ValueError("mean_s must be above min_s")
        return self


class ArrivalCdf(Document):
    """P(arrival ≤ times[i]) for a vehicle that enters at the period's start.

    Later entrants have the same travel time or, with `timetabled`, the same arrival times.
    """

    kind: Literal["arrival_cdf"]
    times: Annotated[list[ClockTime], _Points]
    probabilities: _Probabilities
    timetabled: StrictBool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_pairing("times", len(self.times), self.probabilities)
        _check_cumulative(self.probabilities)
        return self


Distribution = Annotated[
    Constant | Pmf | Cdf | Samples | Continuous | ArrivalCdf, Field(discriminator="kind")
]


class Period(Document):
    """Holds from `start`, on the local clock, until the edge's next start."""

    start: ClockTime
    days: Annotated[list[Day], Field(min_length=1)] | None = None
    regime: Id | None = None
    distribution: Distribution


class Line(Document):
    """A GeoJSON LineString."""

    type: Literal["LineString"]
    coordinates: Annotated[
        list[Annotated[list[Number], Field(min_length=2, max_length=3)]],
        Field(min_length=2, max_length=MAX_POINTS),
    ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for point in self.coordinates:
            if abs(point[0]) > 180 or abs(point[1]) > 90:
                raise ValueError("coordinates must be [lon, lat] in degrees")
        return self


class Node(Document):
    id: Id
    lon: Longitude | None = None
    lat: Latitude | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.lon is None) != (self.lat is None):
            raise ValueError("give both lon and lat, or neither")
        return self


class Edge(Document):
    """A directed road. With only `length_m` and `speed_kph` it gets the assumed traffic model."""

    id: Id | None = Field(None, description="By default, the edge's position in the list.")
    tail: Id = Field(alias="from")
    head: Id = Field(alias="to")
    distribution: Distribution | None = None
    periods: Annotated[list[Period], Field(min_length=1, max_length=MAX_PERIODS)] | None = None
    length_m: Annotated[Number, Field(ge=0, le=1e8)] | None = None
    speed_kph: Annotated[Number, Field(ge=0.01, le=2000)] | None = None
    road_class: RoadClass | None = Field(None, description="By default, judged from the speed.")
    signals: int = Field(0, ge=0, le=1000, description="Traffic signals met on the edge.")
    sample_size: int = Field(0, ge=0, lt=2**31, description="Observations that its times were fitted to.")
    typical_s: Annotated[Number, Field(ge=0, le=MAX_TYPICAL_S)] | None = Field(
        None, description="Written by a fit. With `pattern`, it replaces the assumed model."
    )
    pattern: int | None = Field(None, ge=0, description="A position in the network's `learned.patterns`.")
    free_flow_s: _Seconds | None = Field(None, description="By default, length_m at speed_kph.")
    name: Text | None = None
    geometry: Line | None = None
    road: Road = PLAIN_ROAD
    osm_way: OsmId | None = None
    osm_nodes: Annotated[list[OsmId], Field(max_length=MAX_POINTS)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.distribution and self.periods:
            raise ValueError("give distribution or periods, not both")
        if isinstance(self.distribution, ArrivalCdf):
            raise ValueError("an arrival_cdf needs a start, so put it in periods")
        if (self.typical_s is None) != (self.pattern is None):
            raise ValueError("give both typical_s and pattern, or neither")
        has_times = self.distribution or self.periods or self.pattern is not None
        if not has_times and None in (self.length_m, self.speed_kph):
            raise ValueError("give distribution, or periods, or both length_m and speed_kph")
        return self


class Regime(Document):
    """A state of the world that is drawn once for a trip. Given it, edges are independent."""

    name: Id
    probability: Probability


class TurnRestriction(Condition):
    """Consecutive edges that no route may contain."""

    edges: Annotated[list[Id], Field(min_length=2, max_length=64)]


class TurnDelay(Document):
    """Time that is added to the second edge's when it is driven after the first."""

    edges: Annotated[list[Id], Field(min_length=2, max_length=2)]
    seconds: _Delay


class FitHistory(Document):
    """What a later fit needs to know of the earlier ones."""

    first_day: date = Field(ge=date(1990, 1, 1))
    last_day: date = Field(lt=date(2100, 1, 1))
    assumed_correlation: Correlation = Field(description="What the assumed edges had before, and keep.")
    has_correlation: StrictBool = Field(True, description="The correlation was estimated, and is no default.")
    trips: int = Field(0, ge=0, lt=2**53, description="Those that the learned spread rests on.")
    driven_s: Number = Field(0, ge=0, le=1e15, description="The driving that the learned means rest on.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError("last_day is before first_day")
        return self


class Settings(Document):
    """Everything about a network but its roads."""

    name: Text | None = None
    timezone: Zone = "UTC"
    step_s: Step = 1
    correlation: Correlation | None = None
    regimes: Annotated[list[Regime], Field(min_length=1, max_length=MAX_REGIMES)] | None = None
    driving_side: Literal["right", "left"] = "right"
    turns_at_stops: StrictBool = Field(True, description="Whether a vehicle may turn round at any stop.")
    leg_delay_s: _Delay = Field(0, description="What each leg loses by starting and ending at rest.")
    level_variation: Annotated[Number, Field(ge=0, le=0.5)] = Field(
        0, description="How unsure the level of the assumed times is, as a coefficient of variation."
    )
    holidays: Holidays | None = Field(
        None,
        description="Dates, or a country or region as in PT or DE-BW. An edge has its periods for the "
        "day holiday then, or else Sunday's.",
    )
    attribution: Text | None = Field(None, description="Credit for the data, to show beside it.")
    synthetic: StrictBool = Field(False, description="The roads are made up.")
    fitted: FitHistory | None = Field(None, description="Written by a fit.")
    learned: LearnedTraffic | None = None
    dynamics: Dynamics | None = Field(None, description="How live readings count. Written by a fit.")
    network_state: NetworkState | None = Field(None, description="For `live_regimes`. Written by a fit.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.regimes:
            if self.correlation is not None:
                raise ValueError("give correlation or regimes, not both")
            if len({regime.name for regime in self.regimes}) < len(self.regimes):
                raise ValueError("regimes: two have the same name")
            check_sum([regime.probability for regime in self.regimes], "regimes: probabilities")
        levels = self.learned.regime_levels if self.learned else None
        if levels and len(levels) != len(self.regimes or ()):
            raise ValueError("learned.regime_levels: give one for each of the regimes")
        return self


class NetworkDefinition(Settings):
    """A whole network. Nodes that are not listed follow from the edges."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "two-ways",
                    "edges": [
                        {
                            "id": "steady",
                            "from": "a",
                            "to": "z",
                            "distribution": {"kind": "constant", "seconds": 600},
                        },
                        {
                            "id": "risky",
                            "from": "a",
                            "to": "z",
                            "distribution": {"kind": "lognormal", "mean_s": 540, "sd_s": 180},
                        },
                    ],
                }
            ]
        }
    )

    nodes: list[Node] = []
    edges: Annotated[list[Edge], Field(min_length=1, max_length=MAX_EDGES)]
    turn_restrictions: list[TurnRestriction] = []
    turn_delays: list[TurnDelay] = []
    places: list[NamedPlace] = Field([], description="What can be found by name, besides streets.")
