"""Readings of today's traffic, as a router takes them."""

from datetime import datetime

import numpy as np

from planner.live.readings import LIVE_READING, NO_TRIP


def records(network, rows):
    """From each row's edge id, instant with an offset, and seconds."""
    return np.array(
        [
            (network.edges.numbers[edge], seconds, datetime.fromisoformat(time).timestamp(), NO_TRIP)
            for edge, time, seconds in rows
        ],
        LIVE_READING,
    )
