"""A road network as immutable arrays. Nodes, edges and profiles are numbered by position."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Ragged
from planner.assumed import AssumedTraffic
from planner.distributions import Distributions
from planner.network.definition import Settings
from planner.network.gazetteer import NO_PLACES, Gazetteer
from planner.network.learned import NO_PATTERN
from planner.network.observed import unobserved
from planner.network.roads import PLAIN_ROAD, Condition, Road

ASSUMED = -1  # in place of a profile
UNTAGGED = -1  # in place of a regime


@dataclass(frozen=True)
class Nodes:
    ids: list[str]
    points: Floats  # rows of longitude and latitude; NaN where unknown

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {node: number for number, node in enumerate(self.ids)}


@dataclass(frozen=True)
class Edges:
    ids: list[str]
    tail: Ints
    head: Ints
    profile: Ints
    length_m: Floats  # this and the speed are NaN where unknown
    speed_kph: Floats
    road_class: Ints
    signals: Ints
    sample_size: Ints  # the observations that its times were fitted to
    names: list[str]  # empty where unknown
    # Points from tail to head: none if an end has no coordinates and no geometry was given.
    geometry: Ragged
    osm_way: Longs  # 0 where unknown
    osm_nodes: Ragged
    road: Ints  # a position in the network's `roads`
    # A fit writes these. The first two serve an edge whose profile is `ASSUMED`, in place of that model.
    typical_s: Floats = field(default_factory=lambda: np.empty(0))
    pattern: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    free_flow_s: Floats = field(default_factory=lambda: np.empty(0))
    observed: Ragged = field(default_factory=lambda: unobserved(0))  # by the latest fit

    def __post_init__(self) -> None:
        if len(self.observed) != len(self.ids):
            object.__setattr__(self, "observed", unobserved(len(self.ids)))
        for name, unknown in (("typical_s", np.nan), ("pattern", NO_PATTERN), ("free_flow_s", np.nan)):
            if not len(column := getattr(self, name)):
                object.__setattr__(self, name, np.full(len(self.ids), unknown, column.dtype))

    @cached_property
    def unhindered_s(self) -> Floats:
        """The free-flow time that was stated or observed, or else that of the speed. NaN without either."""
        return np.where(np.isnan(self.free_flow_s), 3.6 * self.length_m / self.speed_kph, self.free_flow_s)

    @cached_property
    def is_assumed(self) -> Flags:
        """Neither stated nor observed, though a fit may have learned its times from other roads."""
        return np.asarray(
            (self.profile == ASSUMED) & ((self.sample_size == 0) | (self.pattern == NO_PATTERN))
        )

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {edge: number for number, edge in enumerate(self.ids)}

    def roads_of(self, numbers: Longs) -> tuple[Longs, Longs]:
        """Of these edges, those on one line are a road. Gives each road's first, and each edge's road."""
        lines = self.geometry.take(numbers)
        sums = np.add.reduceat(np.rint(lines.values * 1e5).astype(np.int64), lines.first[:-1])
        tail, head = self.tail[numbers].astype(np.int64), self.head[numbers]
        ends = np.minimum(tail, head) << 32 | np.maximum(tail, head)
        order = np.lexsort((*sums.T, ends))
        is_first = np.diff(np.column_stack([ends, sums])[order], axis=0, prepend=-1).any(axis=1)
        road = np.empty(len(order), np.int64)
        road[order] = np.cumsum(is_first) - 1
        return order[is_first], road

    def take(self, rows: Longs) -> "Edges":
        columns: list[Any] = [getattr(self, column.name) for column in fields(self)]
        return Edges(*([c[row] for row in rows] if isinstance(c, list) else c.take(rows) for c in columns))  # type: ignore[arg-type]


class Profiles(NamedTuple):
    """Stated travel times, each once: profile `p` has the periods from `first_period[p]` on."""

    first_period: Longs
    start_s: Ints
    days: Ints  # a bit for each day from Monday, or `week.DAILY`
    regime: Ints
    distribution: Ints


class TurnDelays(NamedTuple):
    """Edge `after[i]` takes `seconds[i]` longer when it follows edge `before[i]`. No pair occurs twice."""

    before: Ints
    after: Ints
    seconds: Floats


NO_TURN_DELAYS = TurnDelays(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True, repr=False)
class Network:
    """Roads and their travel times. Get one from `read_network`, `read_definition` or `fit`.

    Attributes:
        settings: Its name, time zone, grid step and dependence between edges.
        nodes: Their ids and coordinates.
        edges: Their ids, ends, geometry and attributes, as columns.
        turn_restrictions: Sequences of edges that no route may contain.
        profiles: The weekly periods of the stated travel times.
        distributions: The travel times that those periods name.
        assumed: The figures of the model for edges that state no times.
        roads: What the map says of the edges, each distinct description once.
        turn_conditions: By row of `turn_restrictions`, for those that bind only some vehicles or hours.
        turn_delays: The time that turns take.
        places: The settlements, sites and addresses that can be found by name.
    """

    settings: Settings
    nodes: Nodes
    edges: Edges
    turn_restrictions: Ragged
    profiles: Profiles
    distributions: Distributions
    assumed: AssumedTraffic = field(default_factory=AssumedTraffic)
    roads: Sequence[Road] = (PLAIN_ROAD,)
    turn_conditions: Mapping[int, Condition] = field(default_factory=dict)
    turn_delays: TurnDelays = NO_TURN_DELAYS
    places: Gazetteer = NO_PLACES

    def __repr__(self) -> str:
        name = f" {self.settings.name!r}" if self.settings.name else ""
        return (
            f"<Network{name} in {self.settings.timezone}: {len(self.nodes.ids):,} nodes and "
            f"{len(self.edges.ids):,} edges, {self.assumed_edge_count:,} with assumed times>"
        )

    @property
    def assumed_edge_count(self) -> int:
        return int(np.count_nonzero(self.edges.is_assumed))

    @property
    def correlation(self) -> float | None:
        """The correlation in force. Unless the settings give it, it binds only assumed edges."""
        if self.settings.correlation is None and not self.settings.regimes:
            return self.assumed.correlation if (self.edges.profile == ASSUMED).any() else None
        return self.settings.correlation

    @property
    def assumed_correlation(self) -> float:
        """What shapes the assumed edges. A fit does not change it, so unobserved edges keep their model."""
        if self.settings.regimes or self.settings.correlation == 0:
            return 0.0
        if self.settings.fitted:
            return self.settings.fitted.assumed_correlation
        return self.settings.correlation or self.assumed.correlation

    @property
    def bounds(self) -> list[float] | None:
        """West, south, east and north."""
        points = self.edges.geometry.values
        return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()] if len(points) else None

    def banned_turns(self, counts: Callable[[Condition], bool] | None = None) -> tuple[Ints, Ints]:
        """The edges before and after each turn that is banned whatever came before it.

        Args:
            counts: Whether a ban with this condition is included. By default, none is.
        """
        bans = self.turn_restrictions
        is_counted = bans.sizes == 2
        for row, condition in self.turn_conditions.items():
            is_counted[row] &= bool(counts and counts(condition))
        first = bans.first[:-1][is_counted]
        return bans.values[first], bans.values[first + 1]

    def with_settings(self, **changes: Any) -> "Network":
        """A copy with other settings.

        Args:
            changes: Fields of `Settings`. They are not checked.
        """
        return replace(self, settings=self.settings.model_copy(update=changes))

    def with_only(self, edges: Longs) -> "Network":
        """The network of some of its edges, with the restrictions and delays of the turns among them.

        Args:
            edges: Their numbers, in the order that they are to have.
        """
        number = np.full(len(self.edges.ids), -1, np.int32)
        number[edges] = np.arange(len(edges))
        bans = Ragged(self.turn_restrictions.first, number[self.turn_restrictions.values])
        rows = np.flatnonzero(np.minimum.reduceat(bans.values, bans.first[:-1]) >= 0)
        conditions = {
            new: self.turn_conditions[row]
            for new, row in enumerate(rows.tolist())
            if row in self.turn_conditions
        }
        before, after = number[self.turn_delays.before], number[self.turn_delays.after]
        is_kept = (before >= 0) & (after >= 0)
        return replace(
            self,
            edges=self.edges.take(edges),
            turn_restrictions=bans.take(rows),
            turn_conditions=conditions,
            turn_delays=TurnDelays(before[is_kept], after[is_kept], self.turn_delays.seconds[is_kept]),
        )
