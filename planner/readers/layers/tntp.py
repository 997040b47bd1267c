"""Read a TNTP network, the format of the traffic-assignment benchmarks: its links, and its nodes if given."""

import re
from collections.abc import Iterator
from io import StringIO
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planner.errors import InvalidInputError, TooLargeError
from planner.geometry import distances_m
from planner.network.core import Network
from planner.readers.centroids import bans_through
from planner.readers.crs import in_degrees
from planner.readers.definition import read_definition
from planner.readers.layers.edges import free_flowing
from planner.readers.layers.layer import check_size
from planner.readers.layers.options import SECONDS, LayerOptions, split_options
from planner.readers.maps import map_settings
from planner.readers.speeds import LENGTH_UNITS, METRES
from planner.readers.text import decoded

_MAX_BYTES = 256 << 20
_METADATA = re.compile(r"^[ \t]*<([A-Z ]+)>[ \t]*(\d{1,18})?", re.MULTILINE)
_ROW = re.compile(r"^[ \t;]*[^\s;<~]", re.MULTILINE)
_TIME_UNITS = {"min": "min", "minutes": "min", "h": "h", "hr": "h", "hours": "h", "s": "s", "sec": "s"}
_ROAD_KPH = (3, 200)  # between which the median link's speed must lie, if no unit is given
_DRAWN_TO_STATED = (0.05, 3)  # the same for the links' length, if the nodes are in degrees


class _Link(NamedTuple):
    tail: int
    head: int
    length: float
    time: float
    has_toll: bool


def read_tntp(net: Path, nodes: Path | None, **given: Any) -> Network:
    options, settings = split_options(given)
    text = _text(net)
    metadata = {name: int(number) for name, number in _METADATA.findall(text) if number}
    links = [_link(cells, number) for number, cells in _rows(text)]
    if not links or len(links) != metadata.get("NUMBER OF LINKS", len(links)):
        raise InvalidInputError(
            f"file: it has {len(links):,} links, and its header says {metadata.get('NUMBER OF LINKS', 0):,}; "
            "send the whole of the file whose name ends in _net.tntp"
        )
    metres, seconds = _units(text, links, options)
    points = _points(nodes, links, metres, options.crs) if nodes else {}
    document = map_settings(np.array(list(points.values())).reshape(-1, 2), is_osm=False)
    document["nodes"] = [{"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in points.items()]
    document["edges"] = (
        {"id": number, "from": link.tail, "to": link.head, "length_m": link.length * metres}
        | free_flowing(link.length * metres, link.time * seconds)
        | ({"road": {"toll": True}} if link.has_toll else {})
        for number, link in enumerate(links, 1)
    )
    document["turn_restrictions"] = _bans(links, metadata.get("FIRST THRU NODE", 0))
    return read_definition(document, **settings)


def _text(path: Path) -> str:
    if path.stat().st_size > _MAX_BYTES:
        raise TooLargeError(f"file: a TNTP file may have {_MAX_BYTES >> 20} MB")
    return decoded(path.read_bytes())[0].replace("\r\n", "\n").replace("\r", "\n")


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that is no comment, with its number."""
    check_size(sum(1 for _ in _ROW.finditer(text)))
    for number, line in enumerate(StringIO(text), 1):
        if (cells := line.replace(";", " ").split(maxsplit=10)) and cells[0][0] not in "<~":
            yield number, cells


def _link(cells: list[str], number: int) -> _Link:
    try:
        length, time = float(cells[3]), float(cells[4])
        if isfinite(length + time) and min(length, time) >= 0:
            return _Link(int(cells[0]), int(cells[1]), length, time, len(cells) > 8 and float(cells[8]) > 0)
    except (ValueError, IndexError):
        pass
    raise InvalidInputError(
        f"file: line {number} is not a link, which has two nodes, a capacity, a length and a free-flow time"
    )


def _units(text: str, links: list[_Link], options: LayerOptions) -> tuple[float, float]:
    """The format has no field for them, though a title may say, as in `Length (ft)`."""

    def titled(column: str, units: dict[str, str]) -> str | None:
        found = re.search(rf"{column}\s?\((\w+)\)", text, re.IGNORECASE)
        return units.get(found[1].lower()) if found else None

    length_unit, time_unit = (
        options.length_unit or titled("length", LENGTH_UNITS),
        options.time_unit or titled("time", _TIME_UNITS),
    )
    metres, seconds = METRES[length_unit or "mi"], SECONDS[time_unit or "min"]
    speeds = [link.length / link.time for link in links if link.length and link.time]
    if speeds and not (options.length_unit or options.time_unit):
        kph = 3.6 * float(np.median(speeds)) * metres / seconds
        if not _ROAD_KPH[0] <= kph <= _ROAD_KPH[1]:
            raise InvalidInputError(
                f"file: with lengths in {length_unit or 'mi'} and times in {time_unit or 'min'}, its usual "
                f"speed would be {kph:,.1f} km/h; set length_unit or time_unit"
            )
    return metres, seconds


def _points(path: Path, links: list[_Link], metres: float, crs: str | None) -> dict[int, list[float]]:
    """Most files have coordinates of their own, good only for a drawing. Without `crs` those are left out."""
    planar = {}
    for number, cells in _rows(_text(path)):
        try:
            planar[int(cells[0])] = float(cells[1]), float(cells[2])
        except (ValueError, IndexError):
            if planar:  # the first line is a header
                raise InvalidInputError(f"the node file: line {number} is not a node with x and y") from None
    places = np.array(list(planar.values())).reshape(-1, 2)
    if not crs:
        placed = [link for link in links if link.length and link.tail in planar and link.head in planar]
        if not (placed and (np.abs(places) <= (180, 90)).all()):
            return {}
        tails, heads = np.array([(planar[link.tail], planar[link.head]) for link in placed]).swapaxes(0, 1)
        ratio = distances_m(tails, heads).sum() / sum(link.length * metres for link in placed)
        if not _DRAWN_TO_STATED[0] < ratio < _DRAWN_TO_STATED[1]:
            return {}
    return dict(zip(planar, in_degrees(places, crs).tolist(), strict=True))


def _bans(links: list[_Link], first_through_node: int) -> list[dict[str, list[int]]]:
    """The nodes below that one are zones, where trips may begin and end but which none may pass."""
    zones = {link.head for link in links if link.head < first_through_node}
    return bans_through(zones, ((number, link.tail, link.head) for number, link in enumerate(links, 1)))
