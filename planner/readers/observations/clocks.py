"""The clock by which readings are kept: the local one for a weekly model, and UTC for live traffic."""

from collections.abc import Callable
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats
from planner.readers.observations.verdicts import Verdicts
from planner.readers.tables.instants import Instants

# Gives seconds from 1970, and may reject rows for their times.
Clock = Callable[[Instants, ZoneInfo, Verdicts], Floats]
FROM_THE_FUTURE = "its time is in the future; check the sender's clock and the time's offset"


def local_clock(instants: Instants, zone: ZoneInfo, verdicts: Verdicts) -> Floats:
    return instants.local_s(zone)


def utc_clock(latest_s: float, instants: Instants, zone: ZoneInfo, verdicts: Verdicts) -> Floats:
    utc_s = instants.utc_s(zone)
    verdicts.reject(np.isnan(utc_s), f"its time is skipped or occurs twice in {zone.key}; give its offset")
    verdicts.reject(utc_s > latest_s, FROM_THE_FUTURE)
    return utc_s
