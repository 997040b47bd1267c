"""Made-up observations, and short ways to fit them."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.csv

from planner import Router, read_definition
from tests.support.builders import chain

MONDAY = datetime.fromisoformat("2027-03-01")


def road(count=1, **fields):
    """Edges of a kilometre and a minute each."""
    return read_definition({"edges": chain(count, length_m=1000, speed_kph=60)} | fields)


def moments(days, every_min=5, first_day=0):
    """The times of regular readings, with each one's day and hour."""
    minutes = np.arange(first_day * 1440, (first_day + days) * 1440, every_min)
    return np.datetime64(MONDAY, "s") + minutes * 60, minutes // 1440, minutes % 1440 / 60


def write(path, **columns):
    arrays = np.broadcast_arrays(*columns.values())
    pyarrow.csv.write_csv(pa.table({name: a.ravel() for name, a in zip(columns, arrays, strict=True)}), path)
    return path


def write_trips(path, edges, count, correlation, seed, days=28):
    """Trips along the whole road, whose edges are lognormal with a shared factor."""
    random = np.random.default_rng(seed)
    shared, own = random.normal(size=(count, 1)), random.normal(size=(count, edges))
    seconds = 70 * np.exp(0.3 * (correlation**0.5 * shared + (1 - correlation) ** 0.5 * own))
    entry_s = random.integers(days * 86_400, size=(count, 1)) + np.cumsum(seconds, axis=1) - seconds
    time = np.datetime64(MONDAY, "s") + entry_s.astype(int)
    return write(
        path, edge_id=np.arange(edges), time=time, travel_time_s=seconds, trip_id=np.arange(count)[:, None]
    )


def crossing(network, clock="12:00", day=0, edges=("0",)):
    depart_at = f"{(MONDAY + timedelta(days=day)).date()}T{clock}"
    return Router(network).evaluate({"edges": list(edges), "depart_at": depart_at})
