"""A simulated city whose true travel times are known, and are not of the form that a fit assumes."""

from datetime import timedelta
from itertools import pairwise, product

import networkx
import numpy as np

from planner import Router, read_definition
from tests.support.observing import MONDAY, write

BLOCK_M = 200
_DEGREES = BLOCK_M / 111_195


class City:
    """A street grid with an avenue every fourth block. Roads take about `slowness` times their free flow.

    Streets and single blocks differ by `unevenness`. Each trip has its own pace, and each pass its own luck.
    """

    def __init__(self, slowness, side=16, unevenness=0.15, seed=0, **fields):
        self.random, self.side = np.random.default_rng(seed), side
        self.graph, edges, levels = networkx.DiGraph(), [], []
        for across, line, is_back in product((0, 1), range(side), (False, True)):
            of_street = self.random.normal(0, unevenness)
            corners = [(line, k) if across else (k, line) for k in range(side)]
            for tail, head in pairwise(corners[::-1] if is_back else corners):
                self.graph.add_edge(tail, head, number=len(edges))
                edges.append(
                    {"from": _id(tail), "to": _id(head), "length_m": BLOCK_M, "name": f"{across}-{line}"}
                    | {"speed_kph": 30 if line % 4 else 50}
                )
                levels.append(of_street + self.random.normal(0, unevenness))
        nodes = [{"id": _id(corner)} | _point(corner) for corner in self.graph]
        self.definition = {"nodes": nodes, "edges": edges, "step_s": 5} | fields
        self.network = read_definition(self.definition)
        self.free_s = 3.6 * BLOCK_M / self.network.edges.speed_kph
        self.usual_s = slowness * self.free_s * np.exp(levels)

    def drive(self, edges, start_s, runs=1):
        """Each edge's time, in each run."""
        hour = start_s % 86_400 / 3600
        peak = 1 + 0.3 * (np.exp(-((hour - 8) ** 2) / 2) + np.exp(-((hour - 17.5) ** 2) / 2))
        scores = 0.12 * self.random.normal(size=(runs, 1)) + 0.3 * self.random.normal(size=(runs, len(edges)))
        return self.usual_s[edges] * peak * np.exp(scores)

    def corners(self, count):
        """Pairs that are well apart."""
        pairs = self.random.integers(self.side, size=(10 * count, 2, 2))
        pairs = pairs[np.abs(pairs[:, 0] - pairs[:, 1]).sum(axis=1) >= self.side // 2][:count]
        return [(tuple(one), tuple(other)) for one, other in pairs.tolist()]

    def start_s(self, first_day=0):
        return int((first_day + self.random.integers(14)) * 86_400 + self.random.uniform(6, 20) * 3600)

    def rounds(self, share):
        """Routes, quickest at free flow, that together cover this share of the roads."""
        routes, covered = [], set()
        for ends in self.corners(2000):
            if len(covered) < share * len(self.free_s):
                corners = networkx.shortest_path(
                    self.graph, *ends, lambda _, __, road: self.free_s[road["number"]]
                )
                routes.append([self.graph.edges[pair]["number"] for pair in pairwise(corners)])
                covered.update(routes[-1])
        return routes

    def trips(self, routes, count, first_day=0):
        """For each: its edges, and when it passed each corner."""
        for number in range(count):
            edges, start_s = routes[number % len(routes)], self.start_s(first_day)
            yield edges, start_s + np.r_[0, self.drive(edges, start_s)[0].cumsum()]

    def write_readings(self, path, trips, with_ids=True, regimes=None):
        rows = [
            (np.full(len(e), n), e, passed_s[:-1], np.diff(passed_s)) for n, (e, passed_s) in enumerate(trips)
        ]
        trip, edge, entry_s, seconds = map(np.concatenate, zip(*rows, strict=True))
        ids = {"trip_id": trip} if with_ids else {}
        named = {} if regimes is None else {"regime": regimes[trip]}
        return write(path, edge_id=edge, time=_times(entry_s), travel_time_s=seconds, **ids, **named)

    def write_pings(self, path, trips, every_s=30, rest_s=0, standstills_s=None, regimes=None):
        """Each trip stands for `rest_s` before it moves, and for its standstill halfway."""
        rows = []
        for number, (edges, passed_s) in enumerate(trips):
            stood_s = 0 if standstills_s is None else standstills_s[number]
            end_s = passed_s[-1] + stood_s
            sent_s = np.r_[np.arange(passed_s[0] - rest_s, end_s - 1, every_s), end_s]
            driven_s = sent_s - (sent_s - passed_s[len(edges) // 2]).clip(0, stood_s)
            points = [np.interp(driven_s, passed_s, axis) for axis in self._corners_of(edges).T]
            noise = self.random.normal(0, 4 / 111_195, (2, len(sent_s)))
            rows.append((np.full(len(sent_s), number), sent_s, *(points + noise)))
        trip, sent_s, lon, lat = map(np.concatenate, zip(*rows, strict=True))
        named = {} if regimes is None else {"regime": regimes[trip]}
        return write(path, trip_id=trip, time=_times(sent_s), lon=lon, lat=lat, **named)

    def write_ends(self, path, trips, regimes=None):
        rows = np.array([[*self._corners_of(e)[[0, -1]].ravel(), s[0], s[-1] - s[0]] for e, s in trips]).T
        names = ("origin_lon", "origin_lat", "destination_lon", "destination_lat")
        columns = dict(zip(names, rows, strict=False)) | ({} if regimes is None else {"regime": regimes})
        return write(path, **columns, time=_times(rows[4]), travel_time_s=rows[5])

    def met(self, network, count=60, rest_s=0):
        """How often a promised 90% comes true on the routes that are recommended between new places."""
        router, shares = Router(network), []
        for origin, destination in self.corners(count):
            start_s = self.start_s(first_day=14)
            query = {"origin": _id(origin), "destination": _id(destination), "confidence": 0.9}
            route = router.route(query | {"depart_at": MONDAY + timedelta(seconds=start_s)}).routes[0]
            real_s = rest_s + self.drive(list(map(int, route.edges)), start_s, runs=200).sum(axis=1)
            shares.append(np.mean(real_s <= route.quantiles_s["0.9"]))
        return np.mean(shares)

    def _corners_of(self, edges):
        table = self.network.edges
        return self.network.nodes.points[np.r_[table.tail[edges], table.head[edges[-1]]]]


def _id(corner):
    return "{},{}".format(*corner)


def _point(corner):
    return {"lon": corner[0] * _DEGREES, "lat": corner[1] * _DEGREES}


def _times(seconds):
    return np.datetime64(MONDAY, "s") + np.rint(seconds).astype(int)
