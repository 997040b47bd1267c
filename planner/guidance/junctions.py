"""The roads that meet at a node, as a driver who comes to it sees them."""

from dataclasses import dataclass
from functools import cached_property

from planner.arrays import Ragged, group_by
from planner.geometry import angle_between
from planner.guidance.bearings import SIGHT_M, Line, bearing_along, opposite
from planner.guidance.streets import Street
from planner.network.core import Network

_SAME_ROAD_DEGREES = 1.0
_MOST_ARMS = 16  # that are looked at. Only a made-up hub has more
_FIRST_SEGMENT_M, _FAR_M = 0.01, 100.0


@dataclass(frozen=True)
class Arm:
    """A road at a junction. The two directions of a road are one arm."""

    street: Street
    line: Line  # from the junction outwards; empty where unknown
    far_node: int
    may_enter: bool

    @cached_property
    def bearing(self) -> float | None:
        return bearing_along(self.line)

    def is_right_of(self, other: "Arm") -> bool:
        """Judged where the two part, since a ramp may then curve over the road that it left."""
        for sight_m in (_FIRST_SEGMENT_M, _FAR_M):
            own, others = (bearing_along(arm.line, sight_m) or 0.0 for arm in (self, other))
            if abs(gap := angle_between(others, own)) > _SAME_ROAD_DEGREES:
                break
        return gap > 0

    def is_same_road(self, other: "Arm") -> bool:
        if self.far_node != other.far_node:
            return False
        if self.bearing is None or other.bearing is None:
            return True
        return abs(angle_between(self.bearing, other.bearing)) < _SAME_ROAD_DEGREES


@dataclass(frozen=True)
class Junction:
    node: int
    behind: Arm
    ahead: Arm
    others: list[Arm]

    @property
    def is_drawn(self) -> bool:
        return self.behind.bearing is not None and self.ahead.bearing is not None

    @property
    def turns_round(self) -> bool:
        return self.ahead.is_same_road(self.behind)

    def angle(self, arm: Arm) -> float:
        """Of the turn into an arm. An arm that is not drawn counts as behind."""
        heading = opposite(self.behind.bearing)
        return 180.0 if heading is None or arm.bearing is None else angle_between(heading, arm.bearing)


class Junctions:
    """Those of one network."""

    def __init__(self, network: Network) -> None:
        self.network, edges = network, network.edges
        self._leaving, self._entering = (
            group_by(ends, len(network.nodes.ids)) for ends in (edges.tail, edges.head)
        )
        before, after = network.banned_turns()
        by_edge = group_by(before, len(edges.ids))
        self._banned_after = Ragged(by_edge.first, after[by_edge.values])

    def between(self, before: int, after: int) -> Junction:
        """Where the edge `after` follows the edge `before`."""
        node = int(self.network.edges.head[before])
        behind, ahead = self._arm_in(before), self._arm_out(after, True)
        banned = self._banned_after[before].tolist()
        exits = [
            self._arm_out(edge, edge not in banned)
            for edge in self._leaving[node][:_MOST_ARMS].tolist()
            if edge != after
        ]
        entries = [
            self._arm_in(edge) for edge in self._entering[node][:_MOST_ARMS].tolist() if edge != before
        ]
        arms = [behind, ahead]
        for arm in exits + entries:
            if not any(map(arm.is_same_road, arms)):
                arms.append(arm)
        return Junction(node, behind, ahead, arms[2:])

    def is_reverse(self, edge: int, other: int) -> bool:
        """Whether the two edges are the two directions of one road."""
        edges = self.network.edges
        return edges.head[edge] == edges.tail[other] and self._arm_in(edge).is_same_road(
            self._arm_out(other, True)
        )

    def _arm_out(self, edge: int, is_allowed: bool) -> Arm:
        edges, street = self.network.edges, Street.of(self.network, edge)
        line = edges.geometry[edge].tolist() + self._beyond(edge, edges.tail[edge], edges.head[edge])
        return Arm(street, line, int(edges.head[edge]), is_allowed and not street.is_closed)

    def _arm_in(self, edge: int) -> Arm:
        edges = self.network.edges
        line = edges.geometry[edge][::-1].tolist() + self._beyond(edge, edges.head[edge], edges.tail[edge])
        return Arm(Street.of(self.network, edge), line, int(edges.tail[edge]), False)

    def _beyond(self, edge: int, near: int, far: int) -> list[list[float]]:
        """More of the road's line, if the edge is too short to show its direction and ends at no junction."""
        edges = self.network.edges
        if not (edges.length_m[edge] < SIGHT_M and len(edges.geometry[edge])):
            return []
        lines = {
            int(edges.tail[other]): edges.geometry[other][::-1] for other in self._entering[far][:_MOST_ARMS]
        }
        lines |= {int(edges.head[other]): edges.geometry[other] for other in self._leaving[far][:_MOST_ARMS]}
        lines.pop(near, None)
        return lines.popitem()[1][1:].tolist() if len(lines) == 1 else []
