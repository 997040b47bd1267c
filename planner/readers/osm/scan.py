"""Pick out of an OpenStreetMap file the parts that matter to drivers."""

import os
import re
from array import array
from collections.abc import Iterable
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import msgspec
import numpy as np
import osmium
from osmium.filter import KeyFilter

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.readers.child import ChildDiedError, call_in_child
from planner.readers.osm import keys
from planner.readers.osm.places import PLACE_KEYS, MappedPlace, read_places
from planner.readers.packing import check_inflation

_MAX_WAY_NODES = 100_000  # OpenStreetMap itself allows 2,000
# What a PBF may take to scan. Porto's 3 MB take 90 MB and under 3 s.
_BASE_BYTES, _BYTES_PER_BYTE = 1 << 30, 100
_BASE_S, _SECONDS_PER_MB = 30, 20


class Relation(NamedTuple):
    tags: int
    from_ways: list[int]
    via_nodes: list[int]
    via_ways: list[int]
    to_ways: list[int]


class Extract(msgspec.Struct):
    """Many objects have the same tags, so each set is kept once, and objects hold its position."""

    tag_sets: list[dict[str, str]] = []
    way_ids: list[int] = []
    way_tags: list[int] = []
    way_names: list[str] = []
    way_sizes: list[int] = []
    node_tags: dict[int, int] = {}
    relations: list[Relation] = []
    places: list[MappedPlace] = []
    packed_place_points: bytes = b""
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

    @property
    def place_points(self) -> Floats:
        """Of the nodes of each of `places`."""
        return np.frombuffer(self.packed_place_points).reshape(-1, 2)


def scan_xml(path: Path) -> Extract:
    return _scan(os.fsencode(path), "osm", _deleted_in_editor(path))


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


def _deleted_in_editor(path: Path) -> set[tuple[str, int]]:
    """JOSM saves what was deleted with `action="delete"`, which osmium does not read."""
    deleted: set[tuple[str, int]] = set()

    def note(element: str, attributes: dict[str, str]) -> None:
        if attributes.get("action") == "delete":
            deleted.add((element, int(attributes.get("id", 0))))

    with path.open("rb") as file:
        try:
            with mmap(file.fileno(), 0, access=ACCESS_READ) as text:
                if re.search(rb"action=[\"']delete", text):
                    parser = expat.ParserCreate()
                    parser.StartElementHandler = note
                    parser.ParseFile(file)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise _invalid(error) from None
    return deleted


def _invalid(error: Exception) -> InvalidInputError:
    return InvalidInputError(f"the file is not whole, valid OpenStreetMap data: {error}")


def _scan(path: bytes, file_format: str, deleted: Iterable[tuple[str, int]] = ()) -> Extract:
    file, collector = osmium.io.File(Path(os.fsdecode(path)).absolute(), file_format), _Collector(deleted)
    index = osmium.index.create_map("flex_mem")
    locator = osmium.NodeLocationsForWays(index)
    locator.apply_nodes_to_ways = False
    filters = {
        osmium.osm.NODE: KeyFilter(*keys.NODE_KEYS, *PLACE_KEYS),
        osmium.osm.WAY: KeyFilter("highway", "route", *PLACE_KEYS),
        osmium.osm.RELATION: KeyFilter("type"),
    }
    for element, own in filters.items():
        own.enable_for(element)
    try:
        osmium.apply(file, locator, *filters.values(), collector)
        # Overpass writes nodes last and in any order, and the index is sorted only when a way is located.
        locator.apply_nodes_to_ways = True
        osmium.apply(osmium.io.FileBuffer(b"w1\n", "opl"), locator)
        # Editors give new nodes negative ids, which the index does not hold.
        of_places = [node for place in collector.extract.places for node in place.nodes]
        drawn = _drawn_nodes(file) if min(chain(collector.refs, of_places), default=0) < 0 else {}
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise _invalid(error) from None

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
    extract.packed_place_points = np.array(list(map(locate, of_places)), np.float64).tobytes()
    return extract


def _drawn_nodes(file: osmium.io.File) -> dict[int, tuple[float, float]]:
    return {
        node.id: (node.lon, node.lat)
        for node in osmium.FileProcessor(file, osmium.osm.NODE)
        if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
    }


class _Collector:
    def __init__(self, deleted: Iterable[tuple[str, int]]) -> None:
        self.extract, self.refs = Extract(), array("q")
        self._deleted = set(deleted)
        self._versions: dict[int, int] = {}
        self._tag_sets: dict[tuple[tuple[str, str], ...], int] = {}

    def node(self, node: osmium.osm.Node) -> None:
        if not node.visible or ("node", node.id) in self._deleted:
            return
        tags = {tag.k: tag.v for tag in node.tags}
        self.extract.places += read_places(tags, (node.id, node.id))
        if not tags.keys().isdisjoint(keys.NODE_KEYS):
            self.extract.node_tags[node.id] = self._number(
                tag for tag in tags.items() if keys.is_read(tag[0])
            )

    def way(self, way: osmium.osm.Way) -> None:
        if way.id in self._versions:  # extracts that were joined overlap
            if way.version != self._versions[way.id]:
                raise InvalidInputError(
                    f"the file has two versions of way {way.id}; keep one, as `osmium time-filter` does"
                )
            return
        self._versions[way.id] = way.version
        if not way.visible or ("way", way.id) in self._deleted:
            return
        tags = {tag.k: tag.v for tag in way.tags}
        if not tags.keys().isdisjoint(PLACE_KEYS) and (size := len(way.nodes)):
            self.extract.places += read_places(tags, (way.nodes[0].ref, way.nodes[size // 2].ref))
        if not keys.may_be_driven(tags):
            return
        if len(way.nodes) > _MAX_WAY_NODES:
            raise TooLargeError(f"way {way.id} has over {_MAX_WAY_NODES:,} nodes; split it")
        self.extract.way_ids.append(way.id)
        self.extract.way_tags.append(self._number(tag for tag in tags.items() if keys.is_read(tag[0])))
        self.extract.way_names.append((tags.get("name") or tags.get("ref", ""))[:256])
        self.extract.way_sizes.append(len(way.nodes))
        self.refs.extend([node.ref for node in way.nodes])

    def relation(self, relation: osmium.osm.Relation) -> None:
        is_present = relation.visible and ("relation", relation.id) not in self._deleted
        if is_present and relation.tags["type"].partition(":")[0] == "restriction":
            members = [((member.role, member.type), member.ref) for member in relation.members]
            parts = (("from", "w"), ("via", "n"), ("via", "w"), ("to", "w"))
            refs = ([ref for role, ref in members if role == part] for part in parts)
            self.extract.relations.append(Relation(self._number((k, v) for k, v in relation.tags), *refs))

    def _number(self, tags: Iterable[tuple[str, str]]) -> int:
        number = self._tag_sets.setdefault(items := tuple(tags), len(self._tag_sets))
        if number == len(self.extract.tag_sets):
            self.extract.tag_sets.append(dict(items))
        return number
