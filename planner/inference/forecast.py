"""What a model says of a trip's regime, by the time of departure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from planner.arrays import Floats
from planner.errors import TooLargeError
from planner.inference.core.examples import Example
from planner.inference.core.names import look_up
from planner.inference.core.tables import conditional
from planner.inference.fhhmm import sequences
from planner.inference.fhhmm.model import Fhhmm
from planner.inference.results import Distribution
from planner.inference.static.model import StaticModel

_MAX_PREDICTED_STEPS = 100_000
_MAX_PREDICTION_COST = 1e10
_SETTLED = 1e-12


@dataclass(frozen=True)
class Forecast:
    """Row `i` holds nearest to `start` + `i` steps. The first and last rows also hold beyond them."""

    states: list[str]
    rows: Floats
    start: datetime | None = None
    step: timedelta = timedelta(0)

    def row_at(self, departure: datetime) -> int:
        if self.start is None:
            return 0
        return min(max(_nearest_step(departure - self.start, self.step), 0), len(self.rows) - 1)

    def beginning(self, row: int) -> datetime:
        assert self.start, "a forecast without a start has one row"
        return self.start + row * self.step - self.step / 2

    def distribution(self, row: int) -> Distribution:
        return dict(zip(self.states, self.rows[row].tolist(), strict=True))


def from_evidence(model: StaticModel, variable: str, evidence: Mapping[str, str]) -> Forecast:
    number = look_up(model.network.numbers, variable, "variable")
    posterior = model.exact.posteriors([number], model.network.read_evidence(evidence))[number]
    return Forecast(model.states[variable], posterior[None] / posterior.sum())


def from_readings(
    model: Fhhmm, variable: str, readings: Sequence[Example], read_at: datetime, until: datetime
) -> Forecast:
    """Smoothed over the readings, the last of which was made at `read_at`, and predicted from there."""
    chain, step = model.chain, timedelta(seconds=model.definition.step_s)
    states = list(look_up(chain.readable, variable, "variable"))
    codes = model.encode(readings)
    beliefs = sequences.smooth(chain, sequences.filter_readings(chain, codes))
    rows, last = [model.marginals(beliefs, variable, codes)], beliefs[-1]
    limit = min(_MAX_PREDICTED_STEPS, _MAX_PREDICTION_COST / chain.transition.wiring.forward.cost)
    ahead = range(_nearest_step(until - read_at, step))
    for count, belief in zip(ahead, sequences.predictions(chain, last), strict=False):
        if count >= limit:
            raise TooLargeError(f"the trip is {len(ahead):,} of the model's steps after read_at: too many")
        rows.append(model.marginals(belief[None], variable))
        if abs(belief - last).sum() < _SETTLED:
            break
        last = belief
    # No trip is planned from a year before its readings.
    known = min(len(readings) - 1, timedelta(days=365) // step)
    return Forecast(states, np.concatenate(rows)[len(readings) - 1 - known :], read_at - known * step, step)


def usual_distribution(model: StaticModel | Fhhmm, variable: str) -> Floats:
    """Without evidence. For an FHHMM, in the long run."""
    if isinstance(model, StaticModel):
        return from_evidence(model, variable, {}).rows[0]
    return model.marginals(model.settled.chain.initial[None], variable)[0]


def as_slices(
    forecast: Forecast, usual: Floats, fastest_first: Sequence[str], regimes: Distribution
) -> Forecast:
    """The forecast for regimes that are slices of one scale of slowness, fastest first.

    The states are other slices of that scale, as wide as they are `usual`. Each passes its probability to the
    regimes that it overlaps, so the usual distribution becomes exactly the regimes' own.
    """
    order = [forecast.states.index(state) for state in fastest_first]
    ours, theirs = (np.r_[0, np.cumsum(shares)] for shares in (usual[order], list(regimes.values())))
    overlaps = np.minimum.outer(ours[1:], theirs[1:]) - np.maximum.outer(ours[:-1], theirs[:-1])
    overlaps[overlaps < _SETTLED] = 0
    # A state too rare to have a width lies at a point.
    points = np.searchsorted(theirs[1:-1], ours[:-1], side="right")
    shares = np.where(
        overlaps.any(axis=1, keepdims=True), conditional(overlaps), np.eye(len(regimes))[points]
    )
    return replace(forecast, states=list(regimes), rows=conditional(forecast.rows[:, order] @ shares))


def _nearest_step(elapsed: timedelta, step: timedelta) -> int:
    return (elapsed + step / 2) // step
