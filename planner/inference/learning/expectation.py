"""What a Bayesian network expects of the values that examples leave out.

In one example, the missing variables fall into sets that no table joins. Each set is summed over by itself,
at once for all the examples that miss just that set.
"""

from collections.abc import Iterator
from time import monotonic
from typing import Any

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, group_by
from planner.errors import TooLargeError
from planner.inference.core.examples import MISSING
from planner.inference.core.network import BayesianNetwork
from planner.inference.exact.contraction import Plan

_CHUNK_MB = 64
# A product of more tables than this could underflow in double precision.
_MAX_PLAIN_TABLES = 30


class Expectation:
    """Serves any network with the same families. `codes` has a column for each of its variables."""

    def __init__(self, network: BayesianNetwork, codes: Ints, repeats: Longs, deadline: float) -> None:
        self._codes, self._repeats, is_missing = codes, repeats, codes == MISSING
        self._complete = [np.flatnonzero(~is_missing[:, family].any(axis=1)) for family in network.families]
        masks, of_row = np.unique(is_missing, axis=0, return_inverse=True)
        rows_by_mask, rows_by_set = (
            group_by(of_row.astype(np.int32), len(masks)),
            dict[frozenset[int], list[Longs]](),
        )
        for number, mask in enumerate(masks):
            for hidden in _joined_sets(network, mask):
                rows_by_set.setdefault(hidden, []).append(rows_by_mask[number])
        self._gaps: list[_Gap] = []
        for hidden, rows in rows_by_set.items():
            if self._gaps and monotonic() > deadline:
                raise TooLargeError("one pass over the incomplete examples outlasts time_limit_s; raise it")
            self._gaps.append(_Gap(network, hidden, np.concatenate(rows)))

    @np.errstate(divide="ignore")
    def counts(self, network: BayesianNetwork) -> tuple[list[Floats], Floats]:
        """The expected counts of each family, and the log-probability of each example."""
        counts = [np.zeros(variable.table.shape) for variable in network.variables]
        logs = np.zeros(len(self._codes))
        for member, rows in enumerate(self._complete):
            cells = tuple(self._codes[rows, each] for each in network.families[member])
            np.add.at(counts[member], cells, self._repeats[rows])
            logs[rows] += np.log(network.variables[member].table[cells])
        for gap in self._gaps:
            for rows, plans in gap.chunks:
                logs[rows] += gap.add(network, plans, self._codes[rows], self._repeats[rows], counts)
        return counts, logs


class _Gap:
    """Some missing variables, and the tables that they appear in. In a plan, the examples are one more."""

    def __init__(self, network: BayesianNetwork, hidden: frozenset[int], rows: Longs) -> None:
        self._hidden, example = hidden, len(network.sizes)
        self._members = sorted({member for each in hidden for member in [each, *network.children[each]]})
        families = [network.families[member] for member in self._members]
        scopes = [(example, *(each for each in family if each in hidden)) for family in families]

        def plans(count: int) -> tuple[Plan, Plan]:
            sizes = [*network.sizes, count]
            return Plan(scopes, sizes, (example,)), Plan([*scopes, (example,)], sizes)

        whole = plans(len(rows))
        self.chunks = [(rows, whole)]
        if (needed := max(plan.memory_mb for plan in whole)) > _CHUNK_MB:
            plans(1)[1].require("give more of each example's values, or use fewer parents")
            parts = np.array_split(rows, int(min(len(rows), needed / _CHUNK_MB + 1)))
            by_length = {length: plans(length) for length in set(map(len, parts))}
            self.chunks = [(part, by_length[len(part)]) for part in parts]

    def add(
        self,
        network: BayesianNetwork,
        plans: tuple[Plan, Plan],
        codes: Ints,
        repeats: Longs,
        counts: list[Floats],
    ) -> Floats:
        """Add to the counts, and return the logarithm of these tables' part in each example's probability."""
        kind: Any = np.float64 if len(self._members) <= _MAX_PLAIN_TABLES else np.longdouble
        tables: list[Floats] = []
        places: list[tuple[Floats, Any]] = []
        for member in self._members:
            family = network.families[member]
            axes = sorted(range(len(family)), key=lambda axis: family[axis] in self._hidden)
            # The first index picks a new axis of length 1, so that every example gets a row.
            cells: Any = (
                np.zeros(len(codes), np.int64),
                *(codes[:, v] for v in family if v not in self._hidden),
            )
            tables.append(network.variables[member].table.transpose(axes)[None][cells].astype(kind))
            places.append((counts[member].transpose(axes)[None], cells))
        chances = plans[0].run(tables)
        if chances.all():
            shares, _ = plans[1].marginals([*tables, repeats / chances], range(len(tables)))
            for (count, cells), share in zip(places, shares, strict=True):
                np.add.at(count, cells, share * repeats.sum())
        return np.log(chances).astype(float)


def _joined_sets(network: BayesianNetwork, is_missing: Flags) -> Iterator[frozenset[int]]:
    left = set(np.flatnonzero(is_missing).tolist())
    while left:
        found = [left.pop()]
        for variable in found:
            for member in [variable, *network.children[variable]]:
                found += (joined := left.intersection(network.families[member]))
                left -= joined
        yield frozenset(found)
