"""Read the JSON form of a network."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import nan
from typing import Any

import msgspec
import numpy as np

from planner.arrays import Ragged, offsets
from planner.assumed import ROAD_CLASSES, UNKNOWN_CLASS
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import Model, parse
from planner.geometry import lengths_m
from planner.network.core import ASSUMED, Edges, Network, Nodes, TurnDelays
from planner.network.definition import MAX_EDGES, Edge, Node, Settings, TurnDelay, TurnRestriction
from planner.network.gazetteer import Gazetteer, NamedPlace
from planner.network.learned import NO_PATTERN
from planner.network.roads import PLAIN_ROAD, Condition
from planner.network.stated import StatedTimes
from planner.readers.text import as_utf8, check_values, decode_json

_LISTS = ("nodes", "edges", "turn_restrictions", "turn_delays", "places")
_MAX_VALUES = 100_000_000
_MAX_FREE_FLOW_S = 86_400


def read_json(data: bytes, **overrides: Any) -> Network:
    """Read a JSON document edge by edge, so that a large one needs little memory."""
    data = as_utf8(data, "the network")
    check_values(data, _MAX_VALUES, "the network", "split it")
    document = {
        name: _decode_each(raw, name) if name in _LISTS else decode_json(raw, Any, name)
        for name, raw in decode_json(data, dict[str, msgspec.Raw], "the network").items()
    }
    return read_definition(document, **overrides)


def read_definition(document: Mapping[str, Any], **overrides: Any) -> Network:
    """Build a network from the JSON form.

    Args:
        document: That form as Python values. Only `edges` is required.
        overrides: Settings that replace the document's, such as `timezone`, `correlation` or `step_s`.
    """
    given = {name: value for name, value in document.items() if name not in _LISTS}
    settings = parse(Settings, given | overrides)
    builder = _Builder(settings)
    for where, node in _parse_each(Node, document, "nodes"):
        builder.add_node(node, where)
    for where, edge in _parse_each(Edge, document, "edges"):
        builder.add_edge(edge, where)
    for where, restriction in _parse_each(TurnRestriction, document, "turn_restrictions"):
        builder.add_restriction(restriction, where)
    for where, delay in _parse_each(TurnDelay, document, "turn_delays"):
        builder.add_delay(delay, where)
    places = Gazetteer.of(place for _, place in _parse_each(NamedPlace, document, "places"))
    return replace(builder.network(), places=places)


def _decode_each(raw: msgspec.Raw, field: str) -> Iterator[Any]:
    items = decode_json(raw, list[msgspec.Raw] | None, field) or []
    _check_count(len(items), field)
    return (decode_json(item, Any, f"{field}[{position}]") for position, item in enumerate(items))


def _check_count(count: int, field: str) -> None:
    if count > MAX_EDGES:
        raise TooLargeError(f"{field}: there are more than {MAX_EDGES:,}; split the network")


def _parse_each(model: type[Model], document: Mapping[str, Any], field: str) -> Iterator[tuple[str, Model]]:
    items = document.get(field) or ()
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InvalidInputError(f"{field}: give a list")
    for position, item in enumerate(items):
        _check_count(position + 1, field)
        has_id = isinstance(item, Mapping) and "id" in item
        where = f"{field}[{position}]" + (f" (id {item['id']!r:.80})" if has_id else "")
        yield where, parse(model, item, where)


class _Builder:
    """Numbers go straight into arrays. As objects they would fill memory and keep the collector busy."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._times = StatedTimes([regime.name for regime in settings.regimes or ()])
        self._nodes: dict[str, int] = {}
        self._points: list[tuple[float, float] | None] = []
        self._edges: dict[str, int] = {}
        self._names: list[str] = []
        self._tails, self._heads, self._integers, self._reals = array("i"), array("i"), array("q"), array("d")
        self._coordinates, self._osm_nodes = array("d"), array("q")
        self._patterns = array("i")
        self._roads = {PLAIN_ROAD: 0}
        self._restrictions: list[tuple[int, ...]] = []
        self._conditions: dict[int, Condition] = {}
        self._delays: dict[tuple[int, ...], float] = {}

    def add_node(self, node: Node, where: str) -> None:
        if node.id in self._nodes:
            raise InvalidInputError(f"{where}: another node has this id")
        number = self._node(node.id)
        if node.lon is not None and node.lat is not None:
            self._points[number] = (node.lon, node.lat)

    def add_edge(self, edge: Edge, where: str) -> None:
        number = len(self._edges)
        if self._edges.setdefault(edge_id := edge.id or str(number), number) != number:
            raise InvalidInputError(f"{where}: another edge has the id {edge_id!r}")
        self._tails.append(tail := self._node(edge.tail))
        self._heads.append(head := self._node(edge.head))
        start, end = self._points[tail], self._points[head]
        line = edge.geometry.coordinates if edge.geometry else (start, end) if start and end else ()
        for point in line:
            self._coordinates.extend(point[:2])
        self._osm_nodes.extend(osm_nodes := edge.osm_nodes or ())
        self._names.append(edge.name or "")
        reals = (edge.length_m, edge.speed_kph, edge.typical_s, edge.free_flow_s)
        self._reals.extend([nan if value is None else value for value in reals])
        self._patterns.append(self._pattern(edge, where))
        road_class = ROAD_CLASSES.index(edge.road_class) if edge.road_class else UNKNOWN_CLASS
        self._integers.extend((self._profile(edge, where), road_class, edge.signals, edge.sample_size))
        road = 0 if edge.road is PLAIN_ROAD else self._roads.setdefault(edge.road, len(self._roads))
        self._integers.extend((edge.osm_way or 0, len(line), len(osm_nodes), road))

    def add_restriction(self, restriction: TurnRestriction, where: str) -> None:
        if given := {name: value for name, value in restriction if name != "edges" and value is not None}:
            self._conditions[len(self._restrictions)] = Condition(**given)
        self._restrictions.append(self._consecutive(restriction.edges, where))

    def add_delay(self, delay: TurnDelay, where: str) -> None:
        if self._delays.setdefault(self._consecutive(delay.edges, where), delay.seconds) != delay.seconds:
            raise InvalidInputError(f"{where}: this turn already has another delay; keep one")

    def network(self) -> Network:
        if not self._edges:
            raise InvalidInputError("edges: a network needs at least one")
        integers = np.reshape(self._integers, (len(self._edges), -1)).T
        profile, road_class, signals, sample_size, osm_way, line_sizes, chain_sizes, road = integers
        length_m, speed_kph, typical_s, free_flow_s = np.reshape(self._reals, (len(self._edges), -1)).T
        geometry = Ragged(offsets(line_sizes), np.array(self._coordinates).reshape(-1, 2))
        edges = Edges(
            ids=list(self._edges),
            tail=np.array(self._tails, np.int32),
            head=np.array(self._heads, np.int32),
            profile=profile.astype(np.int32),
            length_m=np.where(np.isnan(length_m), lengths_m(geometry), length_m),
            speed_kph=speed_kph.copy(),
            road_class=road_class.astype(np.int32),
            signals=signals.astype(np.int32),
            sample_size=sample_size.astype(np.int32),
            names=self._names,
            geometry=geometry,
            osm_way=osm_way.copy(),
            osm_nodes=Ragged(offsets(chain_sizes), np.array(self._osm_nodes, np.int64)),
            road=road.astype(np.int32),
            typical_s=typical_s.copy(),
            pattern=np.array(self._patterns, np.int32),
            free_flow_s=free_flow_s.copy(),
        )
        points = np.array([point or (nan, nan) for point in self._points], np.float64)
        restrictions = Ragged.of(self._restrictions, np.int32)
        nodes = Nodes(list(self._nodes), points)
        before, after = np.array(list(self._delays), np.int32).reshape(-1, 2).T.copy()
        return Network(
            self._settings,
            nodes,
            edges,
            restrictions,
            *self._times.tables(),
            roads=list(self._roads),
            turn_conditions=self._conditions,
            turn_delays=TurnDelays(before, after, np.array(list(self._delays.values()), np.float64)),
        )

    def _consecutive(self, edges: list[str], where: str) -> tuple[int, ...]:
        numbers: list[int] = []
        for edge in edges:
            if edge not in self._edges:
                raise InvalidInputError(f"{where}: the network has no edge {edge!r}")
            if numbers and self._heads[numbers[-1]] != self._tails[self._edges[edge]]:
                raise InvalidInputError(f"{where}: {edge!r} does not start where the one before ends")
            numbers.append(self._edges[edge])
        return tuple(numbers)

    def _node(self, node_id: str) -> int:
        number = self._nodes.setdefault(node_id, len(self._points))
        if number == len(self._points):
            self._points.append(None)
        return number

    def _pattern(self, edge: Edge, where: str) -> int:
        if edge.pattern is None:
            return NO_PATTERN
        if not self._settings.learned or edge.pattern >= len(self._settings.learned.patterns):
            raise InvalidInputError(f"{where}: pattern {edge.pattern} is not among learned.patterns")
        return edge.pattern

    def _profile(self, edge: Edge, where: str) -> int:
        if edge.distribution or edge.periods:
            try:
                return self._times.add_edge(edge)
            except ValueError as fault:
                raise InvalidInputError(f"{where}: {fault}") from None
        if edge.speed_kph and 3.6 * (edge.length_m or 0) > _MAX_FREE_FLOW_S * edge.speed_kph:
            raise InvalidInputError(
                f"{where}: length_m at speed_kph takes over a day, so its delays could reach "
                "beyond 7 days; check the units"
            )
        return ASSUMED
