"""Turn the decoder's pieces of path into trips, and give every ping its place along one."""

from typing import NamedTuple

from planner.arrays import Floats, Ints, Longs
from planner.kernels.matching.lattice import NONE, Matches
from planner.kernels.matching.plane import east_north, squash_at
from planner.kernels.runtime.jit import helper, kernel


class Placed(NamedTuple):
    """The fields of `Trips` that say where the vehicle was, and which pings they are of."""

    first_edge: Longs
    first_ping: Longs
    edge: Ints
    from_share: Floats
    to_share: Floats
    row: Longs
    share: Floats
    pings: Longs


@kernel
def place_pings(
    matches: Matches,
    length_m: Floats,
    points: Floats,
    anchors: Longs,
    noise_m: Floats,
    row_m: Floats,
    placed: Placed,
) -> int:
    """Fill `placed`, and return the number of trips.

    `matches` are of the `anchors` alone, which end with the number of pings. Each other ping shares the
    fate of the anchor before it. `row_m` is scratch: by row, the length of its piece before it.
    """
    trip = first = placed.first_edge[0] = placed.first_ping[0] = 0
    while first < len(matches.ping_row):
        last = first
        if matches.ping_row[first] != NONE:
            while _next_in_piece(matches, last) != last:
                last = _next_in_piece(matches, last)
            first_row, last_row = matches.ping_row[first], matches.ping_row[last]
            row_m[first_row] = 0.0
            for row in range(first_row, last_row + 1):
                driven = matches.to_share[row] - matches.from_share[row]
                row_m[row + 1] = row_m[row] + driven * length_m[matches.edge[row]]
            # Noise alone can make a parked vehicle seem to drive, or put an end just round a corner.
            slack_m, total_m = noise_m[anchors[first]], row_m[last_row + 1]
            if total_m > 2 * slack_m:
                while row_m[first_row + 1] <= slack_m:
                    first_row += 1
                while row_m[last_row] >= total_m - slack_m:
                    last_row -= 1
                _add_rows(matches, first_row, last_row, placed, trip)
                _add_pings(matches, length_m, points, anchors, row_m, first, last, first_row, placed, trip)
                trip += 1
        first = last + 1
    return trip


@helper
def _next_in_piece(matches: Matches, anchor: int) -> int:
    """The next matched anchor of the same piece or, if there is none, this one."""
    for later in range(anchor + 1, len(matches.ping_row)):
        if matches.ping_row[later] != NONE:
            is_same = matches.piece[matches.ping_row[later]] == matches.piece[matches.ping_row[anchor]]
            return later if is_same else anchor
    return anchor


@helper
def _add_rows(matches: Matches, first_row: int, last_row: int, placed: Placed, trip: int) -> None:
    count = placed.first_edge[trip]
    for row in range(first_row, last_row + 1):
        placed.edge[count] = matches.edge[row]
        placed.from_share[count], placed.to_share[count] = matches.from_share[row], matches.to_share[row]
        count += 1
    placed.first_edge[trip + 1] = count


@helper
def _add_pings(
    matches: Matches,
    length_m: Floats,
    points: Floats,
    anchors: Longs,
    row_m: Floats,
    first: int,
    last: int,
    first_row: int,
    placed: Placed,
    trip: int,
) -> None:
    """Each goes on from its anchor by the share of the straight way to the next that it has covered."""
    count, row, last_row = placed.first_ping[trip], placed.first_edge[trip], placed.first_edge[trip + 1] - 1
    shift, along_m = first_row - row, 0.0  # from the rows of `placed` to those of `matches`
    for anchor in range(first, last + 1):
        if matches.ping_row[anchor] == NONE:
            continue
        following = _next_in_piece(matches, anchor)
        from_m, to_m = (
            _along_m(matches, length_m, row_m, anchor),
            _along_m(matches, length_m, row_m, following),
        )
        lon, lat = points[anchors[anchor], 0], points[anchors[anchor], 1]
        squash = squash_at(lat)
        way_east, way_north = east_north(points, anchors[following], lon, lat, squash)
        for ping in range(anchors[anchor], anchors[anchor + 1]):
            east, north = east_north(points, ping, lon, lat, squash)
            covered = (east * way_east + north * way_north) / max(way_east**2 + way_north**2, 1e-9)
            along_m = max(along_m, from_m + min(max(covered, 0.0), 1.0) * (to_m - from_m))
            while row < last_row and row_m[row + shift + 1] < along_m:
                row += 1
            share = (
                placed.from_share[row] + max(along_m - row_m[row + shift], 0.0) / length_m[placed.edge[row]]
            )
            placed.pings[count], placed.row[count], placed.share[count] = (
                ping,
                row,
                min(share, placed.to_share[row]),
            )
            count += 1
    placed.row[count - 1], placed.share[count - 1] = last_row, placed.to_share[last_row]
    placed.first_ping[trip + 1] = count


@helper
def _along_m(matches: Matches, length_m: Floats, row_m: Floats, anchor: int) -> float:
    row = matches.ping_row[anchor]
    return row_m[row] + (matches.ping_share[anchor] - matches.from_share[row]) * length_m[matches.edge[row]]
