"""The centroids of a traffic model stand for zones, where trips begin and end."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from planner.errors import TooLargeError

_MAX_BANS = 1_000_000


def bans_through(zones: Collection[Any], edges: Iterable[tuple[Any, Any, Any]]) -> list[dict[str, Any]]:
    """Turn restrictions that keep trips from passing some nodes. Each edge is an id, a tail and a head."""
    arriving, leaving = defaultdict(list), defaultdict(list)
    for edge, tail, head in edges:
        leaving[tail].append(edge)
        if head in zones:
            arriving[head].append(edge)
    if sum(len(into) * len(leaving[zone]) for zone, into in arriving.items()) > _MAX_BANS:
        raise TooLargeError(
            f"file: its zones have over {_MAX_BANS:,} turns; check which nodes it makes zones"
        )
    return [{"edges": [into, out]} for zone, own in arriving.items() for into in own for out in leaving[zone]]
