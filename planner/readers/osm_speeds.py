"""Join speeds between OpenStreetMap nodes to a network's edges, through each edge's chain of nodes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from planner.arrays import Floats, Longs, Ragged
from planner.definition import Settings
from planner.errors import InvalidInputError
from planner.fitting.readings import MAX_SPEED_KPH
from planner.fitting.reports import FitReport
from planner.geometry import distances_m
from planner.network import ASSUMED, Network
from planner.readers.table import Rows
from planner.readers.verdicts import Verdicts

OSRM_COLUMNS = ("from_osm_id", "to_osm_id", "speed_kph")
_MAX_SEGMENT_LINKS = 500


class NodeChains:
    """A link joins two adjacent nodes, and is numbered by the place of its first among all chains' nodes."""

    def __init__(self, network: Network, label: str) -> None:
        self.network, chains = network, network.edges.osm_nodes
        if not len(chains.values):
            raise InvalidInputError(
                f"{label}: it names OpenStreetMap nodes, but the network has none; import it from an OSM file"
            )
        self.edge_of_link = np.repeat(np.arange(len(chains)), chains.sizes)
        self._nodes: list[int] = chains.values.tolist()
        self._ways: list[int] = network.edges.osm_way[self.edge_of_link].tolist()
        self._leaving: dict[int, list[int]] = {}
        self.links = np.flatnonzero(np.diff(self.edge_of_link) == 0)
        for link in self.links.tolist():
            self._leaving.setdefault(self._nodes[link], []).append(link)

    def adjacent(self, start: int, end: int) -> list[int]:
        return [link for link in self._leaving.get(start, ()) if self._nodes[link + 1] == end]

    def along_way(self, start: int, end: int, way: int) -> list[int]:
        """The links from one node to another without a turn off the way, or off the first edge."""
        found = []
        for link in self._leaving.get(start, ()):
            links = [link]
            while self._nodes[link + 1] != end and len(links) < _MAX_SEGMENT_LINKS:
                onward = [
                    after
                    for after in self._leaving.get(self._nodes[link + 1], ())
                    if after == link + 1
                    or (self._ways[after] == way and self._nodes[after + 1] != self._nodes[link])
                ]
                if not onward:
                    break
                links.append(link := link + 1 if link + 1 in onward else onward[0])
            if self._nodes[link + 1] == end:
                found.append(links)
        return min(found, key=len, default=[])

    @cached_property
    def share_of_edge(self) -> Floats:
        """By link. Links count alike on an edge whose geometry does not follow its nodes."""
        edges, edge = self.network.edges, self.edge_of_link[self.links]
        length_m = np.ones(len(self.links))
        is_drawn = (edges.geometry.sizes == edges.osm_nodes.sizes)[edge]
        point = (self.links - edges.osm_nodes.first[edge] + edges.geometry.first[edge])[is_drawn]
        length_m[is_drawn] = (
            distances_m(edges.geometry.values[point], edges.geometry.values[point + 1]) + 0.01
        )
        shares = np.zeros(len(self._nodes))
        shares[self.links] = length_m / np.bincount(edge, length_m)[edge]
        return shares


def joined(rows: Rows, columns: tuple[str, ...], find: Callable[..., list[int]]) -> Ragged:
    """What `find` gives for each row's OpenStreetMap ids. It is asked once for each distinct set."""
    positions, texts = zip(*map(rows.distinct, columns), strict=True)
    key = np.ravel_multi_index(positions, [len(column) for column in texts])
    _, example, number = np.unique(key, return_index=True, return_inverse=True)
    ids = (
        map(_osm_id, column.take(at[example]).to_pylist())
        for at, column in zip(positions, texts, strict=True)
    )
    return Ragged.of(list(map(find, *ids)), np.int64).take(number)


def _osm_id(text: str | None) -> int:
    digits = (text or "").removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() and len(digits) < 20 else 0


class LinkSpeeds:
    """Speeds without a time or a spread, as in OSRM's files. They replace the speeds of the map."""

    def __init__(self, chains: NodeChains) -> None:
        self._chains = chains
        self._speed_kph = np.full(len(chains.edge_of_link), np.nan)

    def read(self, rows: Rows, verdicts: Verdicts) -> None:
        rows.table.require(*OSRM_COLUMNS)
        links = joined(rows, OSRM_COLUMNS[:2], self._chains.adjacent)
        verdicts.unmatched(
            links.sizes == 0, "no edge runs from node {} straight to node {}", *OSRM_COLUMNS[:2]
        )
        speed_kph = rows.numbers("speed_kph")
        is_speed = (speed_kph == 0) | ((speed_kph >= 0.1) & (speed_kph <= MAX_SPEED_KPH))
        verdicts.reject(~is_speed, "{} is not a speed in km/h", "speed_kph")
        good = verdicts.close()
        self._speed_kph[links.take(good).values] = np.repeat(speed_kph[good], links.sizes[good])

    def applied(self, settings: Settings, report: FitReport) -> Network:
        network, edge = self._chains.network, self._chains.edge_of_link
        edges, count = network.edges, len(network.edges.ids)
        is_closed = np.bincount(edge, self._speed_kph == 0, count) > 0
        is_given = (np.bincount(edge, self._speed_kph > 0, count) > 0) & ~is_closed
        speed_kph = np.where(self._speed_kph > 0, self._speed_kph, edges.speed_kph[edge])
        pace = np.bincount(edge, self._chains.share_of_edge / speed_kph, count)
        is_changed = is_given & (edges.profile == ASSUMED)
        speeds = np.where(is_changed, 1 / np.where(is_changed, pace, 1), edges.speed_kph)
        report.fitted_edges = int(is_changed.sum())
        report.notes.append(
            "The file has no times and no spread, so it sets the speeds of the assumed model."
        )
        if (kept := int((is_given & ~is_changed).sum())) > 0:
            report.notes.append(f"{kept} edges have stated or fitted times, and keep them.")
        if is_closed.all():
            raise InvalidInputError("file: its speeds of zero close every edge of the network")
        if is_closed.any():
            report.notes.append(f"{int(is_closed.sum())} edges have a speed of zero, and are removed.")
        network = replace(network, settings=settings, edges=replace(edges, speed_kph=speeds))
        return _only(network, np.flatnonzero(~is_closed))


def _only(network: Network, kept: Longs) -> Network:
    number = np.full(len(network.edges.ids), -1, np.int32)
    number[kept] = np.arange(len(kept))
    bans = network.turn_restrictions
    renumbered = (number[bans[ban]].tolist() for ban in range(len(bans)))
    restrictions = Ragged.of([ban for ban in renumbered if min(ban) >= 0], np.int32)
    return replace(network, edges=network.edges.take(kept), turn_restrictions=restrictions)
