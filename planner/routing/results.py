"""What a `Router` answers. These are also the HTTP replies."""

from dataclasses import dataclass
from typing import Literal

from planner.fields import LocalTime
from planner.routing.query import Objective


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
class Route:
    """Every figure is exact for this route. `nodes` holds those that it passes or ends on."""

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


@dataclass(frozen=True)
class EvaluatedRoute(Route):
    bounds: CdfBounds | None = None


@dataclass(frozen=True)
class Certificate:
    """No route can beat `bound`. It is `proven` when `value` is within `tolerance` of that."""

    status: Literal["proven", "stopped"]
    value: float | None
    bound: float | None
    tolerance: float


@dataclass
class SearchCounters:
    """The states are summed over all labels, before and after grouping."""

    labels: int = 0
    pruned_by_dominance: int = 0
    pruned_by_bound: int = 0
    states_before: int = 0
    states_after: int = 0
    rounds: int = 0


@dataclass(frozen=True)
class Snap:
    """Where a point was placed on the network, and how far that is from it."""

    lon: float
    lat: float
    distance_m: float


@dataclass(frozen=True)
class RouteReply:
    objective: Objective
    routes: list[Route]
    certificate: Certificate
    search: SearchCounters
    snapped_origin: Snap | None
    snapped_destination: Snap | None
    notes: list[str]
