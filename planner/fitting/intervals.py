"""Turn matched trips into what a fit and a back-test need: the way between pings, and door-to-door times."""

import numpy as np

from planner.arrays import Flags, Floats, Longs, Records, offsets
from planner.fitting.learning.stretches import USUAL_STRETCH_S, Paths, Stretches, precision
from planner.geometry import distances_m
from planner.matching.trips import End, Trips
from planner.readers.observations.readings import DOOR_TO_DOOR

# Closer pings tell little more, and GPS noise would blur what they do tell.
_LEAST_INTERVAL_S, _LEAST_INTERVAL_M = 20, 40
_LONGEST_INTERVAL_S = 200  # the roads taken in a longer one are a guess, and it may hide a stop
_MOST_DETOUR = (
    1.6  # of the line through the pings over the straight line; a street grid alone gives up to 1.41
)
_LEAST_TRIP_M = 300
_PIECE_S = 600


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
        first = offsets(trips.row[end] - trips.row[begin] + 1)
        row = np.arange(first[-1]) + np.repeat(trips.row[begin] - first[:-1], np.diff(first))
        entered, left = trips.from_share[row], trips.to_share[row]
        entered[first[:-1]], left[first[1:] - 1] = trips.share[begin], trips.share[end]
        return Stretches(
            seconds,
            (self._clock_s[begin] + seconds / 2).astype(np.int64),
            precision(np.full(len(begin), USUAL_STRETCH_S)),
            self._rests[begin] + self._rests[end],
            *paths.matrices(first, trips.edge[row], np.maximum(left - entered, 0)),
        )

    def whole(self) -> tuple[Longs, Longs]:
        """The first and last pings of the trips that begin and end at rest."""
        begin, end = self._pairs(np.flatnonzero(self._is_end))
        is_whole = self._rests[begin] + self._rests[end] == 1
        return begin[is_whole], end[is_whole]

    def pieces(self) -> tuple[Longs, Longs]:
        """The same of ten-minute pieces, for vehicles that roam or are seldom seen to stop."""
        begun_s = self._utc_s[self.trips.first_ping[self._trip]]
        return self._pairs(self._at_changes(np.arange(len(begun_s)), (self._utc_s - begun_s) // _PIECE_S))

    def direct(self, paths: Paths, begin: Longs, end: Longs) -> tuple[Stretches, Records]:
        """Those of these trips that went somewhere without a detour or a gap, as a route would."""
        points, kept = self.trips.point, self._thinned()
        line_m = np.r_[0.0, np.cumsum(distances_m(points[kept[:-1]], points[kept[1:]]))]
        line_m, straight_m = (
            np.interp(np.arange(len(points)), kept, line_m),
            distances_m(points[begin], points[end]),
        )
        is_direct = (straight_m >= _LEAST_TRIP_M) & (line_m[end] - line_m[begin] <= _MOST_DETOUR * straight_m)
        is_direct &= ~self._has_gap(begin, end) | (
            self._is_end[begin] & self._is_end[end] & (end == begin + 1)
        )
        begin, end = begin[is_direct], end[is_direct]
        return self._stretches(paths, begin, end), self._door_to_door(begin, end)

    def _door_to_door(self, begin: Longs, end: Longs) -> Records:
        trips = np.empty(len(begin), DOOR_TO_DOOR)
        trips["origin"], trips["destination"] = self.trips.point[begin], self.trips.point[end]
        trips["clock_s"], trips["seconds"] = self._clock_s[begin], self._utc_s[end] - self._utc_s[begin]
        trips["rests"] = self._rests[begin] + self._rests[end]
        return trips

    def _thinned(self) -> Longs:
        kept = self._at_changes(np.arange(len(self._trip)), self._utc_s // _LEAST_INTERVAL_S)
        return self._at_changes(kept, self._along_m[kept] // _LEAST_INTERVAL_M)

    def _at_changes(self, pings: Longs, label: Floats) -> Longs:
        return pings[self._is_end[pings] | (np.diff(label, prepend=0) != 0)]

    def _pairs(self, pings: Longs) -> tuple[Longs, Longs]:
        is_pair = np.diff(self._trip[pings]) == 0
        return pings[:-1][is_pair], pings[1:][is_pair]

    def _has_gap(self, begin: Longs, end: Longs) -> Flags:
        gaps = np.r_[0, np.cumsum(np.diff(self.trips.utc_s) > _LONGEST_INTERVAL_S)]
        return np.asarray(gaps[end] > gaps[begin])
