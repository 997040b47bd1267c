"""Read OSRM's speed files. They have no times and no spread, so they replace the speeds of the map."""

from dataclasses import replace

import numpy as np

from planner.arrays import Flags, Floats
from planner.errors import InvalidInputError
from planner.network.core import ASSUMED, Network
from planner.readers.observations.node_chains import NodeChains, osm_ids
from planner.readers.observations.verdicts import FASTEST_KPH, Verdicts
from planner.readers.tables.table import Rows

OSRM_COLUMNS = ("from_osm_id", "to_osm_id", "speed_kph")


class LinkSpeeds:
    def __init__(self, chains: NodeChains) -> None:
        self._chains = chains
        self._speed_kph = np.full(len(chains.edge_of_link), np.nan)

    def read(self, rows: Rows, verdicts: Verdicts) -> None:
        rows.table.require(*OSRM_COLUMNS)
        links = self._chains.adjacent(*(osm_ids(rows, column) for column in OSRM_COLUMNS[:2]))
        verdicts.unmatched(
            links.sizes == 0, "no edge runs from node {} straight to node {}", *OSRM_COLUMNS[:2]
        )
        speed_kph = rows.numbers("speed_kph")
        is_speed = (speed_kph == 0) | ((speed_kph >= 0.1) & (speed_kph <= FASTEST_KPH))
        verdicts.reject(~is_speed, "{} is not a speed in km/h", "speed_kph")
        good = verdicts.close()
        self._speed_kph[links.take(good).values] = np.repeat(speed_kph[good], links.sizes[good])

    def by_edge(self) -> tuple[Floats, Flags]:
        """Each edge's speed, NaN if none is given or it is closed, and whether a speed of zero closes it.

        The links of an edge that the file leaves out have the map's speed.
        """
        edges, edge = self._chains.network.edges, self._chains.edge_of_link
        count = len(edges.ids)
        is_closed = np.bincount(edge, self._speed_kph == 0, count) > 0
        is_given = (np.bincount(edge, self._speed_kph > 0, count) > 0) & ~is_closed
        speed_kph = np.where(self._speed_kph > 0, self._speed_kph, edges.speed_kph[edge])
        pace = np.bincount(edge, self._chains.share_of_edge / speed_kph, count)
        return 1 / np.where(is_given, pace, np.nan), is_closed

    def applied(self, notes: list[str]) -> tuple[Network, int]:
        """The network with these speeds, and how many of its edges took one."""
        network, (speed_kph, is_closed) = self._chains.network, self.by_edge()
        edges, is_given = network.edges, ~np.isnan(speed_kph)
        is_changed = is_given & (edges.profile == ASSUMED) & np.isnan(edges.typical_s)
        speeds = np.where(is_changed, speed_kph, edges.speed_kph)
        notes.append("The file has no times and no spread, so it sets the speeds of the assumed model.")
        if (kept := int((is_given & ~is_changed).sum())) > 0:
            notes.append(f"{kept} edges have stated or fitted times, and keep them.")
        if is_closed.all():
            raise InvalidInputError("file: its speeds of zero close every edge of the network")
        if is_closed.any():
            notes.append(f"{int(is_closed.sum())} edges have a speed of zero, and are removed.")
        network = replace(network, edges=replace(edges, speed_kph=speeds))
        return network.with_only(np.flatnonzero(~is_closed)), int(is_changed.sum())
