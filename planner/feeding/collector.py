"""The readings of one upload, and what became of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records
from planner.errors import TooLargeError
from planner.live.incidents import Incident
from planner.live.readings import LIVE_READING, NO_TRIP
from planner.readers.observations.row_counts import RowCounts
from planner.readers.speeds import LEAST_SECONDS

if TYPE_CHECKING:
    import pyarrow as pa

CLOCK_SKEW_S = 120  # by which a sender's clock may be ahead
MAX_READINGS = 30_000_000


@dataclass
class IntakeReport(RowCounts):
    """What became of the rows. In a list of documents, an example's `line` counts from 1."""

    accepted: int = 0  # readings; a row of pings or speeds may give several, or none


class Intake(NamedTuple):
    readings: Records  # of `LIVE_READING`, in the order of time
    report: IntakeReport
    # The pings or the trips' ends, in the plain layout. A fit learns more from them than from the readings.
    recorded: "pa.Table | None" = None
    incidents: Mapping[str, Incident | None] = {}  # that the files state by id, or end if there is one


class Collector:
    """Gathers the records of one upload."""

    def __init__(self) -> None:
        self._parts, self._count = [np.empty(0, LIVE_READING)], 0

    def __len__(self) -> int:
        return self._count

    def add(self, edge: Ints | Longs, seconds: Floats, time_s: Floats | float, trip: Longs | int) -> None:
        self._count += len(edge)
        if self._count > MAX_READINGS:
            raise TooLargeError(f"file: it gives over {MAX_READINGS:,} readings; send it in parts")
        records = np.empty(len(edge), LIVE_READING)
        records["edge"], records["seconds"] = edge, np.maximum(seconds, LEAST_SECONDS)
        records["time_s"], records["trip"] = time_s, trip
        self._parts.append(records)

    def observe(self, rows: Records, trip_keys: Longs | None = None) -> None:
        self.add(rows["edge"], rows["seconds"], rows["clock_s"], NO_TRIP if trip_keys is None else trip_keys)

    def observe_regime(self, name: str, rows: Records, trip_keys: Longs | None) -> None:
        """Today's regime is inferred from the times."""

    def in_order(self) -> Records:
        records = np.concatenate(self._parts)
        return records[np.argsort(records["time_s"], kind="stable")]


def as_times(utc_s: Floats) -> "pa.Array":
    import pyarrow as pa  # slow to import

    return pa.array(np.rint(1000 * utc_s).astype(np.int64), pa.timestamp("ms", "UTC"))
