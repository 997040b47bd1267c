"""Ask questions of a Bayesian or flattened network, by the names of its variables and states."""

from collections.abc import Iterator, Mapping
from itertools import count, pairwise
from time import monotonic
from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.inference.anytime import Bracket, Estimate, Refinement
from planner.inference.definition import BayesianNetworkDefinition, FlattenedDefinition
from planner.inference.exact import MAX_PLANNED_TABLES, ExactInference
from planner.inference.flattened import flatten
from planner.inference.names import look_up
from planner.inference.network import Evidence, read_variables
from planner.inference.query import InferenceQuery, InfluenceQuery
from planner.inference.results import (
    Abstraction,
    Arc,
    Distribution,
    InferenceReply,
    Influence,
    PosteriorBounds,
    PotentialFit,
)
from planner.inference.signs import ROUNDING, Sign, arc_sign, cdfs_by_parent, path_sign, sign_of
from planner.inference.superstates import Superstates


class StaticModel:
    """Safe to use from many threads. A query is a model from `planner.inference.query`, or its fields."""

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
        if query.query:
            targets = [look_up(network.numbers, name, "query") for name in dict.fromkeys(query.query)]
        else:
            targets = [number for number in range(len(network.variables)) if number not in evidence]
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
        series = {
            name: Refinement(
                self.exact, effect, case, [effect], query.max_states, query.memory_limit_mb
            ).brackets()
            for name, case in cases.items()
            if not self.exact.is_impossible(case)
        }
        for rounds, brackets in enumerate(zip(*series.values(), strict=False), 1):  # noqa: B007
            if (sign := _settled_sign(brackets)) or monotonic() >= deadline:
                break
        return Influence(
            sign=sign or "unsettled",
            path_sign=path_sign(network, cause, effect, evidence),
            bounds={
                name: self._bounds(effect, each.lower, each.upper)
                for name, each in zip(series, brackets, strict=True)
            },
            abstraction=self._describe(brackets[0].superstates, rounds),
        )

    def _approximate(self, query: InferenceQuery, targets: list[int], evidence: Evidence) -> InferenceReply:
        deadline, spared = monotonic() + query.time_limit_s, {*targets, *evidence}
        sizes = [size for number, size in enumerate(self.network.sizes) if number not in spared]
        if max(sizes, default=1) > (query.max_states or 1):
            refined = [target for target in targets if target not in evidence]
            self._check_work(len(refined), "query fewer variables")
            self._possible(evidence)
            posteriors = {t: self.network.certainty(t, evidence[t]) for t in targets if t in evidence}
        else:  # nothing is abstracted, so one pass answers for all
            refined, posteriors = [], self.exact.posteriors(targets, evidence, query.memory_limit_mb)
        cdfs = {target: (posterior.cumsum(),) * 2 for target, posterior in posteriors.items()}
        abstraction = dict.fromkeys(targets, Abstraction(1, True, {}))
        for position, target in enumerate(refined):
            own_deadline = monotonic() + (deadline - monotonic()) / (len(refined) - position)
            refinement = Refinement(
                self.exact, target, evidence, spared, query.max_states, query.memory_limit_mb
            )
            answers: Iterator[Bracket | Estimate] = refinement.estimates()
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


def _settled_sign(brackets: tuple[Bracket, ...]) -> Sign | None:
    """A sign is settled when a rise is either shown or ruled out, and so is a fall."""
    lower, upper = np.array([each.lower for each in brackets]), np.array([each.upper for each in brackets])
    least_drop, most_drop = lower[:-1] - upper[1:], upper[:-1] - lower[1:]
    rises, may_rise = bool((least_drop > ROUNDING).any()), bool((most_drop > ROUNDING).any())
    falls, may_fall = bool((most_drop < -ROUNDING).any()), bool((least_drop < -ROUNDING).any())
    return sign_of(rises, falls) if (rises, falls) == (may_rise, may_fall) else None
