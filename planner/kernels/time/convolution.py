"""Extend an arrival-time distribution over an arc (Liu 2002, equation 5), exactly or as a bound.

An upper CDF stays one only on a consistent edge, so bounds use the envelope of equation 9: an entry
gets the best of the arrival CDFs of all entries no earlier than itself. In terms of quantiles, each
slice of probability arrives no later than that same slice of any later entry. Within a period later
is never better, so only each later period's first entry counts. The lower CDF mirrors all this.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.kernels.closures import NEVER
from planner.kernels.runtime.jit import helper, inlined, unsigned
from planner.kernels.runtime.simd import broadcast, load, store
from planner.kernels.time.crossing import Crossing, counted_from, crossing_at
from planner.kernels.time.tables import PmfCache, Traffic

EXACT, UPPER, LOWER = 0, 1, -1
_BLOCK, _WIDE = 8, 32


class Arrivals(NamedTuple):
    """The mass of step `t`, from `first` to `last`, is at `base + t` in some array."""

    base: int
    first: int
    last: int


class Scratch(NamedTuple):
    """`steps` and `masses` have two rows: the envelope's quantiles so far, and their successors."""

    steps: Ints
    masses: Floats
    padded: Floats  # one period's entries, between two blocks of zeros


@inlined
def extend(
    traffic: Traffic,
    traversal: np.record,
    regime: int,
    masses: Floats,
    entries: Arrivals,
    side: int,
    farthest_entry: int,
    scratch: Scratch,
    out: Floats,
    horizon: int,
) -> tuple[int, int]:
    """Add the arrivals up to `horizon` to `out`, by step, and return their first and last step.

    A bound allows for real entries as late (`UPPER`) or early (`LOWER`) as `farthest_entry`.
    """
    first, last = NEVER, -1
    row, known = 0, 0
    step = entries.first if side == EXACT else farthest_entry
    while step >= entries.first if side == UPPER else step <= entries.last:
        crossing = crossing_at(traffic, traversal, regime, step)
        low, high = max(crossing.since, entries.first), min(crossing.until - 1, entries.last)
        part = Arrivals(entries.base, low, high)
        reached = (NEVER, -1)
        if low <= high and (known or crossing.is_fixed):
            limits = (scratch.steps[row, :known], scratch.masses[row, :known])
            reached = _add_limited(traffic.pmfs, crossing, masses, part, side, limits, out, horizon)
        elif low <= high:
            reached = _add_shifted(traffic.pmfs, crossing, masses, part, scratch.padded, out, horizon)
        first, last = min(first, reached[0]), max(last, reached[1])
        step = crossing.since - 1 if side == UPPER else crossing.until
        if side != EXACT and (step >= entries.first if side == UPPER else step <= entries.last):
            row, known = 1 - row, _widen_envelope(traffic.pmfs, crossing, side, scratch, row, known)
    return first, last


@inlined
def _add_shifted(
    pmfs: PmfCache,
    crossing: Crossing,
    masses: Floats,
    entries: Arrivals,
    padded: Floats,
    out: Floats,
    horizon: int,
) -> tuple[int, int]:
    """The plain convolution, a block of arrivals at a time."""
    count = entries.last - entries.first + 1
    copy(padded, _WIDE, masses, entries.base + entries.first, count)
    store(padded, _WIDE + count, broadcast(0.0, _WIDE))
    first = entries.first + pmfs.steps[crossing.begin]
    last = min(entries.last + pmfs.steps[crossing.end - 1], horizon)
    begin = crossing.begin
    for block in range(first, last + 1, _WIDE):
        while entries.last + pmfs.steps[begin] < block:
            begin += 1
        total = load(out, block, _WIDE)
        for atom in range(unsigned(begin), unsigned(crossing.end)):
            at = block - pmfs.steps[atom] - entries.first + _WIDE
            if at <= 0:
                break
            total = total + broadcast(pmfs.masses[atom], _WIDE) * load(padded, at, _WIDE)
        store(out, block, total)
    if last == horizon:
        store(out, horizon + 1, broadcast(0.0, _WIDE))
    return (first, last) if first <= last else (NEVER, -1)


