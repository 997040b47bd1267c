"""Tell the traffic's longest standstills from deliveries, in trips whose ids say where they begin and end.

No single standstill shows which it was. But to cut out all long ones would leave out the slowest trips, and
promises would be set on the others alone. Standstills in traffic grow rarer with each doubling of their
length, so the shorter ones foretell how many of the long ones are traffic too.
"""

import numpy as np

from planner.arrays import Flags, Records


def fair_trips(trips: Records, stop_s: float) -> Flags:
    """Of each trip that has a stop, either the whole or the parts between its stops."""
    trace, has_stop = trips["trace"], trips["has_stop"]
    doublings = np.floor(np.log2(np.maximum(trips["standstill_s"], 1) / stop_s))
    of_uncut = doublings[~np.isin(trace, trace[has_stop])]
    short, long = np.count_nonzero(of_uncut == -2), np.count_nonzero(of_uncut == -1)
    is_traffic = np.zeros(len(trips), np.bool_)
    if short > long > np.count_nonzero(has_stop):  # otherwise, to stop is the fleet's business
        count, doubling = int(long), 0
        while count:
            rows = np.flatnonzero(has_stop & (doublings.clip(0) == doubling))[: round(count * long / short)]
            is_traffic[rows], count, doubling = True, len(rows), doubling + 1
    return np.asarray(is_traffic | ~(has_stop | np.isin(trace, trace[is_traffic])))
