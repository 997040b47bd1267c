"""What a back-test is asked, and what it says in return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from planner.fitting.calibration.journeys import JourneySource
from planner.fitting.options import ObservationOptions
from planner.fitting.reports import Report
from planner.interop.frames import Tabular

ScoredModel = Literal["network", "independent", "weekly", "mean"]


class BacktestOptions(ObservationOptions):
    max_journeys: int = Field(3000, ge=1, le=20_000, description="More are sampled down to this many.")
    live_regimes: bool = Field(False, description="In a replay, asks each promise with `live_regimes`.")
    replay: bool = Field(
        False,
        description="Feeds the files as live readings, and promises with what was known at each departure.",
    )


@dataclass(frozen=True)
class Promise:
    confidence: float
    met: float  # the share of journeys that took no longer than promised
    met_low: float  # a 95% interval
    met_high: float
    pinball_loss_s: float
    mean_promise_s: float


@dataclass(frozen=True)
class Score:
    model: ScoredModel
    pinball_loss_s: float  # the mean over the confidences 0.8, 0.9 and 0.95
    promises: list[Promise]
    journeys: int = 0


@dataclass(repr=False)
class BacktestReport(Tabular, Report):
    journey_source: JourneySource = "trips"
    journeys: int = 0
    days: int = 0
    scores: list[Score] = field(default_factory=list)
    recommended: Score | None = None  # the promise of the recommended route between each trip's ends
    driven: Score | None = None  # that of the route which was driven
    morning_peaks: dict[str, Score] = field(default_factory=dict)  # by month: workdays from 07:00 to 09:00

    def tables(self) -> dict[str, Iterable[Any]]:
        return {"promises": ({"model": s.model} | vars(p) for s in self.scores for p in s.promises)}
