"""A discrete Bayesian network. Variables and their states are numbered by position."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import prod

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.inference.core.names import States, look_up, numbered
from planner.inference.core.tables import read_table
from planner.inference.definition import VariableDefinition

Evidence = Mapping[int, int]
_ALL_STATES = slice(None)
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Variable:
    name: str
    states: States
    parents: tuple[int, ...]
    table: Floats  # an axis for each parent, and then its own
    observed: int | None = None

    @cached_property
    def cdfs(self) -> Floats:
        return self.table.cumsum(axis=-1)

    @cached_property
    def responses(self) -> list[tuple[bool, bool]]:
        """Whether raising each parent can ever make this variable likelier to be high, and to be low."""
        changes = (np.diff(self.cdfs, axis=axis) for axis in range(len(self.parents)))
        return [(bool(e.min(initial=0) < -_ROUNDING), bool(e.max(initial=0) > _ROUNDING)) for e in changes]


class BayesianNetwork:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.numbers = {variable.name: number for number, variable in enumerate(variables)}
        self.sizes = [len(variable.states) for variable in variables]
        self.families = [(*variable.parents, number) for number, variable in enumerate(variables)]
        self.observed = {n: each.observed for n, each in enumerate(variables) if each.observed is not None}
        try:
            sorter = TopologicalSorter({number: each.parents for number, each in enumerate(variables)})
            self.order = list(sorter.static_order())
        except CycleError as error:
            cycle = " → ".join(repr(variables[number].name) for number in error.args[1])
            raise InvalidInputError(
                f"the parents form a cycle, {cycle:.400}; remove an arc, or use a flattened network's links"
            ) from None

    @cached_property
    def ranks(self) -> dict[int, int]:
        """Each variable's position in `order`."""
        return {variable: rank for rank, variable in enumerate(self.order)}

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.variables]
        for number, variable in enumerate(self.variables):
            for parent in variable.parents:
                children[parent].append(number)
        return children

    def ancestry(self, variables: Iterable[int]) -> set[int]:
        """These variables and their ancestors. No other table bears on their joint distribution."""
        found = set(variables)
        unvisited = list(found)
        while unvisited:
            for parent in self.variables[unvisited.pop()].parents:
                if parent not in found:
                    found.add(parent)
                    unvisited.append(parent)
        return found

    def table_given(self, variable: int, evidence: Evidence) -> Floats:
        """A variable's table without the axes that the evidence fixes."""
        index = [evidence.get(member, _ALL_STATES) for member in self.families[variable]]
        return self.variables[variable].table[(*index, ...)]

    def certainty(self, variable: int, state: int) -> Floats:
        return np.eye(1, self.sizes[variable], state)[0]

    def read_evidence(self, named: Mapping[str, str], where: str = "evidence") -> dict[int, int]:
        """The given evidence, after that which the model always has."""
        evidence = dict(self.observed)
        for name, state_name in named.items():
            number = look_up(self.numbers, name, where)
            state = look_up(self.variables[number].states, state_name, f"{where}.{name}", "state")
            if evidence.setdefault(number, state) != state:
                raise InvalidInputError(f"{where}.{name}: the model observes it in another state")
        return evidence

    def definitions(self) -> list[VariableDefinition]:
        return [
            VariableDefinition(
                name=variable.name,
                states=list(variable.states),
                borders=variable.states.borders or None,
                parents=[self.variables[parent].name for parent in variable.parents],
                table=variable.table.reshape(-1, len(variable.states)).tolist(),
                observed=None if variable.observed is None else list(variable.states)[variable.observed],
            )
            for variable in self.variables
        ]


def read_variables(definitions: Sequence[VariableDefinition]) -> BayesianNetwork:
    numbers = numbered([definition.name for definition in definitions], "variables")
    variables = []
    for definition in definitions:
        where, rows = f"variable {definition.name!r}", definition.table
        states = States(definition.states, where, definition.borders)
        parent_names = numbered(definition.parents, f"{where}: parents")
        parents = tuple(look_up(numbers, name, f"{where}: parents") for name in parent_names)
        shape = [len(definitions[parent].states) for parent in parents]
        if definition.probabilities is not None:
            if parents or rows is not None:
                raise InvalidInputError(f"{where}: probabilities go with neither parents nor a table")
            rows = [definition.probabilities]
        field = "table" if definition.probabilities is None else "probabilities"
        table = read_table(rows, prod(shape), len(states), f"{where}: {field}").reshape(*shape, -1)
        observed = look_up(states, definition.observed, where, "state") if definition.observed else None
        variables.append(Variable(definition.name, states, parents, table, observed))
    return BayesianNetwork(variables)
