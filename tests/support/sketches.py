"""Small maps in the JSON form, drawn in metres east and north of a point on the equator."""

from itertools import pairwise
from math import dist

from planner.units import METRES_PER_DEGREE


def at(east, north, **fields):
    return {"lon": east / METRES_PER_DEGREE, "lat": north / METRES_PER_DEGREE} | fields


def street(nodes, name=None, highway="residential", *, oneway=False, bends=(), **road):
    """Its edges, through nodes that are letters. `bends` are the points inside a street of one edge."""
    ways = [(nodes, list(bends))] if oneway else [(nodes, list(bends)), (nodes[::-1], list(bends)[::-1])]
    return [
        {
            "id": tail + head,
            "from": tail,
            "to": head,
            "name": name,
            "road": road | {"highway": highway},
            "bends": inner,
        }
        for letters, inner in ways
        for tail, head in pairwise(letters)
    ]


def sketch(points, *streets, **fields):
    """Every edge takes a second for each 10 m between its ends."""
    edges = [dict(edge) for edges in streets for edge in edges]
    for edge in edges:
        line = [points[edge["from"]], *edge.pop("bends"), points[edge["to"]]]
        edge["geometry"] = {
            "type": "LineString",
            "coordinates": [list(at(*point).values()) for point in line],
        }
        edge["distribution"] = {"kind": "constant", "seconds": round(dist(line[0], line[-1]) / 10)}
    return {"nodes": [{"id": node} | at(*point) for node, point in points.items()], "edges": edges} | fields


# A road with a low toll tunnel and a way round it, and a lane that can be left but not reached.
COAST = sketch(
    {
        "a": (0, 0),
        "b": (500, 0),
        "c": (1500, 0),
        "d": (2000, 0),
        "p": (500, 500),
        "q": (1500, 500),
        "x": (250, 100),
    }
    | {"y": (250, 55)},
    street("ab", "West Road"),
    street("bc", "Tunnel", toll=True, restrictions=[{"over": {"height_m": 3.5}}]),
    street("cd", "East Road"),
    street("bpqc", "Hill Road"),
    street("yxp", "Back Lane", oneway=True),
    name="coast",
)

# Each has a Bahnhofstraße.
TWO_TOWNS = sketch(
    {"a": (0, 0), "b": (500, 0), "c": (500, 400), "x": (9000, 0), "y": (9500, 0), "z": (9500, 400)},
    street("ab", "Bahnhofstraße"),
    street("bc", "Römerstraße"),
    street("bx", "Long Road", "primary"),
    street("xy", "Bahnhofstraße"),
    street("yz", "Saint Mary's Avenue"),
    name="towns",
    places=[
        at(200, 200, name="Altdorf", kind="village"),
        at(9200, 200, name="Neustadt", kind="village"),
        at(520, 100, name="Römerstraße", kind="address", house_number="12a"),
    ],
)
