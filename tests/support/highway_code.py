"""Judge a drive by a map's raw tags. This shares no code with the reader, and knows the usual spellings."""

import re
from collections import defaultdict
from itertools import groupby, pairwise

import osmium
from opening_hours import OpeningHours, validate

MODES = {"car": ("motorcar", "motor_vehicle", "vehicle"), "truck": ("hgv", "motor_vehicle", "vehicle")}
SIZES = {
    "car": {"height": 2, "width": 1.9, "length": 4.8, "weight": 2},
    "truck": {"height": 4, "width": 2.55, "length": 16.5, "weight": 40},
}
FOR_ALL = {"yes", "permissive", "designated", "official", "unknown"}
FOR_VISITORS = {"destination", "delivery", "customers", "customer"}
MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
ROADS = (*MAIN_ROADS, "unclassified", "residential", "living_street", "service", "road")
SOLID = {"bollard", "block", "chain", "cycle_barrier", "fence", "wall", "turnstile", "kissing_gate", "log"}


class HighwayCode:
    def __init__(self, path):
        self.nodes, self.ways, self.relations = {}, {}, defaultdict(list)
        for element in osmium.FileProcessor(path).with_filter(osmium.filter.EmptyTagFilter()):
            if element.is_node():
                self.nodes[element.id] = dict(element.tags)
            elif element.is_way() and ("highway" in element.tags or "route" in element.tags):
                links = set(pairwise(node.ref for node in element.nodes))
                self.ways[element.id] = dict(element.tags), links
            elif element.is_relation() and "restriction" in element.tags:
                members = defaultdict(list)
                for member in element.members:
                    members[member.role, member.type].append(member.ref)
                for way in members["from", "w"]:
                    self.relations[way].append((dict(element.tags), members))

    def offences(self, links, kind, times):
        """`links` are a way and two of its nodes each. A timed rule counts if it holds at all the `times`."""
        access = [self._access_to_way(*link, kind, times) for link in links]
        yield from (("closed", link) for link, own in zip(links, access, strict=True) if own == "no")
        is_main = [self.ways[way][0].get("highway", "").startswith(MAIN_ROADS) for way, _, _ in links]
        through = [at for at, own in enumerate(access) if own == "yes" and is_main[at]] or [0]
        yield from (
            ("cut through", links[at]) for at in range(through[0], through[-1]) if access[at] != "yes"
        )
        for _, _, node in links[:-1]:
            tags = self.nodes.get(node, {})
            is_solid = tags.get("barrier") in SOLID and tags.get("bollard") != "rising"
            if tags.get("locked") == "yes" or access_under(tags, kind, "", times, not is_solid) == "no":
                yield "barrier", node
        yield from self._banned_turns(links, kind)

    def _access_to_way(self, way, start, end, kind, times):
        tags, links = self.ways[way]
        assert (start, end) in links or (end, start) in links
        is_forward, highway = (start, end) in links, tags.get("highway", "")
        implied = "yes" if highway == "motorway" or tags.get("junction") == "roundabout" else "no"
        if tags.get("oneway", implied) in (("-1",) if is_forward else ("yes", "1", "true")):
            return "no"
        access = access_under(
            tags, kind, ":forward" if is_forward else ":backward", times, highway.startswith(ROADS)
        )
        return (
            "destination"
            if access == "yes" and tags.get("service") in ("parking_aisle", "driveway")
            else access
        )

    def _banned_turns(self, links, kind):
        runs = [(way, list(own)[-1][2]) for way, own in groupby(links, lambda link: link[0])]
        for at, (way, node) in enumerate(runs[:-1]):
            for tags, members in self.relations[way]:
                via, to = members["via", "w"], members["to", "w"]
                driven = [onward for onward, _ in runs[at + 1 : at + 2 + len(via)]]
                is_met = sorted(driven[:-1]) == sorted(via) if via else node in members["via", "n"]
                if (
                    not is_met
                    or set(tags.get("except", "").split(";")) & set(MODES[kind])
                    or "hour_on" in tags
                ):
                    continue
                is_possible = any(own in self.ways for own in to)
                if is_possible and (driven[-1] in to) == tags["restriction"].startswith("no_"):
                    yield "banned turn", (way, node, driven)


def access_under(tags, kind, direction, times, is_open):
    """`yes`, `destination` or `no`."""
    keys = [key for mode in (*MODES[kind], "access") for key in (mode + direction, mode)]
    values = (timed(tags.get(f"{key}:conditional", ""), kind, times) or tags.get(key) for key in keys)
    words = set(re.split("; ?", next(filter(None, values), "yes" if is_open else "no")))
    access = "yes" if words & FOR_ALL else "destination" if words & FOR_VISITORS else "no"
    for measure, size in SIZES[kind].items():
        for key in (f"max{measure}", f"max{measure}:physical", f"max{measure}:{MODES[kind][0]}"):
            limit = re.fullmatch(r"([\d.]+) ?[mt]?", tags.get(key, ""))
            if limit and size > float(limit[1]) and access != "no":
                access = "destination" if "destination" in tags.get(f"{key}:conditional", "") else "no"
    return access


def timed(text, kind, times):
    for value, condition in re.findall(r"(\w+) @ \(?([^)]*)", text):
        hours, _, weight = condition.partition(" AND weight>")
        if validate(hours) and SIZES[kind]["weight"] > float(weight or 0):
            holds = all if value == "no" else any
            if holds(OpeningHours(hours).is_open(time) for time in times):
                return value
    return None
