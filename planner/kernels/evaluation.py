"""Arrival-time distributions along a given route, exactly or as a bound."""

from typing import NamedTuple

from planner.arrays import Floats, Ints
from planner.kernels.extension import EXACT, LOWER, Arrivals, Leg, Scratch, clear, copy, extend
from planner.kernels.grouping import group_into
from planner.kernels.jit import inlined, kernel, summing
from planner.kernels.periods import crossing_at
from planner.kernels.simd import broadcast, load, store, total_of
from planner.kernels.tables import MAX_TRIP_STEPS, NEVER, Traffic

TOO_LONG, TOO_SLOW = -1, -2
MAX_MULTIPLY_ADDS = 5e10
# The most mass that a whole trip's tails lose to trimming, and that one leg's do in one regime.
TRIP_TRIM, LEG_TRIM = 8e-8, 1e-10
_TRIM_BLOCK = 16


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
    trim: float,
    coarsening: Coarsening,
    supports: Ints,
    scratch: Scratch,
    lines: Floats,
    end: Floats,
) -> int:
    """Carry the masses in `start`, by regime and step, to `end`. Return the last step or a failure.

    Each leg may `trim` so much off the slow tail, which joins the last arrival at the end.
    `lines` and `end` begin zeroed, and success leaves `lines` so. An exact run writes each leg's first
    and last entry, by regime, to `supports`; a run for a bound reads them.
    """
    latest, work = 0, 0.0
    for regime in range(len(start)):
        if start[regime].sum() == 0.0:
            continue
        now, then = lines[0], lines[1]
        copy(now, 0, start[regime], 0, start.shape[1])
        first, last, trimmed = trim_tails(now, 0, start.shape[1] - 1, trim)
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
            first, last, taken = trim_tails(now, first, last, trim)
            trimmed += taken
        now[last] += trimmed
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
def trim_tails(masses: Floats, first: int, last: int, most: float) -> tuple[int, int, float]:
    """Take less than `most` off the slow tail, and return what is left and the mass taken.

    The fast tail is thin and short, and is folded in.
    """
    while first < last and masses[first] < most / 16:
        masses[first + 1] += masses[first]
        masses[first] = 0.0
        first += 1
    taken = 0.0
    while last - first >= _TRIM_BLOCK:
        block = total_of(load(masses, last + 1 - _TRIM_BLOCK, _TRIM_BLOCK))
        if taken + block >= most:
            break
        taken, last = taken + block, last - _TRIM_BLOCK
        store(masses, last + 1, broadcast(0.0, _TRIM_BLOCK))
    while first < last and taken + masses[last] < most:
        taken += masses[last]
        masses[last] = 0.0
        last -= 1
    return first, last, taken
