"""One run of the forward search over a corridor."""

from collections.abc import Iterator

import numpy as np

from planner.arrays import Floats, Ints
from planner.kernels.runtime.timer import is_over
from planner.kernels.search import label_setting as forward
from planner.kernels.search.label_setting import COUNTERS, LABEL, TALLY, Labels, Rules
from planner.kernels.search.value_function import DONE, OUT_OF_ROOM, TIMED_OUT
from planner.routing.places import Path, path_of
from planner.routing.prospects import Prospect
from planner.routing.results import SearchCounters
from planner.routing.trip import Trip
from planner.routing.workspace import ROOM_BYTES, enlarged

_UNCAPPED = 1 << 30
# Under a state cap the gap may never close, so a round gives up after this many labels.
_CAPPED_LABELS = 20_000
# A round that has made this many labels settles for the bar.
_PATIENT_LABELS = 1_000
_GROUPING_SHARE, _LEAD_SHARE, _LEEWAY_SHARE = 0.02, 0.05, 0.1
_ROUNDING = 1e-14


def rules_of_rounds(
    prospect: Prospect, margin: float, edge_count: int, max_states: int | None
) -> Iterator[Rules]:
    """Walks with grouping, walks without, and at last simple paths on the real edges."""
    goal, leading = prospect.goal, _LEAD_SHARE * margin
    rules = Rules(
        start=0,
        may_wait=False,
        is_simple=False,
        group_cost=_GROUPING_SHARE * margin / (edge_count + 1),
        slope=0.1 * goal.top / (goal.horizon + 1),
        max_states=max_states or _UNCAPPED,
        # A route can be led once at each vertex.
        lead_slack=leading / (goal.top * len(prospect.corridor.to_sink)) + _ROUNDING,
        top=goal.top,
        window_allowance=prospect.window_allowance + leading,
        unsent_allowance=prospect.unsent,
        patience=_PATIENT_LABELS,
        leeway=_LEEWAY_SHARE * margin,
    )
    yield rules
    if rules.group_cost and not max_states:
        yield rules._replace(group_cost=0.0)
    yield rules._replace(group_cost=0.0, is_simple=True)


class Round:
    def __init__(self, trip: Trip, prospect: Prospect, rules: Rules, max_labels: int = _UNCAPPED) -> None:
        self._trip, self._prospect, self._rules = trip, prospect, rules
        self.allowance = rules.window_allowance + rules.unsent_allowance
        self.status = DONE  # or the label that arrived last, or why the round broke off
        self._max_labels = max_labels if rules.max_states == _UNCAPPED else min(max_labels, _CAPPED_LABELS)
        room, self._larger_rooms = ROOM_BYTES[0] // 4, list(ROOM_BYTES[1:])  # most rounds are short
        scratch, count = trip.workspace.scratch, self._labels_in(room)
        self._labels = Labels(
            table=scratch("labels", (count,), LABEL),
            spans=scratch("spans", (count, len(trip.probabilities), 3), np.int32),
            masses=scratch("masses", (room // 8,), np.float64),
            last_settled=np.empty(len(prospect.corridor.to_sink), np.int32),
            queue=scratch("queue", (count + 2,), np.int64),
            tally=np.zeros(1, TALLY),
        )
        forward.start_round(self._labels, rules)

    def advance(self, aim: float, bar: float) -> bool:
        """Go on until a label above `aim`, or once patience is spent above `bar`, arrives."""
        trip, prospect = self._trip, self._prospect
        if self.status >= 0 and is_over(trip.timer):
            self.status = TIMED_OUT
            return False
        while True:
            self.status = forward.next_arrival(
                trip.departure.traffic,
                prospect.corridor,
                prospect.utilities,
                trip.probabilities,
                self._rules,
                self._labels,
                aim,
                bar,
                trip.workspace.extension,
                trip.workspace.line,
                trip.timer,
            )
            if self.status != OUT_OF_ROOM or not self._make_room():
                return self.status >= 0

    def _labels_in(self, room: int) -> int:
        return min(room // (128 + 24 * len(self._trip.probabilities)), self._max_labels)

    def _make_room(self) -> bool:
        labels = self._labels
        if not self._larger_rooms or labels.tally[0]["labels"] > 0.99 * self._max_labels:
            return False
        room = self._larger_rooms.pop(0)
        count = self._labels_in(room)
        self._labels = labels._replace(
            table=enlarged(labels.table, count),
            spans=enlarged(labels.spans, count),
            masses=enlarged(labels.masses[: labels.tally[0]["used"]], room // 8),
            queue=enlarged(labels.queue, count + 2),
        )
        return True

    @property
    def path(self) -> Path:
        arcs, taken = self._prospect.corridor.arcs, forward.route_of(self._labels, self.status)
        return path_of(arcs["edge"][taken], arcs["share"][taken])

    @property
    def key(self) -> float:
        return float(self._labels.table[self.status]["key"])

    @property
    def upper_cdf(self) -> Floats:
        """Of the label that arrived, up to the goal's horizon."""
        masses = np.zeros(self._prospect.goal.horizon + 64)
        for probability, (base, first, last) in zip(
            self._trip.probabilities, self._labels.spans[self.status], strict=True
        ):
            masses[first : last + 1] += probability * self._labels.masses[base + first : base + last + 1]
        return masses[: self._prospect.goal.horizon + 1].cumsum()

    def edges_above(self, bar: float) -> Ints:
        """The last edges of the labels above a bar. Once the round is done, no route above has another."""
        labels = self._labels.table[1 : self._labels.tally[0]["labels"]]
        return self._prospect.corridor.arcs["edge"][labels["arc"][labels["key"] > bar]]

    def finish(self, counters: SearchCounters) -> float:
        """Count the round's work, and return the most that a route pruned or still queued is worth."""
        tally = self._labels.tally[0]
        counters.rounds += 1
        for name in COUNTERS:
            setattr(counters, name, getattr(counters, name) + int(tally[name]))
        return max(float(tally["pruned_key"]), forward.best_queued_key(self._labels))
