"""The move from one step's joint state x to the next step's x′, applied without forming its matrix.

M(x, x′) is the product of the dynamic links and of the static links on x′. With weights b, the
transition is T(x′ | x) = M(x, x′) b(x′) / Z(x), where Z = M b. In a plan, factor `f` of x is variable
`f`, and that of x′ comes one number of factors later.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from planner.arrays import Floats
from planner.inference.core.tables import ratio
from planner.inference.exact.contraction import Plan
from planner.inference.exact.elimination import Scope
from planner.inference.fhhmm.space import Link, Space

DENSE_STATES = 200  # up to here, one matrix is faster than several
_BLOCK_ENTRIES = 64 * 64
_CHUNK_ENTRIES = 1 << 18
_REMEDY = "use fewer states, or fewer links between factors"


class Wiring:
    """The plans that serve any potentials on the same links."""

    def __init__(self, space: Space, links: Sequence[Link]) -> None:
        self.space, count = space, len(space.shape)
        self._sizes = sizes = space.shape * 2
        self._before, self._after = tuple(range(count)), tuple(range(count, 2 * count))
        self.scopes = [
            (link.source.factor + (0 if link.is_dynamic else count), link.target.factor + count)
            for link in links
        ]
        self._static = [number for number, link in enumerate(links) if not link.is_dynamic]
        self._static_plan = Plan([self.scopes[number] for number in self._static], sizes, self._after)
        blocks = self._group([number for number, link in enumerate(links) if link.is_dynamic])
        self._blocks = [(members, Plan([self.scopes[m] for m in members], sizes, s)) for members, s in blocks]
        self.forward = Plan([self._before, *(scope for _, scope in blocks)], sizes, self._after)
        self.backward = Plan([self._after, *(scope for _, scope in blocks)], sizes, self._before)
        self._pair_plan = lru_cache(8)(self._plan_pairs)
        for plan in (self.forward, self.backward, self._pair_plan(1)):
            plan.require(_REMEDY)

    def blocks(self, links: Sequence[Link]) -> list[Floats]:
        """The dynamic links, multiplied into tables large enough to be worth a matrix product."""
        return [plan.run([links[m].over_leaves for m in members]).copy() for members, plan in self._blocks]

    def static(self, links: Sequence[Link]) -> Floats:
        return self._static_plan.run([links[number].over_leaves for number in self._static])

    def link_counts(self, links: Sequence[Link], leaving: Floats, arriving: Floats) -> list[Floats]:
        """For each link, the sum of leaving[t](x) M(x, x′) arriving[t](x′) by the states of its ends."""
        tables, chunk = [link.over_leaves for link in links], max(1, _CHUNK_ENTRIES // self.space.size)
        if self._pair_plan(min(chunk, len(leaving))).memory_mb > 256:
            chunk = 1
        counts = [np.zeros_like(table) for table in tables]
        for first in range(0, len(leaving), chunk):
            ends = [leaving[first : first + chunk], arriving[first : first + chunk]]
            shares, log_total = self._pair_plan(len(ends[0])).marginals(tables + ends, range(len(tables)))
            for count, share in zip(counts, shares, strict=False):
                count += share * np.exp(log_total)
        return [link.pooled(count) for link, count in zip(links, counts, strict=True)]

    def _plan_pairs(self, steps: int) -> Plan:
        time = len(self._sizes)
        return Plan([*self.scopes, (time, *self._before), (time, *self._after)], (*self._sizes, steps))

    def _group(self, dynamic: list[int]) -> list[tuple[list[int], Scope]]:
        limit = DENSE_STATES**2 if self.space.size <= DENSE_STATES else _BLOCK_ENTRIES
        blocks: list[tuple[list[int], Scope]] = []
        for number in sorted(dynamic, key=self.scopes.__getitem__):
            members, scope = blocks[-1] if blocks else ([], ())
            wider = tuple(sorted({*scope, *self.scopes[number]}))
            if blocks and (wider == scope or prod(self._sizes[variable] for variable in wider) <= limit):
                blocks[-1] = ([*members, number], wider)
            else:
                blocks.append(([number], self.scopes[number]))
        return blocks


class Transition:
    def __init__(self, wiring: Wiring, links: Sequence[Link], weights: Floats) -> None:
        self.wiring, self.links, self.weights = wiring, links, weights
        self._blocks = wiring.blocks(links)
        self.arrival = wiring.static(links) * weights
        self.departure = ratio(np.ones(wiring.space.shape), self.pull(np.ones(wiring.space.shape)))  # 1 / Z

    def push(self, before: Floats) -> Floats:
        """The sum over x of before(x) M(x, x′) b(x′)."""
        return self.wiring.forward.run([before, *self._blocks]) * self.arrival

    def pull(self, after: Floats) -> Floats:
        """The sum over x′ of M(x, x′) b(x′) after(x′)."""
        return self.wiring.backward.run([after * self.arrival, *self._blocks])

    def advance(self, distribution: Floats) -> Floats:
        return self.push(distribution * self.departure)

    def matrix(self) -> Floats:
        """T itself, which only a small chain can afford."""
        shape, count = self.departure.shape, self.departure.ndim
        moves = np.multiply.outer(self.departure, self.arrival)
        for link in self.links:
            if link.is_dynamic:
                axes = [1] * (2 * count)
                for axis in (link.source.factor, count + link.target.factor):
                    axes[axis] = shape[axis % count]
                moves *= link.over_leaves.reshape(axes)
        return np.ascontiguousarray(moves.reshape(self.departure.size, -1))

    def by_link(self, pairs: Floats) -> list[Floats]:
        """Counts by x and x′, as counts by the states of each link's ends."""
        pairs = pairs.reshape(self.departure.shape * 2)
        return [
            link.pooled(pairs.sum(axis=tuple({*range(pairs.ndim)} - {*scope})).transpose(np.argsort(scope)))
            for link, scope in zip(self.links, self.wiring.scopes, strict=True)
        ]

    def expected_counts(self, occupancy: Floats) -> list[Floats]:
        """How often each link's pairs of states follow from these visits to each joint state."""
        return self.wiring.link_counts(self.links, (occupancy * self.departure)[None], self.weights[None])
