"""Print one table of speeds beside Valhalla's, on fresh random trips.

    python -m benchmarks.speed DATA --seed 7 [--cache FOLDER] [--rows ROW ...] [--country FILE]

DATA is the folder that holds osm/ and san-francisco/. The cache keeps Valhalla's tiles and San Francisco's
fit between runs. The row `country` needs a map with a JSON list of places beside it, of the same name.
"""

import argparse
import json
import os
import time
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.doors import CITIES, LATER, city, fitted
from benchmarks.questions import DEPART_AT, questions
from benchmarks.service import ask, megabytes, requests_per_second
from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, by_objective, random_trips, with_deadline
from benchmarks.valhalla_peer import build_valhalla, matrix_request, route_request
from planner import Router, read_network
from planner.export import json_chunks
from planner.feeding.files import read_readings
from planner.network.archive import load_network, save_network
from planner.routing.warming import load_kernels
from tests.support.live import live_service

OBJECTIVES = ("on_time", "quantile", "leave_by", "mean")
USUAL_ROWS = ("cities", "fitted", "http", "matrix", "questions")
LIVE_DAY = "2008-05-29"  # a Thursday that the fit has not seen
_LONG_S = 1800


class Bench:
    """Each method that is named in `ROWS` yields rows of the table."""

    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.maps = options.maps or [
            options.data / "osm" / f"{name}.osm.pbf" for name in ("porto", "columbus", "heidelberg")
        ]
        self.fares_map = options.data / CITIES["San Francisco"][0]
        self.router = cache(lambda path: Router(read_network(path)))
        self.peer = cache(lambda path: build_valhalla(path, folder / path.name))

    def cities(self):
        for path in self.maps:
            for clock in self.options.times:
                trips = self._trips(self.router(path), f"{WEEKDAY}T{clock}")
                yield from _routes(f"{_name(path)}, {clock}", self.router(path), self.peer(path), trips)

    def fitted(self):
        router, peer = self._fitted, self.peer(self.fares_map)
        trips = self._trips(router, f"{LIVE_DAY}T08:00")
        yield from _routes("San Francisco, fitted", router, peer, trips)
        now = pd.Timestamp(f"{LIVE_DAY}T08:00", tz=LATER.tz)
        pings = pd.read_parquet(self.options.data / CITIES["San Francisco"][1])
        readings = read_readings(router.topology, pings[pings.time.between(LATER, now)]).readings
        router = router.updated(readings)
        yield from _routes("San Francisco, live", router, peer, self._trips(router, f"{LIVE_DAY}T08:00"))

    def http(self):
        cases = [
            (_name(self.maps[0]), self.router(self.maps[0]), self.maps[0], DEPART_AT),
            ("San Francisco, fitted", self._fitted, self.fares_map, f"{LIVE_DAY}T08:00"),
        ]
        for title, router, path, depart_at in cases:
            trips = self._trips(router, depart_at)
            cores, rates = sorted(os.sched_getaffinity(0))[:2], []
            with TemporaryDirectory() as folder:
                with live_service(folder, log=DEVNULL) as (client, _):
                    definition = json.loads(b"".join(json_chunks(router.network))) | {"name": "map"}
                    client.post("/v1/networks", json=definition).raise_for_status()
                    port, ours, theirs = client.base_url.port, [], []
                    list(ask(port, trips[:1]))
                    for trip, elapsed_ms in zip(trips, ask(port, trips), strict=True):
                        ours.append(elapsed_ms)
                        theirs += _peer_ms(self.peer(path), trip)
                yield f"{title}: `on_time` over HTTP", spread(ours), spread(theirs), _ratios(ours, theirs), ""
                for count in (1, 2):
                    with live_service(folder, "--processes", str(count), log=DEVNULL) as (client, process):
                        load = partial(requests_per_second, process, client.base_url.port)
                        for _ in range(3):  # until every process has started, and has met the trips
                            load(trips * 2, cores)
                        rates.append(load(trips * 6, cores[:count]))
            note = f"{rates[1]:.0f} and {rates[0]:.0f} a second"
            yield f"{title}: two processes and cores against one", "", "", f"{rates[1] / rates[0]:.2f}", note

    def matrix(self):
        for path in self.maps:
            router = self.router(path)
            query = _matrix(self._trips(router, DEPART_AT, 100))
            proven = router.matrix(query | {"origins": query["origins"][:3], "prove": True})
            ours_ms, reply = timed(router.matrix, query)
            request = matrix_request(query["origins"], query["destinations"], DEPART_AT)
            peer_ms, _ = timed(self.peer(path).matrix, request)
            excess = np.array(reply.values_s[:3], float) / np.array(proven.values_s, float) - 1
            figures = f"{ours_ms:,.0f}", f"{peer_ms:,.0f}", f"{ours_ms / peer_ms:.2f}"
            note = f"{(excess > 0.02).sum()} of 300 cells over 2% above proven; most {np.nanmax(excess):.1%}"
            yield f"{_name(path)}: 100 × 100 matrix", *figures, note

    def large_matrix(self):
        """In wall time."""
        router = self.router(self.maps[0])
        query = _matrix(self._trips(router, DEPART_AT, 1000))
        start = time.perf_counter()
        router.matrix(query)
        title = f"{_name(self.maps[0])}: 1,000 × 1,000 matrix"
        yield title, f"{1000 * (time.perf_counter() - start):,.0f}", "", "", "one request, in wall time"

    def questions(self):
        """Their ratios are of medians, to `on_time`."""
        router = self.router(self.maps[0])
        trips = self._trips(router, DEPART_AT, 20)
        cases = [questions(router, trip, other) for trip, other in zip(trips, np.roll(trips, 1), strict=True)]
        for name in [name for name in cases[0] if name not in OBJECTIVES]:
            timed(*cases[0][name])
            plain_ms = [timed(*case["on_time"])[0] for case in cases]
            times_ms, replies = zip(*(timed(*case[name]) for case in cases), strict=True)
            ratio = f"{np.median(times_ms) / np.median(plain_ms):.1f} of `on_time`"
            yield f"{_name(self.maps[0])}: {name}", spread(times_ms), "", ratio, _proven(replies)

    def country(self):
        path = self.options.country
        places = json.loads(path.with_name(path.name.removesuffix(".osm.pbf") + ".json").read_text())
        points = np.array([[place["lon"], place["lat"]] for place in places])
        router, rng = Router(read_network(path)), np.random.default_rng(self.options.seed)
        trips = [with_deadline(router, rng.choice(points, 2), DEPART_AT) for _ in range(30)]
        yield from _routes("Country", router, self.peer(path), trips, ["quantile"])
        del router
        with TemporaryDirectory() as folder:
            with live_service(folder, log=DEVNULL) as (client, _), path.open("rb") as file:
                start, form = time.perf_counter(), {"files": {"file": file}, "data": {"name": "map"}}
                client.post("/v1/networks/import", **form, timeout=_LONG_S).raise_for_status()
                yield "Country: import", f"{1000 * (time.perf_counter() - start):,.0f}", "", "", ""
            start = time.perf_counter()
            with live_service(folder, log=DEVNULL) as (client, process):
                next(answers := ask(client.base_url.port, trips))
                restart = f"{1000 * (time.perf_counter() - start):,.0f}"
                list(answers)
                note = f"{megabytes(process):,.0f} MB after the trips"
                yield "Country: restart to the first answer", restart, "", "", note

    @cached_property
    def _fitted(self):
        if not (path := self.folder / "san-francisco-fitted.npz").exists():
            network, pings, fares = city(self.options.data, "San Francisco")
            network = fitted(network, pings[pings.trip_id.isin(fares.index[fares.time < LATER])])
            with path.open("wb") as file:
                save_network(network, file)
        return Router(load_network(path))

    def _trips(self, router, depart_at, count=None):
        return random_trips(router, depart_at, self.options.seed, count or self.options.trips)


