"""Networks with observations, and journeys through them that are made apart from the product's own.

A journey is its edges, its departure and the seconds that it took.
"""

from datetime import timedelta
from math import isnan
from random import Random

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from planner import read_definition, read_network

SLOT_S = 300


def aarhus_data(data):
    rows = pd.read_parquet(data / "aarhus/observations.parquet", columns=["edge_id", "time", "travel_time_s"])
    rows["time"] = rows.time.dt.tz_convert("Europe/Copenhagen").dt.tz_localize(None)
    return read_network(data / "aarhus/network.json"), rows


def quebec_data(data, speed_kph=50):
    """The trips name no nodes, so links that follow each other are joined. All have one speed limit."""
    rows = pd.read_csv(data / "quebec/trips.csv.gz", parse_dates=["time"])
    rows = rows.rename(columns={"trip": "trip_id", "tt": "travel_time_s", "linkId": "edge_id"})
    link, ids = pd.factorize(rows.edge_id)
    follows = np.flatnonzero(np.diff(rows.trip_id) == 0)
    joints = coo_array(
        (np.ones(len(follows)), (2 * link[follows] + 1, 2 * link[follows + 1])), (2 * len(ids),) * 2
    )
    ends = connected_components(joints, directed=False)[1].reshape(-1, 2).tolist()
    edges = [
        {"id": edge, "from": tail, "to": head, "length_m": length_m, "speed_kph": speed_kph}
        for edge, (tail, head), length_m in zip(
            ids.tolist(), ends, rows.groupby(link).length.median(), strict=True
        )
    ]
    return read_definition({"timezone": "America/Toronto", "edges": edges}), rows


def motorway_data(seed, shared=0.02, rain=0.0, drift=0.0):
    """A simulated ring, unlike the fitted model: queues grow back from bottlenecks and from incidents.

    All links have `shared` noise, `rain` slows them a tenth of the time, and demand walks by `drift` a day.
    """
    links, days, random = 120, 112, np.random.default_rng(seed)
    times = pd.date_range("2027-01-04", periods=days * 288, freq="5min")
    hour = np.asarray(times.hour + times.minute / 60) + np.repeat(random.normal(0, 0.2, days), 288)
    peaks = np.exp(-(((hour - 8) / 1.3) ** 2)) + np.exp(-(((hour - 17) / 1.8) ** 2))
    demand = 0.6 * np.exp(-(((hour - 13) / 7) ** 4)) + 0.45 * peaks * np.where(times.day_of_week < 5, 1, 0.3)
    demand *= np.repeat(random.lognormal(0, 0.06, days), 288)
    weather = np.random.default_rng([seed, 1])
    demand *= np.repeat(np.exp(np.cumsum(weather.normal(0, drift, days))), 288)
    wet = rain * np.repeat(weather.random(days * 4) < 0.1, 72)

    def wander(rows):
        return lfilter([0.3], [1, -0.95], random.normal(size=(rows, len(times))))

    queue = np.zeros((links, len(times)))
    for neck, noise in zip(range(5, links, 12), wander(10), strict=True):
        capacity = random.uniform(0.85, 1.05) + 0.05 * noise - wet
        for start in random.integers(len(times), size=days // 6):
            capacity[start : start + random.integers(4, 18)] *= 0.6
        reach = lfilter([0.25], [1, -0.75], np.maximum(demand - capacity, 0) * 70)
        for back in range(30):
            queue[neck - back] = np.maximum(queue[neck - back], np.clip((reach - back) / 4, 0, 1))
    slowness = (1 + 0.1 * demand + shared * wander(1) + wet) * np.exp(
        0.03 * wander(links) + queue * (1.1 + 0.2 * wander(links))
    )
    ids = np.repeat(np.arange(links).astype(str), len(times))
    rows = pd.DataFrame(
        {"edge_id": ids, "time": np.tile(times, links), "travel_time_s": 28 * slowness.ravel()}
    )
    edges = [{"from": i, "to": (i + 1) % links, "length_m": 850, "speed_kph": 105} for i in range(links)]
    return read_definition({"edges": edges}), rows


def trips(rows):
    return [
        (trip.edge_id.tolist(), trip.time.iloc[0].to_pydatetime(), trip.travel_time_s.sum())
        for _, trip in rows.groupby("trip_id")
    ]


def walks(network, rows, hours, count=3000, workdays_only=False):
    """Routes of 8 to 20 edges that visit no node twice, driven through five-minute readings."""
    edges, random = network.edges, Random(1)
    origin = rows.time.min().normalize().to_pydatetime()
    slot = ((rows.time - origin).dt.total_seconds() // SLOT_S).astype(int)
    seconds = np.full((len(edges.ids), slot.max() + 300), np.nan, np.float32)
    seconds[rows.edge_id.map(edges.numbers), slot] = rows.travel_time_s
    seconds = pd.DataFrame(seconds).ffill(axis=1, limit=2).to_numpy()
    leaving = [np.flatnonzero(edges.tail == node).tolist() for node in range(len(network.nodes.ids))]
    days = np.unique(slot * SLOT_S // 86_400).tolist()
    days = [day for day in days if not workdays_only or (origin.weekday() + day) % 7 < 5]
    head, journeys = edges.head.tolist(), []
    while len(journeys) < count:
        start_s, elapsed_s = random.choice(days) * 86_400 + int(random.uniform(*hours) * 3600), 0.0
        nodes, route, size = [random.randrange(len(leaving))], [], random.randint(8, 20)
        while len(route) < size and not isnan(elapsed_s):
            onward = [edge for edge in leaving[nodes[-1]] if head[edge] not in nodes]
            if not onward:
                break
            route.append(random.choice(onward))
            nodes.append(head[route[-1]])
            elapsed_s += seconds.item(route[-1], int((start_s + elapsed_s) // SLOT_S))
        if len(route) == size and not isnan(elapsed_s):
            journeys.append(
                ([edges.ids[edge] for edge in route], origin + timedelta(seconds=start_s), elapsed_s)
            )
    return journeys
