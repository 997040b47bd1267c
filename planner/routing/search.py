"""Find the routes that are worth more than a bar, and bound all the rest.

A corridor is cut, the backward pass bounds what each vertex can still offer, and rounds of the
forward search follow, each more exact than the last, until no route can be above the bar.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, log
from typing import Protocol

import numpy as np

from planner.arrays import Singles
from planner.kernels import forward
from planner.kernels.backward import DONE, OUT_OF_ROOM, Potentials, Precision, Utilities, pass_backward
from planner.kernels.corridor import SINK, SOURCE, Corridor, Incidence, measure_lanes
from planner.kernels.forward import COUNTERS, LABEL, TALLY, Labels, Rules
from planner.kernels.timer import is_over
from planner.kernels.weights import LEAST_LANE, MEAN_LANE, Goal, top_worth, worth_of_lengths
from planner.routing.narrowing import Narrowing, Scouting, least_possible_time
from planner.routing.places import Path
from planner.routing.results import SearchCounters
from planner.routing.trip import Candidate, Trip

# A stage that runs out of room starts again with the next size. After the last, the search stops.
_ROOM_BYTES = (32 << 20, 256 << 20, 1 << 30)
_UNCAPPED = 1 << 30
# Under a state cap the gap may never close, so a round gives up after this many labels.
_CAPPED_LABELS = 20_000
_LEAST_UNSENT = 1e-4  # of the bar: with no margin, the forward search makes up the difference
# Routes better than the best so far by this share of the margin are sought, though they need not be.
# The rest of the margin is left to the approximations.
_AIM_SHARE = 0.1
# A round that has made this many labels settles for the bar.
_PATIENT_LABELS = 5_000
_WINDOW_SHARE, _UNSENT_SHARE, _GROUPING_SHARE, _LEEWAY_SHARE = 0.05, 0.25, 0.02, 0.1


class Contest(Protocol):
    """An objective's side of a search: it judges the routes found, and says what is still of use."""

    @property
    def bar(self) -> float:
        """Routes worth at most this need not be found. It never falls; infinity ends the search."""

    @property
    def margin(self) -> float:
        """How far the bar lies above the best route so far, which approximations may use up."""

    def offer(self, candidate: Candidate) -> None: ...


