"""One vehicle's travel times on a topology, with the lower bounds and potentials that follow from them."""

from collections.abc import Iterable, Sequence
from copy import copy
from datetime import date, datetime, time, timedelta
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from planner.arrays import Flags, Floats, Ints, Singles, group_by
from planner.graph.access import Access, conditions_of
from planner.graph.topology import Topology
from planner.graph.vehicles import Avoidable, Vehicle
from planner.kernels.graph.dijkstra import ARC_NUMBER, DELAY_UNITS, PROFILE, Adjacency
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.kernels.time.traversals import ArcTimes
from planner.kernels.time.weights import MEAN_WEIGHT
from planner.network.roads import Condition, VehicleKind
from planner.traffic.calendar import Calendar
from planner.traffic.delays import slowdowns_s, turn_delays_s
from planner.traffic.lower_bounds import SLOT_S, LowerBounds
from planner.traffic.model import TravelModel
from planner.traffic.potentials import Potentials
from planner.traffic.span_bounds import SpanBounds
from planner.traffic.workspace import Workspace

# Potentials are exact for a Tuesday's night, peaks and noon, each on an average day and on two slow ones.
_REFERENCE_DAY, _REFERENCE_HOURS = date(2001, 1, 9), (3, 8, 12, 17.5)
_REFERENCE_CONFIDENCES = (None, 0.9, 0.95)
# A live level fades, and one road that is far faster than its reference would weaken the whole potential.
_LIVE_SPANS_S = (600, 1500, 3600)
_SPREAD_WEIGHT, _LEAST_WEIGHT_SHARE = 4, 0.88
_KEPT_METRICS, _KEPT_VEHICLES = 6, 1024


class Metric:
    """Immutable and shared by all threads: what it caches follows from the model alone."""

    def __init__(self, access: Access, lower_bounds: LowerBounds, slowdown_s: Floats) -> None:
        """`slowdown_s` is what the vehicle's own speed limits add to each edge."""
        self.access, self.topology, self.graph = access, access.topology, access.graph
        self.model, self.lower_bounds = lower_bounds.model, lower_bounds
        self.calendar = Calendar(self.topology.network, access.schedules)
        delays_s = (turn_delays_s(self.topology), slowdown_s[self.graph.edge])
        delays = [
            np.minimum(own / self.model.step_s, MAX_TRIP_STEPS) if own.any() else own[:0].copy()
            for own in delays_s
        ]
        self.arc_times = ArcTimes(self.model.edge_profile[self.graph.edge], access.schedule, *delays)
        self.has_delays = any(map(len, delays))
        self.leaving = self._adjacency(self.graph.tail, self.graph.head)
        self.entering = self._adjacency(self.graph.head, self.graph.tail)
        day = datetime.combine(_REFERENCE_DAY, time(), self.model.zone)
        self.potentials = self._potentials([day + timedelta(hours=hours) for hours in _REFERENCE_HOURS])

    def under(self, lower_bounds: LowerBounds, start: datetime) -> "Metric":
        """The same vehicle's, under a live model over this weekly one. It guides trips at `start` best."""
        metric, model = copy(self), lower_bounds.model
        metric.model, metric.lower_bounds = model, lower_bounds
        metric.arc_times = self.arc_times._replace(profile=model.edge_profile[self.graph.edge])
        metric.leaving, metric.entering = (
            _with_profiles(adjacency, metric.arc_times.profile) for adjacency in (self.leaving, self.entering)
        )
        metric.potentials = metric._potentials([start, start + timedelta(seconds=SLOT_S)], _LIVE_SPANS_S)
        return metric

    @cached_property
    def timetable_of_arc(self) -> Ints:
        """A position among the model's `timetabled_profiles`, or -1."""
        of_profile = np.full(self.model.profile_count, -1, np.int32)
        of_profile[self.model.timetabled_profiles] = np.arange(len(self.model.timetabled_profiles))
        return of_profile[self.arc_times.profile]

    def _potentials(self, starts: list[datetime], spans_s: Sequence[int] = (0,)) -> Potentials:
        references = partial(_reference_costs, self.lower_bounds, starts, spans_s)
        return Potentials(self.topology, self.leaving, self.entering, references, self.has_delays)

    def _adjacency(self, near: Ints, far: Ints) -> Adjacency:
        """Of the open arcs, with all that a search reads of one in a row."""
        open_arcs, times = np.flatnonzero(self.access.is_open), self.arc_times
        groups = group_by(near[open_arcs], self.graph.vertex_count)
        arcs = open_arcs[groups.values]
        delay = sum(
            (own[arcs] for own in (times.turn_delay, times.slowdown) if len(own)), np.zeros(len(arcs))
        )
        columns = [
            far[arcs],
            times.profile[arcs],
            arcs,
            self.access.pockets.of_vertex[far[arcs]],
            delay * DELAY_UNITS,
        ]
        return Adjacency(
            groups.first.astype(np.int32), np.stack(columns, axis=1, dtype=np.int32, casting="unsafe")
        )


class Metrics:
    """The metrics of the vehicles that were asked about last. Those that the same rules bind share one."""

    def __init__(self, topology: Topology, model: TravelModel) -> None:
        self._binding = lru_cache(_KEPT_VEHICLES)(partial(_binding, conditions_of(topology.network)))
        self.lower_bounds = LowerBounds(model)
        self._metric = lru_cache(_KEPT_METRICS)(partial(_build_metric, topology, self.lower_bounds))

    def for_vehicle(self, vehicle: Vehicle, avoid: Iterable[Avoidable] = ()) -> Metric:
        return self._metric(self._binding(vehicle), frozenset(avoid), vehicle.kind, vehicle.top_kph)


def _with_profiles(adjacency: Adjacency, by_arc: Ints) -> Adjacency:
    rows = adjacency.arcs.copy()
    rows[:, PROFILE] = by_arc[rows[:, ARC_NUMBER]]
    return adjacency._replace(arcs=rows)


def _binding(conditions: frozenset[Condition], vehicle: Vehicle) -> frozenset[Condition]:
    return frozenset(filter(vehicle.is_bound_by, conditions))


def _build_metric(
    topology: Topology,
    lower_bounds: LowerBounds,
    binding: frozenset[Condition],
    avoid: frozenset[Avoidable],
    kind: VehicleKind,
    top_kph: float,
) -> Metric:
    return Metric(
        Access(topology, binding, avoid), lower_bounds, slowdowns_s(topology.network, kind, top_kph)
    )


def _reference_costs(
    bounds: LowerBounds, starts: list[datetime], spans_s: Sequence[int], workspace: Workspace
) -> Singles:
    model = bounds.model
    references = np.array(
        [
            bounds.covering(workspace, start, [span_s]).means(model.regime_probabilities, confidence)
            for start, span_s, confidence in product(starts, spans_s, _REFERENCE_CONFIDENCES)
        ]
    )
    if len(model.live.weekly):
        references[:, _most_spread(bounds.covering(workspace, starts[0], [max(spans_s)]))] = 0.0
    return references


def _most_spread(span: SpanBounds) -> Flags:
    """The few profiles with weights far below their means. One alone would scale a potential down."""
    regime = int(span.regimes_by_speed[len(span.regimes_by_speed) // 2])
    shares = (span.column(regime, _SPREAD_WEIGHT) + 1e-9) / (span.column(regime, MEAN_WEIGHT) + 1e-9)
    return np.asarray(shares < _LEAST_WEIGHT_SHARE * np.median(shares))
