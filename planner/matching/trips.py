"""Matched trips, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Floats, Ints, Longs, Ragged, offsets
from planner.readers.tables.instants import Instants

_BY_TRIP = ("trace", "start", "end", "given_s", "noise_m")
_BY_ROW = ("edge", "from_share", "to_share", "turned")
_BY_PING = ("utc_s", "row", "share", "point", "offset_m", "sideways_m", "line", "regime")


class End(IntEnum):
    """What is known of the vehicle at one end of a trip."""

    OPEN = 0  # it may be moving
    GIVEN = 1  # its `trip_id` begins or ends there, so it is at rest at that ping's time
    STOP = 2  # it is at rest, and was so for an unknown part of the interval next to that ping


@dataclass(frozen=True)
class Trips:
    """Trip `t` has the rows from `first_edge[t]` on, and the pings from `first_ping[t]` on.

    A row is an edge as it was driven: whole, except at a trip's ends and where the vehicle turned round.
    """

    zone: ZoneInfo
    trace: Longs
    start: NDArray[np.int8]
    end: NDArray[np.int8]
    given_s: Floats  # when its `trip_id` begins and ends; NaN unless the vehicle only stands until or since
    noise_m: Floats
    first_edge: Longs
    first_ping: Longs

    edge: Ints
    from_share: Floats
    to_share: Floats
    turned: Flags  # round, to get onto this edge; the search graph may have no arc for that

    utc_s: Floats
    row: Longs  # with the next, where on its path the ping was sent; this never goes backwards
    share: Floats  # of the whole edge
    point: Floats  # as it was given
    offset_m: Floats  # from its place
    sideways_m: Floats  # the part of that across the road
    line: Longs
    regime: NDArray[np.int16]

    def __len__(self) -> int:
        return len(self.trace)

    @cached_property
    def clock_s(self) -> Floats:
        """By ping, the network's local clock."""
        return Instants(self.utc_s, np.zeros(len(self.utc_s))).local_s(self.zone)

    @property
    def starts_at_rest(self) -> Flags:
        return self.start != End.OPEN

    @property
    def ends_at_rest(self) -> Flags:
        return self.end != End.OPEN

    @property
    def durations_s(self) -> Floats:
        return self.across(self.utc_s)

    def along(self, weights: Floats) -> Floats:
        """By ping, the sum of `weights` (by row, for whole edges) over all that was driven before it."""
        before = np.append(0.0, np.cumsum(weights * (self.to_share - self.from_share)))
        return before[self.row] + weights[self.row] * (self.share - self.from_share[self.row])

    def across(self, by_ping: Floats) -> Floats:
        """By trip, the value at its last ping less that at its first."""
        return by_ping[self.first_ping[1:] - 1] - by_ping[self.first_ping[:-1]]

    def take(self, trips: Longs) -> Self:
        """The given trips, in the given order."""
        rows = Ragged(self.first_edge, np.arange(len(self.edge))).take(trips)
        pings = Ragged(self.first_ping, np.arange(len(self.row))).take(trips)
        columns: dict[str, Any] = {
            name: getattr(self, name)[taken]
            for names, taken in ((_BY_TRIP, trips), (_BY_ROW, rows.values), (_BY_PING, pings.values))
            for name in names
        }
        columns["row"] += np.repeat(rows.first[:-1] - self.first_edge[trips], pings.sizes)
        return type(self)(self.zone, first_edge=rows.first, first_ping=pings.first, **columns)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One or more batches as one."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in (*_BY_TRIP, *_BY_ROW, *_BY_PING)
        }
        for name in ("first_edge", "first_ping"):
            columns[name] = offsets(np.concatenate([np.diff(getattr(part, name)) for part in parts]))
        rows_before = offsets([len(part.edge) for part in parts])[:-1]
        columns["row"] += np.repeat(rows_before, [len(part.row) for part in parts])
        return cls(parts[0].zone, **columns)
