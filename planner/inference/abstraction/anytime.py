"""Iterative state-space abstraction: answers that improve as superstates are split, and end exact."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError
from planner.inference.abstraction.bounds import Bounder
from planner.inference.abstraction.splitting import SPLITS
from planner.inference.abstraction.superstates import Question, Superstates
from planner.inference.core.network import Evidence
from planner.inference.exact.contraction import STEP_COST
from planner.inference.exact.posteriors import MAX_COST, ExactInference

# In multiplications: to plan and fill one table of a round, and to look once at one original probability.
_TABLE_COST, _ENTRY_COST = 100 * STEP_COST, 100
LEAST_ROUNDS_COST = 5e7  # below which even to look for the tables that matter does not pay
_CHEAP_COST = 2e8
_GROWTH = 1.6  # of the number of superstates, from one round to the next
_LEAST_GROWTH, _GREATEST_GROWTH, _LEAST_STEP = 1.15, 3, 0.05
_COST_GROWTH = 5


@dataclass(frozen=True)
class Estimate:
    superstates: Superstates
    probabilities: Floats


@dataclass(frozen=True)
class Bracket:
    superstates: Superstates
    lower: Floats
    upper: Floats


class Shortcut(NamedTuple):
    """The exact posterior, which takes over before the rounds cost more than `budget` multiplications."""

    posterior: Callable[[], Floats]
    budget: float


@dataclass(frozen=True)
class Limits:
    """`caps` has the most superstates of each variable that may be abstracted, and `groups` those given."""

    caps: Mapping[int, int]
    groups: Mapping[int, Longs]
    memory_mb: float
    split: str = "narrowing"
    tolerance: float = 0


class Refinement:
    """The rounds for one target. They end at the limits, or exact."""

    def __init__(
        self,
        exact: ExactInference,
        target: int,
        evidence: Evidence,
        limits: Limits,
        shortcut: Shortcut | None,
    ) -> None:
        self._exact, self._limits, self._shortcut = exact, limits, shortcut
        self._question = question = Question(exact.network, target, evidence)
        self._caps = {v: limits.caps[v] for v in question.hidden if v in limits.caps}
        self._groups = {v: limits.groups[v] for v in question.hidden if v in limits.groups}
        self._overhead = _TABLE_COST * len(question.tables)
        self._preparation = _ENTRY_COST * sum(table.size for table in question.tables.values())
        self._growth = _GROWTH

    def estimates(self, rows: str = "average") -> Iterator[Estimate]:
        for superstates in self._rounds(self._caps, contractions=1):
            if self._shortcut and not superstates.firsts:
                yield Estimate(superstates, self._shortcut.posterior())
                return
            operator = {"max": np.maximum, "min": np.minimum}.get(rows)
            tables = [
                superstates.enveloped(member, operator) if operator else superstates.averaged(member)
                for member in self._question.scopes
            ]
            probabilities, log_total = superstates.plan.scaled(tables)
            if log_total > -inf:
                yield Estimate(superstates, probabilities)
            elif operator and superstates.firsts:
                raise InvalidInputError(f"rows: {rows!r} makes the evidence impossible; use 'average'")
            else:
                self._exact.refuse(self._question.evidence)

    def brackets(self) -> Iterator[Bracket]:
        question, bounder = self._question, Bounder(self._question)
        size = question.network.sizes[question.target]
        lower, upper = np.eye(1, size, size - 1)[0], np.ones(size)
        for superstates in self._rounds(self._apart_from_evidence(), contractions=2):
            if self._shortcut and not superstates.firsts:
                found: tuple[Floats, Floats] | None = (self._shortcut.posterior().cumsum(),) * 2
            else:
                found = bounder.cdf_bounds(superstates)
            if not found:
                self._exact.refuse(question.evidence)
            lower = np.clip(found[0], lower, upper)
            upper = np.clip(found[1], lower, upper)
            yield Bracket(superstates, lower, upper)
            if self._limits.tolerance:  # the gap falls about as the square of the number of superstates rises
                needed = 1.1 * (upper - lower).max() / self._limits.tolerance
                self._growth = min(max(needed**0.5, _LEAST_GROWTH), _GREATEST_GROWTH)

    def _apart_from_evidence(self) -> Collection[int]:
        """Bounds are far wider with evidence below an abstracted variable, so those are spared if cheap."""
        question, sizes = self._question, self._question.network.sizes
        above = question.network.ancestry(member for member in question.scopes if member in question.evidence)
        spared = {
            variable for variable, cap in self._caps.items() if variable in above and cap >= sizes[variable]
        }
        if spared:
            rest = self._caps.keys() - spared
            coarsest = Superstates(question, {**dict.fromkeys(rest, np.zeros(1, np.int64)), **self._groups})
            if self._is_affordable(coarsest) and coarsest.plan.cost < _CHEAP_COST:
                return rest
        return self._caps

    def _rounds(self, variables: Collection[int], contractions: int) -> Iterator[Superstates]:
        question, shortcut, spent = self._question, self._shortcut, float(self._preparation + self._overhead)
        if shortcut and spent + 2 * self._overhead > shortcut.budget:
            yield Superstates(question, {})
            return
        borders = _Borders(question, {v: self._caps[v] for v in variables}, self._groups, self._limits.split)
        # Rounds that end abstracted serve only to give an early answer, needless if the last is cheap.
        if not (shortcut or self._limits.tolerance):
            last = borders.cut(borders.count)
            if self._is_affordable(last) and last.plan.cost < _CHEAP_COST:
                yield last
                return
        cuts, superstates = 0, borders.cut(0)
        superstates.plan.require("query fewer variables, or abstract more of them", self._limits.memory_mb)
        while True:
            spent += self._overhead + contractions * superstates.plan.cost
            if shortcut and spent > shortcut.budget:
                superstates = Superstates(question, {})
            yield superstates
            if cuts == borders.count or not superstates.firsts:
                return
            if not (following := self._next(borders, cuts, len(variables), superstates.plan.cost)):
                if shortcut:
                    yield Superstates(question, {})
                return
            cuts, superstates = following

    def _next(
        self, borders: "_Borders", cuts: int, variables: int, cost: float
    ) -> tuple[int, Superstates] | None:
        """More cuts, but not so many that one round costs far more than the last. Nothing if none fit."""
        more, least = ceil((self._growth - 1) * (cuts + variables)), ceil(_LEAST_STEP * (cuts + variables))
        while True:
            superstates = borders.cut(cuts + more)
            is_gradual = more <= least or superstates.plan.cost <= max(_CHEAP_COST, _COST_GROWTH * cost)
            if is_gradual and self._is_affordable(superstates):
                return min(cuts + more, borders.count), superstates
            if more <= least:
                return None
            more = max(least, 2 * more // 3)

    def _is_affordable(self, superstates: Superstates) -> bool:
        return superstates.plan.cost <= MAX_COST and superstates.plan.memory_mb <= self._limits.memory_mb


class _Borders:
    """All those at which superstates may be split, in the order in which they are."""

    def __init__(
        self, question: Question, caps: Mapping[int, int], groups: Mapping[int, Longs], split: str
    ) -> None:
        self._question, self._groups = question, groups
        priorities = SPLITS[split](question, caps)
        self._own = {v: np.argsort(-each, kind="stable")[: caps[v] - 1] for v, each in priorities.items()}
        self._priorities = {variable: priorities[variable][own] for variable, own in self._own.items()}
        self._ranked = np.sort(np.concatenate([np.zeros(0), *self._priorities.values()]))[::-1]
        self.count = len(self._ranked)

    def cut(self, count: int) -> Superstates:
        least = self._ranked[min(count, self.count) - 1] if count else inf
        firsts = {
            v: np.append(0, np.sort(own[self._priorities[v] >= least]) + 1) for v, own in self._own.items()
        }
        return Superstates(self._question, {**firsts, **self._groups})
