"""Extend an arrival-time distribution over an edge (Liu 2002, equation 5), exactly or as a bound.

An upper CDF stays one only on a consistent edge, so bounds use the envelope of equation 9: an entry
gets the best of the arrival CDFs of all entries no earlier than itself. In terms of quantiles, each
slice of probability arrives no later than that same slice of any later entry. Within a period later
is never better, so only each later period's first entry counts. The lower CDF mirrors all this.
"""

from typing import NamedTuple

from planner.arrays import Floats, Ints
from planner.kernels.jit import helper, inlined
from planner.kernels.periods import crossing_at
from planner.kernels.simd import broadcast, load, store
from planner.kernels.tables import NEVER, Traffic

EXACT, UPPER, LOWER = 0, 1, -1
_BLOCK = 8


class Arrivals(NamedTuple):
    """The mass of step `t`, from `first` to `last`, is at `base + t` in some array."""

    base: int
    first: int
    last: int


class Leg(NamedTuple):
    profile: int
    share: float
    regime: int


class Envelope(NamedTuple):
    """Two rows of scratch, for the quantiles of the entries seen so far and for their successors."""

    steps: Ints
    masses: Floats


@helper
def extend(
    traffic: Traffic,
    leg: Leg,
    masses: Floats,
    entries: Arrivals,
    side: int,
    farthest_entry: int,
    envelope: Envelope,
    out: Floats,
    horizon: int,
) -> tuple[int, int]:
    """Add the arrivals up to `horizon` to `out`, by step, and return their first and last step.

    A bound allows for real entries as late (`UPPER`) or early (`LOWER`) as `farthest_entry`.
    """
    taps = traffic.taps
    first, last = NEVER, -1
    row, known = 0, 0
    step = entries.first if side == EXACT else farthest_entry
    while step >= entries.first if side == UPPER else step <= entries.last:
        crossing = crossing_at(traffic, leg.profile, leg.regime, leg.share, step)
        low, high = max(crossing.since, entries.first), min(crossing.until - 1, entries.last)
        extreme_entry = crossing.since if side == UPPER else crossing.until - 1
        step = crossing.since - 1 if side == UPPER else crossing.until
        is_needed_later = step >= entries.first if side == UPPER else step <= entries.last

        quantile, room, written = 0, envelope.masses[row, 0], 0
        for tap in range(crossing.begin, crossing.end):
            shift, left = taps.steps[tap], taps.masses[tap]
            while left > 0.0:
                # Take the slice of this tap that shares one quantile of the envelope.
                part = min(left, room) if quantile < known - 1 else left
                limit = envelope.steps[row, quantile] if known else (-1 if side == LOWER else NEVER)
                left, room = left - part, room - part
                if room <= 0.0 and quantile < known - 1:
                    quantile += 1
                    room = envelope.masses[row, quantile]

                if crossing.is_fixed:
                    limit = _better(side, limit, shift)
                    free_low, free_high = high + 1, high
                elif side == LOWER:
                    free_low, free_high = min(max(low, limit - shift), high + 1), high
                else:
                    free_low, free_high = low, max(min(high, limit - shift), low - 1)
                held = _sum(masses, entries.base, low, free_low - 1)
                held += _sum(masses, entries.base, free_high + 1, high)
                if held > 0.0 and limit <= horizon:
                    out[limit] += part * held
                    first, last = min(first, limit), max(last, limit)
                free_high = min(free_high, horizon - shift)
                if free_low <= free_high:
                    count = free_high - free_low + 1
                    add_scaled(out, free_low + shift, masses, entries.base + free_low, count, part)
                    first, last = min(first, free_low + shift), max(last, free_high + shift)

                if side != EXACT and is_needed_later:
                    if not crossing.is_fixed:
                        limit = _better(side, limit, extreme_entry + shift)
                    written = _append(envelope, 1 - row, written, limit, part)
        row, known = 1 - row, written
    return first, last


@inlined
def add_scaled(out: Floats, to: int, masses: Floats, source: int, count: int, factor: float) -> None:
    factors = broadcast(factor, _BLOCK)
    whole = count - count % _BLOCK
    for i in range(0, whole, _BLOCK):
        store(out, to + i, load(out, to + i, _BLOCK) + factors * load(masses, source + i, _BLOCK))
    for i in range(whole, count):
        out[to + i] += factor * masses[source + i]


@inlined
def _better(side: int, one: int, other: int) -> int:
    return max(one, other) if side == LOWER else min(one, other)


@inlined
def _sum(masses: Floats, base: int, first: int, last: int) -> float:
    total = 0.0
    for step in range(first, last + 1):
        total += masses[base + step]
    return total


@inlined
def _append(envelope: Envelope, row: int, count: int, step: int, mass: float) -> int:
    if count and envelope.steps[row, count - 1] == step:
        envelope.masses[row, count - 1] += mass
        return count
    envelope.steps[row, count], envelope.masses[row, count] = step, mass
    return count + 1
