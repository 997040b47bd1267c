"""The legs between all of a round's places, from one tree of routes for each."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from planner.arrays import Ints, Longs, Records, Singles, offsets
from planner.cancel import stop_if_cancelled
from planner.graph.places import Place, arcs_to, direct_arcs
from planner.kernels.rounds.legs import MEAN, sum_moments
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.search.one_to_many import Leaves, OneToMany
from planner.search.options import SearchOptions
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace

NO_LEG = float(MAX_TRIP_STEPS)  # the mean where no route leads
_MOST_DIRECTED_STATES = 160  # past this, stops are ordered as if a vehicle could turn round at them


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
        access = scenario.metric.access
        self._pockets = np.array([access.pockets.at(state) for state in self.states])
        self._last_arcs = [
            (number, tail, arc, share)
            for number, state in enumerate(self.states)
            for tail, _, arc, share in arcs_to(access.graph, access.is_open, state)
        ]

    def trees(self, start: datetime) -> list[Branches]:
        """For each state, the routes that are quickest on average when it is left at `start`."""
        scenario, trees = self._scenario.leaving_at(start), []
        tree = OneToMany(scenario, self._workspace, self._surcharges, None, self._options)
        for origin in self.states:
            stop_if_cancelled()
            tree.grow(origin)
            direct = [
                (number, tail, arc, share)
                for number, state in enumerate(self.states)
                for tail, _, arc, share in direct_arcs(scenario.metric.graph, origin, state)
            ]
            numbers, *fields = np.array(direct + self._last_arcs).T
            leaves, numbers = Leaves.of(*fields), numbers.astype(np.int64)
            chosen, _ = tree.shortest(leaves, numbers, self._pockets[numbers])
            parents, arcs, shares = tree.branches_to(leaves.take(chosen))
            trees.append(Branches(parents, scenario.traversals(arcs, shares), numbers[chosen]))
        return trees

    def moments(self, trees: list[Branches], start: datetime) -> Singles:
        """In steps, by state left, state reached, regime and moment, when the routes are begun at `start`."""
        stop_if_cancelled()
        traffic = self._scenario.leaving_at(start).traffic(self._workspace)
        table = np.zeros((len(trees), len(trees), len(self._scenario.probabilities), 2), np.float32)
        table[..., MEAN] = NO_LEG
        for row, (parents, traversals, reached) in zip(table, trees, strict=True):
            sums = np.empty((len(parents), *table.shape[2:]))
            sum_moments(traffic, parents, traversals, sums)
            row[reached] = sums[len(parents) - len(reached) :]
        return table
