"""What a back-test is asked, and what it and a fit say in return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from pydantic import Field

from planner.fields import Instant
from planner.fitting.calibration.journeys import JourneySource
from planner.interop.frames import Tabular
from planner.matching.options import MatchOptions
from planner.matching.reports import MatchReport
from planner.network.definition import Holidays
from planner.network.week import Day
from planner.readers.observations.row_counts import RowCounts
from planner.readers.observations.sources import ReadOptions

ScoredModel = Literal["network", "independent", "weekly", "mean"]


class ObservationOptions(ReadOptions, MatchOptions):
    """The fields of `MatchOptions` apply to pings."""


class FitOptions(ObservationOptions):
    holidays: Holidays | None = Field(
        None,
        description="Dates, or a country or region as in PT or DE-BW. Default: the network's own, or else "
        "those of its time zone's country.",
    )


class IntakeOptions(ObservationOptions):
    time: Instant | None = Field(None, description="When the speeds of an OSRM file held. Default: now.")


class BacktestOptions(ObservationOptions):
    max_journeys: int = Field(3000, ge=1, le=20_000, description="More are sampled down to this many.")
    live_regimes: bool = Field(False, description="In a replay, asks each promise with `live_regimes`.")
    replay: bool = Field(
        False,
        description="Feeds the files as live readings, and promises with what was known at each departure.",
    )


@dataclass
class Report(RowCounts):
    matching: MatchReport | None = None  # for pings


@dataclass
class FitReport(Report):
    fitted_edges: int = 0
    inferred_edges: int = 0  # unobserved, and learned from similar and nearby roads
    days: int = 0
    first_day: date | None = None
    last_day: date | None = None
    kinds_of_day: list[list[Day]] = field(default_factory=list)
    holidays: list[date] = field(default_factory=list)  # public ones, and workdays without their peaks
    regimes: dict[str, float] = field(default_factory=dict)  # those fitted from a column, with their chances
    half_life_days: int | None = None
    drift: float | None = None  # the share by which an edge's time is expected to move in four weeks
    correlation_source: Literal["trips", "routes", "default"] = "default"
    # The factors on the spread of times about their means, out of the rush hours and in them.
    quiet_stretch: float = 1.0
    rush_stretch: float = 1.0
    journeys: int = 0  # that the correlation was estimated from


@dataclass(frozen=True)
class CarryReport:
    carried_edges: int
    observed_edges: int  # those of them that rest on observations of their own
    reshaped_edges: int  # those of them that were split, joined or redrawn, and whose times were scaled
    inferred_edges: int  # new roads, which learned from their neighbours
    lost_edges: int  # observed edges of the old map that the new one lacks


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
