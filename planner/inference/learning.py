"""Learn the tables of a Bayesian or flattened network from examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, prod
from time import monotonic
from typing import Annotated

import numpy as np
from pydantic import Field

from planner.arrays import Floats, Ints, Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import Document, Id
from planner.inference.definition import MAX_ENTRIES, BayesianNetworkDefinition, FlattenedDefinition
from planner.inference.elimination import Scope
from planner.inference.names import look_up, numbered
from planner.inference.static import StaticModel
from planner.inference.tables import conditional

MISSING = -1
MAX_CELLS = 50_000_000

Example = dict[str, Id | None]
StaticDefinition = BayesianNetworkDefinition | FlattenedDefinition


class LearningOptions(Document):
    pseudo_count: Annotated[float, Field(ge=0, le=1e9)] = Field(
        4, description="Imagined examples, spread evenly, so that what was never seen stays possible."
    )
    max_iterations: Annotated[int, Field(ge=1, le=10_000)] = 100
    tolerance: Annotated[float, Field(ge=0)] = Field(
        1e-6, description="Iteration ends when the log-likelihood of each example changes by less."
    )
    time_limit_s: Annotated[float, Field(ge=0, le=600)] = 60


@dataclass(frozen=True)
class LearningReport:
    """`log_likelihoods` holds one figure before each iteration; complete examples need none."""

    examples: int
    converged: bool
    log_likelihoods: list[float]


def has_converged(log_likelihoods: list[float], examples: int, options: LearningOptions) -> bool:
    change = abs(log_likelihoods[-1] - log_likelihoods[-2]) if len(log_likelihoods) > 1 else inf
    return change < options.tolerance * examples


def encode(examples: Sequence[Example], states: dict[str, dict[str, int]], field: str) -> Ints:
    """A row for each example, and a column for each variable of `states`."""
    if len(examples) * len(states) > MAX_CELLS:
        raise TooLargeError(f"{field}: their number times that of the variables is past {MAX_CELLS:,}")
    columns = {name: column for column, name in enumerate(states)}
    codes = np.full((len(examples), len(states)), MISSING, np.int32)
    for row, example in enumerate(examples):
        for name, state in example.items():
            try:
                codes[row, columns[name]] = MISSING if state is None else states[name][state]
            except KeyError:
                known = look_up(states, name, f"{field}[{row}]")
                look_up(known, state or "", f"{field}[{row}].{name}", "state")
    return codes


def learn_tables(
    structure: StaticDefinition, examples: Sequence[Example], options: LearningOptions
) -> tuple[StaticDefinition, LearningReport]:
    """Complete examples are counted. The rest are filled in by expectation maximisation.

    That starts from the structure's own tables, if it has them all.
    """
    deadline, learner = monotonic() + options.time_limit_s, _Learner(structure, options.pseudo_count)
    codes = encode(examples, learner.states, "examples")
    is_complete = (codes != MISSING).all(axis=1)
    counted = learner.count(codes[is_complete])
    learned, log_likelihoods = learner.tables_from(counted), list[float]()
    if is_complete.all():
        return learned, LearningReport(len(codes), True, log_likelihoods)

    if learner.has_tables:
        learned = structure
    elif (unseen := (codes == MISSING).all(axis=0)).any():
        name = list(learner.states)[unseen.argmax()]
        raise InvalidInputError(f"examples: none gives {name!r}; for a hidden variable, give starting tables")
    patterns, repeats = np.unique(codes, axis=0, return_counts=True)
    while len(log_likelihoods) < options.max_iterations and not has_converged(
        log_likelihoods, len(codes), options
    ):
        if not (expected := learner.expect(StaticModel(learned), patterns, repeats, deadline)):
            break
        learned = learner.tables_from(expected[0])
        log_likelihoods.append(expected[1])
    if not log_likelihoods:
        raise TooLargeError("one pass over the incomplete examples outlasts time_limit_s; raise it")
    return learned, LearningReport(
        len(codes), has_converged(log_likelihoods, len(codes), options), log_likelihoods
    )


class _Learner:
    """Keeps counts over the family of each variable, and then over the ends of each link."""

    def __init__(self, structure: StaticDefinition, pseudo_count: float) -> None:
        self._structure, self._pseudo_count = structure, pseudo_count
        self._links = structure.links if isinstance(structure, FlattenedDefinition) else []
        variables = structure.variables
        numbers = numbered([variable.name for variable in variables], "variables")
        if fixed := [each.name for each in variables if each.observed]:
            raise InvalidInputError(f"variable {fixed[0]!r}: a model to be learned may not observe it always")
        if weighted := [link.label for link in self._links if link.potential]:
            raise InvalidInputError(f"{weighted[0]}: a link to be learned may not have a potential")
        self.states = {v.name: numbered(v.states, f"variable {v.name!r}: states") for v in variables}
        self.has_tables = all(v.table or v.probabilities for v in variables) and all(
            e.table for e in self._links
        )
        named = [(f"variable {v.name!r}: parents", [*v.parents, v.name]) for v in variables]
        named += [(link.label, [link.source, link.target]) for link in self._links]
        self._scopes: list[Scope] = [
            tuple(look_up(numbers, n, where) for n in names) for where, names in named
        ]
        self._shapes = [[len(variables[member].states) for member in scope] for scope in self._scopes]
        if sum(map(prod, self._shapes)) > MAX_ENTRIES:
            raise TooLargeError(
                f"the tables would hold over {MAX_ENTRIES:,} probabilities; use fewer parents"
            )

    def count(self, codes: Ints) -> list[Floats]:
        counts = [np.zeros(shape) for shape in self._shapes]
        for count, scope in zip(counts, self._scopes, strict=True):
            np.add.at(count, tuple(codes[:, scope].T), 1)
        return counts

    def expect(
        self, model: StaticModel, patterns: Ints, repeats: Longs, deadline: float
    ) -> tuple[list[Floats], float] | None:
        """The expected counts and the log-likelihood, or nothing if time runs out."""
        network, counts = model.network, [np.zeros(shape) for shape in self._shapes]
        by_ends = {frozenset(network.variables[link].parents): link for link in network.observed}
        holders = [
            *range(len(self.states)),
            *(by_ends[frozenset(s)] for s in self._scopes[len(self.states) :]),
        ]
        log_likelihood = -float(repeats.sum()) * model.exact.families([], network.observed)[1]
        for pattern, repeat in zip(patterns.tolist(), repeats.tolist(), strict=True):
            if monotonic() > deadline:
                return None
            evidence = network.observed | {v: state for v, state in enumerate(pattern) if state != MISSING}
            families, log_probability = model.exact.families(holders, evidence)
            log_likelihood += repeat * log_probability
            for count, scope, holder in zip(counts, self._scopes, holders, strict=True):
                is_reversed = network.families[holder][0] != scope[0]
                cells = tuple(evidence.get(member, slice(None)) for member in scope)
                count[cells] += repeat * (families[holder].T if is_reversed else families[holder])
        return counts, log_likelihood

    def tables_from(self, counts: list[Floats]) -> StaticDefinition:
        tables = []
        for count in counts:
            rows = (count + self._pseudo_count / count.size).reshape(-1, count.shape[-1])
            rows[~rows.any(axis=1)] = 1
            tables.append({"table": conditional(rows).tolist()})
        variables = self._structure.variables
        update: dict[str, object] = {
            "variables": [
                variable.model_copy(update=table | {"probabilities": None})
                for variable, table in zip(variables, tables, strict=False)
            ]
        }
        if isinstance(self._structure, FlattenedDefinition):
            pairs = zip(self._links, tables[len(variables) :], strict=True)
            update["links"] = [link.model_copy(update=table) for link, table in pairs]
            # The ordinary part's marginals need not be quite those of the examples.
            if any(variable.parents for variable in variables):
                update["fit"] = self._structure.fit.model_copy(update={"repair": True})
        return self._structure.model_copy(update=update)
