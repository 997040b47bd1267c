"""What a leg's length on one Chernoff weight says of a route's expected utility."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Singles
from planner.kernels.graph.dijkstra import Timing
from planner.kernels.search.blending import blend_weights
from planner.kernels.search.utility import Scale, Utility, bound_for_length, length_limit
from planner.kernels.time.weights import MEAN_WEIGHT, THETAS
from planner.search.shortest_paths import LegCosts
from planner.search.trip import LegBounds, Trip
from planner.traffic.lower_bounds import SLOT_S
from planner.traffic.span_bounds import SpanBounds

# In a blend, a regime counts for at most this multiple of its usual share.
BLEND_SPREAD = 1.15


class Cut(NamedTuple):
    utility: Utility
    probabilities: Floats
    scale: Scale
    costs: LegCosts
    allowance: float = 0.0

    def limit(self, cutoff: float, guess: float) -> float:
        """A length past which no route beats the cutoff."""
        return length_limit(self.utility, self.probabilities, self.scale, cutoff - self.allowance, guess, inf)

    def bound(self, length: float) -> float:
        """For the routes that are at least this long."""
        return bound_for_length(self.utility, self.probabilities, self.scale, length) + self.allowance


def blend_caps(span: SpanBounds, probabilities: Floats) -> Singles:
    """By regime, somewhat more than its usual share of a blend."""
    totals = span.kept(("totals",), lambda: span.by_regime(MEAN_WEIGHT).sum(axis=1))
    return np.maximum(BLEND_SPREAD * totals / max(totals @ probabilities, 1e-9), 1).astype(np.float32)


def blended(bounds: LegBounds, probabilities: Floats, caps: Singles, k: int) -> tuple[Singles, Singles]:
    """The weights at `THETAS[k]`, by profile and by virtual arc."""

    def blend(weights: Singles) -> Singles:
        blend_weights(weights, probabilities, caps, out := np.empty(weights.shape[1], np.float32))
        return out

    span = bounds.span
    by_profile = span.kept(("blend", probabilities.tobytes(), k), lambda: blend(span.by_regime(k)))
    return by_profile, blend(bounds.by_virtual_arc[:, :, k].T.copy())


def by_the_clock(trip: Trip, cut: Cut, span: SpanBounds, base: int, cutoff: float, length: float) -> Cut:
    """The cut of a trip's only leg, with each arc weighed over just the times at which it can matter.

    A vehicle is seldom anywhere much sooner than the distance there, and seldom in time if it is later
    than the potential allows. Each has a chance of at most exp(−θ × the steps by which it strays).
    """
    utility, scale, options, grid = cut.utility, cut.scale, trip.options, trip.scenario.grid
    slots = int(span.lengths_s.max()) // SLOT_S
    if slots < options.timed_slots or slots * span.profile_count > options.timed_weights:
        return cut
    if (limit := cut.limit(cutoff, length)) == inf:
        return cut
    extras, ratios = trip.metric.lower_bounds.by_slot(trip.workspace, span, base, scale.theta_index)
    ratios, maxima = np.minimum(ratios, scale.ratios), utility.maximum - utility.shortening[: len(ratios)]
    # The cut says nothing of a regime that is so fast, so its times need not be followed.
    is_bounded = (ratios * limit > utility.deadline) | (utility.horizon > utility.deadline)
    probabilities = cut.probabilities * is_bounded
    granted, in_doubt = float((cut.probabilities - probabilities) @ maxima), float(probabilities @ maxima)
    allowance = options.timed_loss * min(cutoff - granted, granted + in_doubt - cutoff)
    if allowance <= 0:
        return cut
    luck = log(2 * in_doubt / allowance) / THETAS[scale.theta_index]
    start, slots_per_step = grid.start.timestamp() // 1 % SLOT_S / SLOT_S, grid.step_s / SLOT_S
    timing = Timing(
        extras,
        trip.surcharges,
        earliest=start - (luck + 1) * slots_per_step,
        latest=start + (utility.horizon + luck + 1) * slots_per_step,
        pace=float(ratios[probabilities > 0].min()) * slots_per_step,
    )
    of_graph = cut.costs.of_graph._replace(surcharges=trip.workspace.surcharges, timing=timing)
    costs = LegCosts(of_graph, cut.costs.by_virtual_arc)
    return Cut(utility, probabilities, scale._replace(ratios=ratios), costs, granted + allowance)
