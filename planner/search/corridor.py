"""Corridor extraction: narrow the map to the arcs of the routes that could beat a cutoff."""

from dataclasses import dataclass
from functools import reduce
from math import ceil, floor, inf

import numpy as np

from planner.arrays import Floats, Singles
from planner.graph.paths import Path
from planner.kernels.graph.paths import VirtualArcs, grow_backward
from planner.kernels.graph.potentials import tabulated_potential
from planner.kernels.search.corridor import ARC, Corridor, corridor_of, count_arcs, extract_corridor
from planner.kernels.search.distances import Distances
from planner.kernels.search.utility import Scale, Utility, bound_for_length, length_limit, tightest_weight
from planner.kernels.time.weights import THETAS, add_weights
from planner.search.distances import log_odds_within, measure, tighten
from planner.search.initial_solution import InitialSolution
from planner.search.legs import chain_corridors, from_trip_ends, spans_of_legs, time_around_legs
from planner.search.shortest_paths import ShortestPath, shortest_path, weight_costs
from planner.search.trip import Trip

_Span = tuple[int, list[int]]  # a leg's first step, and its last in each regime


@dataclass(frozen=True)
class Extracted:
    corridor: Corridor
    distances: Distances
    shortest: Path  # on the weight that the corridor was cut with
    outside: float  # a bound on the expected utility of every route that leaves the corridor
    allowance: float  # to be added to every bound that rests on the distances


