"""Do promises come true on real days that the fit has not seen?

    python -m benchmarks.calibration DATA [aarhus] [quebec] [motorway] [assumed]

DATA is the folder that holds aarhus/ and quebec/. Journeys are made here, apart from the product's own
back-test: random walks through the readings, or whole recorded trips.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from planner import Router, fit, read_definition, read_network

CONFIDENCES = np.array([0.5, 0.8, 0.9, 0.95, 0.99])
WALKS = 3000
SLOT_S = 300
DAYTIME, MORNING_PEAK = (6, 20), (7, 9)


def fitted(network, rows):
    with TemporaryDirectory() as folder:
        rows.to_parquet(Path(folder, "rows.parquet"))
        began = time.process_time()
        network, report = fit(network, Path(folder, "rows.parquet"))
    kinds = " | ".join(" ".join(kind) for kind in report.kinds_of_day)
    print(
        f"  ({time.process_time() - began:.1f} s; {len(network.distributions.kind)} distributions; {kinds}; "
        f"half-life {report.half_life_days}; drift {report.drift}; {len(report.holidays)} holidays; "
        f"stretch {report.quiet_stretch} and {report.rush_stretch})"
    )
    return network


def promises(router, journeys):
    """A journey is its edges, its departure and the seconds that it took."""
    routes = (router.evaluate({"edges": edges, "depart_at": start}) for edges, start, _ in journeys)
    promised = np.array([[route.quantiles_s[str(level)] for level in CONFIDENCES] for route in routes])
    return np.array([seconds for _, _, seconds in journeys])[:, None], promised


def score(title, network, journeys):
    figures = []
    for model in (network, replace(network, settings=network.settings.model_copy(update={"correlation": 0}))):
        real, promised = promises(Router(model), journeys)
        loss = np.maximum(CONFIDENCES * (real - promised), (CONFIDENCES - 1) * (real - promised))
        figures.append((100 * (real <= promised).mean(axis=0), loss[:, 1:4].mean()))
    (met, loss), (met_alone, loss_alone) = figures
    shares = " | ".join(f"{share:.1f}" for share in met)
    print(
        f"| {title} | {len(real)} | {network.correlation} | {shares} | {met_alone[2]:.1f} | "
        f"{loss:.1f} | {loss_alone:.1f} |",
        flush=True,
    )


def walks(network, rows, hours, workdays_only=False):
    """Routes of 8 to 20 edges that visit no node twice, driven through five-minute readings."""
    edges, random = network.edges, np.random.default_rng(1)
    origin = rows.time.min().normalize()
    slot = ((rows.time - origin).dt.total_seconds() // SLOT_S).astype(int)
    seconds = np.full((len(edges.ids), slot.max() + 300), np.nan, np.float32)
    seconds[rows.edge_id.map(edges.numbers), slot] = rows.travel_time_s
    seconds = pd.DataFrame(seconds).ffill(axis=1, limit=2).to_numpy()
    leaving = [np.flatnonzero(edges.tail == node).tolist() for node in range(len(network.nodes.ids))]
    days = [day for day in rows.time.dt.normalize().unique() if not workdays_only or day.weekday() < 5]
    journeys = []
    while len(journeys) < WALKS:
        start = days[random.integers(len(days))] + pd.Timedelta(seconds=int(random.uniform(*hours) * 3600))
        start_s, elapsed_s = (start - origin).total_seconds(), 0.0
        nodes, route, size = [random.integers(len(leaving))], [], random.integers(8, 21)
        while len(route) < size and not np.isnan(elapsed_s):
            onward = [edge for edge in leaving[nodes[-1]] if edges.head[edge] not in nodes]
            if not onward:
                break
            route.append(onward[random.integers(len(onward))])
            nodes.append(edges.head[route[-1]])
            elapsed_s += seconds[route[-1], int((start_s + elapsed_s) // SLOT_S)]
        if len(route) == size and not np.isnan(elapsed_s):
            journeys.append(([edges.ids[edge] for edge in route], start.to_pydatetime(), elapsed_s))
    return journeys


def by_weeks(title, network, rows):
    week = rows.time.dt.isocalendar().week.to_numpy(int)
    splits = {"even weeks → odd": week % 2 == 0, "odd weeks → even": week % 2 == 1}
    for name, is_seen in (splits | {"earlier → later": week <= np.median(week)}).items():
        model, unseen = fitted(network, rows[is_seen]), rows[~is_seen]
        score(f"{title}, {name}", model, walks(network, unseen, DAYTIME))
        score(f"{title}, {name}, morning peak", model, walks(network, unseen, MORNING_PEAK, True))


def aarhus_data(data):
    rows = pd.read_parquet(data / "aarhus/observations.parquet", columns=["edge_id", "time", "travel_time_s"])
    rows["time"] = rows.time.dt.tz_convert("Europe/Copenhagen").dt.tz_localize(None)
    return read_network(data / "aarhus/network.json"), rows


def aarhus(data):
    by_weeks("Aarhus", *aarhus_data(data))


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


def trips(rows):
    return [
        (trip.edge_id.tolist(), trip.time.iloc[0].to_pydatetime(), trip.travel_time_s.sum())
        for _, trip in rows.groupby("trip_id")
    ]


def quebec(data):
    network, rows = quebec_data(data)
    start = rows.groupby("trip_id").time.transform("first")
    day = start.dt.day_of_year
    splits = {"even days → odd": day % 2 == 0, "odd days → even": day % 2 == 1}
    splits |= {"first week → second": day < day.min() + 7, "second week → first": day >= day.min() + 7}
    for name, is_seen in splits.items():
        model = fitted(network, rows[is_seen])
        score(f"Quebec, {name}", model, trips(rows[~is_seen]))
        is_peak = start.dt.hour.between(*MORNING_PEAK, inclusive="left")
        score(f"Quebec, {name}, morning peak", model, trips(rows[~is_seen & is_peak]))


def bare_maps(data):
    """Quebec has no speed limits, so each link gets the usual limit nearest to its faster traffic."""
    network, rows = quebec_data(data)
    fast_kph = (3.6 * rows.length / rows.travel_time_s).groupby(rows.edge_id, sort=False).quantile(0.85)
    limits = np.array([30.0, 50, 70, 90, 100])
    speed_kph = limits[np.abs(fast_kph.to_numpy()[:, None] - limits).argmin(axis=1)]
    yield "Quebec", replace(network, edges=replace(network.edges, speed_kph=speed_kph)), trips(rows)
    network, rows = aarhus_data(data)
    yield "Aarhus", network, walks(network, rows, DAYTIME)


def assumed(data):
    """The assumed model as it is, and with its level set right, which leaves its spread to judge."""
    print("| data | real ÷ median | 50 | 80 | 90 | 95 | 99 | levelled: 80 | 90 | 95 | 99 |")
    for title, network, journeys in bare_maps(data):
        router = Router(replace(network, settings=network.settings.model_copy(update={"step_s": 5})))
        real, promised = promises(router, journeys)
        level = np.median(real[:, 0] / promised[:, 0])
        shares = np.r_[(real <= promised).mean(axis=0), (real <= level * promised).mean(axis=0)[1:]]
        print(f"| {title} | {level:.2f} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")


def motorway(_):
    """A simulated ring, unlike the fitted model: queues grow back from bottlenecks and from incidents."""
    links, days, random = 120, 112, np.random.default_rng(2)
    times = pd.date_range("2027-01-04", periods=days * 288, freq="5min")
    hour = np.asarray(times.hour + times.minute / 60) + np.repeat(random.normal(0, 0.2, days), 288)
    peaks = np.exp(-(((hour - 8) / 1.3) ** 2)) + np.exp(-(((hour - 17) / 1.8) ** 2))
    demand = 0.6 * np.exp(-(((hour - 13) / 7) ** 4)) + 0.45 * peaks * np.where(times.weekday < 5, 1, 0.3)
    demand *= np.repeat(random.lognormal(0, 0.06, days), 288)

    def wander(rows):
        return lfilter([0.3], [1, -0.95], random.normal(size=(rows, len(times))))

    queue = np.zeros((links, len(times)))
    for neck, noise in zip(range(5, links, 12), wander(10), strict=True):
        capacity = random.uniform(0.85, 1.05) + 0.05 * noise
        for start in random.integers(len(times), size=days // 6):
            capacity[start : start + random.integers(4, 18)] *= 0.6
        reach = lfilter([0.25], [1, -0.75], np.maximum(demand - capacity, 0) * 70)
        for back in range(30):
            queue[neck - back] = np.maximum(queue[neck - back], np.clip((reach - back) / 4, 0, 1))
    slowness = (1 + 0.1 * demand + 0.02 * wander(1)) * np.exp(
        0.03 * wander(links) + queue * (1.1 + 0.2 * wander(links))
    )
    ids = np.repeat(np.arange(links).astype(str), len(times))
    rows = pd.DataFrame(
        {"edge_id": ids, "time": np.tile(times, links), "travel_time_s": 28 * slowness.ravel()}
    )
    edges = [{"from": i, "to": (i + 1) % links, "length_m": 850, "speed_kph": 105} for i in range(links)]
    by_weeks("Simulated motorway", read_definition({"edges": edges}), rows)


if __name__ == "__main__":
    print("| split | journeys | ρ | 50 | 80 | 90 | 95 | 99 | 90, independent | loss | loss, independent |")
    for part in sys.argv[2:] or ("aarhus", "quebec", "motorway"):
        {"aarhus": aarhus, "quebec": quebec, "motorway": motorway, "assumed": assumed}[part](
            Path(sys.argv[1])
        )
