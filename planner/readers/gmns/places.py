"""Where a GMNS network's nodes and links lie, in degrees."""

from collections import Counter

import numpy as np
import pyproj
import shapely

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.geometry import distances_m
from planner.readers.crs import described_safely, to_degrees_from
from planner.readers.gmns.tables import Row, require_known
from planner.readers.wkt import read_line

_MAX_LINKS_OF_A_SHAPE = 8
_SHORT_SHAPE_CHARACTERS = 1000


def projection(crs: str | None, nodes: dict[str, Row], may_be_unplaced: bool) -> pyproj.Transformer | None:
    """`None` for coordinates that serve only for a drawing."""
    if (
        not crs
        and may_be_unplaced
        and any(abs(n["x_coord"]) > 180 or abs(n["y_coord"]) > 90 for n in nodes.values())
    ):
        return None
    remedy = "give an EPSG code in config.csv, or set crs"
    return to_degrees_from(described_safely(crs or "4326", remedy), remedy)


def place_nodes(nodes: dict[str, Row], to_degrees: pyproj.Transformer | None) -> Floats:
    """Give each node its `point` in degrees, and return them all."""
    x, y = ([node[column] for node in nodes.values()] for column in ("x_coord", "y_coord"))
    points = np.column_stack(to_degrees.transform(x, y)) if to_degrees else np.full((len(x), 2), np.nan)
    if (np.abs(points) > (180, 90)).any():
        raise InvalidInputError(
            "node.csv: the coordinates are not degrees; set crs, or give it in config.csv. "
            "To import the network without them, set length_unit and no crs"
        )
    for node, point in zip(nodes.values(), points, strict=True):
        node["point"] = point
    return points


def link_lines(
    links: list[Row], shapes: dict[str, Row], nodes: dict[str, Row], to_degrees: pyproj.Transformer | None
) -> list[Floats]:
    """Each link's points, from its first node to its last."""
    shared = Counter(link["geometry_id"] for link in links)
    for name, shape in shapes.items():
        if shared[name] > _MAX_LINKS_OF_A_SHAPE and len(shape["geometry"] or "") > _SHORT_SHAPE_CHARACTERS:
            raise TooLargeError(
                f"{shape['where']}: over {_MAX_LINKS_OF_A_SHAPE} links share this shape; give each its own"
            )
    return [_line(link, shapes, nodes, to_degrees) for link in links]


def _line(
    link: Row, shapes: dict[str, Row], nodes: dict[str, Row], to_degrees: pyproj.Transformer | None
) -> Floats:
    require_known(link, "node", nodes, "from_node_id", "to_node_id")
    ends = np.array([nodes[link[end]]["point"] for end in ("from_node_id", "to_node_id")])
    text = link["geometry"] or shapes.get(link["geometry_id"], {}).get("geometry")
    if len(planar := shapely.get_coordinates(read_line(text or ""))) < 2 or not to_degrees:
        return ends
    line = np.column_stack(to_degrees.transform(*planar.T))
    # Two links may share one shape, and `dir_flag` is often left out.
    return (
        line[::-1]
        if distances_m(line[[-1, 0]], ends).sum() < distances_m(line[[0, -1]], ends).sum()
        else line
    )
