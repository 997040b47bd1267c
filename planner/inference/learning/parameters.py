"""Learn the tables of a Bayesian or flattened network from examples."""

from collections.abc import Iterator, Sequence
from math import inf, prod
from time import monotonic

import numpy as np

from planner.arrays import Floats, Ints
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.examples import MISSING, Example, encode
from planner.inference.core.names import States, look_up, numbered
from planner.inference.core.network import BayesianNetwork
from planner.inference.core.tables import conditional
from planner.inference.definition import MAX_ENTRIES, BayesianNetworkDefinition, FlattenedDefinition
from planner.inference.exact.elimination import Scope
from planner.inference.learning.expectation import Expectation
from planner.inference.learning.iteration import best_run
from planner.inference.options import LearningOptions
from planner.inference.results import LearningReport
from planner.inference.static.model import StaticModel

StaticDefinition = BayesianNetworkDefinition | FlattenedDefinition


def states_of(structure: StaticDefinition) -> dict[str, States]:
    return {v.name: States(v.states, f"variable {v.name!r}", v.borders) for v in structure.variables}


def learn_tables(
    structure: StaticDefinition, examples: Sequence[Example], options: LearningOptions
) -> tuple[StaticDefinition, LearningReport]:
    """Complete examples are counted. The rest are filled in by expectation maximisation.

    That starts from the structure's own tables if it has them all, and they tell hidden states apart.
    """
    return learn_encoded(structure, encode(examples, states_of(structure), "examples"), options)


def learn_encoded(
    structure: StaticDefinition, codes: Ints, options: LearningOptions
) -> tuple[StaticDefinition, LearningReport]:
    deadline, learner = monotonic() + options.time_limit_s, _Learner(structure, options.pseudo_count)
    is_missing = codes == MISSING
    counted = learner.tables_from(learner.count(codes[~is_missing.any(axis=1)]))
    if not is_missing.any():
        return counted, LearningReport(len(codes), True, [])
    if is_missing.all():
        raise InvalidInputError("examples: they give no values to learn from")

    starts = [structure if learner.has_tables else counted]
    first = StaticModel(starts[0]).network
    hidden = np.flatnonzero(is_missing.all(axis=0)).tolist()
    alike = [variable for variable in hidden if _has_alike_states(first, variable)]
    patterns, repeats = np.unique(codes, axis=0, return_counts=True)
    completed = _with_links(first, patterns)
    expectation = Expectation(first, completed, repeats, deadline)

    def improve(definition: StaticDefinition) -> tuple[StaticDefinition, float]:
        model = StaticModel(definition)
        counts, logs = expectation.counts(model.network)
        if logs.min() == -inf:
            model.exact.refuse(
                {v: s for v, s in enumerate(completed[logs.argmin()].tolist()) if s != MISSING}
            )
        logs -= model.exact.families([], model.network.observed)[1]
        return learner.tables_from(learner.own(model.network, counts)), float(logs @ repeats)

    def random_starts() -> Iterator[StaticDefinition]:
        rng = np.random.default_rng(options.seed)
        for _ in range(options.restarts):
            yield learner.tables_from(learner.count(_filled_at_random(codes, first.sizes, rng)))

    run = best_run(random_starts() if alike else starts, improve, len(codes), options, deadline)
    notes = [
        f"No given table tells all the states of {first.variables[variable].name!r} apart, so they were "
        "learned from random starts. Check that their names fit."
        for variable in alike
    ]
    return run.model, LearningReport(len(codes), run.converged, run.log_likelihoods, notes)


def log_likelihoods(definition: StaticDefinition, codes: Ints) -> Floats:
    """Of each example, in a network without links."""
    network = StaticModel(definition).network
    return Expectation(network, codes, np.ones(len(codes), np.int64), inf).counts(network)[1]


def _with_links(network: BayesianNetwork, codes: Ints) -> Ints:
    """With a column for each link's own variable, which is always true."""
    return np.c_[codes, np.ones((len(codes), len(network.observed)), np.int32)]


def _has_alike_states(network: BayesianNetwork, variable: int) -> bool:
    """Whether its children treat two of its states the same, which no iteration would then part."""
    size, children = network.sizes[variable], [network.variables[c] for c in network.children[variable]]
    rows = [np.moveaxis(each.table, each.parents.index(variable), 0).reshape(size, -1) for each in children]
    return bool(rows) and len(np.unique(np.hstack(rows).round(9), axis=0)) < size


def _filled_at_random(codes: Ints, sizes: Sequence[int], rng: np.random.Generator) -> Ints:
    """A hidden variable's states each take the examples that are most like one drawn at random."""
    filled = codes.copy()
    for column, size in zip(filled.T, sizes, strict=False):
        if len(seen := column[column != MISSING]):
            column[column == MISSING] = rng.choice(seen, len(column) - len(seen))
        else:
            likeness = [(codes == centre).sum(axis=1) for centre in rng.choice(codes, size)]
            column[:] = (likeness + 2 * rng.random((size, len(codes)))).argmax(axis=0)
    return filled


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

    def own(self, network: BayesianNetwork, by_family: list[Floats]) -> list[Floats]:
        """From counts over the network's families, in which a link's ends are the parents of its variable."""
        counts = by_family[: len(self._structure.variables)]
        by_ends = {network.variables[link].parents: by_family[link][..., 1] for link in network.observed}
        return counts + [
            by_ends[s] if s in by_ends else by_ends[s[::-1]].T for s in self._scopes[len(counts) :]
        ]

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
