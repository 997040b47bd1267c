"""The legs between all of a round's places, from one tree of routes for each."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles, offsets
from planner.cancel import stop_if_cancelled
from planner.graph.places import Place, arcs_to, direct_arcs
from planner.kernels.rounds.legs import MEAN, sum_moments
from planner.kernels.runtime.timer import is_over
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.search.one_to_many import Leaves, OneToMany
from planner.search.options import SearchOptions
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace

NO_LEG = float(MAX_TRIP_STEPS)  # the mean where no route leads
_MOST_DIRECTED_STATES = 160  # past this, stops are ordered as if a vehicle could turn round at them
_LEAST_TREES, _MOST_COMPARED = 4, 16
_FIRST_RADIUS_S = 1800
_ROOM_TO_TURN = 1.25  # a tree goes so much farther than any place, to reach it from the other side too


class Branches(NamedTuple):
    """The paths from one state. The last arcs are the leaves, which end at the `reached` states."""

    parents: Ints
    traversals: Records
    reached: Longs


class Legs:
    """A place has a state for each direction in which a vehicle can pass it."""

    def __init__(
        self,
        scenario: Scenario,
        places: Sequence[Place],
        surcharges: Singles,
        workspace: Workspace,
        options: SearchOptions,
    ) -> None:
        self._scenario, self._workspace = replace(scenario, stops=()), workspace
        self._surcharges, self._options = surcharges, options
        by_place = [
            [replace(place, on_edges=(point,)) for point in place.on_edges]
            if place.keeps_direction
            else [place]
            for place in places
        ]
        if sum(map(len, by_place)) > _MOST_DIRECTED_STATES:
            by_place = [[place] for place in places]
        self.first_state = offsets(list(map(len, by_place)))
        self.states = [state for own in by_place for state in own]
        self._radius = _FIRST_RADIUS_S / scenario.grid.step_s
        access = scenario.metric.access
        self._pockets = np.array([access.pockets.at(state) for state in self.states])
        self._last_arcs = [
            (number, tail, arc, share)
            for number, state in enumerate(self.states)
            for tail, _, arc, share in arcs_to(access.graph, access.is_open, state)
        ]

    def trees(self, start: datetime, timer: Floats) -> dict[int, Branches]:
        """By state, the routes that are quickest on average when it is left at `start`.

        When time runs out, only some states have theirs.
        """
        scenario, trees = self._scenario.leaving_at(start), dict[int, Branches]()
        tree = OneToMany(scenario, self._workspace, self._surcharges, None, self._options)
        for state in np.random.default_rng(0).permutation(len(self.states)).tolist():
            stop_if_cancelled()
            if len(trees) >= _LEAST_TREES and is_over(timer):
                break
            leaves, reached = self._grow(tree, self.states[state])
            parents, arcs, shares = tree.branches_to(leaves)
            trees[state] = Branches(parents, scenario.traversals(arcs, shares), reached)
        return trees

    def moments(self, trees: dict[int, Branches], start: datetime) -> Singles:
        """In steps, by state left, state reached, regime and moment, when the routes are begun at `start`."""
        stop_if_cancelled()
        traffic, count = self._scenario.leaving_at(start).traffic(self._workspace), len(self.states)
        table = np.zeros((count, count, len(self._scenario.probabilities), 2), np.float32)
        table[..., MEAN] = NO_LEG
        for state, (parents, traversals, reached) in trees.items():
            sums = np.empty((len(parents), *table.shape[2:]))
            sum_moments(traffic, parents, traversals, sums)
            table[state, reached] = sums[len(parents) - len(reached) :]
        if len(trees) < count:
            _estimate_other_rows(table, list(trees))
        return table

    def _grow(self, tree: OneToMany, origin: Place) -> tuple[Leaves, Longs]:
        """The last arcs to the states that are reached, and those states. A large map is not all searched."""
        direct = [
            (number, tail, arc, share)
            for number, state in enumerate(self.states)
            for tail, _, arc, share in direct_arcs(self._scenario.metric.graph, origin, state)
        ]
        numbers, *fields = np.array(direct + self._last_arcs).T
        leaves, numbers = Leaves.of(*fields), numbers.astype(np.int64)
        while True:
            tree.grow(origin, self._radius)
            chosen, lengths = tree.shortest(leaves, numbers, self._pockets[numbers])
            near = numbers[chosen[lengths <= self._radius / _ROOM_TO_TURN]]
            places = np.unique(self.first_state.searchsorted(near, "right"))
            if len(places) == len(self.first_state) - 1 or self._radius > NO_LEG:
                return leaves.take(chosen), numbers[chosen]
            self._radius *= 2


def _estimate_other_rows(table: Singles, known: list[int]) -> None:
    """A leg takes at least the difference between the times to its ends from any third place."""
    rows = table[known[:_MOST_COMPARED]]
    rows[rows[..., MEAN] >= NO_LEG] = np.nan
    for state in sorted(set(range(len(table))) - set(known)):
        table[state] = np.fmax.reduce(np.abs(rows - rows[:, state, None]), initial=0.0)
