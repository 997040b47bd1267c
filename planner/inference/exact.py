"""Exact inference, with a plan cached for each choice of query and evidence variables."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from math import inf
from typing import NoReturn

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.contraction import MAX_MEMORY_MB, Plan
from planner.inference.network import BayesianNetwork, Evidence

_REMEDY = "query a few variables with the method 'bounds' or 'abstraction'"
_CACHED_PLANS = 64
_MAX_COST = 2e11  # a few minutes
# Planning a table's part in a pass takes about as long as this many multiplications.
_PLANNING_COST = 30_000
_CHEAP_CHECK_COST = 2e8


class Pass:
    """One contraction, over the ancestors of some variables and of the evidence."""

    def __init__(self, network: BayesianNetwork, targets: Iterable[int], observed: frozenset[int]) -> None:
        self._network = network
        members = sorted(network.ancestry([*targets, *observed]))
        self.slots = {member: slot for slot, member in enumerate(members)}
        families = [network.families[member] for member in members]
        self._tables = [network.variables[member].table for member in members]
        self._sliced = [family[-1] for family in families if not observed.isdisjoint(family)]
        scopes = [tuple([each for each in family if each not in observed]) for family in families]
        self.plan = Plan(scopes, network.sizes)

    def tables(self, evidence: Evidence) -> list[Floats]:
        tables = self._tables.copy()
        for member in self._sliced:
            tables[self.slots[member]] = self._network.table_given(member, evidence)
        return tables


class ExactInference:
    def __init__(self, network: BayesianNetwork) -> None:
        self.network = network
        self._passes = lru_cache(_CACHED_PLANS)(self._plan_passes)

    def posteriors(
        self, targets: Sequence[int], evidence: Evidence, memory_mb: float = MAX_MEMORY_MB
    ) -> dict[int, Floats]:
        hidden = [target for target in targets if target not in evidence]
        families, _ = self.families(hidden, evidence, memory_mb)
        sizes = self.network.sizes
        return {
            target: np.add.reduce(families[target].reshape(-1, sizes[target]))
            if target in families
            else np.eye(1, sizes[target], evidence[target])[0]
            for target in targets
        }

    def families(
        self, targets: Collection[int], evidence: Evidence, memory_mb: float = MAX_MEMORY_MB
    ) -> tuple[dict[int, Floats], float]:
        """Each target's posterior jointly with its parents, and the evidence's log-probability.

        Observed variables have no axis.
        """
        passes = self._passes(frozenset(targets), frozenset(evidence))
        for each, _ in passes:
            each.plan.require(_REMEDY, memory_mb)
        if sum(each.plan.cost for each, _ in passes) > _MAX_COST:
            raise TooLargeError(f"exact inference would take many minutes; {_REMEDY}")
        found: dict[int, Floats] = {}
        for each, wanted in passes:
            slots = [each.slots[target] for target in wanted]
            marginals, log_total = each.plan.marginals(each.tables(evidence), slots)
            if log_total == -inf:
                self.refuse(evidence)
            found.update(zip(wanted, marginals, strict=True))
        return found, log_total

    def is_impossible(self, evidence: Evidence) -> bool:
        """Where the evidence is too dear to weigh exactly, only each table alone is checked."""
        [(check, _)] = self._passes(frozenset(), frozenset(evidence))
        tables = check.tables(evidence)
        if check.plan.cost > _CHEAP_CHECK_COST or check.plan.memory_mb > MAX_MEMORY_MB:
            return not all(table.any() for table in tables)
        return check.plan.scaled(tables)[1] == -inf

    def refuse(self, evidence: Evidence) -> NoReturn:
        """Name the first observation that cannot follow those before it."""
        items = list(evidence.items())
        first = bisect_left(
            range(len(items) - 1), True, key=lambda i: self.is_impossible(dict(items[: i + 1]))
        )
        variable = self.network.variables[items[first][0]]
        state = list(variable.states)[items[first][1]]
        company = " together with the observations before it" if first else ""
        raise InvalidInputError(
            f"evidence: {variable.name!r} = {state!r} is impossible{company} in this model"
        )

    def _plan_passes(self, targets: frozenset[int], observed: frozenset[int]) -> list[tuple[Pass, list[int]]]:
        """One pass for all targets or, if cheaper, several that are each pruned to a late target."""
        whole = Pass(self.network, targets, observed)
        together = [(whole, sorted(targets))]
        if whole.plan.cost < 4 * _PLANNING_COST * len(whole.slots) or len(targets) < 2:
            return together
        apart, unanswered, cost = [], set(targets), 0.0
        for target in reversed(self.network.order):
            if target in unanswered:
                part = Pass(self.network, [target], observed)
                apart.append((part, sorted(unanswered & part.slots.keys())))
                unanswered -= part.slots.keys()
                cost += part.plan.cost + _PLANNING_COST * len(part.slots)
                if cost >= min(whole.plan.cost, _MAX_COST):
                    return together
        return apart
