"""Corridor extraction: narrow the map to the arcs of the routes that could beat a cutoff."""

from dataclasses import dataclass
from functools import reduce
from math import ceil, floor, inf

import numpy as np

from planner.arrays import Floats, Singles
from planner.graph.paths import Path
from planner.kernels.graph.dijkstra import NO_SURCHARGES, NO_TIMING, clear_surcharges
from planner.kernels.graph.paths import VirtualArcs, grow_backward
from planner.kernels.graph.potentials import UNREACHED, Potential
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.corridor import ARC, Corridor, corridor_of, count_arcs, extract_corridor
from planner.kernels.search.distances import Distances
from planner.kernels.search.utility import Scale, Utility, tightest_weight
from planner.kernels.time.weights import THETAS
from planner.search.certain_regimes import OpenRegimes
from planner.search.cuts import Cut, blend_caps, blended, by_the_clock
from planner.search.distances import OutOfTimeError, log_odds_within, measure, tighten, weigh
from planner.search.initial_solution import InitialSolution
from planner.search.legs import TimeAround, chain_corridors, spans_of_legs, time_around_legs
from planner.search.shortest_paths import (
    LegCosts,
    ShortestPath,
    lengths_by_direction,
    shortest_path,
    weight_costs,
)
from planner.search.trip import LegEnds, Trip

_Span = tuple[int, list[int]]  # a leg's first step, and its last in each regime


@dataclass(frozen=True)
class Extracted:
    corridor: Corridor
    distances: Distances
    probabilities: Floats  # of the regimes that are still open
    outside: float  # a bound on the expected utility of every route that leaves the corridor
    allowance: float  # to be added to every bound that rests on the distances
    arena_mark: tuple[int, int]  # past its own arrays


