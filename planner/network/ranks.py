"""How important each kind of road is. Priority at junctions and instructions both go by this."""

# A slip road has the odd rank just below its own kind.
SERVICE, LOCAL, COLLECTOR, ARTERIAL, PRIMARY, TRUNK, MOTORWAY = range(0, 14, 2)
CLASS_RANKS = (TRUNK, ARTERIAL, COLLECTOR, LOCAL)  # by `ROAD_CLASSES`, for a road without a `highway`
_HIGHWAY_RANKS = {
    "motorway": MOTORWAY, "trunk": TRUNK, "primary": PRIMARY, "secondary": ARTERIAL,
    "tertiary": COLLECTOR, "unclassified": LOCAL, "residential": LOCAL, "road": LOCAL,
}  # fmt: skip


def highway_rank(highway: str) -> int:
    kind = highway.removesuffix("_link")
    return _HIGHWAY_RANKS[kind] - (kind != highway) if kind in _HIGHWAY_RANKS else SERVICE