@dataclass
class Search:
    trip: Trip
    scouting: Scouting
    max_states: int | None
    counters: SearchCounters

    def run(self, goal: Goal, contest: Contest) -> float:
        """Offer routes to the contest, and return the most that one not offered can be worth."""
        top = top_worth(goal)
        if contest.bar >= top or is_over(self.trip.timer):
            return top
        narrowing = Narrowing(self.trip, self.scouting, goal, contest.bar)
        if narrowing.path:
            contest.offer(self.trip.candidate(narrowing.path))
        if contest.bar >= top:
            return top
        corridor, outside = narrowing.corridor()
        potentials = self._potentials(corridor, narrowing.window.weights)
        if potentials is None:
            return top
        inside = worth_of_lengths(goal, self.trip.probabilities, potentials.to_sink[SOURCE])
        if inside > contest.bar:
            inside = min(inside, self._search_corridor(corridor, potentials, goal, top, contest))
        return max(inside, outside)

    def least_time(self) -> int:
        """A number of steps that no route can beat, whatever its luck."""
        return least_possible_time(self.trip, self.scouting)

    def _potentials(self, corridor: Corridor, weights: Singles) -> Potentials | None:
        trip, count = self.trip, len(corridor.to_sink)

        def measure(name: str, incidence: Incidence, order: Singles, root: int) -> Singles | None:
            distances = trip.workspace.scratch(name, (count, *weights.shape[1:]), np.float32)
            scratch = (np.empty(count, np.bool_), trip.workspace.heap, trip.timer)
            is_done = measure_lanes(corridor.arcs, incidence, order, root, weights, distances, *scratch)
            return distances if is_done else None

        before = measure("from_source", corridor.leaving, corridor.from_source, SOURCE)
        after = measure("to_sink", corridor.entering, corridor.to_sink, SINK)
        return None if before is None or after is None else Potentials(weights, before, after)

    def _search_corridor(
        self, corridor: Corridor, potentials: Potentials, goal: Goal, top: float, contest: Contest
    ) -> float:
        trip, margin = self.trip, contest.margin
        allowance = _WINDOW_SHARE * margin
        # Each θ lane can cut a route off on the left, and any one of them on the right.
        log_odds = log((LEAST_LANE - MEAN_LANE) * top / allowance) if allowance else inf
        precision = Precision(log_odds, max(_UNSENT_SHARE * margin, _LEAST_UNSENT * contest.bar))
        for room in _ROOM_BYTES:
            utilities = self._new_utilities(corridor, room)
            status, skipped, _ = pass_backward(
                trip.departure.traffic,
                corridor,
                potentials,
                trip.probabilities,
                goal,
                max(min(_aim(contest), contest.bar - allowance - precision.unsent), 0.0),
                precision,
                utilities,
                trip.workspace.single_line,
                np.empty(len(corridor.to_sink), np.bool_),
                trip.workspace.heap,
                trip.timer,
            )
            if status != OUT_OF_ROOM:
                break
        if status != DONE:
            return top
        unsent = float(utilities.unsent.sum())
        skipped += allowance + unsent
        if not utilities.is_reached[SOURCE]:
            return skipped

        bound = top
        for rules in self._rounds(goal, top, margin, allowance, unsent):
            for room in _ROOM_BYTES:
                status, round_bound = self._run_round(corridor, utilities, rules, room, contest)
                bound = min(bound, round_bound)
                if status != OUT_OF_ROOM or self.max_states:
                    break
            if bound <= contest.bar or is_over(trip.timer):
                break
        return max(bound, skipped)

    def _rounds(
        self, goal: Goal, top: float, margin: float, allowance: float, unsent: float
    ) -> Iterator[Rules]:
        """Walks with grouping, walks without, and at last simple paths on the real edges."""
        rules = Rules(
            start=0,
            is_simple=False,
            group_cost=_GROUPING_SHARE * margin / (len(self.scouting.path.edges) + 1),
            slope=0.1 * top / (goal.horizon + 1),
            max_states=self.max_states or _UNCAPPED,
            top=top,
            window_allowance=allowance,
            unsent_allowance=unsent,
            patience=_PATIENT_LABELS,
            leeway=_LEEWAY_SHARE * margin,
        )
        yield rules
        if rules.group_cost and not self.max_states:
            yield rules._replace(group_cost=0.0)
        yield rules._replace(group_cost=0.0, is_simple=True)

    def _run_round(
        self, corridor: Corridor, utilities: Utilities, rules: Rules, room: int, contest: Contest
    ) -> tuple[int, float]:
        trip, labels = self.trip, self._new_labels(corridor, room)
        tables = (trip.departure.traffic, corridor, utilities, trip.probabilities, rules, labels)
        scratch, line = trip.workspace.extension, trip.workspace.lines[0]
        forward.start_round(labels, rules)
        # A walk that arrives stands also for the routes that it led, so its key stays in the bound.
        arrived = 0.0
        while True:
            aim = _aim(contest) + rules.window_allowance + rules.unsent_allowance
            aim, bar = max(min(aim, contest.bar), arrived), max(contest.bar, arrived)
            if (found := forward.next_arrival(*tables, aim, bar, scratch, line, trip.timer)) < 0:
                break
            arcs = corridor.arcs[forward.route_of(labels, found)]
            contest.offer(trip.candidate(Path(arcs["edge"].copy(), arcs["share"].copy())))
            if not rules.is_simple:
                arrived = max(arrived, float(labels.table[found]["key"]))
            if is_over(trip.timer):
                break
        tally = labels.tally[0]
        self.counters.rounds += 1
        for name in COUNTERS:
            setattr(self.counters, name, getattr(self.counters, name) + int(tally[name]))
        return found, max(arrived, float(tally["pruned_key"]), forward.best_queued_key(labels))

    def _new_utilities(self, corridor: Corridor, room: int) -> Utilities:
        scratch, count = self.trip.workspace.scratch, len(corridor.to_sink)
        return Utilities(
            values=scratch("utilities", (room // 4,), np.float32),
            windows=scratch("windows", (count, len(self.trip.probabilities), 3), np.int32),
            is_reached=np.empty(count, np.bool_),
            is_useful=np.empty(len(corridor.arcs), np.bool_),
            unsent=np.empty(count),
        )

    def _new_labels(self, corridor: Corridor, room: int) -> Labels:
        scratch, regimes = self.trip.workspace.scratch, len(self.trip.probabilities)
        count = room // (128 + 24 * regimes)
        if self.max_states:
            count, room = min(count, _CAPPED_LABELS), _ROOM_BYTES[1]
        return Labels(
            table=scratch("labels", (count,), LABEL),
            spans=scratch("spans", (count, regimes, 3), np.int32),
            masses=scratch("masses", (room // 8,), np.float64),
            last_settled=np.empty(len(corridor.to_sink), np.int32),
            queue=scratch("queue", (count + 2,), np.int64),
            tally=np.zeros(1, TALLY),
        )


def _aim(contest: Contest) -> float:
    return contest.bar - (1 - _AIM_SHARE) * contest.margin if contest.bar < inf else inf