class CorridorExtraction:
    """Lengths are Chernoff weights, at the one θ and in the one base that rule out most of the map.

    The base is a regime or, for a mean, a blend of them all. Each edge counts at its best
    over a span of time. Where traffic changes, the spans are cut down to the plausible steps, for which a
    route's expected utility may be understated by up to `allowance`.
    """

    def __init__(
        self,
        trip: Trip,
        initial: InitialSolution,
        utility: Utility,
        cutoff: float,
        allowance: float,
        regimes: OpenRegimes | None = None,
    ) -> None:
        self._probabilities, self._granted = regimes or OpenRegimes(trip.probabilities)
        self._trip, self._initial, self._utility = trip, initial, utility
        self._cutoff, self._allowance, self._spent = cutoff - self._granted, allowance, 0.0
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
        """The result is valid until the next. Raises `OutOfTimeError` or `OutOfBudgetError` at a limit."""
        self.cut(keeps_loops)
        return self.measured()

    def cut(self, keeps_loops: bool = False) -> Path:
        """The first half of `extract`. Return the shortest path on the weight that it cuts with."""
        trip, utility, spent = self._trip, self._utility, self._spent
        trip.workspace.arena.rewind()
        legs, shortest_legs, outside = [], [], 0.0
        for number, around in enumerate(self._time_around()):
            if number and is_over(trip.timer):
                raise OutOfTimeError
            offsets, costs = self._counting_from(number, around)
            scale = Scale(self._theta_index, self._ratios(number), offsets, self._caps)
            cut = Cut(utility, self._probabilities, scale, costs)
            if len(trip.legs) == 1 and self._allowance and not (self._is_steady or len(scale.caps)):
                cut = by_the_clock(trip, cut, self._bounds[0].span, self._base, self._cutoff, self._length)
            limit = cut.limit(self._cutoff - spent, self._length)
            corridor, refused, shortest = extract_leg(trip, trip.legs[number], cut.costs, limit, keeps_loops)
            if refused < inf:
                outside = max(outside, min(cut.bound(limit), cut.bound(max(refused, limit))))
            legs.append(corridor)
            weight_bytes = sum(len(leg.arcs) for leg in legs) * self._bounds[0].ratios[0].nbytes
            trip.check_room(weight_bytes * len(trip.legs) / max(len(legs), 3))
            shortest_legs.append(shortest.leg if shortest.length < inf else self._initial.path.legs[number])
        self._legs, self._outside = legs, outside
        # Legs that were found singly need not pass a stop in the same direction.
        is_joined = all(ends.direction_counts[1] == 1 for ends in trip.legs)
        return Path(tuple(shortest_legs)) if is_joined else self._initial.path

    def measured(self) -> Extracted:
        """The second half."""
        trip, utility, spent = self._trip, self._utility, self._spent
        regimes = self._probabilities.nonzero()[0]
        legs = [weigh(trip, *leg, regimes) for leg in zip(self._legs, self._bounds, strict=True)]
        weighted = chain_corridors(trip, legs, utility.horizon)
        distances = measure(trip, weighted, regimes)
        is_brief = utility.horizon * trip.scenario.grid.step_s < trip.options.brief_trip_s
        few = trip.options.tightened_vertices * (10 if is_brief else 1)
        is_large = len(legs) > 1 or len(weighted.corridor.to_sink) > few
        if is_large and self._allowance and not self._is_steady:
            # Each tightening narrows the steps that the next one weighs.
            is_vast = len(legs) == 1 and len(weighted.corridor.to_sink) > trip.options.retightened_vertices
            for _ in range(rounds := 1 + is_vast):
                tighten(
                    trip, weighted, distances, utility, self._log_odds((self._allowance - spent) / rounds)
                )
            spent = self._allowance
        bounds = self._outside + self._spent + self._granted, spent + self._granted
        mark = trip.workspace.arena.mark
        return Extracted(weighted.corridor, distances, self._probabilities, *bounds, mark)

    def _choose_weight(self, spans: list[_Span]) -> None:
        trip, utility, probabilities = self._trip, self._utility, self._probabilities
        self._bounds = [trip.leg_bounds(ends, *span) for ends, span in zip(trip.legs, spans, strict=True)]
        self._is_steady = all(bounds.span.is_steady for bounds in self._bounds)
        spans_of_weights = (bounds.span for bounds in self._bounds)
        weights = reduce(np.add, map(trip.weights_of, self._initial.path.legs, spans_of_weights))
        ratios = reduce(np.minimum, (bounds.ratios for bounds in self._bounds))
        caps, regimes = np.empty(0, np.float32), len(probabilities)
        if len(spans) == 1 < regimes and utility.maximum == utility.horizon > utility.deadline == 0:
            caps = blend_caps(self._bounds[0].span, probabilities)
            weights = np.concatenate([weights, [probabilities @ weights]], dtype=np.float32)
        dwelling = np.full(regimes, float(trip.least_dwell))
        base, k = tightest_weight(utility, probabilities, ratios, caps, dwelling, weights, self._cutoff)
        self._base, self._theta_index, self._length = base, k, float(weights[base, k])
        self._caps, self._costs = caps if base == regimes else caps[:0], []
        for bounds in self._bounds:
            if base == regimes:
                costs = blended(bounds, probabilities, caps, k)
            else:
                costs = bounds.span.column(base, k), bounds.by_virtual_arc[:, base, k].copy()
            self._costs.append(weight_costs(trip, *costs, k, utility.horizon))

    def _plausible_spans(self, spans: list[_Span]) -> list[_Span]:
        horizon, narrower = self._utility.horizon, []
        luck = self._log_odds(self._spent) / THETAS[self._theta_index]
        for (first, lasts), (before, after) in zip(spans, self._time_around(), strict=True):
            earliest = floor(min(before.min(), horizon) - luck)
            latest = (
                horizon - self._utility.shortening[: len(lasts)] - after.min(axis=0).clip(max=horizon) + luck
            )
            lasts = [min(last, ceil(own)) for last, own in zip(lasts, latest, strict=True)]
            narrower.append((max(first, earliest), lasts))
        return narrower

    def _log_odds(self, allowance: float) -> float:
        return log_odds_within(allowance, self._utility, self._probabilities, len(self._trip.legs))

    def _ratios(self, number: int) -> Singles:
        if len(self._caps):
            return np.zeros_like(self._caps)
        return self._bounds[number].ratios[self._base, :, self._theta_index].copy()

    def _time_around(self) -> list[TimeAround]:
        trip = self._trip
        if len(trip.legs) == 1:
            nothing = np.zeros((1, len(trip.probabilities)))
            return [TimeAround(nothing, nothing)]
        # A finite length stands for none, since a ratio can be 0.
        lengths: list[Floats] = [
            np.minimum(lengths_by_direction(trip, ends, costs), UNREACHED)[..., None]
            * self._ratios(number).astype(np.float64)
            for number, (ends, costs) in enumerate(zip(trip.legs, self._costs, strict=True))
        ]
        return time_around_legs(trip, lengths, self._theta_index, self._utility.horizon)

    def _counting_from(self, number: int, around: TimeAround) -> tuple[Floats, LegCosts]:
        """By regime the least time outside a leg, and its costs with what each direction adds to that."""
        ends, costs, least = self._trip.legs[number], self._costs[number], [own.min(axis=0) for own in around]
        if ends.direction_counts != [1, 1]:
            ratios = np.maximum(self._ratios(number), 1e-6)
            extras = (
                ((own - lowest) / ratios).min(axis=1).clip(max=UNREACHED)
                for own, lowest in zip(around, least, strict=True)
            )
            costs = LegCosts(costs.of_graph, ends.charged(costs.by_virtual_arc, *extras))
        return least[0] + least[1], costs


def extract_leg(
    trip: Trip, ends: LegEnds, leg_costs: LegCosts, limit: float, keeps_loops: bool
) -> tuple[Corridor, float, ShortestPath]:
    """A leg's corridor, the least length of a path that leaves it, and its shortest path."""
    workspace, entering = trip.workspace, trip.metric.entering
    costs = leg_costs.of_graph._replace(timing=NO_TIMING)  # the first search leaves it in the surcharges
    forward, backward = workspace.forward, workspace.backward

    # The forward tree's distances are an exact potential for the search back from the end.
    shortest = shortest_path(trip, ends, leg_costs, limit, keeps_loops)
    virtual, potential = VirtualArcs(ends.arcs, leg_costs.by_virtual_arc), Potential(forward.distance)
    radius = grow_backward(entering, costs, virtual, potential, limit, backward, workspace.heap)

    arcs = np.empty(count_arcs(entering, backward) + len(ends.arcs), ARC)
    distances = np.zeros((2, backward.touched[0] + 2), np.float32)
    arc_count, vertex_count, refused = extract_corridor(
        entering,
        costs,
        virtual,
        forward,
        backward,
        limit,
        keeps_loops,
        workspace.local,
        arcs,
        distances,
    )
    is_timed = len(leg_costs.of_graph.timing.extras) > 0
    clear_surcharges(trip.metric.leaving, forward, costs.surcharges if is_timed else NO_SURCHARGES)
    arcs = arcs[:arc_count]
    trip.scenario.traversals(arcs["arc"].copy(), arcs["share"].copy(), out=arcs)
    return (
        corridor_of(arcs, *distances[:, :vertex_count]),
        min(shortest.radius, radius, refused),
        shortest,
    )
