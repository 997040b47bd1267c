"""Exact inference, with a plan cached for each choice of query and evidence variables."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from math import inf, log
from typing import NoReturn

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.network import BayesianNetwork, Evidence
from planner.inference.exact.contraction import MAX_MEMORY_MB, Plan
from planner.inference.exact.elimination import Scope

_REMEDY = "query a few variables with the method 'bounds' or 'abstraction'"
MAX_PLANNED_TABLES = 300_000  # for one query, over all its plans
_CACHED_PLANS = 64
MAX_COST = 2e11  # a few minutes
# Planning a table's part in a pass takes about as long as this many multiplications.
_PLANNING_COST = 5000
_SPLITTING_COST = 100_000  # for each table, below which one pass is always used
_CHEAP_CHECK_COST = 2e8
_CERTAIN = np.ones(())


class Pass:
    """One contraction, over the ancestors of some variables and of the evidence."""

    def __init__(self, network: BayesianNetwork, targets: Collection[int], observed: frozenset[int]) -> None:
        self._network = network
        self.members = network.ancestry([*targets, *observed])
        # A table whose variables are all observed is a constant, and needs no place in the plan.
        self._constants, self._sliced, self._tables = [], [], []
        scopes: list[Scope] = []
        self._slots: dict[int, int] = {}
        for member in sorted(self.members, key=network.ranks.__getitem__):
            family = network.families[member]
            if observed.issuperset(family):
                self._constants.append(member)
                continue
            if not observed.isdisjoint(family):
                self._sliced.append(member)
                family = tuple([each for each in family if each not in observed])
            self._slots[member] = len(scopes)
            self._tables.append(network.variables[member].table)
            scopes.append(family)
        self.plan, self._scopes = Plan(scopes, network.sizes), scopes
        self._targets = [target for target in targets if target not in observed]

    @cached_property
    def direct(self) -> Plan | None:
        """For a single dear target, a plan that keeps it, and so spares the reverse pass."""
        if len(self._targets) != 1 or self.plan.cost < _SPLITTING_COST * len(self._scopes):
            return None
        plan = Plan(self._scopes, self._network.sizes, (self._targets[0],))
        return plan if plan.cost < 2 * self.plan.cost else None

    def posterior(self, evidence: Evidence) -> Floats | None:
        """By the `direct` plan; nothing if the evidence is impossible."""
        assert self.direct
        tables, constants = self._given(evidence)
        posterior, log_total = self.direct.scaled(tables)
        return posterior if all(constants) and log_total > -inf else None

    def families(self, wanted: list[int], evidence: Evidence) -> tuple[dict[int, Floats], float]:
        """As `ExactInference.families`, but with a logarithm of −∞ for impossible evidence."""
        (tables, constants), varying = self._given(evidence), [m for m in wanted if m in self._slots]
        marginals, log_total = self.plan.marginals(tables, [self._slots[member] for member in varying])
        found = dict.fromkeys(wanted, _CERTAIN) | dict(zip(varying, marginals, strict=False))
        return found, log_total + sum(map(log, constants)) if all(constants) else -inf

    def _given(self, evidence: Evidence) -> tuple[list[Floats], list[float]]:
        tables = self._tables.copy()
        for member in self._sliced:
            tables[self._slots[member]] = self._network.table_given(member, evidence)
        return tables, [float(self._network.table_given(member, evidence)) for member in self._constants]


class ExactInference:
    def __init__(self, network: BayesianNetwork) -> None:
        self.network = network
        self._passes = lru_cache(_CACHED_PLANS)(self._plan_passes)

    def posteriors(
        self, targets: Sequence[int], evidence: Evidence, memory_mb: float = MAX_MEMORY_MB
    ) -> dict[int, Floats]:
        hidden = [target for target in targets if target not in evidence]
        only = self._passes(frozenset(hidden), frozenset(evidence))[0][0] if len(hidden) == 1 else None
        if only and only.direct and only.direct.memory_mb <= memory_mb and only.direct.cost <= MAX_COST:
            if (posterior := only.posterior(evidence)) is None:
                self.refuse(evidence)
            families = {hidden[0]: posterior}
        else:
            families, _ = self.families(hidden, evidence, memory_mb)
        sizes = self.network.sizes
        return {
            target: np.add.reduce(families[target].reshape(-1, sizes[target]))
            if target in families
            else self.network.certainty(target, evidence[target])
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
        if sum(each.plan.cost for each, _ in passes) > MAX_COST:
            raise TooLargeError(f"exact inference would take many minutes; {_REMEDY}")
        found: dict[int, Floats] = {}
        for each, wanted in passes:
            families, log_total = each.families(wanted, evidence)
            if log_total == -inf:
                self.refuse(evidence)
            found |= families
        return found, log_total

    def cost(self, targets: Collection[int], evidence: Evidence, memory_mb: float) -> float:
        """Of `posteriors` for unobserved targets, in multiplications; infinite if it would be refused."""
        passes = self._passes(frozenset(targets), frozenset(evidence))
        plans = [(len(targets) == 1 and each.direct) or each.plan for each, _ in passes]
        cost = sum(plan.cost for plan in plans)
        return cost if cost <= MAX_COST and all(plan.memory_mb <= memory_mb for plan in plans) else inf

    def is_impossible(self, evidence: Evidence) -> bool:
        """Where the evidence is too dear to weigh exactly, only each table alone is checked."""
        [(check, _)] = self._passes(frozenset(), frozenset(evidence))
        if check.plan.cost > _CHEAP_CHECK_COST or check.plan.memory_mb > MAX_MEMORY_MB:
            return not all(self.network.table_given(member, evidence).any() for member in evidence)
        return check.families([], evidence)[1] == -inf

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
        if whole.plan.cost < _SPLITTING_COST * len(whole.members) or len(targets) < 2:
            return together
        apart, unanswered, cost, tables = [], set(targets), 0.0, 0
        for target in reversed(self.network.order):
            if target in unanswered:
                part = Pass(self.network, [target], observed)
                apart.append((part, sorted(unanswered & part.members)))
                unanswered -= part.members
                cost += part.plan.cost + _PLANNING_COST * len(part.members)
                tables += len(part.members)
                if cost >= min(whole.plan.cost, MAX_COST) or tables > MAX_PLANNED_TABLES:
                    return together
        return apart
