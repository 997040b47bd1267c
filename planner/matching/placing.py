"""Turn the decoder's pieces of path into trips, and give every ping its place along one."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, offsets
from planner.geometry import distances_m
from planner.kernels.matching.lattice import NONE, Matches
from planner.matching.roads import Roads

_LEAST_TRIP_NOISES = 2.0  # of which the ends lose at most one each


class Placed(NamedTuple):
    """The fields of `Trips` that say where the vehicle was, and which pings they are of."""

    pings: Longs
    first_edge: Longs
    first_ping: Longs
    edge: Ints
    from_share: Floats
    to_share: Floats
    row: Longs
    share: Floats


def place_pings(roads: Roads, matches: Matches, points: Floats, is_anchor: Flags, noise_m: Floats) -> Placed:
    """`matches` are of the anchors alone. Each other ping shares the fate of the anchor before it."""
    length_m = roads.length_m[matches.edge]
    row_m = np.r_[0.0, np.cumsum(length_m * (matches.to_share - matches.from_share))]
    anchor = np.cumsum(is_anchor) - 1
    pings = np.flatnonzero(matches.ping_row[anchor] != NONE)
    row = matches.ping_row[anchor[pings]]
    along_m = row_m[row] + length_m[row] * (matches.ping_share[anchor[pings]] - matches.from_share[row])
    first_rows, piece_of_row = np.unique(matches.piece, return_inverse=True)
    piece = piece_of_row[row]
    along_m = _between_anchors(points[pings], is_anchor[pings], piece, along_m)

    # Noise alone can put an end just round a corner, or make a parked vehicle seem to drive.
    piece_noise_m = noise_m[pings[np.searchsorted(piece, np.arange(len(first_rows)))]]
    start_m, end_m = row_m[first_rows], row_m[np.r_[first_rows, len(length_m)][1:]]
    is_trip = end_m - start_m > _LEAST_TRIP_NOISES * piece_noise_m + 1e-3
    rows = np.flatnonzero(
        is_trip[piece_of_row]
        & (row_m[1:] > (start_m + piece_noise_m)[piece_of_row])
        & (row_m[:-1] < (end_m - piece_noise_m)[piece_of_row])
    )
    pings, along_m, piece = (column[is_trip[piece]] for column in (pings, along_m, piece))
    first_edge = offsets(np.bincount(piece_of_row[rows], minlength=len(is_trip))[is_trip])
    first_ping = offsets(np.bincount(piece, minlength=len(is_trip))[is_trip])

    trip = (np.cumsum(is_trip) - 1)[piece]
    row = np.searchsorted(row_m[rows + 1], along_m - 1e-6).clip(first_edge[trip], first_edge[trip + 1] - 1)
    from_share, to_share = matches.from_share[rows], matches.to_share[rows]
    share = from_share[row] + (along_m - row_m[rows[row]]) / length_m[rows[row]]
    share = share.clip(from_share[row], to_share[row])
    share[first_ping[:-1]], share[first_ping[1:] - 1] = (
        from_share[first_edge[:-1]],
        to_share[first_edge[1:] - 1],
    )
    return Placed(pings, first_edge, first_ping, matches.edge[rows], from_share, to_share, row, share)


def _between_anchors(points: Floats, is_anchor: Flags, piece: Longs, along_m: Floats) -> Floats:
    """Move each ping on from its anchor by the share of the straight way to the next that it has covered."""
    anchors, others = np.flatnonzero(is_anchor), np.flatnonzero(~is_anchor)
    position = np.searchsorted(anchors, others)
    before, after = anchors[position - 1], anchors.take(position, mode="clip")
    after = np.where(piece[after] == piece[before], after, before)
    way, gone, left = (
        distances_m(points[a], points[b]) ** 2
        for a, b in ((before, after), (before, others), (others, after))
    )
    covered = ((way + gone - left) / np.maximum(2 * way, 1e-9)).clip(0, 1)  # by the law of cosines
    along_m[others] += covered * (along_m[after] - along_m[before])
    return np.maximum.accumulate(along_m)
