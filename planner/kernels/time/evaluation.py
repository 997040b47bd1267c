"""Arrival-time distributions along a given route, exactly or as a bound."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Records
from planner.kernels.closures import NEVER
from planner.kernels.runtime.jit import brief_kernel, inlined, kernel, summing
from planner.kernels.runtime.simd import broadcast, load, store, total_of
from planner.kernels.runtime.timer import runs_out
from planner.kernels.time.aggregation import group_into
from planner.kernels.time.convolution import EXACT, LOWER, Arrivals, Scratch, clear, extend, move
from planner.kernels.time.crossing import counted_from, crossing_at
from planner.kernels.time.tables import MAX_TRIP_STEPS, Traffic

TOO_LONG, TOO_SLOW = -1, -2
MAX_MULTIPLY_ADDS = 5e10
# The most mass that a whole trip's tails lose to trimming, and that one arc's do in one regime.
TRIP_TRIM, ARC_TRIM = 8e-8, 1e-10
_TRIM_BLOCK = 16
# Where a regime's masses lie. Its `side` stays `EXACT` until states are merged: only then is the
# envelope needed.
FRONT = np.dtype(
    [(name, np.int64) for name in ("first", "last", "side", "is_empty")] + [("trimmed", np.float64)]
)


class Coarsening(NamedTuple):
    """Which bound to compute, and how to group the states at each node between the ends."""

    side: int
    max_states: int
    method: int


@kernel
def follow_path(
    traffic: Traffic,
    traversals: Records,
    trim: float,
    coarsening: Coarsening,
    supports: Ints,
    scratch: Scratch,
    line: Floats,
    masses: Floats,
    fronts: Records,
    span: tuple[int, int],
    timer: Floats,
) -> int:
    """Carry `masses`, by regime and over a span of steps, along a route. Return the last step or a failure.

    Each arc may `trim` so much off the slow tail, which joins the last arrival at the end.
    `line` and `fronts` begin zeroed, and success leaves `line` so. An exact run writes each arc's first
    and last entry, by regime, to `supports`; a run for a bound reads them.
    """
    for regime, front in enumerate(fronts):
        front.first, front.last, front.trimmed = trim_tails(masses[regime], span[0], span[1], trim)
        front.is_empty = masses[regime, front.last] + front.trimmed == 0.0
    work = 0.0
    # All regimes take an arc before any takes the next, as its tables lie together in memory.
    for i, traversal in enumerate(traversals):
        for regime, front in enumerate(fronts):
            if front.is_empty:
                continue
            now, first, last = masses[regime], front.first, front.last
            if coarsening.side == EXACT:
                supports[regime, i, 0], supports[regime, i, 1] = first, last
            elif group_into(now[first : last + 1], coarsening.max_states, coarsening.method, coarsening.side):
                front.side = coarsening.side
            farthest = max(last, supports[regime, i, 1])
            if front.side == LOWER:
                farthest = min(first, supports[regime, i, 0])
            entries = Arrivals(0, first, last)
            arc_work = work_to_extend(traffic, traversal, regime, entries)
            work += arc_work
            if work > MAX_MULTIPLY_ADDS or runs_out(timer, arc_work):
                return TOO_SLOW
            horizon = len(line) - 64
            first, last = extend(
                traffic, traversal, regime, now, entries, front.side, farthest, scratch, line, horizon
            )
            if first == NEVER or last > MAX_TRIP_STEPS:
                return TOO_LONG
            front.first, front.last, taken = trim_tails(line, first, last, trim)
            front.trimmed += taken
            clear(now, entries.first, entries.last)
            move(now, line, front.first, front.last)
    latest = 0
    for regime, front in enumerate(fronts):
        if not front.is_empty:
            masses[regime, front.last] += front.trimmed
            latest = max(latest, front.last)
    return latest


@kernel
def share_out_variance(
    traffic: Traffic, traversals: Records, probabilities: Floats, means: Floats, out: Floats
) -> None:
    """Add to `out` each arc's covariance with the whole trip, were every arc entered at its mean time.

    `means` is zeroed scratch, by arc and regime, with a last row for the sums.
    """
    elapsed = means[len(traversals)]
    # Regimes are taken side by side, so that their look-ups wait for memory together.
    for i, traversal in enumerate(traversals):
        for regime, probability in enumerate(probabilities):
            if probability:
                step = int(elapsed[regime] + 0.5)
                crossing = crossing_at(traffic, traversal, regime, step)
                atoms = slice(crossing.begin, crossing.end)
                mean, square = moments_of(
                    traffic.pmfs.steps[atoms], traffic.pmfs.masses[atoms], step - counted_from(crossing, step)
                )
                out[i] += probability * (square - mean**2)
                means[i, regime] = mean
                elapsed[regime] += mean
    overall = 0.0
    for regime, probability in enumerate(probabilities):
        overall += probability * elapsed[regime]
    for i in range(len(traversals)):
        for regime, probability in enumerate(probabilities):
            out[i] += probability * means[i, regime] * (elapsed[regime] - overall)


@brief_kernel
def mean_fixed_arrival(
    traffic: Traffic, traversals: Records, number: int, regime: int, step: int
) -> tuple[float, int]:
    """The mean arrival that a timetable fixes for an entry at `step`, or 0, and until when that holds."""
    crossing = crossing_at(traffic, traversals[number], regime, step)
    atoms = slice(crossing.begin, crossing.end)
    mean, _ = moments_of(traffic.pmfs.steps[atoms], traffic.pmfs.masses[atoms], 0)
    return mean * crossing.is_fixed, crossing.until


@summing
def moments_of(steps: Ints, masses: Floats, origin: int) -> tuple[float, float]:
    mean, square = 0.0, 0.0
    for atom in range(len(steps)):
        duration = float(steps[atom]) - origin
        mean, square = mean + masses[atom] * duration, square + masses[atom] * duration * duration
    return mean, square


@inlined
def work_to_extend(traffic: Traffic, traversal: np.record, regime: int, entries: Arrivals) -> float:
    states = entries.last - entries.first + 1.0
    if states < 4096:  # too few to matter, which spares the look-up
        return 16 * states
    crossing = crossing_at(traffic, traversal, regime, entries.first)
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
