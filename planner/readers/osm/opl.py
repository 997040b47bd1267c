"""Have osmium write the objects that matter as OPL, and read that.

A Python object for each node and tag would take several times as long. In OPL an object is a line, such as
`w7 v2 dV Thighway=service,name=Mill%20%Lane Nn1x8.6y49.4,n2x8.7y49.4`, whose fields each begin with a letter.
"""

import re
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium
from osmium.filter import KeyFilter
from osmium.osm import NODE, RELATION, WAY

from planner.arrays import Records

LOCATED_NODE = np.dtype([("id", np.int64), ("point", np.float64, 2)])
_ESCAPE = re.compile(r"%([0-9a-f]+)%")
_AS_COLUMNS = str.maketrans({"n": None, "x": " ", "y": " ", ",": "\n"})


class Element(NamedTuple):
    kind: str  # n, w or r
    id: int
    version: str
    is_visible: bool
    tags: dict[str, str]
    parts: str  # for `located`, the nodes of a way or a node itself; for `members`, those of a relation


def write_opl(
    source: osmium.io.File, target: Path, node_keys: Sequence[str], way_keys: Sequence[str]
) -> None:
    """Of the nodes and ways that have one of these keys, and the relations that have a type."""
    locator = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locator.ignore_errors()
    ways, relations = KeyFilter(*way_keys), KeyFilter("type")
    ways.enable_for(WAY)
    relations.enable_for(RELATION)
    opl = osmium.io.File(target, "opl,locations_on_ways=true,add_metadata=version")
    with osmium.SimpleWriter(opl, overwrite=True) as writer:
        # Overpass writes nodes last, so they are read in a pass of their own.
        with osmium.io.Reader(source, NODE) as reader:
            osmium.apply(reader, locator, KeyFilter(*node_keys), writer)
        with osmium.io.Reader(source, WAY | RELATION) as reader:
            osmium.apply(reader, ways, relations, locator, writer)


def read_opl(path: Path) -> Iterator[Element]:
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            name, version, state, text, parts = line[:-1].split(" ", 4)
            tags = dict([tag.split("=") for tag in text[1:].split(",")]) if len(text) > 1 else {}
            if "%" in text:
                tags = {_unescaped(key): _unescaped(value) for key, value in tags.items()}
            parts = name + parts.replace(" ", "") if name[0] == "n" else parts[1:]
            yield Element(name[0], int(name[1:]), version, state == "dV", tags, parts)


def located(lists: Sequence[str]) -> Records:
    """The nodes of these lists, one list after another. A point is NaN where the file lacks the node."""
    if not (text := ",".join(filter(None, lists))):
        return np.empty(0, LOCATED_NODE)
    return np.loadtxt(StringIO(text.replace("xy", "xNaNyNaN").translate(_AS_COLUMNS)), LOCATED_NODE, ndmin=1)


def members(relation: Element, role: str, kind: str) -> list[int]:
    listed = (member.partition("@") for member in relation.parts.split(","))
    return [int(name[1:]) for name, _, own in listed if own == role and name[0] == kind]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "%" in text else text
