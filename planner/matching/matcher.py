"""Match a batch of whole traces: clean them, cut them at stops, decode them, and measure their noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Floats, Longs, Records, offsets
from planner.kernels.matching.cleaning import find_anchors, find_spikes
from planner.matching.decoding import decode, place
from planner.matching.options import MAX_NOISE_M, MatchOptions
from planner.matching.reports import Cut, Verdict
from planner.matching.roads import Roads
from planner.matching.stops import find_stops
from planner.matching.trips import End, Trips

# Even a perfect receiver is this far from a road's centre line. It is also the first guess at the noise.
_USUAL_NOISE_M = 6.0
_USUAL_NOISE_PINGS = 5  # the weight of that guess
_DEVIATIONS_PER_MEDIAN = 1.4826  # of a normal error's size
_REMATCH_RATIO = 1.3
_MAX_ROUNDS = 6


class Matched(NamedTuple):
    trips: Trips
    verdict: NDArray[np.int8]  # by ping
    cut: NDArray[np.int8]  # by ping: at the first of a trip, what parts it from the trip before
    stopped_s: Floats  # by ping: the time at a stop since the ping before


def match_traces(roads: Roads, pings: Records, options: MatchOptions) -> Matched:
    """`pings` are in the order of their trace and time, with no time repeated within a trace.

    A trace that proves noisier than was assumed is matched again, and no trace affects another.
    """
    traces, trace_of = np.unique(pings["trace"], return_inverse=True)
    noise_m = np.full(len(traces), options.noise_m or _USUAL_NOISE_M)
    verdict, cut = np.zeros(len(pings), np.int8), np.zeros(len(pings), np.int8)
    stopped_s, is_open, finished = np.zeros(len(pings)), np.ones(len(traces), np.bool_), []
    for rounds_left in reversed(range(1 if options.noise_m else _MAX_ROUNDS)):
        rows = np.flatnonzero(is_open[trace_of])
        trips, verdict[rows], cut[rows], stopped_s[rows] = _match(
            roads, pings[rows], noise_m[is_open], options
        )
        trace = np.searchsorted(traces, trips.trace)
        measured_m = noise_m if options.noise_m else _measure_noise(trips, trace, len(traces))
        is_open &= (measured_m > _REMATCH_RATIO * noise_m) & (rounds_left > 0)
        noise_m = np.where(is_open, measured_m, noise_m)
        trips = replace(trips, noise_m=measured_m[trace])
        if not is_open.any():
            break
        finished.append(trips.take(np.flatnonzero(~is_open[trace])))
    if finished:
        trips = Trips.join([*finished, trips])
        trips = trips.take(np.argsort(trips.trace, kind="stable"))
    return Matched(trips, verdict, cut, stopped_s)


def _measure_noise(trips: Trips, trace: Longs, trace_count: int) -> Floats:
    """By trace, from the median distance of its pings from their roads.

    Error along the road is left out: the match itself decides that, so it would grow with the guess.
    """
    trace_of = np.repeat(trace, np.diff(trips.first_ping))
    counts = np.bincount(trace_of, minlength=trace_count)
    ordered_m = np.append(trips.sideways_m[np.lexsort((trips.sideways_m, trace_of))], 0.0)
    measured_m = _DEVIATIONS_PER_MEDIAN * ordered_m[offsets(counts)[:-1] + counts // 2]
    shrunk_m = (counts * measured_m + _USUAL_NOISE_PINGS * _USUAL_NOISE_M) / (counts + _USUAL_NOISE_PINGS)
    return np.minimum(shrunk_m, MAX_NOISE_M).round(1)


def _match(roads: Roads, pings: Records, noise_m: Floats, options: MatchOptions) -> Matched:
    """With a given noise for each trace. `kept` narrows to the pings that each stage leaves."""
    points, seconds = np.column_stack([pings["lon"], pings["lat"]]), np.ascontiguousarray(pings["utc_s"])
    is_first = _changes(pings["trace"])
    ping_noise_m, max_speed = noise_m[np.cumsum(is_first) - 1], options.max_kph / 3.6
    verdict = np.full(len(pings), Verdict.IMPOSSIBLE_SPEED, np.int8)
    is_spike = np.zeros(len(pings), np.bool_)
    find_spikes(points, seconds, _bounds(is_first), noise_m, max_speed, is_spike)
    kept = np.flatnonzero(~is_spike)

    begins = _changes(pings["trace"][kept])
    trace_noise_m = ping_noise_m[kept[begins]]
    stops = find_stops(roads, points[kept], seconds[kept], _bounds(begins), trace_noise_m, options.stop_s)
    cut, is_standing, stopped_s = np.zeros_like(verdict), np.zeros_like(is_spike), np.zeros(len(pings))
    cut[kept], is_standing[kept] = stops.cut, stops.is_standing
    stopped_s[kept[1:]] = np.diff(seconds[kept]) * (stops.is_inside | (stops.cut == Cut.STOP))[1:]
    kept, begins_run = kept[~stops.is_inside], (begins | (stops.cut != Cut.NONE))[~stops.is_inside]

    is_anchor = np.zeros(len(kept), np.bool_)
    find_anchors(points[kept], _bounds(begins_run), ping_noise_m[kept[begins_run]], is_anchor)
    anchors, first_anchor = kept[is_anchor], _bounds(begins_run[is_anchor])
    matches = decode(roads, points[anchors], seconds[anchors], first_anchor, ping_noise_m[anchors], max_speed)
    placed = place(roads, matches, points[kept], is_anchor, ping_noise_m[kept])

    matched = kept[placed.pings]
    first, last = matched[placed.first_ping[:-1]], matched[placed.first_ping[1:] - 1]
    run = np.cumsum(is_first | (cut != Cut.NONE))
    has_road = matches.has_road[np.cumsum(is_anchor) - 1]
    is_beside_trip = np.bincount(run[first], minlength=run[-1] + 1)[run[kept]] > 0
    verdict[kept], verdict[kept[is_beside_trip]] = Verdict.ISOLATED, Verdict.OUTLIER
    verdict[kept[~has_road]] = Verdict.OFF_MAP
    verdict[is_standing], verdict[matched] = Verdict.STANDING, Verdict.MATCHED

    def ends(at: Longs, is_outermost: Flags) -> NDArray[np.int8]:
        known = np.full(len(at), End.OPEN, np.int8)
        known[is_outermost[at] & pings["is_trip"][at]], known[is_standing[at]] = End.GIVEN, End.STOP
        return known

    turned = np.zeros(len(placed.edge), np.bool_)
    turned[1:] = placed.edge[1:] == roads.reverse[placed.edge[:-1]]
    turned[placed.first_edge[:-1]] = False
    offset_m, sideways_m = roads.offsets_m(placed.edge[placed.row], placed.share, points[matched])
    trips = Trips(
        zone=roads.zone,
        trace=pings["trace"][first],
        start=ends(first, is_first),
        end=ends(last, np.append(is_first[1:], True)),
        given_s=_given_times(pings, ~(is_standing | is_spike), first, last),
        noise_m=ping_noise_m[first],
        turned=turned,
        utc_s=seconds[matched],
        point=points[matched],
        offset_m=offset_m,
        sideways_m=sideways_m,
        line=pings["line"][matched],
        regime=pings["regime"][matched],
        **{name: column for name, column in placed._asdict().items() if name != "pings"},
    )
    return Matched(trips, verdict, _cuts_between(trips, first, last, cut), stopped_s)


def _given_times(pings: Records, is_moving: Flags, first: Longs, last: Longs) -> Floats:
    trace, moving = pings["trace"], offsets(is_moving)
    begin, end = (np.searchsorted(trace, trace[first], side) for side in ("left", "right"))
    is_outer = np.column_stack([moving[first] == moving[begin], moving[last + 1] == moving[end]])
    times_s = pings["utc_s"][np.column_stack([begin, end - 1])]
    return np.where(is_outer & pings["is_trip"][first, None], times_s, np.nan)


def _changes(values: Longs) -> Flags:
    changes = np.ones(len(values), np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _bounds(begins: Flags) -> Longs:
    return np.flatnonzero(np.append(begins, True))


def _cuts_between(trips: Trips, first: Longs, last: Longs, cut: NDArray[np.int8]) -> NDArray[np.int8]:
    """By ping, the weightiest cause that lies between each trip's first ping and the trip before."""
    following = np.flatnonzero(np.diff(trips.trace) == 0) + 1
    after, before = first[following], last[following - 1]
    between = np.zeros_like(cut)
    between[after] = Cut.NO_ROAD
    for kind in (Cut.GAP, Cut.STOP):
        count = np.cumsum(cut == kind)
        between[after[count[after] > count[before]]] = kind
    return between
