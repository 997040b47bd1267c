"""A round of the forward search over a corridor: label setting with aggregation and dominance."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from planner.arrays import Floats, Ints, enlarged
from planner.graph.paths import Path
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.label_setting import (
    COUNTERS,
    COUNTS,
    LABEL,
    Labels,
    RoundSettings,
    best_queued_key,
    next_arrival,
    start_round,
    trace_label,
)
from planner.kernels.search.value_function import DONE, FULL, TIMED_OUT
from planner.search.certificate import SearchCounters
from planner.search.legs import path_along
from planner.search.options import SearchOptions
from planner.search.trip import Trip
from planner.search.value_function import Relaxation
from planner.traffic.memory import OutOfBudgetError

UNCAPPED = 1 << 30
_ROUNDING = 1e-14
_FIRST_BYTES = 1 << 20
_LABEL_BYTES, _LABEL_BYTES_PER_REGIME = 128, 24


def settings_of_rounds(
    relaxation: Relaxation, margin: float, path_size: int, max_states: int | None, options: SearchOptions
) -> Iterator[RoundSettings]:
    """Each is more exact than the last: walks with aggregation, walks without, and then simple paths."""
    utility, shares = relaxation.utility, options.shares
    dominance_allowance = shares.dominance * margin
    settings = RoundSettings(
        start=0,
        may_wait=False,
        is_simple=False,
        uses_dominance=options.uses_dominance,
        group_cost=shares.aggregation * margin / (path_size + 1),
        slope=0.1 * utility.maximum / (utility.horizon + 1),
        max_states=max_states or UNCAPPED,
        # A route's label can be dominated once at each vertex.
        dominance_slack=dominance_allowance / (utility.maximum * len(relaxation.corridor.to_sink))
        + _ROUNDING,
        maximum=utility.maximum,
        allowance=relaxation.allowance + dominance_allowance,
        residual=relaxation.residual,
        patience=options.patient_labels,
        queue_slack=shares.queue_order * margin,
    )
    yield settings
    if settings.group_cost and not max_states:
        yield settings._replace(group_cost=0.0)
    yield settings._replace(group_cost=0.0, is_simple=True, uses_dominance=False)


class Round:
    def __init__(
        self, trip: Trip, relaxation: Relaxation, settings: RoundSettings, max_labels: int = UNCAPPED
    ) -> None:
        self._trip, self._relaxation, self._settings = trip, relaxation, settings
        trip.workspace.arena.rewind(relaxation.arena_mark)  # an earlier round's labels are no longer needed
        self.allowance = settings.allowance + settings.residual
        self.status = DONE  # or the label that arrived last, or why the round broke off
        is_capped = settings.max_states != UNCAPPED
        self._max_labels = min(max_labels, trip.options.capped_labels) if is_capped else max_labels
        capacity, *self._larger_capacities = trip.options.capacities_bytes
        capacity = min(capacity // 4, _FIRST_BYTES)  # most rounds are short
        count, arena = self._labels_in(capacity), trip.workspace.arena
        self._labels = Labels(
            table=arena.small((count,), LABEL),
            spans=arena.small((count, len(trip.probabilities), 3), np.int32),
            masses=arena.small((capacity // 8,), np.float64),
            last_settled=np.empty(len(relaxation.corridor.to_sink), np.int32),
            queue=arena.small((count + 2,), np.int64),
            counts=np.zeros(1, COUNTS),
        )
        start_round(self._labels, settings)

    def advance(self, target: float, cutoff: float) -> bool:
        """Go on until a label reaches the sink, as `next_arrival` does, and say whether one did."""
        trip, relaxation = self._trip, self._relaxation
        if self.status >= 0 and is_over(trip.timer):
            self.status = TIMED_OUT
            return False
        while True:
            self.status = next_arrival(
                trip.traffic,
                relaxation.corridor,
                relaxation.u,
                relaxation.probabilities,
                self._settings,
                self._labels,
                target,
                cutoff,
                trip.workspace.convolution,
                trip.workspace.line,
                trip.timer,
            )
            if self.status != FULL or not self._enlarge():
                return self.status >= 0

    @property
    def path(self) -> Path:
        """Of the label that arrived, with its loops cut out."""
        corridor = self._relaxation.corridor
        taken = np.empty(len(corridor.to_sink), np.int32)
        first = trace_label(self._labels, self.status, taken)
        return path_along(corridor.arcs.take(taken[first:]))

    @property
    def key(self) -> float:
        return float(self._labels.table[self.status]["key"])

    @property
    def upper_cdf(self) -> Floats:
        """Of the label that arrived, up to the utility's horizon."""
        labels, horizon = self._labels, self._relaxation.utility.horizon
        masses = np.zeros(horizon + 64)
        for probability, (base, first, last) in zip(
            self._relaxation.probabilities, labels.spans[self.status], strict=True
        ):
            masses[first : last + 1] += probability * labels.masses[base + first : base + last + 1]
        return masses[: horizon + 1].cumsum()

    def arcs_above(self, cutoff: float) -> Ints:
        """The last arcs of the labels above a cutoff. Once the round is done, no route above has another."""
        labels = self._labels.table[1 : self._labels.counts[0]["labels"]]
        return self._relaxation.corridor.arcs["arc"][labels["arc"][labels["key"] > cutoff]]

    def finish(self, counters: SearchCounters) -> float:
        """Count the round's work, and return a bound for the routes that were pruned or are still queued."""
        counts = self._labels.counts[0]
        counters.rounds += 1
        for name in COUNTERS:
            setattr(counters, name, getattr(counters, name) + int(counts[name]))
        return max(float(counts["pruned_key"]), best_queued_key(self._labels))

    def _labels_in(self, capacity: int) -> int:
        label_bytes = _LABEL_BYTES + _LABEL_BYTES_PER_REGIME * len(self._trip.probabilities)
        return min(capacity // label_bytes, self._max_labels)

    def _enlarge(self) -> bool:
        labels, longer = self._labels, partial(enlarged, empty=self._trip.empty)
        if labels.counts[0]["labels"] > 0.99 * self._max_labels:
            return False
        try:
            if not self._larger_capacities:
                raise OutOfBudgetError
            capacity = self._larger_capacities.pop(0)
            count = self._labels_in(capacity)
            self._labels = labels._replace(
                table=longer(labels.table, count),
                spans=longer(labels.spans, count),
                masses=longer(labels.masses[: labels.counts[0]["used"]], capacity // 8),
                queue=longer(labels.queue, count + 2),
            )
        except OutOfBudgetError:
            self._trip.workspace.arena.ran_out = True
            return False
        return True
