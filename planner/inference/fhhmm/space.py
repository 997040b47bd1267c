"""An FHHMM's joint states, the variables that they determine, and the links between those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import numpy as np

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.fhhmm.definition import MAX_JOINT_STATES, FactorDefinition, Hierarchy
from planner.inference.names import look_up, numbered
from planner.inference.tables import read_table


@dataclass(frozen=True, eq=False)
class Level:
    """A variable that one factor's state, its *leaf*, determines. The factor itself is one."""

    name: str
    factor: int
    states: dict[str, int]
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

    @property
    def over_leaves(self) -> Floats:
        return self.potential[np.ix_(self.source.of_leaf, self.target.of_leaf)]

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
    leaves = numbered(factor.states, f"factor {factor.name!r}: states")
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
        levels.append(Level(level.name, number, numbered(list(level.groups), where), of_leaf))
    return [*levels, Level(factor.name, number, leaves, np.arange(len(leaves)))]


def compile_hierarchy(tree: list[Level], hierarchy: Hierarchy) -> Floats:
    """The chance of each move from leaf to leaf.

    A move at some level needs the source to exit every level below it, and the target to enter them.
    """
    where = f"factor {tree[-1].name!r}: hierarchy"
    nodes = numbered([state for level in tree for state in level.states], f"{where}: states and groups")
    for name in [*hierarchy.moves, *hierarchy.entry, *hierarchy.exit]:
        look_up(nodes, name, where, "state or group")
    if exiting := [state for state in tree[0].states if hierarchy.exit.get(state)]:
        raise InvalidInputError(f"{where}: {exiting[0]!r} is at the top, and so cannot exit")
    count = len(tree[-1].states)
    moves, exited, entered = np.zeros((count, count)), np.ones(count), np.ones(count)
    for depth, level in reversed(list(enumerate(tree))):
        parents = np.zeros(len(level.states), np.int64)
        parents[level.of_leaf] = tree[depth - 1].of_leaf if depth else 0
        between, entries = _among_siblings(level, parents, hierarchy, where)
        exits = np.array([hierarchy.exit.get(state, 0.0) for state in level.states])[level.of_leaf]
        moves += np.outer(exited * (1 - exits), entered) * between[np.ix_(level.of_leaf, level.of_leaf)]
        exited, entered = exited * exits, entered * entries[level.of_leaf]
    return moves


def _among_siblings(level: Level, parents: Longs, hierarchy: Hierarchy, where: str) -> tuple[Floats, Floats]:
    """The moves between a level's states, and each one's chance of entry."""
    moves, entries = np.zeros((len(parents), len(parents))), np.zeros(len(parents))
    for parent in np.unique(parents):
        siblings = {name: state for name, state in level.states.items() if parents[state] == parent}
        states, count = list(siblings.values()), len(siblings)
        given = [hierarchy.entry.get(name, 0.0) for name in siblings]
        shares = given if siblings.keys() & hierarchy.entry.keys() else [1 / count] * count
        entries[states] = read_table([shares], 1, count, f"{where}: entry of {list(siblings)!s:.120}")[0]
        for name, state in siblings.items():
            may_be_silent = count == 1 or hierarchy.exit.get(name) == 1
            row = hierarchy.moves.get(name, {name: 1.0} if may_be_silent else {})
            for sibling in row:
                look_up(siblings, sibling, f"{where}: moves of {name!r}", "sibling")
            chances = [row.get(sibling, 0.0) for sibling in siblings]
            moves[state, states] = read_table([chances], 1, count, f"{where}: moves of {name!r}")[0]
    return moves, entries
