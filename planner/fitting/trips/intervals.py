"""Turn matched trips into what a fit and a back-test need: the way between pings, and door-to-door times."""

import numpy as np

from planner.arrays import Flags, Floats, Longs, Records, offsets
from planner.fitting.learning.stretches import USUAL_STRETCH_S, Paths, Stretches, precision
from planner.geometry import distances_m
from planner.matching.trips import End, Trips
from planner.readers.observations.readings import DOOR_TO_DOOR

# Closer pings tell little more, and GPS noise would blur what they do tell.
_LEAST_INTERVAL_S, _LEAST_INTERVAL_M = 20, 40
LONGEST_INTERVAL_S = 200  # the roads taken in a longer one are a guess, and it may hide a stop
# Of the line through the pings over the straight line. A street grid alone gives up to 1.41.
_MOST_DETOUR = 1.6
_LEAST_TRIP_M = 300
_PIECE_S = 600
# A standstill is the time in which a vehicle gets no further than the least interval; this is the longest.
_TRIP = np.dtype([*DOOR_TO_DOOR.descr, ("trace", "i8"), ("standstill_s", "f8"), ("has_stop", "?")])


class Timed:
    """Matched trips, with each ping's time as that of driving."""

    def __init__(self, trips: Trips, length_m: Floats) -> None:
        self.trips, first, last = trips, trips.first_ping[:-1], trips.first_ping[1:] - 1
        self._trip = np.repeat(np.arange(len(trips)), np.diff(trips.first_ping))
        # A vehicle left a stop, or came to one, at some time between two pings: on average, halfway.
        moved_s, gap_s = np.zeros(len(self._trip)), np.diff(trips.utc_s)
        is_two = last == first + 1
        moved_s[first] = (trips.start == End.STOP) * gap_s[first] / (2 + is_two)
        moved_s[last] = (trips.end == End.STOP) * -gap_s[last - 1] / (2 + is_two)
        self._utc_s, self._clock_s = trips.utc_s + moved_s, trips.clock_s + moved_s
        self._rests = np.zeros(len(self._trip))
        self._rests[first], self._rests[last] = trips.starts_at_rest / 2, trips.ends_at_rest / 2
        self._is_end = np.zeros(len(self._trip), np.bool_)
        self._is_end[np.r_[first, last]] = True
        self._along_m = trips.along(length_m[trips.edge])

    def intervals(self, paths: Paths) -> tuple[Stretches, Longs]:
        """The way between pings, and when the trip of each began."""
        begin, end = self._neighbours()
        start_s = self._clock_s[self.trips.first_ping[self._trip[begin]]].astype(np.int64)
        return self._stretches(paths, begin, end), start_s

    def dated_intervals(self, paths: Paths) -> tuple[Stretches, Floats, Longs]:
        """The way between pings, when each began in UTC, and its trip."""
        begin, end = self._neighbours()
        return self._stretches(paths, begin, end), self._utc_s[begin], self._trip[begin]

    def _neighbours(self) -> tuple[Longs, Longs]:
        begin, end = self._pairs(self._thinned())
        has_gap = self._has_gap(begin, end)
        return begin[~has_gap], end[~has_gap]

    def _stretches(self, paths: Paths, begin: Longs, end: Longs) -> Stretches:
        trips, seconds = self.trips, self._utc_s[end] - self._utc_s[begin]
        first, row = _runs(trips.row[begin], trips.row[end])
        entered, left = trips.from_share[row], trips.to_share[row]
        entered[first[:-1]], left[first[1:] - 1] = trips.share[begin], trips.share[end]
        return Stretches(
            seconds,
            (self._clock_s[begin] + seconds / 2).astype(np.int64),
            precision(np.full(len(begin), USUAL_STRETCH_S)),
            self._rests[begin] + self._rests[end],
            trips.regime[begin],
            *paths.matrices(first, trips.edge[row], np.maximum(left - entered, 0)),
        )

    def whole(self, paths: Paths) -> tuple[Stretches, Records]:
        """The trips that begin and end at rest."""
        begin, end = self._pairs(np.flatnonzero(self._is_end))
        is_whole = self._rests[begin] + self._rests[end] == 1
        return self._direct(paths, begin[is_whole], end[is_whole], self._utc_s)

    def rejoined(self, paths: Paths) -> tuple[Stretches, Records]:
        """The trips that a `trip_id` names and matching has cut, with all the time that they stood."""
        trips, utc_s = self.trips, self.trips.utc_s.copy()
        first, last = (np.flatnonzero(~np.isnan(given_s)) for given_s in trips.given_s.T)
        _, of_first, of_last = np.intersect1d(trips.trace[first], trips.trace[last], return_indices=True)
        first, last = first[of_first], last[of_last]
        stops = offsets((trips.start == End.STOP) | (trips.end == End.STOP))
        has_stop = stops[last + 1] > stops[first]
        is_cut = has_stop | (last > first)
        first, last = first[is_cut], last[is_cut]
        begin, end = trips.first_ping[first], trips.first_ping[last + 1] - 1
        utc_s[begin], utc_s[end] = trips.given_s[first, 0], trips.given_s[last, 1]
        driven, records = self._direct(paths, begin, end, utc_s)
        records["rests"], records["has_stop"] = (
            1,
            np.isin(records["trace"], trips.trace[first[has_stop[is_cut]]]),
        )
        return driven, records

    def pieces(self, paths: Paths) -> tuple[Stretches, Records]:
        """Of ten minutes each, for vehicles that roam or are seldom seen to stop."""
        begun_s = self._utc_s[self.trips.first_ping[self._trip]]
        borders = self._at_changes(np.arange(len(begun_s)), (self._utc_s - begun_s) // _PIECE_S)
        return self._direct(paths, *self._pairs(borders), self._utc_s)

    def _direct(self, paths: Paths, begin: Longs, end: Longs, utc_s: Floats) -> tuple[Stretches, Records]:
        """Those of these trips that went somewhere without a detour or a gap, as a route would."""
        points, kept = self.trips.point, self._thinned()
        line_m = np.r_[0.0, np.cumsum(distances_m(points[kept[:-1]], points[kept[1:]]))]
        line_m = np.interp(np.arange(len(points)), kept, line_m)
        straight_m = distances_m(points[begin], points[end])
        is_direct = (straight_m >= _LEAST_TRIP_M) & (line_m[end] - line_m[begin] <= _MOST_DETOUR * straight_m)
        has_only_ends = self._is_end[begin] & self._is_end[end] & (end == begin + 1)
        is_direct &= ~self._has_gap(begin, end) | has_only_ends
        begin, end = begin[is_direct], end[is_direct]
        return self._stretches(paths, begin, end), self._door_to_door(begin, end, utc_s)

    def _door_to_door(self, begin: Longs, end: Longs, utc_s: Floats) -> Records:
        trips, records = self.trips, np.zeros(len(begin), _TRIP)
        records["origin"], records["destination"] = trips.point[begin], trips.point[end]
        records["clock_s"] = utc_s[begin] + (trips.clock_s - trips.utc_s)[begin]
        records["seconds"], records["rests"] = (
            utc_s[end] - utc_s[begin],
            self._rests[begin] + self._rests[end],
        )
        records["regime"], records["trace"] = trips.regime[begin], trips.trace[self._trip[begin]]

        first, ping = _runs(begin, end)
        last_near = np.searchsorted(self._along_m, self._along_m[ping] + _LEAST_INTERVAL_M) - 1
        until_s = utc_s[np.minimum(last_near, np.repeat(end, np.diff(first)))]
        records["standstill_s"] = np.maximum.reduceat(until_s - utc_s[ping], first[:-1])
        return records

    def _thinned(self) -> Longs:
        kept = self._at_changes(np.arange(len(self._trip)), self._utc_s // _LEAST_INTERVAL_S)
        return self._at_changes(kept, self._along_m[kept] // _LEAST_INTERVAL_M)

    def _at_changes(self, pings: Longs, label: Floats) -> Longs:
        return pings[self._is_end[pings] | (np.diff(label, prepend=0) != 0)]

    def _pairs(self, pings: Longs) -> tuple[Longs, Longs]:
        is_pair = np.diff(self._trip[pings]) == 0
        return pings[:-1][is_pair], pings[1:][is_pair]

    def _has_gap(self, begin: Longs, end: Longs) -> Flags:
        is_gap = np.diff(self.trips.utc_s, append=0) > LONGEST_INTERVAL_S
        is_gap[self.trips.first_ping[1:] - 1] &= self.trips.end != End.STOP  # a stop's pings are not kept
        gaps = offsets(is_gap)
        return np.asarray(gaps[end] > gaps[begin])


def _runs(begin: Longs, end: Longs) -> tuple[Longs, Longs]:
    """The numbers from each `begin` to its `end`, both included, after where each run starts among them."""
    first = offsets(end - begin + 1)
    return first, np.arange(first[-1]) + np.repeat(begin - first[:-1], np.diff(first))