class CorridorExtraction:
    """Lengths are Chernoff weights, in the one regime and at the one θ that rule out most of the map.

    Each edge counts at its best over a span of time. Where traffic changes, the spans are cut down to the
    plausible steps, for which a route's expected utility may be understated by up to `allowance`.
    """

    def __init__(
        self, trip: Trip, initial: InitialSolution, utility: Utility, cutoff: float, allowance: float
    ) -> None:
        self._trip, self._initial, self._utility, self._cutoff = trip, initial, utility, cutoff
        self._allowance, self._spent = allowance, 0.0
        shortenings = utility.shortening[: len(trip.probabilities)].tolist()
        spans = [
            (first, [last - shortening for shortening in shortenings])
            for first, last in spans_of_legs(trip, utility.horizon)
        ]
        self._choose_weight(spans)
        if len(spans) > 1 and allowance and not self._is_steady:
            self._spent = allowance / 2
            self._choose_weight(self._plausible_spans(spans))

    def extract(self, keeps_loops: bool = False) -> Extracted:
        """The result is valid until the next. Raises `OutOfTimeError` if the time limit comes first."""
        trip, utility, spent = self._trip, self._utility, self._spent
        trip.workspace.arena.reset()
        legs, shortest_legs, outside = [], [], 0.0
        for number, (before, after) in enumerate(self._time_around()):
            scale = Scale(self._theta_index, self._ratios(number), before + after)
            limit = length_limit(utility, trip.probabilities, scale, self._cutoff - spent, inf)
            corridor, refused, shortest = self._extract_leg(number, limit, keeps_loops)
            if refused < inf:
                outside = max(
                    outside, bound_for_length(utility, trip.probabilities, scale, max(refused, limit))
                )
            legs.append(measure(trip, corridor, self._bounds[number]))
            shortest_legs.append(shortest.leg if shortest.length < inf else self._initial.path.legs[number])

        is_large = len(legs) > 1 or len(legs[0].corridor.to_sink) > trip.options.tightened_vertices
        if is_large and self._allowance and not self._is_steady:
            legs = from_trip_ends(trip, legs, utility.horizon)
            legs, spent = (
                [tighten(trip, leg, utility, self._allowance - spent) for leg in legs],
                self._allowance,
            )
        corridor, distances = chain_corridors(trip, legs, utility.horizon)
        # Legs that were found singly need not pass a stop in the same direction.
        path = (
            self._initial.path
            if any(ends.keeps_direction for ends in trip.legs)
            else Path(tuple(shortest_legs))
        )
        return Extracted(corridor, distances, path, outside + self._spent, spent)

    def _choose_weight(self, spans: list[_Span]) -> None:
        trip = self._trip
        self._bounds = [trip.leg_bounds(ends, *span) for ends, span in zip(trip.legs, spans, strict=True)]
        self._is_steady = all(bounds.is_steady for bounds in self._bounds)
        initial_weights = np.zeros(self._bounds[0].by_profile.shape[1:], np.float32)
        for bounds, leg in zip(self._bounds, self._initial.path.legs, strict=True):
            add_weights(bounds.by_profile, trip.scenario.traversals(*leg), initial_weights)
        ratios = reduce(np.minimum, (bounds.ratios for bounds in self._bounds))
        dwelling = np.full(len(trip.probabilities), float(trip.least_dwell))
        self._regime, self._theta_index = chosen = tightest_weight(
            self._utility, trip.probabilities, ratios, dwelling, initial_weights, self._cutoff
        )
        self._costs = [
            weight_costs(
                trip,
                bounds.by_profile[:, *chosen].copy(),
                bounds.by_virtual_arc[:, *chosen].copy(),
                self._theta_index,
                self._utility.horizon,
            )
            for bounds in self._bounds
        ]

    def _plausible_spans(self, spans: list[_Span]) -> list[_Span]:
        horizon, narrower = self._utility.horizon, []
        luck = log_odds_within(self._spent, self._utility, len(spans)) / THETAS[self._theta_index]
        for (first, lasts), (before, after) in zip(spans, self._time_around(), strict=True):
            earliest = floor(min(before.min(), horizon) - luck)
            latest = horizon - self._utility.shortening[: len(lasts)] - after.clip(max=horizon) + luck
            lasts = [min(last, ceil(own)) for last, own in zip(lasts, latest, strict=True)]
            narrower.append((max(first, earliest), lasts))
        return narrower

    def _ratios(self, number: int) -> Singles:
        return self._bounds[number].ratios[self._regime, :, self._theta_index].copy()

    def _time_around(self) -> list[tuple[Floats, Floats]]:
        """For each leg, by regime, the least lengths of the trip before it and after it."""
        trip = self._trip
        if len(trip.legs) == 1:
            nothing = np.zeros(len(trip.probabilities))
            return [(nothing, nothing)]
        lengths = [
            self._ratios(number) * np.float64(shortest_path(trip, ends, self._costs[number]).length)
            for number, ends in enumerate(trip.legs)
        ]
        return time_around_legs(trip, lengths, self._utility.horizon)

    def _extract_leg(
        self, number: int, limit: float, keeps_loops: bool
    ) -> tuple[Corridor, float, ShortestPath]:
        """A leg's corridor, the least length of a path that leaves it, and its shortest path."""
        trip, ends, leg_costs = self._trip, self._trip.legs[number], self._costs[number]
        workspace, entering, costs = trip.workspace, trip.metric.entering, leg_costs.of_graph
        forward, backward = workspace.forward, workspace.backward

        # The forward tree's distances are an exact potential for the search back from the end.
        shortest = shortest_path(trip, ends, leg_costs, limit, keeps_loops)
        virtual, potential = (
            VirtualArcs(ends.arcs, leg_costs.by_virtual_arc),
            tabulated_potential(forward.distance),
        )
        radius = grow_backward(entering, costs, virtual, potential, limit, backward, workspace.heap)

        arcs = np.empty(count_arcs(entering, backward) + len(ends.arcs), ARC)
        distances = np.zeros((2, backward.touched[0] + 2), np.float32)
        arc_count, vertex_count, refused = extract_corridor(
            entering,
            costs,
            ends.arcs,
            forward,
            backward,
            limit,
            keeps_loops,
            workspace.local,
            arcs,
            distances,
        )
        arcs = arcs[:arc_count]
        trip.scenario.traversals(arcs["arc"].copy(), arcs["share"].copy(), out=arcs)
        return (
            corridor_of(arcs, *distances[:, :vertex_count]),
            min(shortest.radius, radius, refused),
            shortest,
        )
