"""Read the JSON form of a network."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from planner.arrays import Ragged
from planner.assumed import ROAD_CLASSES, UNKNOWN_CLASS
from planner.definition import MAX_EDGES, Edge, Node, Settings, TurnRestriction
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import Model, parse
from planner.geometry import lengths_m
from planner.network import ASSUMED, Edges, Network, Nodes
from planner.stated import StatedTimes

_LISTS = ("nodes", "edges", "turn_restrictions")
_MAX_FREE_FLOW_S = 86_400


def read_json(data: bytes, **overrides: Any) -> Network:
    """Read a JSON document edge by edge, so that a large one needs little memory."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise InvalidInputError(f"the network is not Unicode text; save it as UTF-8: {error}") from None
    fields = _decode(text, dict[str, msgspec.Raw], "the network")
    document = {}
    for name, raw in fields.items():
        if name in _LISTS:
            document[name] = _decode_each(_decode(raw, list[msgspec.Raw] | None, name) or [], name)
        else:
            document[name] = _decode(raw, Any, name)
    return read_definition(document, **overrides)


def read_definition(document: Mapping[str, Any], **overrides: Any) -> Network:
    """Build a network from the JSON form as Python values. `overrides` replace its settings."""
    given = {name: value for name, value in document.items() if name not in _LISTS}
    settings = parse(Settings, given | overrides)
    builder = _Builder(settings)
    for where, node in _parse_each(Node, document, "nodes"):
        builder.add_node(node, where)
    for where, edge in _parse_each(Edge, document, "edges"):
        builder.add_edge(edge, where)
    for where, restriction in _parse_each(TurnRestriction, document, "turn_restrictions"):
        builder.add_restriction(restriction, where)
    return builder.network()


def _decode(text: str | msgspec.Raw, kind: Any, where: str) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"{where}: {error}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"{where} is not valid JSON, which has no NaN or Infinity: {error}") from None


def _decode_each(items: list[msgspec.Raw], field: str) -> Iterator[Any]:
    return (_decode(item, Any, f"{field}[{position}]") for position, item in enumerate(items))


def _parse_each(model: type[Model], document: Mapping[str, Any], field: str) -> Iterator[tuple[str, Model]]:
    items = document.get(field) or ()
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InvalidInputError(f"{field}: give a list")
    for position, item in enumerate(items):
        if position >= MAX_EDGES:
            raise TooLargeError(f"{field}: there are more than {MAX_EDGES:,}; split the network")
        has_id = isinstance(item, Mapping) and "id" in item
        where = f"{field}[{position}]" + (f" (id {item['id']!r:.80})" if has_id else "")
        yield where, parse(model, item, where)


class _Builder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._times = StatedTimes([regime.name for regime in settings.regimes or ()])
        self._nodes: dict[str, int] = {}
        self._points: list[tuple[float, float] | None] = []
        self._edges: dict[str, int] = {}
        self._rows: list[tuple[Any, ...]] = []
        self._restrictions: list[list[int]] = []

    def add_node(self, node: Node, where: str) -> None:
        if node.id in self._nodes:
            raise InvalidInputError(f"{where}: another node has this id")
        number = self._node(node.id)
        if node.lon is not None and node.lat is not None:
            self._points[number] = (node.lon, node.lat)

    def add_edge(self, edge: Edge, where: str) -> None:
        edge_id = edge.id or str(len(self._rows))
        if self._edges.setdefault(edge_id, len(self._rows)) != len(self._rows):
            raise InvalidInputError(f"{where}: another edge has the id {edge_id!r}")
        tail, head = self._node(edge.tail), self._node(edge.head)
        ends = (self._points[tail], self._points[head])
        line = ends if all(ends) else ()
        self._rows.append(
            (
                tail,
                head,
                self._profile(edge, where),
                edge.length_m,
                edge.speed_kph,
                ROAD_CLASSES.index(edge.road_class) if edge.road_class else UNKNOWN_CLASS,
                edge.signals,
                edge.sample_size,
                edge.name or "",
                [(p[0], p[1]) for p in edge.geometry.coordinates] if edge.geometry else line,
                edge.osm_way or 0,
                edge.osm_nodes or (),
            )
        )

    def add_restriction(self, restriction: TurnRestriction, where: str) -> None:
        numbers: list[int] = []
        for edge in restriction.edges:
            if edge not in self._edges:
                raise InvalidInputError(f"{where}: the network has no edge {edge!r}")
            if numbers and self._rows[numbers[-1]][1] != self._rows[self._edges[edge]][0]:
                raise InvalidInputError(f"{where}: {edge!r} does not start where the one before ends")
            numbers.append(self._edges[edge])
        self._restrictions.append(numbers)

    def network(self) -> Network:
        if not self._rows:
            raise InvalidInputError("edges: a network needs at least one")
        (
            tail,
            head,
            profile,
            length_m,
            speed_kph,
            road_class,
            signals,
            samples,
            names,
            lines,
            ways,
            chains,
        ) = zip(*self._rows, strict=True)
        geometry, lengths = Ragged.of(lines, np.float64, width=2), np.array(length_m, np.float64)
        edges = Edges(
            ids=list(self._edges),
            tail=np.array(tail, np.int32),
            head=np.array(head, np.int32),
            profile=np.array(profile, np.int32),
            length_m=np.where(np.isnan(lengths), lengths_m(geometry), lengths),
            speed_kph=np.array(speed_kph, np.float64),
            road_class=np.array(road_class, np.int32),
            signals=np.array(signals, np.int32),
            sample_size=np.array(samples, np.int32),
            names=list(names),
            geometry=geometry,
            osm_way=np.array(ways, np.int64),
            osm_nodes=Ragged.of(chains, np.int64),
        )
        points = np.array([point or (np.nan, np.nan) for point in self._points], np.float64)
        restrictions = Ragged.of(self._restrictions, np.int32)
        nodes = Nodes(list(self._nodes), points)
        return Network(self._settings, nodes, edges, restrictions, *self._times.tables())

    def _node(self, node_id: str) -> int:
        number = self._nodes.setdefault(node_id, len(self._points))
        if number == len(self._points):
            self._points.append(None)
        return number

    def _profile(self, edge: Edge, where: str) -> int:
        if edge.distribution or edge.periods:
            try:
                return self._times.add_edge(edge)
            except ValueError as fault:
                raise InvalidInputError(f"{where}: {fault}") from None
        if 3.6 * (edge.length_m or 0) > _MAX_FREE_FLOW_S * (edge.speed_kph or 0):
            raise InvalidInputError(
                f"{where}: length_m at speed_kph takes over a day, so its delays could reach "
                "beyond 7 days; check the units"
            )
        return ASSUMED
