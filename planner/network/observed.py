"""What a fit saw of each edge, by hour of the week. It is kept to be shown, and no search reads it."""

from collections.abc import Iterable

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged, offsets

HOURS = 168
OBSERVED_HOUR = np.dtype([("hour", np.uint8), ("count", np.uint32), ("mean_s", np.float32)])
_EPOCH_HOUR = 72  # 1970 began on a Thursday
Crossings = tuple[Ints | Longs, Longs, Floats, Floats]  # edges, local clock times, seconds and shares driven


def unobserved(edge_count: int) -> Ragged:
    return Ragged(np.zeros(edge_count + 1, np.int64), np.empty(0, OBSERVED_HOUR))


def by_hour(batches: Iterable[Crossings], edge_count: int) -> Ragged:
    """For each edge, the hours that have crossings. Parts of an edge add up to whole crossings."""
    sums = [
        _summed(edge.astype(np.int64) * HOURS + (clock_s // 3600 + _EPOCH_HOUR) % HOURS, seconds, shares)
        for edge, clock_s, seconds, shares in batches
    ]
    cell, seconds, shares = _summed(*map(np.concatenate, zip(*sums, strict=True)))
    is_kept = shares > 0.5
    cell, seconds, shares = cell[is_kept], seconds[is_kept], shares[is_kept]
    hours = np.empty(len(cell), OBSERVED_HOUR)
    hours["hour"], hours["count"], hours["mean_s"] = cell % HOURS, np.rint(shares), seconds / shares
    return Ragged(offsets(np.bincount(cell // HOURS, minlength=edge_count)), hours)


def pooled(new: Ragged, earlier: Ragged, kept: Floats) -> Ragged:
    """`kept` is the share of each edge's earlier crossings that still counts."""

    def crossings(seen: Ragged, share: Floats) -> Crossings:
        edge = np.repeat(np.arange(len(seen)), seen.sizes)
        clock_s = 3600 * (seen.values["hour"].astype(np.int64) - _EPOCH_HOUR)
        counts = seen.values["count"] * share[edge]
        return edge, clock_s, counts * seen.values["mean_s"], counts

    if not len(earlier.values):
        return new
    return by_hour([crossings(new, np.ones(len(new))), crossings(earlier, kept)], len(new))


def _summed(cell: Longs, seconds: Floats, shares: Floats) -> tuple[Longs, Floats, Floats]:
    cells, own = np.unique(cell, return_inverse=True)
    return cells, np.asarray(np.bincount(own, seconds)), np.asarray(np.bincount(own, shares))
