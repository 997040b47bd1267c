"""What a `Router` answers. These are also the HTTP replies."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ConfigDict, Field, with_config

from planner.fields import LocalTime
from planner.graph.vehicles import Vehicle
from planner.guidance.steps import Step
from planner.interop.frames import Tabular, point_shape, without
from planner.routing.query import ObjectiveName, Service
from planner.search.certificate import Certificate, SearchCounters

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from planner.network.core import Network

_NOT_FIGURES = ("bounds", "vehicle", "turn_at_stops")


@dataclass(frozen=True)
class StepCdf:
    """`cdf[i]` is the chance of taking at most `seconds[i]`, and holds until the next point."""

    seconds: list[int]
    cdf: list[float]


@dataclass(frozen=True)
class CdfBounds:
    """At every time, upper CDF ≥ exact CDF ≥ lower CDF."""

    upper: StepCdf
    lower: StepCdf


@dataclass(frozen=True)
class LineString:
    type: Literal["LineString"]
    coordinates: list[list[float]]


@dataclass(frozen=True)
class Snap:
    """Where a point was placed on the network, and how far that is from it.

    `moved_m` is how much farther that is than the nearest road, if that road could not be used.
    """

    lon: float
    lat: float
    distance_m: float
    moved_m: float = 0.0


@dataclass(frozen=True)
class NearPlace:
    """A place on a road, and the edges that a vehicle there may be on."""

    snapped: Snap
    edges: list[str]


@with_config(ConfigDict(serialize_by_alias=True, validate_by_name=True))
@dataclass(frozen=True)
class Eta:
    """The vehicle arrives between these instants with a chance of at least `eta_confidence`."""

    from_: Annotated[LocalTime, Field(alias="from")]
    to: LocalTime


@dataclass(frozen=True)
class StopReport:
    """A stop as it was given, and the time from the departure until the arrival there, before any wait.

    `index` is its position among the query's stops.
    """

    id: str | None
    index: int
    after_edges: int
    snapped: Snap | None
    dwell_s: float
    service: Service | None
    earliest: LocalTime | None
    latest: LocalTime | None
    eta: Eta
    mean_s: float
    quantiles_s: dict[str, int]
    on_time_probability: float | None
    travel_time: Annotated[StepCdf | None, Field(exclude_if=lambda cdf: cdf is None)] = None


@dataclass(frozen=True)
class Risk:
    """An edge, and an estimate of the share of the travel time's variance that it accounts for."""

    edge: str
    name: str | None
    variance_share: float
    geometry: LineString | None


@dataclass(frozen=True)
class EdgeAnnotation:
    """The part of an edge that is driven, and an estimate of its share of the route's mean."""

    edge: str
    distance_m: float | None
    mean_s: float
    geometry: LineString | None


@dataclass(frozen=True, repr=False)
class Route(Tabular):
    """Its times and chances are exact. `nodes` holds those that it passes or ends on.

    `on_time_probability` is the chance of meeting `arrive_by` and every stop's window. The planning time
    index is the 95% quantile over `free_flow_s`, and the buffer index its excess over the mean, as a share.
    `live_share` is how much of the forecast rests on recent readings of the route's own edges, and
    `incidents` names those that it meets.
    """

    nodes: list[str]
    edges: list[str]
    distance_m: float | None
    geometry: LineString | None
    depart_at: LocalTime
    mean_s: float
    sd_s: float
    quantiles_s: dict[str, int]
    on_time_probability: float | None
    travel_time: StepCdf
    assumed_share: float
    observed_share: float
    live_share: float
    incidents: list[str]
    free_flow_s: float
    planning_time_index: float | None
    buffer_index: float | None
    streets: list[str]
    risks: list[Risk]
    stops: list[StopReport]
    every_window_probability: float | None
    steps: list[Step] | None = None
    annotations: list[EdgeAnnotation] | None = None
    # As the query gave them, so that `evaluate` scores the same trip.
    vehicle: Annotated[Vehicle | None, Field(exclude_if=lambda own: own is None)] = None
    turn_at_stops: Annotated[bool | None, Field(exclude_if=lambda own: own is None)] = None

    def tables(self) -> dict[str, Iterable[Any]]:
        cdf = zip(self.travel_time.seconds, self.travel_time.cdf, strict=True)
        return {
            "route": [without(self, "travel_time", "risks", "stops", "steps", "annotations", *_NOT_FIGURES)],
            "travel_time": ({"seconds": seconds, "cdf": chance} for seconds, chance in cdf),
            "stops": (
                without(stop, "travel_time")
                | {"geometry": stop.snapped and point_shape(stop.snapped.lon, stop.snapped.lat)}
                for stop in self.stops
            ),
            "steps": (
                vars(step) | {"geometry": point_shape(*step.location or ())} for step in self.steps or ()
            ),
            "annotations": self.annotations or (),
            "risks": self.risks,
        }

    def plot(self, network: "Network | None" = None) -> list["Axes"]:
        """Its line, over the roads of `network` if that is given, and its chance of having arrived."""
        return _plot([self], network)

    def __repr__(self) -> str:
        length = "" if self.distance_m is None else f", {self.distance_m / 1000:,.1f} km"
        stops = f", {len(self.stops)} stops" if self.stops else ""
        chance = "" if self.on_time_probability is None else f", {self.on_time_probability:.1%} on time"
        return (
            f"<Route leaving {self.depart_at.isoformat()}: mean {self.mean_s:,.0f} s, 95% within "
            f"{self.quantiles_s['0.95']:,} s{chance}; {len(self.edges)} edges{length}{stops}>"
        )


