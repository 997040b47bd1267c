"""Read an OpenStreetMap file. An edge is one direction of a way between two junctions."""

import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from planner.arrays import Flags, Longs, Ragged, offsets
from planner.assumed import ROAD_CLASSES
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.geometry import lengths_m
from planner.network.core import ASSUMED, Edges, Network, Nodes
from planner.network.definition import MAX_EDGES, Settings
from planner.network.stated import StatedTimes
from planner.readers.inflation import check_inflation
from planner.readers.maps import map_settings
from planner.readers.osm.scan import Extract, scan_pbf, scan_xml
from planner.readers.osm.turns import banned_sequences


def read_pbf(path: Path, **overrides: Any) -> Network:
    return _network(scan_pbf(path), overrides)


def read_osm(path: Path, **overrides: Any) -> Network:
    return _network(scan_xml(path), overrides)


def read_packed_osm(path: Path, opener: Callable[[Path], BufferedIOBase], **overrides: Any) -> Network:
    """Unpack XML first, so that a small file cannot keep the parser busy for hours."""
    with TemporaryDirectory() as folder:
        unpacked = Path(folder, "map.osm")
        try:
            with opener(path) as source, unpacked.open("wb") as target:
                while block := source.read(1 << 22):
                    target.write(block)
                    check_inflation(target.tell(), path.stat().st_size, "file")
        except (OSError, EOFError, zlib.error) as error:
            if getattr(error, "errno", None):  # the disk's fault, and not the file's
                raise
            raise InvalidInputError(f"the file cannot be unpacked: {error}") from None
        return read_osm(unpacked, **overrides)


def _network(extract: Extract, overrides: dict[str, Any]) -> Network:
    nodes, edges = _cut_into_edges(extract)
    settings = parse(Settings, map_settings(nodes.points, is_osm=True) | overrides)
    restrictions = Ragged.of(banned_sequences(extract.restrictions, nodes, edges), np.int32)
    return Network(settings, nodes, edges, restrictions, *StatedTimes().tables())


def _cut_into_edges(extract: Extract) -> tuple[Nodes, Edges]:
    refs, points = extract.refs, extract.points
    way = np.repeat(np.arange(len(extract.roads)), extract.way_sizes)
    is_kept = np.ones(len(refs), np.bool_)  # a way may list a node twice running
    is_kept[1:] = (refs[1:] != refs[:-1]) | (way[1:] != way[:-1])
    refs, points, way = refs[is_kept], points[is_kept], way[is_kept]
    start, end = _pieces(refs, way, ~np.isnan(points[:, 0]) & ~np.isin(refs, extract.barriers))

    speeds = np.array([(road.forward_kph, road.backward_kph) for road in extract.roads], np.float64)
    piece, is_backward = np.nonzero(~np.isnan(speeds.reshape(-1, 2)[way[start]]))
    if not len(piece):
        raise InvalidInputError("the map has no roads for cars; check that it holds ways and their nodes")
    if len(piece) > MAX_EDGES:
        raise TooLargeError(f"the map has more than {MAX_EDGES:,} edges; cut out a smaller area")
    edge_way = way[start][piece]
    ordinal = piece - np.searchsorted(way[start], edge_way)
    entry, exit_ = np.where(is_backward, (end[piece], start[piece]), (start[piece], end[piece]))
    sizes = end[piece] - start[piece] + 1
    first = offsets(sizes)
    along = np.arange(first[-1]) - np.repeat(first[:-1], sizes)
    backward = np.repeat(is_backward, sizes)
    chain = np.repeat(entry, sizes) + np.where(backward, -along, along)

    has_signal = np.array([np.isin(refs, nodes) for nodes in extract.signals])
    # A signal at a junction delays the edge that ends there, not the one that begins.
    stops = has_signal[backward, chain] & (along > 0)
    node_ids, example, ends = np.unique(refs[[entry, exit_]], return_index=True, return_inverse=True)
    way_ids, geometry = np.array(extract.way_ids)[edge_way], Ragged(first, points[chain])
    classes = np.array([ROAD_CLASSES.index(road.road_class) for road in extract.roads], np.int32)
    labels = zip(way_ids.tolist(), ordinal.tolist(), is_backward.tolist(), strict=True)
    nodes = Nodes(list(map(str, node_ids.tolist())), points[np.r_[entry, exit_][example]])
    return nodes, Edges(
        ids=[f"{way_id}:{number}{'fb'[back]}" for way_id, number, back in labels],
        tail=ends[0].astype(np.int32),
        head=ends[1].astype(np.int32),
        profile=np.full(len(piece), ASSUMED, np.int32),
        length_m=lengths_m(geometry).round(2),
        speed_kph=speeds[edge_way, is_backward],
        road_class=classes[edge_way],
        signals=np.add.reduceat(stops, first[:-1], dtype=np.int32),
        sample_size=np.zeros(len(piece), np.int32),
        names=[extract.roads[number].name[:256] for number in edge_way.tolist()],
        geometry=geometry,
        osm_way=way_ids,
        osm_nodes=Ragged(first, refs[chain]),
        road=np.zeros(len(piece), np.int32),
    )


def _pieces(refs: Longs, way: Longs, is_passable: Flags) -> tuple[Longs, Longs]:
    """Where each piece starts and ends: ways are cut at shared nodes, at barriers and at gaps."""
    goes_on = np.zeros(len(refs), np.bool_)
    goes_on[:-1] = is_passable[:-1] & is_passable[1:] & (way[:-1] == way[1:])
    came_from = np.roll(goes_on, 1)
    used, counts = np.unique(refs[goes_on | came_from], return_counts=True)
    is_shared = np.isin(refs, used[counts > 1])
    start = np.flatnonzero(goes_on & (is_shared | ~came_from))
    return start, np.flatnonzero(came_from & (is_shared | ~goes_on))
