"""Pick out of an OpenStreetMap file the parts that matter to cars."""

import os
from array import array
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import osmium
from osmium.filter import KeyFilter, TagFilter

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.readers.child import ChildDiedError, call_in_child
from planner.readers.inflation import check_inflation
from planner.readers.osm import tags as osm_tags

_MAX_WAY_NODES = 100_000  # OpenStreetMap itself allows 2,000
# What a PBF may take to scan. Porto's 3 MB take 90 MB and under 3 s.
_BASE_BYTES, _BYTES_PER_BYTE = 1 << 30, 100
_BASE_S, _SECONDS_PER_MB = 30, 20


class Restriction(NamedTuple):
    kind: str
    from_ways: list[int]
    via_nodes: list[int]
    via_ways: list[int]
    to_ways: list[int]


class Extract(msgspec.Struct):
    way_ids: list[int] = []
    roads: list[osm_tags.Road] = []
    way_sizes: list[int] = []
    barriers: list[int] = []
    signals: tuple[list[int], list[int]] = msgspec.field(default_factory=lambda: ([], []))
    restrictions: list[Restriction] = []
    packed_refs: bytes = b""
    packed_points: bytes = b""

    @property
    def refs(self) -> Longs:
        """The nodes along all the ways, one way after another."""
        return np.frombuffer(self.packed_refs, np.int64)

    @property
    def points(self) -> Floats:
        """Of each of `refs`; NaN where the file lacks the node."""
        return np.frombuffer(self.packed_points).reshape(-1, 2)


def scan_xml(path: Path) -> Extract:
    return _scan(os.fsencode(path), "osm")


def scan_pbf(path: Path) -> Extract:
    """A PBF packs its numbers, its texts and its blocks, so only reading it tells how much it holds."""
    size = path.stat().st_size
    memory_bytes, cpu_s = _BASE_BYTES + _BYTES_PER_BYTE * size, _BASE_S + _SECONDS_PER_MB * (size >> 20)
    try:
        extract = call_in_child(_scan, os.fsencode(path), "pbf", memory_bytes=memory_bytes, cpu_s=cpu_s)
    except ChildDiedError as error:
        raise TooLargeError(
            f"file: it unpacks to more than a map of its size can hold, and was not read within "
            f"{memory_bytes >> 20:,} MB and {cpu_s} s ({error!s:.200}); send it as .osm"
        ) from None
    check_inflation(len(extract.packed_refs) + len(extract.packed_points), size, "file")
    return extract


def _scan(path: bytes, file_format: str) -> Extract:
    file, collector = osmium.io.File(Path(os.fsdecode(path)).absolute(), file_format), _Collector()
    index = osmium.index.create_map("flex_mem")
    locator = osmium.NodeLocationsForWays(index)
    locator.apply_nodes_to_ways = False
    roads = TagFilter(*(("highway", kind) for kind in osm_tags.HIGHWAYS))
    roads.enable_for(osmium.osm.WAY)
    try:
        osmium.apply(file, locator, KeyFilter("highway", "barrier", "type"), roads, collector)
        # Overpass writes nodes last and in any order, and the index is sorted only when a way is located.
        locator.apply_nodes_to_ways = True
        osmium.apply(osmium.io.FileBuffer(b"w1\n", "opl"), locator)
        # Editors give new nodes negative ids, which the index does not hold.
        drawn = _drawn_nodes(file) if min(collector.refs, default=0) < 0 else {}
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InvalidInputError(f"the file is not whole, valid OpenStreetMap data: {error}") from None

    def locate(node: int) -> tuple[float, float]:
        try:
            location = index.get(node) if node >= 0 else None
            return (location.lon, location.lat) if location else drawn[node]
        except (KeyError, osmium.InvalidLocationError):
            return np.nan, np.nan

    node_ids, node_of_ref = np.unique(collector.refs, return_inverse=True)
    points = np.fromiter(map(locate, node_ids.tolist()), (np.float64, 2), len(node_ids))
    extract = collector.extract
    extract.packed_refs, extract.packed_points = collector.refs.tobytes(), points[node_of_ref].tobytes()
    return extract


def _drawn_nodes(file: osmium.io.File) -> dict[int, tuple[float, float]]:
    return {
        node.id: (node.lon, node.lat)
        for node in osmium.FileProcessor(file, osmium.osm.NODE)
        if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
    }


class _Collector:
    def __init__(self) -> None:
        self.extract, self.refs = Extract(), array("q")
        self._versions: dict[int, int] = {}

    def node(self, node: osmium.osm.Node) -> None:
        tags = dict(node.tags)
        if osm_tags.blocks_cars(tags):
            self.extract.barriers.append(node.id)
        for nodes, stops in zip(self.extract.signals, osm_tags.signal_directions(tags), strict=True):
            if stops:
                nodes.append(node.id)

    def way(self, way: osmium.osm.Way) -> None:
        if way.id in self._versions:  # extracts that were joined overlap
            if way.version != self._versions[way.id]:
                raise InvalidInputError(
                    f"the file has two versions of way {way.id}; keep one, as `osmium time-filter` does"
                )
            return
        self._versions[way.id] = way.version
        if road := osm_tags.read_road(dict(way.tags)):
            if len(way.nodes) > _MAX_WAY_NODES:
                raise TooLargeError(f"way {way.id} has over {_MAX_WAY_NODES:,} nodes; split it")
            self.extract.way_ids.append(way.id)
            self.extract.roads.append(road)
            self.extract.way_sizes.append(len(way.nodes))
            self.refs.extend([node.ref for node in way.nodes])

    def relation(self, relation: osmium.osm.Relation) -> None:
        if kind := osm_tags.restriction_kind(dict(relation.tags)):
            members = [((member.role, member.type), member.ref) for member in relation.members]
            parts = (("from", "w"), ("via", "n"), ("via", "w"), ("to", "w"))
            refs = ([ref for role, ref in members if role == part] for part in parts)
            self.extract.restrictions.append(Restriction(kind, *refs))