ROWS = (*USUAL_ROWS, "large_matrix", "country")


def _routes(title, router, peer, trips, objectives=OBJECTIVES):
    """Each trip is put to both engines in turn, so that they share the machine's noise."""
    theirs, runs = [], {objective: [] for objective in objectives}
    for trip in trips:
        theirs += _peer_ms(peer, trip)
        for objective, own in runs.items():
            own.append(timed(router.route, by_objective(trip)[objective]))
    for objective, own in runs.items():
        ours, replies = zip(*own, strict=True)
        yield f"{title}: `{objective}`", spread(ours), spread(theirs), _ratios(ours, theirs), _proven(replies)


def _peer_ms(peer, trip):
    with suppress(RuntimeError):  # Valhalla finds no route for a few
        return [timed(peer.route, route_request(trip["origin"], trip["destination"], trip["depart_at"]))[0]]
    return []


def _matrix(trips):
    origins, destinations = ([trip[end] for trip in trips] for end in ("origin", "destination"))
    ends = {"origins": origins, "destinations": destinations}
    return ends | {"depart_at": DEPART_AT, "confidence": 0.95, "prove": False}


def _ratios(ours, theirs):
    return "{:.2f} / {:.2f}".format(*np.percentile(ours, [50, 95]) / np.percentile(theirs, [50, 95]))


def _proven(replies):
    proofs = [reply.certificate.status == "proven" for reply in replies if hasattr(reply, "certificate")]
    return f"{sum(proofs)} of {len(proofs)} proven" if proofs else ""


def _name(path):
    return path.name.partition(".")[0].title()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, help=f"default: {' '.join(USUAL_ROWS)}")
    parser.add_argument("--maps", nargs="+", type=Path, help="in place of the three cities")
    parser.add_argument("--country", type=Path, help="adds that row to the default")
    parser.add_argument("--trips", type=int, default=200)
    parser.add_argument("--times", nargs="+", default=["08:00"], help="of departure, for `cities`")
    options = parser.parse_args()
    rows = options.rows or [*USUAL_ROWS, *["country"] * bool(options.country)]
    if "country" in rows and not options.country:
        parser.error("the row country needs --country")
    load_kernels()
    with TemporaryDirectory() as scratch:
        (folder := options.cache or Path(scratch)).mkdir(parents=True, exist_ok=True)
        bench = Bench(options, folder)
        table_header("Work", "Median / p95, ms", "Valhalla, ms", "Ratio", "Notes")
        for row in rows:
            for cells in getattr(bench, row)():
                table_row(*cells)


if __name__ == "__main__":
    main()
