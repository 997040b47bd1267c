"""The questions that a `Router` answers."""

from dataclasses import is_dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Discriminator, Field, StrictBool, Tag, model_validator

from planner.fields import Document, Id, Instant, Latitude, Longitude, Number, Probability, parse
from planner.graph.vehicles import CAR, Avoidable, Vehicle
from planner.network.definition import Cdf, Constant, Continuous, Pmf, Samples, check_sum
from planner.network.zones import to_utc

ObjectiveName = Literal["mean", "on_time", "quantile", "cvar", "leave_by", "frontier"]
Grouping = Literal["positional", "most_probable", "equal_width"]
MAX_ROUTE_EDGES = 100_000
MAX_STOPS = 200
FULLY_TOLD_STOPS = 25
DEFAULT_CONFIDENCE = 0.95


MaxStates = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]


class Point(Document):
    lon: Longitude
    lat: Latitude
    heading: Annotated[Number, Field(ge=0, le=360)] | None = Field(
        None, description="Degrees clockwise from north. The vehicle is there, moving that way."
    )
    heading_tolerance: Annotated[Number, Field(ge=0, le=180)] | None = Field(
        None, description="Degrees. Default: 60, or 90 where no road near by fits that."
    )
    side: Literal["either", "kerb"] = Field(
        "either", description="`kerb`: the place is on the vehicle's kerb side."
    )


def _end_kind(end: Any) -> str:
    return "point" if isinstance(end, dict | Point) else "id"


End = Annotated[Annotated[Id, Tag("id")] | Annotated[Point, Tag("point")], Discriminator(_end_kind)]
Confidence = Annotated[Number, Field(gt=0, le=1)]
Tolerance = Annotated[Number, Field(ge=0, le=1e9)]
TimeLimit = Annotated[Number, Field(ge=0, le=600)]
EdgeIds = Annotated[list[Id], Field(max_length=MAX_ROUTE_EDGES)]
Service = Annotated[Constant | Pmf | Cdf | Samples | Continuous, Field(discriminator="kind")]
# What a reply adds to a stop, and `evaluate` passes over.
_STOP_FIGURES = {"index", "snapped", "eta", "mean_s", "quantiles_s", "on_time_probability", "travel_time"}


def _fields_of(given: Any) -> Any:
    """The library's replies are dataclasses."""
    return vars(given) if is_dataclass(given) else given


class Dwelling(Document):
    """Time spent at a stop. A vehicle that comes before `earliest` waits, and then dwells."""

    id: Id | None = Field(None, description="Repeated in the reply.")
    dwell_s: Annotated[Number, Field(ge=0, le=86_400)] = 0
    service: Service | None = Field(None, description="An uncertain time, which is added to `dwell_s`.")
    earliest: Instant | None = None
    latest: Instant | None = Field(None, description="The latest arrival that is on time.")

    def name(self, field: str) -> str:
        return f"{field} ({self.id!r})" if self.id else field


class Visit(Dwelling):
    at: End


class TourStop(Dwelling):
    """An entry of a reply's `stops` will do."""

    after_edges: int = Field(ge=0, description="How many of the edges are driven before this stop.")
    at: Point | None = Field(None, description="For a stop in mid-edge, whose edge is then listed twice.")

    @model_validator(mode="before")
    @classmethod
    def _read_report(cls, given: Any) -> Any:
        if not isinstance(given := _fields_of(given), dict):
            return given
        snap = _fields_of(given.get("snapped"))
        point = {"at": {axis: snap.get(axis) for axis in ("lon", "lat")}} if isinstance(snap, dict) else {}
        return point | {name: value for name, value in given.items() if name not in _STOP_FIGURES}


def _via_kind(via: Any) -> str:
    if isinstance(via, Visit) or (isinstance(via, dict) and via.keys() & Visit.model_fields):
        return "stop"
    return _end_kind(via)


Via = Annotated[
    Annotated[Id, Tag("id")] | Annotated[Point, Tag("point")] | Annotated[Visit, Tag("stop")],
    Discriminator(_via_kind),
]


class Closure(Document):
    """A vehicle that comes to the edge from `start` on waits until `end`."""

    edge: Id
    start: Instant
    end: Instant


