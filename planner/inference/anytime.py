"""Iterative state-space abstraction: answers that improve as superstates are split, and end exact."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Floats
from planner.inference.bounds import cdf_bounds, directions
from planner.inference.contraction import Plan
from planner.inference.exact import ExactInference
from planner.inference.network import Evidence
from planner.inference.superstates import Question, Superstates


@dataclass(frozen=True)
class Estimate:
    superstates: Superstates
    probabilities: Floats


@dataclass(frozen=True)
class Bracket:
    superstates: Superstates
    lower: Floats
    upper: Floats


class Refinement:
    """The rounds for one target. They end at `max_states`, at the memory limit, or exact."""

    def __init__(
        self,
        exact: ExactInference,
        target: int,
        evidence: Evidence,
        spared: Collection[int],
        max_states: int | None,
        memory_mb: float,
    ) -> None:
        self._exact, self._max_states, self._memory_mb = exact, max_states or inf, memory_mb
        self._question = Question(exact.network, target, evidence)
        self._coarsest = Superstates.coarsest(self._question, spared, max_states)

    def estimates(self) -> Iterator[Estimate]:
        question, superstates, count = self._question, self._coarsest, 1
        slots = {member: slot for slot, member in enumerate(question.scopes)}
        while plan := self._affordable(superstates.plan(()), count):
            wanted = [question.target, *superstates.firsts]
            tables = [superstates.averaged(member) for member in slots]
            joints, _ = plan.marginals(tables, [slots[variable] for variable in wanted])
            if not joints:
                self._exact.refuse(question.evidence)
            marginals = [joint.reshape(-1, joint.shape[-1]).sum(axis=0) for joint in joints]
            yield Estimate(superstates, marginals[0])
            if not superstates.firsts or count >= self._max_states:
                return
            superstates, count = superstates.refined(dict(zip(wanted, marginals, strict=True))), count + 1

    def brackets(self) -> Iterator[Bracket]:
        """Splits need no inference here, so each round adds half as many superstates again."""
        question, superstates, count = self._question, self._coarsest, 1
        raises, size = directions(question), question.network.sizes[question.target]
        lower, upper = np.eye(1, size, size - 1)[0], np.ones(size)
        while plan := self._affordable(superstates.plan((question.target,)), count):
            if not (found := cdf_bounds(superstates, plan, raises)):
                self._exact.refuse(question.evidence)
            lower = np.clip(found[0], lower, upper)
            upper = np.clip(found[1], lower, upper)
            yield Bracket(superstates, lower, upper)
            if not superstates.firsts or count >= self._max_states:
                return
            for _ in range(int(min(max(count // 2, 1), self._max_states - count))):
                superstates, count = superstates.refined(), count + 1

    def _affordable(self, plan: Plan, count: int) -> Plan | None:
        if count == 1:
            plan.require(
                "query fewer variables, or lower max_states so that more are abstracted", self._memory_mb
            )
        return plan if plan.memory_mb <= self._memory_mb else None
