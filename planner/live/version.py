"""One version of a network's traffic: the metrics that queries read, and the way to the next version."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from threading import Lock
from typing import Self

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.errors import InvalidInputError, TooLargeError
from planner.graph.vehicles import CAR
from planner.kernels.time.tables import LEVEL, LEVEL_RUNG
from planner.live.correction import ROUND_JOURNEYS, ROUND_SLOTS, Correction
from planner.live.districts import mean_excess
from planner.live.history import History
from planner.live.journeys import journeys_in
from planner.live.layer import FADING_SLOTS, NO_FORECAST, Forecasting
from planner.live.readings import SLOT_S, slot_of
from planner.live.scoring import foretold
from planner.live.state import Counts, LiveState
from planner.live.sums import Sums
from planner.network.network_state import STEP_S
from planner.traffic.clock import EPOCH
from planner.traffic.incidents import Incidents
from planner.traffic.lower_bounds import LowerBounds
from planner.traffic.metric import Metric, Metrics
from planner.traffic.pool import WorkspacePool

_Slots = tuple[int, int] | None  # the first and the last whose readings a layer follows, if any
_KEPT_LAYERS, _KEPT_METRICS = 3, 6
_HOUR_SLOTS, _PAST_SLOTS = 12, 36
_FILTERED_STEPS = 24  # older readings say nothing more of the state
_SCORED_ROUNDS = 58  # of a long batch, the last day's


class TrafficVersion:
    """Immutable. Its layers are built when they are first asked for."""

    def __init__(self, forecasting: Forecasting, metrics: Metrics, state: LiveState) -> None:
        self.state, self.incidents = state, Incidents(state.incidents)
        self.forecasting, self._metrics, self._lock = forecasting, metrics, Lock()
        self._bounds = lru_cache(_KEPT_LAYERS)(partial(_bounds, forecasting, metrics.lower_bounds, state))
        self._under = lru_cache(_KEPT_METRICS)(Metric.under)

    def with_state(self, state: LiveState) -> Self:
        """Closures are no part of a layer, so a change of only those keeps the layers and their bounds."""
        after = type(self)(self.forecasting, self._metrics, state)
        if list(map(id, _layer_inputs(state))) == list(map(id, _layer_inputs(self.state))):
            after._bounds, after._under, after._lock = self._bounds, self._under, self._lock
        return after

    @property
    def is_empty(self) -> bool:
        return not (self.state.history or self.state.incidents)

    def metric(self, weekly: Metric, since_s: float) -> Metric:
        """For trips that leave from this time on, in seconds from 1970."""
        with self._lock:  # a layer is large, so threads that need the same one wait for the first
            bounds = self._bounds(slots := self.slots_from(since_s))
            if bounds is weekly.lower_bounds:
                return weekly
            slot = slots[0] if slots else int(since_s // SLOT_S) // _HOUR_SLOTS * _HOUR_SLOTS
            return self._under(weekly, bounds, _start_of(slot))

    def slots_from(self, since_s: float) -> _Slots:
        """A trip in the past meets each reading as it was made, for two to three hours."""
        history, slot = self.state.history, int(since_s // SLOT_S)
        if (
            not history
            or not history.dropped.slot - _PAST_SLOTS < slot < history.sums.slot + FADING_SLOTS[-1]
        ):
            return None
        if slot >= (newest := history.sums.slot):
            return newest, newest
        first = max(slot - slot % _HOUR_SLOTS, history.dropped.slot + 1)
        last = min(first + _PAST_SLOTS, newest)
        return (first, last) if history.dropped.slot or last >= min(history.kept) else None

    def regimes_at(self, time_s: float) -> Floats:
        """The regimes' chances, from the network's state as the readings until a time show it."""
        forecasting, history = self.forecasting, self.state.history
        state, usual = forecasting.network.settings.network_state, forecasting.model.regime_probabilities
        if not state or forecasting.network.settings.regimes:
            raise InvalidInputError(
                "live_regimes: the network has no model of its state; fit it to some days of readings or "
                "pings, with no named regimes"
            )
        if not history:
            return usual
        slot = min(int(time_s // SLOT_S), history.sums.slot)
        last = slot * SLOT_S // STEP_S
        first = last + 1 - _FILTERED_STEPS
        readings = history.between(first * STEP_S // SLOT_S, slot + 1)
        belief = state.filtered(mean_excess(readings, forecasting.districts, first, _FILTERED_STEPS))[-1]
        return state.regimes(state.predicted(belief, int(time_s // STEP_S) - last), usual)

    def levels(self, time_s: float) -> tuple[Longs, Floats]:
        """The edges that readings or stated speeds change at a time, and the factor on each one's mean."""
        forecasting = self.forecasting
        model = self.metric(self._metrics.for_vehicle(CAR), time_s).model
        edges = np.flatnonzero(model.edge_profile != forecasting.model.edge_profile)
        live, number = model.live, model.edge_profile[edges] - forecasting.model.profile_count
        levels = LEVEL_RUNG ** live.rungs[:, live.knots_s.searchsorted(time_s, "right") - 1, LEVEL]
        seconds, owner = (
            np.full(len(levels), np.nan),
            np.repeat(np.arange(len(levels)), np.diff(live.first_limit)),
        )
        holds = (live.limits["since_s"] <= time_s) & (time_s < live.limits["until_s"])
        seconds[owner[holds]] = live.limits["seconds"][holds]
        usual_s = np.maximum(forecasting.usual.at(edges, np.full(len(edges), int(time_s)))[0], 1e-3)
        factors = np.where(np.isnan(seconds[number]), levels[number], seconds[number] / usual_s)
        return edges[factors != 1], factors[factors != 1]

    def plus(self, readings: Records, workspaces: WorkspacePool) -> LiveState:
        """The state after these readings. Each round's forecast is scored when the next round begins."""
        state, plausible = self.state, self.forecasting.compared(readings)
        history = state.history or History.empty(len(self.forecasting.model.edge_profile))
        timely = plausible[~history.is_too_late(plausible)]
        timely = timely[np.argsort(timely["time_s"], kind="stable")]
        starts = np.flatnonzero(np.diff(slot_of(timely) // ROUND_SLOTS)) + 1
        promised, correction, used = state.promised or history.sums, state.correction, 0
        for part in np.split(timely, starts[-_SCORED_ROUNDS:]) if len(timely) else ():
            if slot_of(part)[-1] // ROUND_SLOTS > history.sums.slot // ROUND_SLOTS:
                correction = self._scored(history, promised, correction, workspaces)
                promised = history.sums
            history, news = history.plus(part)
            used += news
        old = state.counts
        counts = Counts(
            old.used + used,
            old.repeated + len(timely) - used,
            old.implausible + len(readings) - len(plausible),
            old.too_late + len(plausible) - len(timely),
        )
        if not used:
            return replace(state, counts=counts)
        return replace(
            state, history=history.trimmed(), promised=promised, correction=correction, counts=counts
        )

    def _scored(
        self, history: History, promised: Sums, correction: Correction, workspaces: WorkspacePool
    ) -> Correction:
        """By the latest round of readings, and what had been foretold of it."""
        forecasting, first = self.forecasting, history.sums.slot - history.sums.slot % ROUND_SLOTS
        if not promised.slot:
            return correction
        journeys = journeys_in(
            forecasting.network, history.between(first, first + ROUND_SLOTS), ROUND_JOURNEYS
        )
        edges = np.unique(journeys.legs["edge"]).astype(np.int64)
        model = forecasting.laid_over(forecasting.forecast(promised.slot, [promised], correction, edges))
        weekly = self._metrics.for_vehicle(CAR)
        metric = weekly.under(LowerBounds(model, weekly.lower_bounds.known), _start_of(first))
        with suppress(TooLargeError), workspaces.borrow() as workspace:
            mean_s, promised_s = foretold(metric, workspace, journeys)
            if journeys.are_trips:
                promised_s += (forecasting.dynamics.trip_spread - 1) * (promised_s - mean_s[:, None])
            return correction.after(first, model, journeys.seconds[:, None] <= promised_s + 1e-3)
        return correction


def _layer_inputs(state: LiveState) -> list[object]:
    return [state.history, state.correction, *(own for own in state.incidents if own.speed_kph)]


def _start_of(slot: int) -> datetime:
    return EPOCH + timedelta(seconds=slot * SLOT_S)


def _bounds(forecasting: Forecasting, weekly: LowerBounds, state: LiveState, slots: _Slots) -> LowerBounds:
    forecast = NO_FORECAST
    if slots and state.history:
        forecast = forecasting.forecast(slots[0], state.history.through(*slots), state.correction)
    model = forecasting.laid_over(forecast, state.incidents)
    return weekly if model is weekly.model else LowerBounds(model, weekly.known)
