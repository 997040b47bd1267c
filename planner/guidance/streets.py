"""A road as a driver knows it: by its name, its number and its importance."""

from dataclasses import dataclass

from planner.assumed import UNKNOWN_CLASS
from planner.network.core import Network
from planner.network.ranks import CLASS_RANKS, LOCAL, SERVICE, highway_rank
from planner.network.roads import Restriction, Road

_MINOR_HIGHWAYS = ("service", "track")
_CLOSED = Restriction()


@dataclass(frozen=True)
class Street:
    name: str  # empty where it has none, or only a number
    numbers: tuple[str, ...]
    rank: int  # as in `network/ranks.py`; a slip road has that of its kind
    road: Road

    @classmethod
    def of(cls, network: Network, edge: int) -> "Street":
        edges = network.edges
        name, road, road_class = edges.names[edge], network.roads[edges.road[edge]], edges.road_class[edge]
        if road.highway in _MINOR_HIGHWAYS:
            rank = SERVICE
        elif road.highway:  # a living street gives way, but a driver still takes it for a street
            rank = max(highway_rank(road.highway.removesuffix("_link")), LOCAL)
        else:
            rank = LOCAL if road_class == UNKNOWN_CLASS else CLASS_RANKS[road_class]
        numbers = tuple(filter(None, map(str.strip, (road.ref or "").split(";"))))
        return cls("" if name == road.ref else name, numbers, rank, road)

    @property
    def is_link(self) -> bool:
        """A ramp, or a slip road at a junction."""
        return (self.road.highway or "").endswith("_link")

    @property
    def is_ramp(self) -> bool:
        return self.road.highway in ("motorway_link", "trunk_link")

    @property
    def is_motorway(self) -> bool:
        return self.road.highway in ("motorway", "trunk")

    @property
    def is_minor(self) -> bool:
        """A driveway or the like, which nobody takes for the way ahead."""
        return self.rank == SERVICE or self.is_closed

    @property
    def is_closed(self) -> bool:
        return _CLOSED in self.road.restrictions

    @property
    def label(self) -> str:
        """What its signs say. Those of a motorway give the number."""
        numbers = "/".join(self.numbers)
        if not self.name or (numbers and self.road.highway == "motorway"):
            return numbers
        return f"{self.name} ({numbers})" if numbers else self.name

    def outranks(self, other: "Street") -> bool:
        """Any road outranks a slip road."""
        return (not self.is_link, self.rank) > (not other.is_link, other.rank)

    def continues(self, other: "Street") -> bool:
        """The two share a name or a number."""
        return not {self.name, *self.numbers}.isdisjoint(filter(None, (other.name, *other.numbers)))

    def is_called_as(self, other: "Street") -> bool:
        return self.continues(other) and (self.name == other.name or self.label == other.label)