@dataclass(frozen=True, repr=False)
class EvaluatedRoute(Route):
    bounds: CdfBounds | None = None
    regime_probabilities: dict[str, float] | None = None
    traffic_version: int = 0


@dataclass(frozen=True, repr=False)
class RouteReply(Tabular):
    objective: ObjectiveName
    routes: list[Route]
    certificate: Certificate
    search: SearchCounters
    snapped_origin: Snap | None
    snapped_destination: Snap | None
    notes: list[str]
    regime_probabilities: dict[str, float] | None = None  # those that a model gave, if one was asked
    traffic_version: int = 0
    avoided_incidents: list[str] = field(default_factory=list)

    def tables(self) -> dict[str, Iterable[Any]]:
        """The routes, and the other tables of the best one."""
        rows = [row for route in self.routes for row in route.tables()["route"]]
        return {"routes": rows} | {
            name: own for name, own in self.routes[0].tables().items() if name != "route"
        }

    def plot(self, network: "Network | None" = None) -> list["Axes"]:
        """As for a route, with up to three alternatives."""
        return _plot(self.routes, network)


@dataclass(frozen=True)
class DeparturePoint:
    """The figures of the best route for one departure. `route` is a position in the reply's `routes`."""

    depart_at: LocalTime
    route: int
    mean_s: float
    quantiles_s: dict[str, int]
    on_time_probability: float | None
    certificate: Certificate
    regime_probabilities: dict[str, float] | None = None


@dataclass(frozen=True)
class RouteOutline:
    edges: list[str]
    streets: list[str]


@dataclass(frozen=True, repr=False)
class DeparturesReply(Tabular):
    departures: list[DeparturePoint]
    routes: list[RouteOutline]
    notes: list[str]
    traffic_version: int = 0

    def tables(self) -> dict[str, Iterable[Any]]:
        return {"departures": self.departures, "routes": self.routes}


@dataclass(frozen=True, repr=False)
class MatrixReply(Tabular):
    """A row for each origin. Each cell is the exact figure of a real route, or null if there is none."""

    values_s: list[list[float | None]]
    distances_m: list[list[float | None]]
    proven: bool
    snapped_origins: list[Snap | None]
    snapped_destinations: list[Snap | None]
    notes: list[str]
    regime_probabilities: dict[str, float] | None = None
    traffic_version: int = 0

    def tables(self) -> dict[str, Iterable[Any]]:
        """A row for each pair, by their positions in the query."""
        rows = enumerate(zip(self.values_s, self.distances_m, strict=True))
        return {
            "pairs": (
                {"origin": origin, "destination": destination, "value_s": value_s, "distance_m": distance_m}
                for origin, row in rows
                for destination, (value_s, distance_m) in enumerate(zip(*row, strict=True))
            )
        }


@dataclass(frozen=True)
class ReachedEdge:
    """An edge whose far end some route reaches in `quantile_s`, with the confidence asked for."""

    id: str
    quantile_s: int


@dataclass(frozen=True)
class MultiPolygon:
    type: Literal["MultiPolygon"]
    coordinates: list[list[list[list[float]]]]


@dataclass(frozen=True)
class AreaProperties:
    budget_s: float
    confidence: float


@dataclass(frozen=True)
class Area:
    type: Literal["Feature"]
    properties: AreaProperties
    geometry: MultiPolygon


@dataclass(frozen=True)
class Areas:
    """GeoJSON, with the largest budget first."""

    type: Literal["FeatureCollection"]
    features: list[Area]


@dataclass(frozen=True, repr=False)
class ReachReply(Tabular):
    edges: list[ReachedEdge]
    polygons: Areas
    snapped_origin: Snap | None
    notes: list[str]
    regime_probabilities: dict[str, float] | None = None
    traffic_version: int = 0

    def tables(self) -> dict[str, Iterable[Any]]:
        areas = (vars(area.properties) | {"geometry": area.geometry} for area in self.polygons.features)
        return {"areas": areas, "edges": self.edges}


@dataclass(frozen=True)
class Choice:
    """From this time until the next choice's, take `edge`. The first also holds for earlier times."""

    from_time: LocalTime
    from_s: int
    edge: str


@dataclass(frozen=True)
class Rule:
    """What to do at a node, or at the origin if that is none. At a junction with turn restrictions a
    rule holds for a vehicle whose last edges were its `approach`."""

    node: str | None
    approach: list[str]
    choices: list[Choice]


@dataclass(frozen=True, repr=False)
class PolicyReply(Tabular):
    """`gain` is how much likelier following the rules is to be on time than the best fixed route."""

    on_time_probability: float
    gain: float
    rules: list[Rule]
    fixed_route: Route
    fixed_certificate: Certificate
    notes: list[str]
    regime_probabilities: dict[str, float] | None = None
    traffic_version: int = 0

    def tables(self) -> dict[str, Iterable[Any]]:
        return {"choices": (without(rule, "choices") | vars(c) for rule in self.rules for c in rule.choices)}


def _plot(routes: list[Route], network: "Network | None") -> list["Axes"]:
    from planner.routing.plot import plot_routes  # slow to import

    return plot_routes(routes, network)
