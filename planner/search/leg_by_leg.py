"""Bound a trip with many stops by dynamic programming over its legs, from the last to the first.

One corridor for the whole trip must give each leg the slack of all, and so grows to the whole map. Here each
leg has a small corridor of its own. In each regime, a backward pass over it turns the value function at the
leg's end into that at its start, and a Chernoff bound covers the routes outside it.

A reference route tells at which steps the value functions matter, and so how tight each must be. The bound
is true whatever that route is.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Longs
from planner.graph.paths import Leg
from planner.kernels.closures import NEVER
from planner.kernels.runtime.rounding import ROUND_UP
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.corridor import SOURCE
from planner.kernels.search.envelope import fill_envelope
from planner.kernels.search.utility import Utility
from planner.kernels.search.value_function import Precision
from planner.kernels.time.weights import LEAST_WEIGHT, MEAN_WEIGHT, THETAS
from planner.search.corridor import extract_leg
from planner.search.distances import OutOfTimeError, log_odds_within, measure, weigh
from planner.search.shortest_paths import LegCosts, lengths_by_direction, weight_costs
from planner.search.trip import LegBounds, LegEnds, Trip, only_direction
from planner.search.value_function import iterate
from planner.traffic.arrivals import Piece, joined
from planner.traffic.evaluation import Candidate
from planner.traffic.memory import OutOfBudgetError
from planner.traffic.stops import Stop

_EARLY_TAIL = 1e-7
# Values are kept for so many multiples of 1 / θ before the reference's first arrival. The Chernoff bound
# then gives the steps before them a chance of exp(−14).
_LEAD = 14.0
_LEAST_WEIGHT_SHARE = 0.9  # θ is the largest whose weight is still this share of the mean
_FIRST_STRETCH, _MOST_PASSES = 1.15, 3


class Curve(NamedTuple):
    """A value function in one regime: `ceiling` before `first`, then `values`, then the last of those."""

    first: int
    values: Floats
    ceiling: float

    def at(self, steps: Longs) -> Floats:
        return np.append(self.ceiling, self.values)[np.clip(steps - self.first + 1, 0, len(self.values))]


def bound_leg_by_leg(trip: Trip, reference: Candidate, utility: Utility, margin: float) -> float:
    """For leaving at the trip's start or later. Raises `OutOfTimeError` at the limit."""
    has_utility = utility.shortening[: len(trip.probabilities)] < utility.maximum
    regimes = np.flatnonzero(trip.probabilities * has_utility).tolist()
    allowance = trip.options.leg_by_leg_share * margin / len(trip.legs)
    return sum(
        trip.probabilities[regime]
        * _Regime(trip, reference, utility, regime, allowance / trip.probabilities[regime]).bound()
        for regime in regimes
    )


