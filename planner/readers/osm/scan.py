"""Pick out of an OpenStreetMap file the parts that matter to drivers."""

import os
import re
from collections.abc import Iterable
from mmap import ACCESS_READ, mmap
from pathlib import Path
from sys import intern
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple
from xml.parsers import expat

import msgspec
import numpy as np
import osmium

from planner.arrays import Floats, Longs, Records
from planner.errors import InvalidInputError, TooLargeError
from planner.readers.child import ChildDiedError, call_in_child
from planner.readers.osm import keys
from planner.readers.osm.opl import Element, located, members, read_opl, write_opl
from planner.readers.osm.places import PLACE_KEYS, MappedPlace, read_places
from planner.readers.packing import check_inflation, most_unpacked_bytes

_MAX_WAY_NODES = 100_000  # OpenStreetMap itself allows 2,000
_LISTS_AT_ONCE = 20_000
_SMALL_XML_BYTES = 1 << 20
# What a PBF may take to scan. Porto's 3 MB take 90 MB and a second.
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
        """Two for each of `places`, which lies midway between them."""
        return np.frombuffer(self.packed_place_points).reshape(-1, 2)


def scan_map(path: Path, file_format: Literal["osm", "pbf"]) -> Extract:
    """Scan in a child process, unless it is a small XML file, which takes less time than to start one.

    Only reading a PBF tells how much it holds. And osmium ends its process if a long write fails.
    """
    size = path.stat().st_size
    memory_bytes, cpu_s = _BASE_BYTES + _BYTES_PER_BYTE * size, _BASE_S + _SECONDS_PER_MB * (size >> 20)
    limits = {"memory_bytes": memory_bytes, "cpu_s": cpu_s, "file_bytes": most_unpacked_bytes(size) + 1}
    with TemporaryDirectory() as folder:
        (opl := Path(folder, "map.opl")).touch()
        arguments = (os.fsencode(path), file_format, os.fsencode(opl))
        if file_format == "osm" and size < _SMALL_XML_BYTES:
            return _scan(*arguments)
        try:
            return call_in_child(_scan, *arguments, **limits)
        except ChildDiedError as error:
            raise TooLargeError(
                f"file: it unpacks to more than a map of its size can hold, and was not read within "
                f"{memory_bytes >> 20:,} MB and {cpu_s} s ({error!s:.200}); cut out a smaller area"
            ) from None
        finally:
            check_inflation(opl.stat().st_size, size, "file")  # the cause, if the child could not write


def _deleted_in_editor(path: Path) -> set[tuple[str, int]]:
    """JOSM saves what was deleted with `action="delete"`, which osmium does not read."""
    deleted: set[tuple[str, int]] = set()

    def note(element: str, attributes: dict[str, str]) -> None:
        if attributes.get("action") == "delete":
            deleted.add((element[0], int(attributes.get("id", 0))))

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


def _scan(path: bytes, file_format: str, scratch: bytes) -> Extract:
    source, opl = (Path(os.fsdecode(name)).absolute() for name in (path, scratch))
    collector = _Collector(_deleted_in_editor(source) if file_format == "osm" else set())
    file = osmium.io.File(source, file_format)
    try:
        write_opl(file, opl, (*keys.NODE_KEYS, *PLACE_KEYS), ("highway", "route", *PLACE_KEYS))
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise _invalid(error) from None
    for element in read_opl(opl):
        collector.add(element)
    of_ways, of_places, extract = collector.of_ways.all(), collector.of_places.all(), collector.extract
    # Editors give new nodes negative ids, which osmium's index does not hold.
    if min(of_ways["id"].min(initial=0), of_places["id"].min(initial=0)) < 0:
        drawn = _drawn_nodes(file)
        for nodes in (of_ways, of_places):
            for row in np.flatnonzero(nodes["id"] < 0):
                nodes["point"][row] = drawn.get(nodes["id"][row], np.nan)
    extract.packed_refs, extract.packed_points = of_ways["id"].tobytes(), of_ways["point"].tobytes()
    extract.packed_place_points = of_places["point"].tobytes()
    return extract


def _drawn_nodes(file: osmium.io.File) -> dict[int, tuple[float, float]]:
    return {
        node.id: (node.lon, node.lat)
        for node in osmium.FileProcessor(file, osmium.osm.NODE)
        if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
    }


class _NodeLists:
    """Lists of nodes in OPL, which are turned into numbers many at a time."""

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._read: list[Records] = []

    def add(self, nodes: str) -> None:
        self._waiting.append(nodes)
        if len(self._waiting) == _LISTS_AT_ONCE:
            self._read.append(located(self._waiting))
            self._waiting = []

    def all(self) -> Records:
        return np.concatenate([*self._read, located(self._waiting)])


class _Collector:
    def __init__(self, deleted: set[tuple[str, int]]) -> None:
        self.extract, self.of_ways, self.of_places = Extract(), _NodeLists(), _NodeLists()
        self._deleted = deleted
        self._versions: dict[int, str] = {}
        self._tag_sets: dict[tuple[tuple[str, str], ...], int] = {}

    def add(self, element: Element) -> None:
        kind, tags = element.kind, element.tags
        is_repeat = kind == "w" and self._is_repeat(element)
        if is_repeat or not element.is_visible or (kind, element.id) in self._deleted:
            return
        if kind != "r" and element.parts and not tags.keys().isdisjoint(PLACE_KEYS):
            nodes = element.parts.split(",")
            for place in read_places(tags):
                self.extract.places.append(place)
                self.of_places.add(f"{nodes[0]},{nodes[len(nodes) // 2]}")
        if kind == "n" and not tags.keys().isdisjoint(keys.NODE_KEYS):
            self.extract.node_tags[element.id] = self._number_of_read(tags)
        elif kind == "w" and keys.may_be_driven(tags):
            self._add_way(element)
        elif kind == "r" and tags["type"].partition(":")[0] == "restriction":
            parts = (("from", "w"), ("via", "n"), ("via", "w"), ("to", "w"))
            refs = (members(element, *part) for part in parts)
            self.extract.relations.append(Relation(self._number(tags.items()), *refs))

    def _is_repeat(self, way: Element) -> bool:
        """Extracts that were joined overlap."""
        is_known = way.id in self._versions
        if self._versions.setdefault(way.id, intern(way.version)) != way.version:
            raise InvalidInputError(
                f"the file has two versions of way {way.id}; keep one, as `osmium time-filter` does"
            )
        return is_known

    def _add_way(self, way: Element) -> None:
        if (size := way.parts.count("n")) > _MAX_WAY_NODES:
            raise TooLargeError(f"way {way.id} has over {_MAX_WAY_NODES:,} nodes; split it")
        self.extract.way_ids.append(way.id)
        self.extract.way_tags.append(self._number_of_read(way.tags))
        self.extract.way_names.append((way.tags.get("name") or way.tags.get("ref", ""))[:256])
        self.extract.way_sizes.append(size)
        self.of_ways.add(way.parts)

    def _number_of_read(self, tags: keys.Tags) -> int:
        return self._number([tag for tag in tags.items() if keys.is_read(tag[0])])

    def _number(self, tags: Iterable[tuple[str, str]]) -> int:
        number = self._tag_sets.setdefault(items := tuple(tags), len(self._tag_sets))
        if number == len(self.extract.tag_sets):
            self.extract.tag_sets.append(dict(items))
        return number