@helper
def _add_limited(
    pmfs: PmfCache,
    crossing: Crossing,
    masses: Floats,
    entries: Arrivals,
    side: int,
    limits: tuple[Ints, Floats],
    out: Floats,
    horizon: int,
) -> tuple[int, int]:
    """The convolution in which no slice of probability arrives past its limit in the envelope."""
    first, last = NEVER, -1
    base, low, high = entries
    for shift, limit, weight in _slices(pmfs, crossing, side, limits):
        if crossing.is_fixed:
            limit = _better(side, limit, shift)
            free_low, free_high = high + 1, high
        elif side == LOWER:
            free_low, free_high = min(max(low, limit - shift), high + 1), high
        else:
            free_low, free_high = low, max(min(high, limit - shift), low - 1)
        held = masses[base + low : base + free_low].sum()
        held += masses[base + free_high + 1 : base + high + 1].sum()
        if held > 0.0 and limit <= horizon:
            out[limit] += weight * held
            first, last = min(first, limit), max(last, limit)
        free_high = min(free_high, horizon - shift)
        if free_low <= free_high:
            add_scaled(out, free_low + shift, masses, base + free_low, free_high - free_low + 1, weight)
            first, last = min(first, free_low + shift), max(last, free_high + shift)
    return first, last


@helper
def _widen_envelope(
    pmfs: PmfCache, crossing: Crossing, side: int, scratch: Scratch, row: int, known: int
) -> int:
    """Write to the other row the envelope with this period's extreme entry in it. Return its size."""
    entry = counted_from(crossing, crossing.since if side == UPPER else crossing.until - 1)
    steps, masses, count = scratch.steps[1 - row], scratch.masses[1 - row], 0
    limits = (scratch.steps[row, :known], scratch.masses[row, :known])
    for shift, limit, weight in _slices(pmfs, crossing, side, limits):
        arrival = _better(side, limit, entry + shift)
        if count == 0 or steps[count - 1] != arrival:
            steps[count], masses[count] = arrival, 0.0
            count += 1
        masses[count - 1] += weight
    return count


@helper
def _slices(
    pmfs: PmfCache, crossing: Crossing, side: int, limits: tuple[Ints, Floats]
) -> Iterator[tuple[int, int, float]]:
    """Pair the quantiles of a crossing with those of the envelope: an atom's step, its limit, a mass."""
    steps, masses = limits
    quantile, final = 0, len(steps) - 1
    unpaired = masses[0] if final > 0 else np.inf
    for atom in range(crossing.begin, crossing.end):
        left = pmfs.masses[atom]
        while left > 0.0:
            weight = min(left, unpaired)
            limit = steps[quantile] if final >= 0 else (-1 if side == LOWER else NEVER)
            yield pmfs.steps[atom], limit, weight
            left, unpaired = left - weight, unpaired - weight
            if unpaired <= 0.0:
                quantile += 1
                unpaired = masses[quantile] if quantile < final else np.inf


@inlined
def clear(masses: Floats, first: int, last: int) -> None:
    """Zero an array that holds nothing outside `[first, last]`."""
    for step in range(first, last + 1, _BLOCK):
        store(masses, step, broadcast(0.0, _BLOCK))


@inlined
def move(out: Floats, masses: Floats, first: int, last: int) -> None:
    """Move an array that holds nothing outside `[first, last]` into a zeroed one, and zero it."""
    for step in range(first, last + 1, _BLOCK):
        store(out, step, load(masses, step, _BLOCK))
        store(masses, step, broadcast(0.0, _BLOCK))


@inlined
def copy(out: Floats, to: int, masses: Floats, source: int, count: int) -> None:
    whole = count - count % _BLOCK
    for i in range(0, whole, _BLOCK):
        store(out, to + i, load(masses, source + i, _BLOCK))
    for i in range(whole, count):
        out[to + i] = masses[source + i]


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
