"""Who may use a GMNS network's links and movements, and when."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from planner.errors import InvalidInputError, TooLargeError
from planner.readers.centroids import bans_through
from planner.readers.gmns.tables import Row, Tables, require_known
from planner.readers.gmns.times import REVERSED, TimeDay, opening_hours, timed_rows

_CAR_USES = {"all", "auto", "car", "sov", "drive", "motor_vehicle"}
_PATHS = {"sidewalk", "footway", "crosswalk", "cycleway", "bikeway", "path", "steps"}
_MAX_GROUPS = 1000
_MAX_JUNCTION_TURNS = 10_000


class Uses:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._for_cars = tables, set(_CAR_USES)
        groups = {
            _name(row["use_group"]): _listed(row["uses"])
            for row in tables.rows("use_group", ("use_group", "uses"))
        }
        if len(groups) > _MAX_GROUPS:
            raise TooLargeError(f"use_group.csv: it may have {_MAX_GROUPS:,} groups")
        # A group may hold others.
        while more := {name for name, uses in groups.items() if uses & self._for_cars} - self._for_cars:
            self._for_cars |= more

    def admit_cars(self, row: Row) -> bool:
        if not row["allowed_uses"]:
            return _name(row.get("facility_type")) not in _PATHS
        return bool(self._for_cars & _listed(row["allowed_uses"]))

    def link_rules(self, links: dict[str, Row]) -> dict[str, list[Row]]:
        """The restrictions of each link that cars may use at some time."""
        closed, opened = defaultdict(list), defaultdict(list)
        for row, time in timed_rows(self._tables, "link_tod", ("link_id",), ("lanes", "allowed_uses")):
            require_known(row, "link", links, "link_id")
            link = links[row["link_id"]]
            if row["lanes"] == 0 or (row["allowed_uses"] and not self.admit_cars(row)):
                closed[row["link_id"]].append(time)
            elif (row["lanes"] > 0 or link["lanes"] != 0) and self.admit_cars(
                row if row["allowed_uses"] else link
            ):
                opened[row["link_id"]].append(time)
        rules = {}
        for name, link in links.items():
            # Many networks give 0 lanes where they do not know, so only a reversible link is closed by that.
            if self.admit_cars(link) and not (link["lanes"] == 0 and name in opened):
                rules[name] = _timed(closed.get(name), "when")
            elif name in opened:
                rules[name] = _timed(opened[name], "unless")
        return rules

    def turn_bans(self, links: dict[str, Row], edges: list[Row]) -> Iterator[Row]:
        """From a link that has movements at a node, only those may be made there."""
        columns = ("node_id", "ib_link_id", "ob_link_id")
        allowed, turns = defaultdict[tuple[str, str], set[str]](set), {}
        for movement in self._tables.rows("movement", columns, ("mvmt_id", "allowed_uses")):
            require_known(movement, "link", links, "ib_link_id", "ob_link_id")
            turns[movement["mvmt_id"]] = node, into, out = tuple(movement[column] for column in columns)
            allowed[node, into].update([out] if self.admit_cars(movement) else [])
        closed = defaultdict(list)
        for row, time in timed_rows(self._tables, "movement_tod", ("mvmt_id",), ("allowed_uses",)):
            require_known(row, "movement", turns, "mvmt_id")
            if not self.admit_cars(row):
                closed[turns[row["mvmt_id"]]].append(time)

        leaving = defaultdict(list)
        for edge in edges:
            leaving[edge["from"]].append(edge["id"])
        for edge in edges:
            if (node := edge["to"], into := edge["id"].removesuffix(REVERSED)) not in allowed:
                continue
            if len(leaving[node]) ** 2 > _MAX_JUNCTION_TURNS:
                raise InvalidInputError(
                    f"movement.csv: over 100 links leave node {node!r:.80}; leave out its movements"
                )
            for after in leaving[node]:
                is_allowed = (out := after.removesuffix(REVERSED)) in allowed[node, into]
                for condition in _timed(closed.get((node, into, out)), "when") if is_allowed else [{}]:
                    yield {"edges": [edge["id"], after]} | condition


def centroid_bans(nodes: dict[str, Row], links: dict[str, Row], edges: list[Row]) -> list[Row]:
    """A centroid stands for a zone. Trips may begin and end there, but none may pass it."""
    centroids = {name for name, node in nodes.items() if "centroid" in _name(node["node_type"])}
    is_connector = defaultdict(list)
    for link in links.values():
        for end in ("from_node_id", "to_node_id"):
            is_connector[link[end]].append("centroid" in _name(link["facility_type"]))
    centroids |= {name for name, flags in is_connector.items() if all(flags)}
    # Centroids also go by their zones' numbers. If two such nodes are neighbours, they are junctions.
    numbered = {name for name, node in nodes.items() if node["zone_id"] == name}
    if not (centroids or any(edge["from"] in numbered and edge["to"] in numbered for edge in edges)):
        centroids = numbered if len(numbered) > 1 else centroids
    return bans_through(centroids, ((edge["id"], edge["from"], edge["to"]) for edge in edges))


def _timed(times: list[TimeDay] | None, field: str) -> list[Row]:
    return [{field: opening_hours(times)}] if times else []


def _name(text: str | None) -> str:
    return "_".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text or "").lower()))


def _listed(text: str | None) -> set[str]:
    """Commas part the names in the specification, and spaces or semicolons in some networks."""
    text = unicodedata.normalize("NFKC", text or "").lower()
    return {*re.findall(r"\w+", text), *map(_name, re.split("[,;]", text))} - {""}
