"""The arrival-time distribution of a given route, or a bound on it."""

from typing import NamedTuple

from planner.arrays import Floats, Ints
from planner.kernels.extension import EXACT, LOWER, Arrivals, Leg, Scratch, add_scaled, extend
from planner.kernels.grouping import group_into
from planner.kernels.jit import inlined, kernel
from planner.kernels.periods import crossing_at
from planner.kernels.tables import MAX_TRIP_STEPS, NEVER, Traffic

TOO_LONG, TOO_SLOW = -1, -2
_MAX_MULTIPLY_ADDS = 5e10
# The mass that each edge may fold in at either end; a thousand edges stay within 1e-7.
_FOLDED_MASS = 1e-10


class Coarsening(NamedTuple):
    """Which bound to compute, and how to group the states at each node between the ends."""

    side: int
    max_states: int
    method: int


@kernel
def follow_route(
    traffic: Traffic,
    profiles: Ints,
    shares: Floats,
    regime_probabilities: Floats,
    coarsening: Coarsening,
    supports: Ints,
    scratch: Scratch,
    lines: Floats,
) -> int:
    """Add the route's masses, by step, to `lines[2]`, and return the last step or a failure.

    `lines` begins zeroed, and success leaves its first two rows so. An exact run writes each leg's first
    and last entry, by regime, to `supports`; a run for a bound reads them.
    """
    latest, work = 0, 0.0
    for regime, probability in enumerate(regime_probabilities):
        if probability == 0.0:
            continue
        now, then = lines[0], lines[1]
        now[0], first, last = 1.0, 0, 0
        side = EXACT  # until a state has moved, the real edges serve
        for i in range(len(profiles)):
            if coarsening.side == EXACT:
                supports[regime, i, 0], supports[regime, i, 1] = first, last
            elif group_into(now[first : last + 1], coarsening.max_states, coarsening.method, coarsening.side):
                side = coarsening.side
            farthest = max(last, supports[regime, i, 1])
            if side == LOWER:
                farthest = min(first, supports[regime, i, 0])
            crossing = crossing_at(traffic, profiles[i], regime, shares[i], first)
            work += (last - first + 1) * (crossing.end - crossing.begin)
            if work > _MAX_MULTIPLY_ADDS:
                return TOO_SLOW
            leg, entries = Leg(profiles[i], shares[i], regime), Arrivals(0, first, last)
            first, last = extend(traffic, leg, now, entries, side, farthest, scratch, then, NEVER)
            now[entries.first : entries.last + 1] = 0.0
            now, then = then, now
            first, last = _fold_tails(now, first, last)
            if last > MAX_TRIP_STEPS:
                return TOO_LONG
        add_scaled(lines[2], first, now, first, last - first + 1, probability)
        now[first : last + 1] = 0.0
        latest = max(latest, last)
    return latest


@inlined
def _fold_tails(masses: Floats, first: int, last: int) -> tuple[int, int]:
    while first < last and masses[first] < _FOLDED_MASS:
        masses[first + 1] += masses[first]
        masses[first] = 0.0
        first += 1
    while first < last and masses[last] < _FOLDED_MASS:
        masses[last - 1] += masses[last]
        masses[last] = 0.0
        last -= 1
    return first, last
