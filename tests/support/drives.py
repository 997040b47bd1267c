"""A grid of streets, and the pings of simulated drives through it."""

from datetime import UTC, datetime
from itertools import pairwise, product

import numpy as np

from planner import Router, read_definition
from planner.units import METRES_PER_DEGREE

BLOCK_M, SPEED = 200.0, 10.0
START_S = datetime(2027, 3, 2, 8, tzinfo=UTC).timestamp()


def node(x, y):
    return f"{x}.{y}"


def edges_along(corners):
    return [f"{node(*a)}-{node(*b)}" for a, b in pairwise(corners)]


def degrees(metres, west=0.0):
    points = np.asarray(metres, float) / METRES_PER_DEGREE + [west, 0]
    return (points + 180) % 360 - 180


def grid(side=8, without=(), west=0.0, road=None, **fields):
    """On the equator. Every street is two-way, but for the edges left out."""
    corners = list(product(range(side), repeat=2))
    points = degrees(np.array(corners) * BLOCK_M, west).tolist()
    nodes = [{"id": node(*c), "lon": lon, "lat": lat} for c, (lon, lat) in zip(corners, points, strict=True)]
    edges = [
        {"id": name, "from": node(*a), "to": node(*b), "length_m": BLOCK_M, "speed_kph": 40} | (road or {})
        for a, b in product(corners, repeat=2)
        if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1 and (name := edges_along([a, b])[0]) not in without
    ]
    return {"name": "grid", "nodes": nodes, "edges": edges} | fields


def grid_router(**fields):
    return Router(read_definition(grid(**fields)))


def random_walk(rng, blocks, side=8):
    """Corners, none of which comes twice."""
    corners = [tuple(rng.integers(side, size=2).tolist())]
    while len(corners) <= blocks:
        x, y = corners[-1]
        steps = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
        free = [step for step in steps if step not in corners and 0 <= min(step) <= max(step) < side]
        if not free:
            return random_walk(rng, blocks, side)
        corners.append(free[rng.integers(len(free))])
    return corners


def drive(corners, every_s=5.0, noise_m=4.0, waits=(), seed=0):
    """Rows of metres east, metres north and seconds, from the middle of the first block to that of the last.

    A wait is its place, in metres from the first corner, its seconds, and the metres crept meanwhile.
    """
    line = np.array(corners, float) * BLOCK_M
    along_m = np.r_[0, np.cumsum(np.hypot(*np.diff(line, axis=0).T))]
    places_m, seconds = [BLOCK_M / 2], [0.0]
    for at_m, wait_s, crept_m in [*waits, (along_m[-1] - BLOCK_M / 2, 0, 0)]:
        arrival_s = seconds[-1] + (at_m - places_m[-1]) / SPEED
        places_m, seconds = [*places_m, at_m, at_m + crept_m], [*seconds, arrival_s, arrival_s + wait_s]
    times = np.r_[np.arange(0, seconds[-1], every_s), seconds[-1]]
    points = np.column_stack(
        [np.interp(np.interp(times, seconds, places_m), along_m, axis) for axis in line.T]
    )
    return np.column_stack([points + np.random.default_rng(seed).normal(0, noise_m, points.shape), times])


def as_points(rows, west=0.0):
    times = [datetime.fromtimestamp(START_S + at, UTC).isoformat() for at in rows[:, 2]]
    places = degrees(rows[:, :2], west).tolist()
    return [{"lon": lon, "lat": lat, "time": time} for (lon, lat), time in zip(places, times, strict=True)]


def as_csv(drives, id_column="trip_id"):
    rows = (
        "{},{time},{lon},{lat}".format(name, **p) for name, rows in drives.items() for p in as_points(rows)
    )
    return "\n".join([f"{id_column},time,lon,lat", *rows, ""])


def as_gpx(drives):
    point = '<trkpt lat="{lat}" lon="{lon}"><ele>3</ele><time>{time}</time></trkpt>\n'
    segments = {name: "".join(point.format(**p) for p in as_points(rows)) for name, rows in drives.items()}
    tracks = "".join(f"<trk><name>{n}</name><trkseg>\n{text}</trkseg></trk>" for n, text in segments.items())
    return f'<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1">{tracks}</gpx>'


ELL = [(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (3, 2), (3, 3)]
STRAIGHT = [(x, 5) for x in range(8)]
