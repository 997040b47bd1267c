"""An FHHMM's joint states, the variables that they determine, and the links between those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import numpy as np

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.names import States, look_up, numbered
from planner.inference.fhhmm.definition import MAX_JOINT_STATES, FactorDefinition


@dataclass(frozen=True, eq=False)
class Level:
    """A variable that one factor's state, its *leaf*, determines. The factor itself is one."""

    name: str
    factor: int
    states: States
    of_leaf: Longs

    @cached_property
    def membership(self) -> Floats:
        """A row for each leaf, with 1 at its state."""
        return np.eye(len(self.states))[self.of_leaf]


@dataclass(frozen=True, eq=False)
class Link:
    source: Level
    target: Level
    is_dynamic: bool
    potential: Floats

    @cached_property
    def over_leaves(self) -> Floats:
        return self.potential.take(self.source.of_leaf, 0).take(self.target.of_leaf, 1)

    def pooled(self, over_leaves: Floats) -> Floats:
        return self.source.membership.T @ over_leaves @ self.target.membership


class Space:
    """An array over joint states has an axis for each factor."""

    def __init__(self, factors: Sequence[FactorDefinition]) -> None:
        self.shape = tuple(len(factor.states) for factor in factors)
        self.size = prod(self.shape)
        if self.size > MAX_JOINT_STATES:
            raise TooLargeError(
                f"the factors have {self.size:,} joint states, past the limit of {MAX_JOINT_STATES:,}"
            )
        self.trees = [_read_levels(number, factor) for number, factor in enumerate(factors)]
        numbered([level.name for tree in self.trees for level in tree], "factors and levels")
        self.levels = {level.name: level for tree in self.trees for level in tree}
        self.leaves = [tree[-1] for tree in self.trees]

    def along(self, factor: int, values: Floats) -> Floats:
        """Make the last axis of `values` that of a factor, to broadcast over joint states."""
        return values.reshape(*values.shape[:-1], *[-1 if f == factor else 1 for f in range(len(self.shape))])

    def product(self, by_factor: Sequence[Floats]) -> Floats:
        return reduce(np.multiply.outer, by_factor)

    def marginal(self, joint: Floats, level: Level) -> Floats:
        """Any axes before the factors' are kept."""
        others = tuple(f - len(self.shape) for f in range(len(self.shape)) if f != level.factor)
        return joint.sum(axis=others) @ level.membership


def _read_levels(number: int, factor: FactorDefinition) -> list[Level]:
    leaves = States(factor.states, f"factor {factor.name!r}")
    levels: list[Level] = []
    for level in factor.levels:
        where = f"level {level.name!r}"
        members = numbered([leaf for group in level.groups.values() for leaf in group], where)
        if absent := [leaf for leaf in leaves if leaf not in members]:
            raise InvalidInputError(f"{where}: the state {absent[0]!r} is in no group")
        of_leaf = np.empty(len(leaves), np.int64)
        for state, (name, group) in enumerate(level.groups.items()):
            inside = [look_up(leaves, leaf, where, "state") for leaf in group]
            of_leaf[inside] = state
            if levels and np.ptp(levels[-1].of_leaf[inside]):
                raise InvalidInputError(
                    f"{where}: {name!r} spans several groups of {levels[-1].name!r}; list the coarsest first"
                )
        levels.append(Level(level.name, number, States(list(level.groups), where), of_leaf))
    return [*levels, Level(factor.name, number, leaves, np.arange(len(leaves)))]
