"""The problem that a search is given: a scenario, the places to be joined, and the means to work with."""

from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from planner.arrays import Flags, Floats, Longs, Records, Singles
from planner.graph.paths import Leg, Path
from planner.graph.places import Place, virtual_arcs
from planner.kernels.graph.dijkstra import NO_POCKET, Pockets
from planner.kernels.graph.paths import PLACE
from planner.kernels.time.tables import Traffic
from planner.kernels.time.weights import THETA_COUNT, add_weights, lower_ratios
from planner.search.options import SearchOptions
from planner.traffic.evaluation import Candidate, evaluate_path
from planner.traffic.memory import OutOfBudgetError
from planner.traffic.metric import Metric
from planner.traffic.scenario import Scenario
from planner.traffic.span_bounds import SpanBounds
from planner.traffic.workspace import Workspace


class LegBounds(NamedTuple):
    """Least Chernoff weights while a leg is driven, by regime and θ."""

    span: SpanBounds
    by_virtual_arc: Singles
    ratios: Singles  # as in `SpanBounds`, but for both


class LegEnds:
    """The virtual arcs that join a leg's two places to the graph.

    A stop that keeps the vehicle's direction can be passed in one for each of its edges. Others have one.
    """

    def __init__(self, scenario: Scenario, origin: Place, destination: Place) -> None:
        graph, access = scenario.metric.graph, scenario.metric.access
        pockets = access.pockets
        self.pockets = Pockets(pockets.of_vertex, pockets.at(origin), pockets.at(destination))
        arcs = virtual_arcs(graph, access.is_open, origin, destination)
        if access.has_zones:  # the last arc may not come out of another's zone either
            usable = (NO_POCKET, self.pockets.origin, self.pockets.destination)
            arcs = arcs[
                [tail == PLACE or pockets.of_vertex[tail] in usable for tail in arcs["tail"].tolist()]
            ]
        self._set_arcs(scenario, arcs)
        self.places, self._edge_of = (origin, destination), graph.edge
        self.direction_counts = [len(place.on_edges) if place.keeps_direction else 1 for place in self.places]

    @cached_property
    def directions(self) -> tuple[Longs, Longs]:
        """By virtual arc, the direction in which it leaves the first place and enters the last, or -1."""

        def at(place: Place, touches: Flags) -> Longs:
            own = [point.edge for point in place.on_edges]
            edges = self._edge_of[self.arcs["arc"]].tolist()
            numbers = [own.index(edge) if place.keeps_direction and edge in own else 0 for edge in edges]
            return np.where(touches, numbers, -1)

        return at(self.places[0], self.arcs["tail"] == PLACE), at(self.places[1], self.arcs["head"] == PLACE)

    def charged(self, costs: Singles, leaving: Floats, entering: Floats) -> Singles:
        """The virtual arcs' costs, with more for each direction at the first place and at the last."""
        if self.direction_counts == [1, 1]:
            return costs
        first, last = self.directions
        return (costs + np.append(leaving, 0.0)[first] + np.append(entering, 0.0)[last]).astype(np.float32)

    def only(self, scenario: Scenario, arcs: Records) -> Self:
        """A trip's only leg, with other virtual arcs."""
        other = copy(self)
        other._set_arcs(scenario, arcs)
        other.directions = (np.where(arcs["tail"] == PLACE, 0, -1), np.where(arcs["head"] == PLACE, 0, -1))
        return other

    def along(self, scenario: Scenario, kept: Records, ways: Records, end: int) -> Self:
        """The same, where each of `ways` is a direction at the first place (`end` 0) or at the last (1)."""
        arcs = np.concatenate([kept, ways], dtype=kept.dtype)
        order = np.argsort((arcs["head"] == PLACE) * (1 + (arcs["tail"] == PLACE)), kind="stable")
        other = self.only(scenario, arcs[order])
        other.directions[end][:] = np.maximum(order - len(kept), -1)
        other.direction_counts = [len(ways), 1] if end == 0 else [1, len(ways)]
        return other

    def _set_arcs(self, scenario: Scenario, arcs: Records) -> None:
        self.arcs = arcs
        self.traversals = scenario.traversals(arcs["arc"].copy(), arcs["share"].copy())


def only_direction(number: int, count: int) -> Floats:
    """Charges that rule out all the others."""
    return np.where(np.arange(count) == number, 0.0, inf)


@dataclass(frozen=True)
class Trip:
    scenario: Scenario
    legs: list[LegEnds]  # one more than the scenario's stops
    surcharges: Singles  # by arc, or empty; infinite for an arc to avoid
    workspace: Workspace
    timer: Floats
    options: SearchOptions
    must_meet_windows: bool = False  # being late for a stop leaves a trip no utility
    _evaluated: dict[tuple[bytes, ...], Candidate] = field(default_factory=dict, init=False)

    @property
    def metric(self) -> Metric:
        return self.scenario.metric

    @property
    def probabilities(self) -> Floats:
        return self.scenario.probabilities

    @property
    def traffic(self) -> Traffic:
        return self.scenario.traffic(self.workspace)

    @property
    def is_small(self) -> bool:
        return self.metric.graph.vertex_count <= self.options.small_graph_vertices

    @property
    def least_dwell(self) -> int:
        """At all the stops together, in steps."""
        return sum(stop.least_dwell(self.scenario.grid) for stop in self.scenario.stops)

    @cached_property
    def dwell_weights(self) -> Floats:
        """By stop and θ."""
        return np.reshape(
            [stop.dwell_weights(self.scenario.grid) for stop in self.scenario.stops], (-1, THETA_COUNT)
        )

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An array from the workspace's arena."""
        is_long = len(self.scenario.stops) >= self.options.long_tour_stops
        return self.workspace.arena.empty(
            shape, dtype, self.timer, self.options.long_tour_bytes if is_long else inf
        )

    def check_room(self, size: float) -> None:
        """Give up early on a long tour that is expected to need more bytes than it may take."""
        if len(self.scenario.stops) >= self.options.long_tour_stops and size > self.options.long_tour_bytes:
            raise OutOfBudgetError

    def leaving_at(self, start: datetime) -> "Trip":
        return replace(self, scenario=self.scenario.leaving_at(start))

    def evaluate(self, path: Path) -> Candidate:
        if (key := path.key) not in self._evaluated:
            self._evaluated[key] = evaluate_path(self.scenario, self.workspace, path)
        return self._evaluated[key]

    def span_bounds(self, first_step: int, last_steps: list[int]) -> SpanBounds:
        """For entries up to a last step, which is given for each regime or once for all."""
        grid = self.scenario.grid
        lengths_s = [max(last - first_step, 0) * grid.step_s for last in last_steps]
        return self.metric.lower_bounds.covering(self.workspace, grid.instant(first_step), lengths_s)

    def weights_of(self, leg: Leg, span: SpanBounds) -> Singles:
        """About its total, by regime and θ."""
        traversals, totals = self.scenario.traversals(*leg), np.zeros(span.ratios.shape[1:], np.float32)
        add_weights(span.at(traversals["profile"]), traversals, totals)
        return totals

    def leg_bounds(self, leg: LegEnds, first_step: int, last_steps: list[int]) -> LegBounds:
        span = self.span_bounds(first_step, last_steps)
        virtual, _ = self.metric.lower_bounds.weigh(
            self.workspace, span.clock, span.lengths_s, leg.traversals
        )
        # Delays are the same in every regime.
        ratios = span.ratios.clip(max=1.0) if self.metric.has_delays else span.ratios.copy()
        lower_ratios(virtual, ratios)
        return LegBounds(span, virtual, ratios)