class _Regime:
    def __init__(
        self, trip: Trip, reference: Candidate, utility: Utility, regime: int, allowance: float
    ) -> None:
        """`allowance` is about how much each approximation may add to the bound, in each leg."""
        self._trip, self._utility, self._regime, self._allowance = trip, utility, regime, allowance
        self._horizon = utility.horizon - int(utility.shortening[regime])
        self._maximum = utility.maximum - float(utility.shortening[regime])
        self._path, whole_trip = reference.path, [Piece(0, reference.masses)]
        self._pieces = [*reference.stop_arrivals, whole_trip]

    def bound(self) -> float:
        trip = self._trip
        steps, _ = arrivals = self._arrivals(len(trip.legs) - 1)
        values = np.where(
            steps <= self._utility.deadline, self._maximum, np.maximum(self._horizon - steps, 0.0)
        )
        curves = [Curve(int(steps[0]), values, self._maximum)]  # by direction
        for number in range(len(trip.legs) - 1, 0, -1):
            stop, at_end, arrivals = trip.scenario.stops[number - 1], arrivals, self._arrivals(number - 1)
            dwell = self._dwell(stop)
            waited = stop.released(trip.scenario.grid, arrivals[0])
            ready = np.bincount(waited - waited[0], arrivals[1]).astype(np.float64)
            departures = np.convolve(ready, dwell.masses[0])
            leaving = self._over_leg(number, curves, int(waited[0]) + dwell.first, departures, at_end)
            curves = [self._over_stop(stop, dwell, curve, arrivals[0]) for curve in leaving]
        return float(self._over_leg(0, curves, 0, np.ones(1), arrivals)[0].values[0])

    def _arrivals(self, number: int) -> tuple[Longs, Floats]:
        """The steps at which to keep the values at a leg's end, and the reference's chance of each."""
        pieces = [piece.between(0, self._horizon + 1) for piece in self._pieces[number]]
        first = min(piece.first for piece in pieces)
        own = [Piece(piece.first, piece.masses[self._regime, None]) for piece in pieces if piece.masses.size]
        masses = joined(own, 1, first)[0] / self._trip.probabilities[self._regime]
        cdf, first = masses.cumsum(), min(first, self._horizon + 1)
        earliest = first + int(cdf.searchsorted(_EARLY_TAIL))
        latest = first + int(cdf.searchsorted(1 - self._allowance / self._maximum))
        latest = self._horizon + 1 if latest == first + len(cdf) else latest
        if number < len(stops := self._trip.scenario.stops) and stops[number].shuts:
            earliest = min(earliest, stops[number].waits_from(self._trip.scenario.grid) or earliest)
        steps = np.arange(max(min(earliest, latest) - ceil(_LEAD / THETAS[self._theta_index]), 0), latest + 1)
        is_known = (steps >= first) & (steps < first + len(masses))
        return steps, np.where(is_known, masses[np.clip(steps - first, 0, len(masses) - 1)], 0.0)

    @cached_property
    def _theta_index(self) -> int:
        totals = self._trip.weights_of(
            Leg(self._path.arcs, self._path.shares), self._trip.span_bounds(0, [0])
        )
        own = totals[self._regime, :LEAST_WEIGHT]
        return max(int(np.count_nonzero(own >= _LEAST_WEIGHT_SHARE * own[MEAN_WEIGHT])) - 1, MEAN_WEIGHT + 1)

    def _dwell(self, stop: Stop) -> Piece:
        whole, fraction = divmod(stop.fixed_dwell(self._trip.scenario.grid), 1)
        return Piece(int(whole), np.convolve([1 - fraction, fraction], stop.service_masses)[None])

    def _over_stop(self, stop: Stop, dwell: Piece, leaving: Curve, steps: Longs) -> Curve:
        """The values of arriving at a stop, from those of leaving it."""
        grid = self._trip.scenario.grid
        waited = stop.released(grid, steps)
        later = leaving.at(np.arange(waited[0] + dwell.first, waited[-1] + dwell.end))
        values = np.correlate(later, dwell.masses[0])[waited - waited[0]]
        ceiling = (
            float(values[0])
            if not stop.waits_from(grid) and steps[0] <= stop.opens(grid)
            else leaving.ceiling
        )
        if self._trip.must_meet_windows:
            values = np.where(steps <= stop.closes(grid), values, 0.0)
        return Curve(int(steps[0]), values, ceiling)

    def _over_leg(
        self, number: int, ending: list[Curve], first: int, departures: Floats, arrivals: tuple[Longs, Floats]
    ) -> list[Curve]:
        """The values of beginning a leg, from those of ending it, each by direction.

        `departures` are the reference's chances of beginning it at each step from `first`.
        """
        trip, ends, ceiling = self._trip, self._trip.legs[number], max(curve.ceiling for curve in ending)
        best = np.max([curve.values for curve in ending], axis=0)
        if ceiling - arrivals[1] @ best - (1 - arrivals[1].sum()) * best[-1] <= self._allowance:
            return [Curve(first, np.array([ceiling]), ceiling)] * ends.direction_counts[0]  # time is to spare
        if is_over(trip.timer):
            raise OutOfTimeError
        horizon = int(arrivals[0][-1])
        bounds = trip.leg_bounds(ends, first, [horizon])
        chosen = self._regime, self._theta_index
        by_virtual_arc = bounds.by_virtual_arc[:, *chosen].copy()
        costs = weight_costs(trip, bounds.span.column(*chosen), by_virtual_arc, self._theta_index, horizon)
        leg = _Leg(
            trip, ends, bounds, self._regime, first + np.arange(len(departures)), departures, self._allowance
        )
        envelopes = [_envelope(curve, THETAS[self._theta_index]) for curve in ending]

        starting = []
        for start, lengths in enumerate(lengths_by_direction(trip, ends, costs)):
            # A vehicle that comes after the horizon has the last value, by whatever way it comes.
            inside = outside = np.full(len(departures), best[-1])
            for end in np.argsort(lengths).tolist():
                charges = map(only_direction, (start, end), ends.direction_counts)
                own = LegCosts(costs.of_graph, ends.charged(costs.by_virtual_arc, *charges))
                inside, covered = leg.widen(own, ending[end], envelopes[end], inside, lengths[end])
                outside = np.maximum(outside, leg.outside(envelopes[end], covered))
            starting.append(Curve(first, np.minimum(np.maximum(inside, outside), ceiling), ceiling))
        return starting


