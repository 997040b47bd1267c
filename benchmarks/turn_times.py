"""Measure from GPS trips what each kind of turn takes, and the speed on each kind of road.

python -m benchmarks.turn_times porto.osm.pbf porto-taxi-pings.parquet
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from benchmarks.timing import table_header, table_row
from planner import read_network
from planner.graph.topology import Topology
from planner.junctions.delays import TURN_KINDS, TurnTimes, turn_kinds
from planner.junctions.turns import Turns
from planner.matching.reports import MatchReport
from planner.matching.stream import match_pings
from planner.matching.trips import Trips

# Pings come by the clock, so a slow interval is a short one. Pieces of one length have no such bias.
PIECE_M = 1500
LEAST_COUNT = 50


def matched_trips(network, pings, batches):
    return Trips.join(list(islice(match_pings(Topology(network), pings, MatchReport()), batches)))


def pieces(network, trips):
    """The piece of each row, or -1 in a trip's first and last interval, and the seconds of each piece."""
    length_m = network.edges.length_m[trips.edge]
    start_m = np.r_[0, np.cumsum(length_m * (trips.to_share - trips.from_share))]
    ping_m, piece, seconds = trips.along(length_m), np.full(len(trips.edge), -1), []
    for first, end in zip(trips.first_ping[:-1], trips.first_ping[1:], strict=True):
        if end - first > 3:
            marks = start_m.searchsorted(np.arange(ping_m[first + 1], ping_m[end - 2], PIECE_M))
            times = np.interp(start_m[marks], ping_m[first:end], trips.utc_s[first:end])
            for begin, stop, taken_s in zip(marks, marks[1:], np.diff(times), strict=False):
                if stop > begin and not trips.turned[begin:stop].any():
                    piece[begin:stop] = len(seconds)
                    seconds.append(taken_s)
    return piece, np.array(seconds)


def regress(columns, seconds):
    """Least squares, less the hundredth of pieces that fit worst. Coefficients and their standard errors."""
    errors = np.abs(seconds - columns @ np.linalg.lstsq(columns, seconds)[0])
    is_kept = errors <= np.quantile(errors, 0.99)
    columns, seconds = columns[is_kept], seconds[is_kept]
    found = np.linalg.lstsq(columns, seconds)[0]
    return found, np.sqrt(
        np.var(seconds - columns @ found) * np.abs(np.diag(np.linalg.pinv(columns.T @ columns)))
    )


def report(network, trips):
    edges, (piece, seconds) = network.edges, pieces(network, trips)
    rows = np.flatnonzero(piece >= 0)
    edge, piece = trips.edge[rows], piece[rows]
    kind = turn_kinds(network)[2][Turns(network).rows(trips.edge[rows - 1], edge)]
    highways, highway = np.unique([road.highway or "" for road in network.roads], return_inverse=True)

    def totals(amounts, column, width):
        return csr_array((amounts, (piece, column)), (len(seconds), width)).toarray()

    metres = totals(edges.length_m[edge], highway[edges.road[edge]], len(highways))
    free_s = totals(
        3.6 * edges.length_m[edge] / edges.speed_kph[edge], highway[edges.road[edge]], len(highways)
    )
    # Going straight on with priority is what a road's own speed stands for.
    counts = totals(
        np.ones(len(rows)) * ~np.isin(kind, (0, TURN_KINDS.index("signal_straight"))), kind, len(TURN_KINDS)
    )
    signals = np.bincount(piece, edges.signals[edge], len(seconds))
    found, errors = regress(np.column_stack([free_s, counts, signals]), seconds)

    print(f"{len(trips):,} trips, {len(seconds):,} pieces")
    print(f"A signal takes {found[-1]:.1f} ± {errors[-1]:.1f} s")
    scales, spreads = regress(np.column_stack([free_s, signals, counts @ TurnTimes().by_kind()]), seconds)
    print(f"All turns together take {scales[-1]:.2f} ± {spreads[-1]:.2f} times our delays\n")
    table_header("Road", "km", "Free flow, km/h", "Driven between junctions, km/h")
    for name, driven_m, own_s, factor in zip(highways, metres.sum(0), free_s.sum(0), found, strict=False):
        if driven_m > 1000 * LEAST_COUNT:
            free_kph = 3.6 * driven_m / own_s
            table_row(name, f"{driven_m / 1000:,.0f}", f"{free_kph:.0f}", f"{free_kph / factor:.0f}")
    print()
    table_header("Turn", "Seen", "Ours, s", "Measured, s")
    measured = (column[len(highways) : -1] for column in (found, errors))
    for name, count, ours, own, error in zip(
        TURN_KINDS, counts.sum(0), TurnTimes().by_kind(), *measured, strict=True
    ):
        if count >= LEAST_COUNT:
            table_row(name, f"{count:,.0f}", f"{ours:g}", f"{own:.1f} ± {error:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("pings", type=Path)
    parser.add_argument("--batches", type=int, default=8, help="of about 20,000 pings")
    options = parser.parse_args()
    network = read_network(options.map)
    report(network, matched_trips(network, options.pings, options.batches))


if __name__ == "__main__":
    main()
