"""Ask questions of a Bayesian or flattened network, by the names of its variables and states."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count, pairwise
from math import inf
from time import monotonic
from typing import Any

import numpy as np

from planner.arrays import Floats, offsets
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.inference.abstraction.anytime import (
    LEAST_ROUNDS_COST,
    Bracket,
    Estimate,
    Limits,
    Refinement,
    Shortcut,
)
from planner.inference.abstraction.superstates import Superstates
from planner.inference.core.names import look_up
from planner.inference.core.network import Evidence, read_variables
from planner.inference.definition import BayesianNetworkDefinition, FlattenedDefinition
from planner.inference.exact.posteriors import MAX_PLANNED_TABLES, ExactInference
from planner.inference.flattened.links import flatten
from planner.inference.results import (
    Abstraction,
    Arc,
    Distribution,
    InferenceReply,
    Influence,
    PosteriorBounds,
    PotentialFit,
    Sign,
)
from planner.inference.static.query import Circumstances, InferenceQuery, InfluenceQuery
from planner.inference.static.signs import ROUNDING, arc_sign, cdfs_by_parent, path_sign, sign_of

# The rounds may cost this share of the exact answer, before it takes over.
_BUDGET_SHARE = 0.5
# Even where the exact answer is cheaper, an influence gets a few rounds, to show how little settles its sign.
_LEAST_INFLUENCE_BUDGET = 1e8


class StaticModel:
    """Safe to use from many threads. A query is one of the documents in `query.py`, or its fields."""

    def __init__(self, definition: BayesianNetworkDefinition | FlattenedDefinition) -> None:
        self.definition = definition
        self.network = read_variables(definition.variables)
        self.fit: PotentialFit | None = None
        if isinstance(definition, FlattenedDefinition):
            self.network, self.fit = flatten(self.network, definition.links, definition.fit)
        self.exact = ExactInference(self.network)
        if self.network.observed and self.exact.is_impossible(self.network.observed):
            self.exact.refuse(self.network.observed)

    @property
    def states(self) -> dict[str, list[str]]:
        return {variable.name: variable.states for variable in self.definition.variables}

    def as_bayesian_network(self) -> BayesianNetworkDefinition:
        """Each link is a variable that is observed to be true."""
        variables = self.network.definitions()
        return BayesianNetworkDefinition.model_construct(
            kind="bayesian_network", name=self.definition.name, variables=variables
        )

    def infer(self, query: InferenceQuery | Mapping[str, Any]) -> InferenceReply:
        """Raises `InvalidInputError` for impossible evidence, and `TooLargeError` past the memory limit."""
        query, network = parse(InferenceQuery, query), self.network
        evidence = network.read_evidence(query.evidence)
        if query.abstract and query.method == "exact":
            raise InvalidInputError("abstract: it needs the method 'abstraction' or 'bounds'")
        if query.rows != "average" and query.method != "abstraction":
            raise InvalidInputError("rows: it needs the method 'abstraction'; bounds choose their own")
        if query.query:
            targets = [look_up(network.numbers, name, "query") for name in dict.fromkeys(query.query)]
        else:
            targets = [
                number
                for name, number in network.numbers.items()
                if number not in evidence and name not in query.abstract
            ]
        if query.method != "exact":
            return self._approximate(query, targets, evidence)
        posteriors = self.exact.posteriors(targets, evidence, query.memory_limit_mb)
        return InferenceReply({self._name(t): self._distribution(t, p) for t, p in posteriors.items()})

    def arcs(self) -> list[Arc]:
        arcs = []
        for child in self.network.variables:
            for axis, number in enumerate(child.parents):
                parent = self.network.variables[number]
                sign, firsts = arc_sign(cdfs_by_parent(child.table, axis))
                groups = [list(parent.states)[a:b] for a, b in pairwise([*firsts, len(parent.states)])]
                arcs.append(Arc(parent.name, child.name, sign, groups or None))
        return arcs

    def influence(self, query: InfluenceQuery | Mapping[str, Any]) -> Influence:
        """Refine bounds on the effect, given each state of the cause, until they settle the sign."""
        query, network = parse(InfluenceQuery, query), self.network
        deadline, evidence = (
            monotonic() + query.time_limit_s,
            self._possible(network.read_evidence(query.evidence)),
        )
        cause = look_up(network.numbers, query.cause, "cause")
        effect = look_up(network.numbers, query.effect, "effect")
        if cause == effect or cause in evidence or effect in evidence:
            raise InvalidInputError("cause and effect must be two different variables, neither observed")
        self._check_work(network.sizes[cause], "choose a cause with fewer states")
        cases = {name: {**evidence, cause: state} for name, state in network.variables[cause].states.items()}
        limits, series = self._limits(query, {cause, effect, *evidence}), {}
        for name, case in cases.items():
            if not self.exact.is_impossible(case):
                shortcut = self._shortcuts([effect], case, limits).get(effect)
                if shortcut:
                    shortcut = shortcut._replace(budget=max(shortcut.budget, _LEAST_INFLUENCE_BUDGET))
                series[name] = Refinement(self.exact, effect, case, limits, shortcut).brackets()
        brackets, rounds = [next(each) for each in series.values()], 1
        while not (sign := _settled_sign(brackets)) and monotonic() < deadline:
            refined = [next(each, last) for each, last in zip(series.values(), brackets, strict=True)]
            if all(new is old for new, old in zip(refined, brackets, strict=True)):
                break
            brackets, rounds = refined, rounds + 1
        return Influence(
            sign=sign or "unsettled",
            path_sign=path_sign(network, cause, effect, evidence),
            bounds={
                name: self._bounds(effect, each.lower, each.upper)
                for name, each in zip(series, brackets, strict=True)
            },
            abstraction=self._describe(
                max(brackets, key=lambda e: len(e.superstates.firsts)).superstates, rounds
            ),
        )

    def _approximate(self, query: InferenceQuery, targets: list[int], evidence: Evidence) -> InferenceReply:
        deadline, refined = monotonic() + query.time_limit_s, [t for t in targets if t not in evidence]
        limits = self._limits(
            query, {*targets, *evidence}, query.tolerance if query.method == "bounds" else 0
        )
        shortcuts = {}
        if limits.caps or limits.groups:
            self._check_work(len(refined), "query fewer variables")
            shortcuts = self._shortcuts(refined, evidence, limits)
        if (limits.caps or limits.groups) and not all(self._is_quicker(shortcuts.get(t)) for t in refined):
            self._possible(evidence)
            posteriors = {t: self.network.certainty(t, evidence[t]) for t in targets if t in evidence}
        else:  # one pass answers for all
            refined, posteriors = [], self.exact.posteriors(targets, evidence, query.memory_limit_mb)
        cdfs = {target: (posterior.cumsum(),) * 2 for target, posterior in posteriors.items()}
        abstraction = dict.fromkeys(targets, Abstraction(1, True, {}))
        for position, target in enumerate(refined):
            own_deadline = monotonic() + (deadline - monotonic()) / (len(refined) - position)
            refinement = Refinement(self.exact, target, evidence, limits, shortcuts.get(target))
            answers: Iterator[Bracket | Estimate] = refinement.estimates(query.rows)
            if query.method == "bounds":
                answers = refinement.brackets()
            for rounds, answer in zip(count(1), answers):
                abstraction[target] = self._describe(answer.superstates, rounds)
                if isinstance(answer, Estimate):
                    posteriors[target] = answer.probabilities
                else:
                    cdfs[target] = answer.lower, answer.upper
                    if (answer.upper - answer.lower).max() < query.tolerance:
                        break
                if monotonic() >= own_deadline:
                    break
        rounds_by_name = {self._name(target): last for target, last in abstraction.items()}
        if query.method == "bounds":
            return InferenceReply(
                None, {self._name(t): self._bounds(t, *cdfs[t]) for t in targets}, rounds_by_name
            )
        estimates = {self._name(t): self._distribution(t, posteriors[t]) for t in targets}
        return InferenceReply(estimates, None, rounds_by_name)

    def _limits(self, query: Circumstances, spared: Collection[int], tolerance: float = 0) -> Limits:
        sizes, caps, groups = self.network.sizes, {}, {}
        if query.max_states or not query.abstract:
            least = query.max_states or 1
            caps = {
                v: query.max_states or size
                for v, size in enumerate(sizes)
                if size > least and v not in spared
            }
        for name, given in query.abstract.items():
            if (variable := look_up(self.network.numbers, name, "abstract")) in spared:
                raise InvalidInputError(f"abstract.{name}: it is queried or observed, and so must stay whole")
            caps.pop(variable, None)
            if not isinstance(given, int):
                if [state for group in given for state in group] != list(
                    self.network.variables[variable].states
                ):
                    raise InvalidInputError(
                        f"abstract.{name}: the groups must list all its states in their order"
                    )
                groups[variable] = offsets([len(group) for group in given])[:-1]
            elif given < sizes[variable]:
                caps[variable] = given
        return Limits(caps, groups, query.memory_limit_mb, query.split, tolerance)

    def _shortcuts(self, targets: list[int], evidence: Evidence, limits: Limits) -> dict[int, Shortcut]:
        """For the targets whose rounds can end exact. If one pass serves all, they share its cost."""
        if limits.groups or any(cap < self.network.sizes[variable] for variable, cap in limits.caps.items()):
            return {}
        is_shared = self.exact.cost(targets, evidence, limits.memory_mb) < inf
        shortcuts = {}
        for group in [targets] if is_shared else [[target] for target in targets]:
            if (cost := self.exact.cost(group, evidence, limits.memory_mb)) < inf:
                posteriors = cache(partial(self.exact.posteriors, group, evidence, limits.memory_mb))
                for target in group:
                    posterior = partial(lambda found, key: found()[key], posteriors, target)
                    shortcuts[target] = Shortcut(posterior, _BUDGET_SHARE * cost / len(group))
        return shortcuts

    @staticmethod
    def _is_quicker(shortcut: Shortcut | None) -> bool:
        return shortcut is not None and shortcut.budget < LEAST_ROUNDS_COST

    def _check_work(self, refinements: int, remedy: str) -> None:
        if refinements * len(self.network.variables) > MAX_PLANNED_TABLES:
            raise TooLargeError(
                f"refining {refinements:,} answers on so large a network takes minutes; {remedy}"
            )

    def _possible(self, evidence: Evidence) -> Evidence:
        if self.exact.is_impossible(evidence):
            self.exact.refuse(evidence)
        return evidence

    def _name(self, variable: int) -> str:
        return self.network.variables[variable].name

    def _distribution(self, variable: int, probabilities: Floats) -> Distribution:
        states = self.network.variables[variable].states
        return dict(zip(states, np.minimum(probabilities, 1.0).tolist(), strict=True))

    def _bounds(self, variable: int, lower: Floats, upper: Floats) -> PosteriorBounds:
        states = list(self.network.variables[variable].states)
        return PosteriorBounds(states, *([*np.minimum(cdf[:-1], 1).tolist(), 1.0] for cdf in (lower, upper)))

    def _describe(self, superstates: Superstates, rounds: int) -> Abstraction:
        counts = {self._name(variable): len(first) for variable, first in superstates.firsts.items()}
        return Abstraction(rounds, not counts, counts)


def _settled_sign(brackets: Sequence[Bracket]) -> Sign | None:
    """A sign is settled when a rise is either shown or ruled out, and so is a fall."""
    lower, upper = np.array([each.lower for each in brackets]), np.array([each.upper for each in brackets])
    least_drop, most_drop = lower[:-1] - upper[1:], upper[:-1] - lower[1:]
    rises, may_rise = bool((least_drop > ROUNDING).any()), bool((most_drop > ROUNDING).any())
    falls, may_fall = bool((most_drop < -ROUNDING).any()), bool((least_drop < -ROUNDING).any())
    return sign_of(rises, falls) if (rises, falls) == (may_rise, may_fall) else None