class ScenarioFields(Document):
    """The vehicle, and what is known of the state of the roads."""

    vehicle: Vehicle = CAR
    avoid: Annotated[list[Avoidable], Field(max_length=3)] = []
    regime_probabilities: dict[str, Probability] | None = Field(
        None, description="Replaces the network's; regimes left out get 0."
    )
    closures: Annotated[list[Closure], Field(max_length=10_000)] = []
    live: StrictBool = Field(True, description="Whether to use today's readings and incidents.")
    live_regimes: StrictBool = Field(
        False,
        description="Takes the regimes' probabilities from the network's state, as today's readings show it.",
    )

    def latest_departure(self, zone: ZoneInfo) -> datetime:
        """In UTC: the departure, the first of several or, where it is to be advised, the deadline."""
        return to_utc(getattr(self, "depart_at", None) or datetime.now(UTC), zone, "depart_at")

    @model_validator(mode="after")
    def _check_regimes(self) -> Self:
        if self.live_regimes and (self.regime_probabilities is not None or not self.live):
            raise ValueError("live_regimes: it needs live traffic, and no other source of the regimes")
        if self.regime_probabilities is not None:
            check_sum(list(self.regime_probabilities.values()), "regime_probabilities")
        return self


class Searching(ScenarioFields):
    """What every query that looks for routes may say."""

    avoid_edges: EdgeIds = []
    snap_radius_m: Annotated[Number, Field(gt=0, le=100_000)] = 1000


TurnAtStops = Annotated[
    StrictBool | None,
    Field(description="Whether a vehicle may turn round at any stop. Default: the network's setting."),
]
DepartAt = Annotated[Instant | None, Field(description="Local time if it has no offset. Default: now.")]


class Journey(Searching):
    origin: End
    destination: End
    via: Annotated[list[Via], Field(max_length=MAX_STOPS)] = []
    turn_at_stops: TurnAtStops = None

    @property
    def ends(self) -> dict[str, End]:
        """With the stops between them, by field."""
        stops = {visit.name(f"via[{number}]"): visit.at for number, visit in enumerate(self.visits)}
        return {"origin": self.origin, **stops, "destination": self.destination}

    @property
    def visits(self) -> list[Visit]:
        return [via if isinstance(via, Visit) else Visit(at=via) for via in self.via]


class Detail(Document):
    """What to tell of a route besides its figures."""

    steps: StrictBool = Field(False, description="Adds turn-by-turn instructions.")
    annotations: StrictBool = Field(False, description="Adds the length, mean time and line of each edge.")
    eta_confidence: Confidence = Field(0.9, description="The chance of arriving within a stop's `eta`.")
    compact: StrictBool | None = Field(
        None, description="Leaves out each stop's `travel_time`. Default: past 25 stops."
    )


class RouteQuery(Detail, Journey):
    objective: ObjectiveName | None = Field(None, description="By default, follows from the fields given.")
    depart_at: DepartAt = None
    arrive_by: Instant | None = None
    confidence: Confidence | None = Field(None, description="Default: 0.95.")
    tolerance: Tolerance | None = Field(
        None, description="Default: 0.001 for a probability. For seconds, one step or 0.1% if that is more."
    )
    time_limit_s: TimeLimit = 10
    max_states: MaxStates | None = Field(None, description="A cap on each label's superstates.")
    max_routes: Annotated[int, Field(strict=True, ge=1, le=1000)] | None = Field(
        None, description="Default: 1, or 20 for a frontier."
    )
    optimize_order: StrictBool = Field(
        False, description="Reorders `via`: the likeliest to meet every window, and then the quickest."
    )

    @property
    def has_deadline(self) -> bool:
        return bool(self.arrive_by) or any(isinstance(via, Visit) and via.latest for via in self.via)

    def closings(self, zone: ZoneInfo) -> list[datetime]:
        """When the stops' windows close, in UTC."""
        dues = enumerate(visit.latest for visit in self.visits)
        return [to_utc(due, zone, f"via[{number}].latest") for number, due in dues if due]

    def last_due(self, zone: ZoneInfo) -> datetime | None:
        """`arrive_by` or, without it, when the last window closes."""
        if self.arrive_by:
            return to_utc(self.arrive_by, zone, "arrive_by")
        return max(self.closings(zone), default=None)

    def latest_departure(self, zone: ZoneInfo) -> datetime:
        deadline = self.last_due(zone) if self.chosen_objective == "leave_by" else None
        return deadline or super().latest_departure(zone)

    @property
    def chosen_objective(self) -> ObjectiveName:
        if self.objective:
            return self.objective
        if self.has_deadline and not self.depart_at:
            return "leave_by"
        if self.arrive_by:
            return "on_time"
        return "mean" if self.confidence is None else "quantile"

    @model_validator(mode="after")
    def _check_objective(self) -> Self:
        if self.objective in ("on_time", "leave_by") and not self.has_deadline:
            raise ValueError(f"arrive_by: the objective {self.objective} needs it, or a stop with `latest`")
        if self.objective == "leave_by" and self.depart_at:
            raise ValueError("depart_at: the objective leave_by finds the departure, so leave it out")
        return self


