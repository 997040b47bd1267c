"""Arrival-time distributions along a given route, exactly or as a bound."""

from typing import NamedTuple

from planner.arrays import Floats, Ints
from planner.kernels.extension import EXACT, LOWER, Arrivals, Leg, Scratch, clear, copy, extend
from planner.kernels.grouping import group_into
from planner.kernels.jit import inlined, kernel, summing
from planner.kernels.periods import crossing_at
from planner.kernels.tables import MAX_TRIP_STEPS, NEVER, Traffic

TOO_LONG, TOO_SLOW = -1, -2
MAX_MULTIPLY_ADDS = 5e10
# A state at either end with less mass than this is folded into its neighbour.
_FOLDED_MASS = 2e-11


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
    start: Floats,
    coarsening: Coarsening,
    supports: Ints,
    scratch: Scratch,
    lines: Floats,
    end: Floats,
) -> int:
    """Carry the masses in `start`, by regime and step, to `end`. Return the last step or a failure.

    `lines` and `end` begin zeroed, and success leaves `lines` so. An exact run writes each leg's first
    and last entry, by regime, to `supports`; a run for a bound reads them.
    """
    latest, work = 0, 0.0
    for regime in range(len(start)):
        if start[regime].sum() == 0.0:
            continue
        now, then = lines[0], lines[1]
        copy(now, 0, start[regime], 0, start.shape[1])
        first, last = fold_tails(now, 0, start.shape[1] - 1)
        side = EXACT  # until a state has moved, the real edges serve
        for i in range(len(profiles)):
            if coarsening.side == EXACT:
                supports[regime, i, 0], supports[regime, i, 1] = first, last
            elif group_into(now[first : last + 1], coarsening.max_states, coarsening.method, coarsening.side):
                side = coarsening.side
            farthest = max(last, supports[regime, i, 1])
            if side == LOWER:
                farthest = min(first, supports[regime, i, 0])
            leg, entries = Leg(profiles[i], shares[i], regime), Arrivals(0, first, last)
            work += work_to_extend(traffic, leg, entries)
            if work > MAX_MULTIPLY_ADDS:
                return TOO_SLOW
            first, last = extend(traffic, leg, now, entries, side, farthest, scratch, then, len(then) - 64)
            clear(now, entries.first, entries.last)
            now, then = then, now
            if first == NEVER or last > MAX_TRIP_STEPS:
                return TOO_LONG
            first, last = fold_tails(now, first, last)
        copy(end[regime], first, now, first, last - first + 1)
        clear(now, first, last)
        latest = max(latest, last)
    return latest


@kernel
def share_out_variance(
    traffic: Traffic, profiles: Ints, shares: Floats, probabilities: Floats, scratch: Floats, out: Floats
) -> None:
    """Add to `out` each leg's covariance with the whole trip, were every leg entered at its mean time."""
    overall, means = 0.0, scratch[: len(probabilities) * len(profiles)]
    for regime, probability in enumerate(probabilities):
        elapsed = 0.0
        for i in range(len(profiles) if probability else 0):
            step = int(elapsed + 0.5)
            crossing = crossing_at(traffic, profiles[i], regime, shares[i], step)
            taps = slice(crossing.begin, crossing.end)
            mean, square = _moments(
                traffic.taps.steps[taps], traffic.taps.masses[taps], step * crossing.is_fixed
            )
            out[i] += probability * (square - mean**2)
            means[regime * len(profiles) + i] = mean
            elapsed += mean
        overall += probability * elapsed
    for regime, probability in enumerate(probabilities):
        legs = means[regime * len(profiles) : (regime + 1) * len(profiles)]
        lateness = legs.sum() - overall
        for i in range(len(profiles) if probability else 0):
            out[i] += probability * legs[i] * lateness


@summing
def _moments(steps: Ints, masses: Floats, origin: int) -> tuple[float, float]:
    mean, square = 0.0, 0.0
    for tap in range(len(steps)):
        duration = float(steps[tap]) - origin
        mean, square = mean + masses[tap] * duration, square + masses[tap] * duration * duration
    return mean, square


@inlined
def work_to_extend(traffic: Traffic, leg: Leg, entries: Arrivals) -> float:
    states = entries.last - entries.first + 1.0
    if states < 4096:  # too few to matter, which spares the look-up
        return 16 * states
    crossing = crossing_at(traffic, leg.profile, leg.regime, leg.share, entries.first)
    return states * (crossing.end - crossing.begin)


@inlined
def fold_tails(masses: Floats, first: int, last: int) -> tuple[int, int]:
    while first < last and masses[first] < _FOLDED_MASS:
        masses[first + 1] += masses[first]
        masses[first] = 0.0
        first += 1
    while first < last and masses[last] < _FOLDED_MASS:
        masses[last - 1] += masses[last]
        masses[last] = 0.0
        last -= 1
    return first, last
