"""A classical hierarchical HMM within one factor: its moves from leaf to leaf, and how they are learned.

A move at some level needs the source to exit every level below it, and the target to enter them.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from time import monotonic
from typing import NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from planner.arrays import Flags, Floats, Longs
from planner.cancel import stop_if_cancelled
from planner.errors import InvalidInputError
from planner.inference.core.names import look_up, numbered
from planner.inference.core.tables import conditional, ratio, read_table
from planner.inference.fhhmm.definition import Hierarchy
from planner.inference.fhhmm.space import Level

_SWEEPS = 3
_ARRANGEMENTS = 3


class Tier(NamedTuple):
    """The probabilities of one level's states."""

    level: Level
    are_siblings: Flags
    moves: Floats
    entries: Floats
    exits: Floats


@dataclass(frozen=True, eq=False)
class Tree:
    tiers: list[Tier]  # the top first

    @cached_property
    def _moves_by_depth(self) -> list[Floats]:
        """The chance of going from each leaf to each by a move at that depth."""
        found = []
        exited = entered = np.ones(len(self.tiers[-1].exits))
        for level, _, moves, entries, exits in reversed(self.tiers):
            of_leaf = level.of_leaf
            found.append(np.outer(exited * (1 - exits[of_leaf]), entered) * moves[of_leaf][:, of_leaf])
            exited, entered = exited * exits[of_leaf], entered * entries[of_leaf]
        return found[::-1]

    @cached_property
    def table(self) -> Floats:
        return np.sum(self._moves_by_depth, axis=0)

    def improved(self, counts: Floats) -> Self:
        """More likely, given how often each move from leaf to leaf was made. Zeros stay zero."""
        tree = self
        for _ in range(_SWEEPS):
            tree = tree._recounted(counts)
        return tree

    def _recounted(self, counts: Floats) -> Self:
        """Share each count among the depths at which the move could have been made."""
        tiers, above, shares = [], np.zeros_like(counts), ratio(counts, self.table)
        for tier, chances in zip(self.tiers, self._moves_by_depth, strict=True):
            here, members = chances * shares, tier.level.membership
            moved = members.T @ here @ members
            left, entered = above.sum(axis=1) @ members, above.sum(axis=0) @ members
            stayed, all_entered = moved.sum(axis=1), tier.are_siblings @ entered
            tiers.append(
                tier._replace(
                    moves=np.where(stayed[:, None] > 1e-200, conditional(moved), tier.moves),
                    entries=np.where(all_entered > 1e-200, ratio(entered, all_entered), tier.entries),
                    exits=np.where(left + stayed > 1e-200, ratio(left, left + stayed), tier.exits),
                )
            )
            above = above + here
        return type(self)(tiers)

    def arrangement(self, counts: Floats, rng: np.random.Generator, deadline: float) -> Longs:
        """Which of some unnamed states to put at each leaf, so that the tree best explains their moves."""
        groups = self.tiers[max(len(self.tiers) - 2, 0)].level.of_leaf

        def score(order: Longs) -> float:
            stop_if_cancelled()
            arranged = counts[np.ix_(order, order)]
            return float(xlogy(arranged, self._recounted(arranged).table.clip(1e-300)).sum())

        def climbed(order: Longs) -> tuple[float, list[int]]:
            best, last = score(order), -np.inf
            while best > last:
                last = best
                swaps = ([a, b] for a, b in combinations(range(len(order)), 2) if groups[a] != groups[b])
                for swap in swaps:
                    if monotonic() > deadline:
                        break
                    swapped = order.copy()
                    swapped[swap] = order[swap[::-1]]
                    if (found := score(swapped)) > best + 1e-9:
                        best, order = found, swapped
            return best, order.tolist()

        return np.array(max(climbed(rng.permutation(len(counts))) for _ in range(_ARRANGEMENTS))[1])

    def written(self) -> Hierarchy:
        moves, entry, exits = {}, {}, {}
        for depth, tier in enumerate(self.tiers):
            for name, state in tier.level.states.items():
                row = zip(tier.level.states, tier.moves[state].tolist(), strict=True)
                moves[name] = {sibling: min(chance, 1.0) for sibling, chance in row if chance}
                if depth:
                    entry[name], exits[name] = (min(float(e[state]), 1.0) for e in (tier.entries, tier.exits))
        return Hierarchy(moves=moves, entry=entry, exit=exits)


def even_hierarchy(levels: list[Level]) -> Hierarchy:
    """To learn from. A group does not move to itself, since its leaves' own moves already say that."""
    tiers = []
    for depth, level in enumerate(levels):
        are_siblings = _siblings(levels, depth)
        is_alone = are_siblings.sum(axis=1) == 1
        moves = are_siblings - np.diag(~is_alone * float(level is not levels[-1]))
        exits = np.full(len(moves), 0.5 if depth else 0.0)
        tiers.append(Tier(level, are_siblings, conditional(moves), 1 / are_siblings.sum(axis=1), exits))
    return Tree(tiers).written()


def read_tree(levels: list[Level], hierarchy: Hierarchy) -> Tree:
    where = f"factor {levels[-1].name!r}: hierarchy"
    nodes = numbered([state for level in levels for state in level.states], f"{where}: states and groups")
    if hierarchy.moves is None:
        raise InvalidInputError(f"{where}: moves are missing; give them, or learn the model from readings")
    for name in [*hierarchy.moves, *hierarchy.entry, *hierarchy.exit]:
        look_up(nodes, name, where, "state or group")
    if exiting := [state for state in levels[0].states if hierarchy.exit.get(state)]:
        raise InvalidInputError(f"{where}: {exiting[0]!r} is at the top, and so cannot exit")
    return Tree([_read_tier(level, _siblings(levels, n), hierarchy, where) for n, level in enumerate(levels)])


def _siblings(levels: list[Level], depth: int) -> Flags:
    parents = np.zeros(len(levels[depth].states), np.int64)
    parents[levels[depth].of_leaf] = levels[depth - 1].of_leaf if depth else 0
    return parents[:, None] == parents


def _read_tier(level: Level, are_siblings: Flags, hierarchy: Hierarchy, where: str) -> Tier:
    moves, entries = np.zeros(are_siblings.shape), np.zeros(len(are_siblings))
    for is_sibling in np.unique(are_siblings, axis=0)[::-1]:
        siblings = {name: state for name, state in level.states.items() if is_sibling[state]}
        states, count = list(siblings.values()), len(siblings)
        given = [hierarchy.entry.get(name, 0.0) for name in siblings]
        shares = given if siblings.keys() & hierarchy.entry.keys() else [1 / count] * count
        entries[states] = read_table([shares], 1, count, f"{where}: entry of {list(siblings)!s:.120}")[0]
        for name, state in siblings.items():
            may_be_silent = count == 1 or hierarchy.exit.get(name) == 1
            row = (hierarchy.moves or {}).get(name, {name: 1.0} if may_be_silent else {})
            for sibling in row:
                look_up(siblings, sibling, f"{where}: moves of {name!r}", "sibling")
            chances = [row.get(sibling, 0.0) for sibling in siblings]
            moves[state, states] = read_table([chances], 1, count, f"{where}: moves of {name!r}")[0]
    exits = np.array([hierarchy.exit.get(state, 0.0) for state in level.states])
    return Tier(level, are_siblings, moves, entries, exits)