class PlannedRoute(Document):
    """A route of a reply, whole."""

    model_config = ConfigDict(extra="ignore")

    edges: EdgeIds
    stops: Annotated[list[TourStop], Field(max_length=MAX_STOPS)] = []
    depart_at: Instant | None = None
    vehicle: Vehicle = CAR
    turn_at_stops: TurnAtStops = None
    origin: Point | None = Field(None, description="Default: where its `geometry` begins.")
    destination: Point | None = Field(None, description="Default: where its `geometry` ends.")

    @model_validator(mode="before")
    @classmethod
    def _read_ends(cls, given: Any) -> Any:
        given = _fields_of(given)
        if isinstance(given, dict) and given.get("vehicle", CAR) is None:
            given = given | {"vehicle": CAR}
        match _fields_of(given.get("geometry")) if isinstance(given, dict) else None:
            case {"coordinates": [[_, _] as first, *_, [_, _] as last]}:
                origin, destination = ({"lon": lon, "lat": lat} for lon, lat in (first, last))
                return {"origin": origin, "destination": destination} | given
        return given


class EvaluateQuery(Detail, ScenarioFields):
    route: PlannedRoute | None = Field(
        None, description="Gives the edges, stops, ends, departure and vehicle, where they are left out."
    )
    edges: EdgeIds = []
    stops: Annotated[list[TourStop], Field(max_length=MAX_STOPS)] = []
    origin: Point | None = Field(None, description="Where the first edge is entered, if not at its start.")
    destination: Point | None = Field(None, description="Where the last edge is left, if not at its end.")
    stops_made: Annotated[int, Field(strict=True, ge=0)] = Field(
        0, description="Scores only the rest, from the departure from the last of these."
    )
    position: Point | None = Field(None, description="Where the vehicle is, on its way to the next stop.")
    turn_at_stops: TurnAtStops = None
    depart_at: DepartAt = None
    arrive_by: Instant | None = None
    max_states: MaxStates | None = Field(None, description="Adds bounds from this many superstates.")
    grouping: Grouping = "positional"

    def latest_departure(self, zone: ZoneInfo) -> datetime:
        return ScenarioFields.latest_departure(self.with_route(), zone)

    def with_route(self) -> "EvaluateQuery":
        """With what `route` gives filled in. The rest of a route begins now, and not when the whole did."""
        fields = dict(self.route or {})
        if self.stops_made or self.position:
            fields.pop("depart_at", None)
        given = {name: getattr(self, name) for name in self.model_fields_set - {"route"}}
        return parse(type(self), fields | given) if self.route else self

    @model_validator(mode="after")
    def _check_stops(self) -> Self:
        if self.route:
            return self
        if "edges" not in self.model_fields_set:
            raise ValueError("edges: give them, or a whole route as `route`")
        if self.stops_made > len(self.stops):
            raise ValueError(f"stops_made: there are only {len(self.stops)} stops")
        places = [stop.after_edges for stop in self.stops]
        if places != sorted(places) or max(places, default=0) > len(self.edges):
            raise ValueError("stops: after_edges must not decrease, nor exceed the number of edges")
        return self


class DeparturesQuery(Journey):
    """The best route for each of a span of departures."""

    depart_from: Instant
    depart_until: Instant
    every_s: Annotated[int, Field(strict=True, ge=1, le=7 * 86_400)] = 300
    arrive_by: Instant | None = Field(None, description="With it, routes are the likeliest to be on time.")
    confidence: Confidence | None = Field(None, description="Without arrive_by, the quantile to minimise.")
    time_limit_s: TimeLimit = 30

    def latest_departure(self, zone: ZoneInfo) -> datetime:
        return to_utc(self.depart_from, zone, "depart_from")


class MatrixQuery(Searching):
    origins: Annotated[list[End], Field(min_length=1)]
    destinations: Annotated[list[End], Field(min_length=1)]
    depart_at: DepartAt = None
    confidence: Confidence | None = Field(None, description="Without it, cells are means.")
    prove: StrictBool = True
    tolerance: Tolerance | None = Field(None, description="In seconds. Default: as for a route.")
    time_limit_s: TimeLimit = Field(300, description="For all the proofs together.")


class ReachQuery(Searching):
    origin: End
    depart_at: DepartAt = None
    budgets_s: Annotated[list[Annotated[Number, Field(ge=0, le=86_400)]], Field(min_length=1, max_length=10)]
    confidence: Confidence = DEFAULT_CONFIDENCE
    with_edges: StrictBool = Field(True, description="Turn off if only the polygons are wanted.")


class NearestQuery(Searching):
    point: Point
    count: Annotated[int, Field(strict=True, ge=1, le=100)] = 1


class PolicyQuery(Searching):
    origin: End
    destination: End
    depart_at: DepartAt = None
    arrive_by: Instant
    time_limit_s: TimeLimit = 30
