"""When the map's timed rules close a road or a turn, by the clock and the date."""

from datetime import datetime, timedelta
from functools import cache, cached_property, lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from opening_hours import OpeningHours, State

from planner.arrays import Ragged
from planner.graph.access import Schedule
from planner.kernels.closures import NEVER
from planner.network.core import Network
from planner.traffic.clock import EPOCH
from planner.units import DAY_S

# A rule that is in force this long after a departure's day begins is taken to stay so.
_DAYS_AHEAD = 8
_CACHED_DAYS = 32

_Span = tuple[int, int]  # in seconds since 1970


class Calendar:
    def __init__(self, network: Network, schedules: list[Schedule]) -> None:
        self._network, self._schedules, self._zone = network, schedules, ZoneInfo(network.settings.timezone)
        self._parse = cache(self._parse_hours)
        self._from_day = lru_cache(_CACHED_DAYS)(self._spans_from_day)

    def spans_s(self, start: datetime) -> Ragged:
        """For each schedule, its spans in order, in seconds since 1970, from `start` or earlier."""
        return self._from_day(int(start.timestamp() // DAY_S))

    def _spans_from_day(self, day: int) -> Ragged:
        whole = (day * DAY_S, (day + _DAYS_AHEAD) * DAY_S)
        rows = []
        for schedule in self._schedules:
            spans = sorted(span for when, unless in schedule for span in self._closed(when, unless, whole))
            rows.append([(first, NEVER if end == whole[1] else end) for first, end in spans])
        return Ragged.of(rows, np.int64, width=2)

    def _closed(self, when: str | None, unless: str | None, whole: _Span) -> list[_Span]:
        """Where the hours leave it unknown whether a ban holds, it does."""
        spans = self._except(when, State.CLOSED, whole) if when else [whole]
        return (
            [part for span in spans for part in self._except(unless, State.OPEN, span)] if unless else spans
        )

    def _except(self, hours: str, state: State, span: _Span) -> list[_Span]:
        """The parts of a span in which some opening hours have another state."""
        start, end = ((EPOCH + timedelta(seconds=second)).astimezone(self._zone) for second in span)
        intervals = self._parse(hours).intervals(start, end)
        parts = ((first, last or end) for first, last, own, _ in intervals if own != state)
        return [
            (max(int(first.timestamp()), span[0]), min(int(last.timestamp()), span[1]))
            for first, last in parts
        ]

    def _parse_hours(self, hours: str) -> OpeningHours:
        return OpeningHours(hours, timezone=self._zone, coords=self._centre)

    @cached_property
    def _centre(self) -> tuple[float, float] | None:
        """Its latitude and longitude, which tell the public holidays and the times of the sun."""
        points = self._network.nodes.points[~np.isnan(self._network.nodes.points[:, 0])]
        return (float(np.median(points[:, 1])), float(np.median(points[:, 0]))) if len(points) else None
