"""One vehicle's travel times on a topology, with the lower bounds and potentials that follow from them."""

from collections.abc import Iterable, Sequence
from copy import copy
from datetime import date, datetime, time, timedelta
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from planner.arrays import Flags, Ints
from planner.graph.access import Access, conditions_of
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR, Avoidable, Vehicle
from planner.kernels.time.weights import MEAN_WEIGHT
from planner.network.roads import Condition, VehicleKind
from planner.traffic.arcs import Arcs
from planner.traffic.calendar import Calendar
from planner.traffic.delays import slowdowns_s
from planner.traffic.lower_bounds import SLOT_S, LowerBounds
from planner.traffic.model import TravelModel
from planner.traffic.potentials import Potentials, References
from planner.traffic.prepared import Prepared
from planner.traffic.span_bounds import SpanBounds
from planner.traffic.workspace import Workspace

# Potentials are exact for a Tuesday's night, peaks and noon, each on two slow days and an average one.
_REFERENCE_DAY, _REFERENCE_HOURS = date(2001, 1, 9), (3, 8, 12, 17.5)
_REFERENCE_CONFIDENCES = (0.95, 0.9, None)
# A larger graph has only the first of those days, since each reference takes it a second and 200 MB.
_MOST_VERTICES_FOR_ALL_DAYS = 1_000_000
# A live level fades, and one road that is far faster than its reference would weaken the whole potential.
_LIVE_SPANS_S = (600, 1500)
_SPREAD_WEIGHT, _LEAST_WEIGHT_SHARE = 4, 0.88
_KEPT_METRICS, _KEPT_VEHICLES = 6, 1024


class Metric:
    """Immutable and shared by all threads: what it caches follows from the model alone."""

    def __init__(
        self, lower_bounds: LowerBounds, access: Access, arcs: Arcs, references: References | None = None
    ) -> None:
        self.access, self.topology, self.graph = access, access.topology, access.graph
        self.model, self.lower_bounds = lower_bounds.model, lower_bounds
        self.calendar = Calendar(self.topology.network, access.schedules)
        self.arc_times, self.leaving, self.entering = arcs
        self.has_delays = arcs.has_delays
        day = datetime.combine(_REFERENCE_DAY, time(), self.model.zone)
        self.potentials = self._potentials([day + timedelta(hours=hours) for hours in _REFERENCE_HOURS])
        if references:
            self.potentials = Potentials(self.topology, arcs, lambda _: references)

    def under(self, lower_bounds: LowerBounds, start: datetime) -> "Metric":
        """The same vehicle's, under a live model over this weekly one. It guides trips at `start` best."""
        metric, model = copy(self), lower_bounds.model
        metric.model, metric.lower_bounds = model, lower_bounds
        arcs = self.arcs.with_profiles(model.edge_profile[self.graph.edge])
        metric.arc_times, metric.leaving, metric.entering = arcs
        metric.potentials = metric._potentials([start, start + timedelta(seconds=SLOT_S)], _LIVE_SPANS_S)
        return metric

    @property
    def arcs(self) -> Arcs:
        return Arcs(self.arc_times, self.leaving, self.entering)

    def prepared(self, workspace: Workspace) -> Prepared:
        return Prepared(self.access, self.arcs, self.potentials.references(workspace, len(_REFERENCE_HOURS)))

    @cached_property
    def timetable_of_arc(self) -> Ints:
        """A position among the model's `timetabled_profiles`, or -1."""
        of_profile = np.full(self.model.profile_count, -1, np.int32)
        of_profile[self.model.timetabled_profiles] = np.arange(len(self.model.timetabled_profiles))
        return of_profile[self.arc_times.profile]

    def _potentials(self, starts: list[datetime], spans_s: Sequence[int] = (0,)) -> Potentials:
        days = _REFERENCE_CONFIDENCES[: 1 if self.graph.vertex_count > _MOST_VERTICES_FOR_ALL_DAYS else None]
        references = partial(_references, self.lower_bounds, days, starts, spans_s)
        return Potentials(self.topology, self.arcs, references)


class Metrics:
    """A car's metric and those of the latest other vehicles. Those that the same rules bind share one."""

    def __init__(self, topology: Topology, model: TravelModel, car: Prepared | None = None) -> None:
        self._binding = lru_cache(_KEPT_VEHICLES)(partial(_binding, conditions_of(topology.network)))
        self.lower_bounds = LowerBounds(model)
        self._metric = lru_cache(_KEPT_METRICS)(partial(_build_metric, topology, self.lower_bounds))
        self._car_rules = self._rules(CAR, ())
        self._car = Metric(self.lower_bounds, *car) if car else self._metric(*self._car_rules)

    def for_vehicle(self, vehicle: Vehicle, avoid: Iterable[Avoidable] = ()) -> Metric:
        rules = self._rules(vehicle, avoid)
        return self._car if rules == self._car_rules else self._metric(*rules)

    def _rules(
        self, vehicle: Vehicle, avoid: Iterable[Avoidable]
    ) -> tuple[frozenset[Condition], frozenset[Avoidable], VehicleKind, float]:
        return self._binding(vehicle), frozenset(avoid), vehicle.kind, vehicle.top_kph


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
    access, slowdown_s = Access(topology, binding, avoid), slowdowns_s(topology.network, kind, top_kph)
    return Metric(lower_bounds, access, Arcs.of(access, lower_bounds.model, slowdown_s))


def _references(
    bounds: LowerBounds,
    confidences: Sequence[float | None],
    starts: list[datetime],
    spans_s: Sequence[int],
    workspace: Workspace,
) -> References:
    model = bounds.model
    references = np.array(
        [
            bounds.covering(workspace, start, [span_s]).means(model.regime_probabilities, confidence)
            for confidence, start, span_s in product(confidences, starts, spans_s)
        ]
    )
    if len(model.live.weekly):
        references[:, _most_spread(bounds.covering(workspace, starts[0], [max(spans_s)]))] = 0.0
    return References(references)


def _most_spread(span: SpanBounds) -> Flags:
    """The few profiles with weights far below their means. One alone would scale a potential down."""
    regime = int(span.regimes_by_speed[len(span.regimes_by_speed) // 2])
    shares = (span.column(regime, _SPREAD_WEIGHT) + 1e-9) / (span.column(regime, MEAN_WEIGHT) + 1e-9)
    return np.asarray(shares < _LEAST_WEIGHT_SHARE * np.median(shares))
