"""How a feed stands, and how the promises that rest on it have fared."""

from dataclasses import dataclass
from datetime import datetime
from math import exp

from planner.fields import LocalTime
from planner.live.correction import CONFIDENCES, hour_of
from planner.live.state import Counts, LiveState
from planner.traffic.model import TravelModel


@dataclass(frozen=True)
class TrafficStatus:
    """`coverage` is, by confidence, the share of recent journeys that took no longer than had been foretold.

    Those are made of the readings, and count for less by a factor of e every three days. The corrections
    are the factors by which the forecasts of the latest hour were moved, to keep those shares true.
    """

    traffic_version: int
    newest_reading: LocalTime | None
    readings: Counts
    incidents: int
    scored_journeys: int
    coverage: dict[str, float]
    level_correction: float
    spread_correction: float


def status_of(state: LiveState, model: TravelModel) -> TrafficStatus:
    history, correction = state.history, state.correction
    newest_s = history and int(history.kept[history.sums.slot]["time_s"].max())
    met = zip(CONFIDENCES.tolist(), correction.met, strict=True)
    level, spread = correction.at(hour_of(correction.slot, model)).tolist()
    return TrafficStatus(
        traffic_version=state.version,
        newest_reading=datetime.fromtimestamp(newest_s, model.zone) if newest_s else None,
        readings=state.counts,
        incidents=len(state.incidents),
        scored_journeys=round(correction.journeys),
        coverage={str(level): count / correction.journeys for level, count in met if correction.journeys},
        level_correction=exp(level),
        spread_correction=exp(spread),
    )