@dataclass(frozen=True)
class _Leg:
    """One leg in one regime."""

    trip: Trip
    ends: LegEnds
    bounds: LegBounds
    regime: int
    steps: Longs  # at which it is begun
    chances: Floats  # of those steps, on the reference route
    allowance: float

    def outside(self, envelope: Curve, length: float) -> Floats:
        """By step, a bound for the routes whose weight is at least `length`."""
        return envelope.at(self.steps + int(min(length, NEVER)))

    def widen(
        self, costs: LegCosts, ending: Curve, envelope: Curve, inside: Floats, length: float
    ) -> tuple[Floats, float]:
        """Pass over ever wider corridors until the routes outside add little to the values `inside`.

        `length` is the least of any route. Return the new values, and the least length of one left outside.
        """
        most = length + self.trip.options.leg_by_leg_slack_s / self.trip.scenario.grid.step_s
        for attempt in range(_MOST_PASSES):
            if length >= most or self._excess(envelope, length, inside) <= self.allowance:
                break
            limit = _FIRST_STRETCH * length + 1
            if attempt:
                lengths = range(int(length), int(most))
                limit = lengths.start + bisect_left(
                    lengths, True, key=lambda own: self._excess(envelope, own, inside) <= self.allowance
                )
            try:
                values, refused = self._pass(costs, ending, limit)
            except OutOfBudgetError:  # the Chernoff bound then covers more routes
                self.trip.workspace.arena.ran_out = True
                break
            inside, length = np.maximum(inside, values), max(refused, limit)
        return inside, length

    def _excess(self, envelope: Curve, length: float, inside: Floats) -> float:
        return float(self.chances @ np.maximum(self.outside(envelope, length) - inside, 0.0))

    def _pass(self, costs: LegCosts, ending: Curve, limit: float) -> tuple[Floats, float]:
        """By step, a bound for the routes up to `limit`, and the least length of a longer one."""
        trip, last_value = self.trip, float(ending.values[-1])
        trip.workspace.arena.rewind()
        corridor, refused, _ = extract_leg(trip, self.ends, costs, limit, keeps_loops=False)
        if ending.ceiling <= last_value:
            return np.full(len(self.steps), last_value), refused
        is_own = (np.arange(len(trip.probabilities)) == self.regime).astype(np.float64)
        regimes = is_own.nonzero()[0]
        distances = measure(trip, weigh(trip, corridor, self.bounds, regimes), regimes)
        distances.from_source[:] += self.steps[0]

        horizon = ending.first + len(ending.values) - 1
        utility = Utility(horizon, ending.ceiling - last_value, horizon)
        at_sink = (np.append(ending.ceiling, ending.values) - last_value).astype(np.float32)
        allowance = min(self.allowance, utility.maximum) / 4
        precision = Precision(log_odds_within(allowance, utility, is_own, 1), allowance)
        _, u = iterate(trip, corridor, distances, is_own, utility, 0.0, precision, at_sink)
        values = np.zeros(len(self.steps))
        if u.is_reached[SOURCE]:
            offset, first, size = u.domains[SOURCE, self.regime].tolist()
            values = np.append(u.values[offset : offset + size], 0.0)[np.clip(self.steps - first, 0, size)]
        return values * ROUND_UP + allowance + u.residual.sum() + last_value, refused


def _envelope(curve: Curve, theta: float) -> Curve:
    values = np.concatenate([[curve.ceiling], curve.values, np.full(ceil(_LEAD / theta), curve.values[-1])])
    fill_envelope(values, theta, envelope := np.empty(len(values)))
    return Curve(curve.first - 1, envelope, curve.ceiling)
