"""What a user says of a file of observations, and what a fit and a back-test say in return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field

from planner.fields import Document, Text
from planner.fitting.journeys import JourneySource
from planner.week import Day

Layout = Literal["plain", "npmrds", "uber_movement", "osrm"]
PlainColumn = Literal["edge_id", "time", "travel_time_s", "speed_kph", "speed_mph", "trip_id"]
Source = Path | str | tuple[Path, str]  # a file, or a file and the name to call it by
Progress = Callable[[str, float], None]  # reading, fitting or testing, and the share of it that is done


def no_progress(stage: str, share: float) -> None:
    pass


class ReadOptions(Document):
    """Needed only where a file leaves them open."""

    columns: dict[PlainColumn, Text] = Field({}, description="The file's own name for any plain column.")
    date_order: Literal["day_first", "month_first"] | None = None
    decimal_mark: Literal["point", "comma"] | None = None


class BacktestOptions(ReadOptions):
    max_journeys: int = Field(3000, ge=1, le=20_000, description="More are sampled down to this many.")


@dataclass(frozen=True)
class RowFault:
    file: str
    line: int
    reason: str


@dataclass
class RowCounts:
    """Every row is matched, unmatched (its road is not in the network) or rejected (a cell is bad)."""

    layout: Layout = "plain"
    rows: int = 0
    matched: int = 0
    unmatched: int = 0
    rejected: int = 0
    unmatched_examples: list[RowFault] = field(default_factory=list)
    rejected_examples: list[RowFault] = field(default_factory=list)
    averaged: bool = False  # the readings are averages over vehicles
    notes: list[str] = field(default_factory=list)


@dataclass
class FitReport(RowCounts):
    fitted_edges: int = 0
    days: int = 0
    first_day: date | None = None
    last_day: date | None = None
    kinds_of_day: list[list[Day]] = field(default_factory=list)
    holidays: list[date] = field(default_factory=list)  # workdays without their peaks; they hardly count
    half_life_days: int | None = None
    drift: float | None = None  # the share by which an edge's time is expected to move in four weeks
    correlation_source: Literal["trips", "routes", "default"] = "default"
    # The powers to which times are raised, out of the rush hours and in them, keeping their means.
    quiet_stretch: float = 1.0
    rush_stretch: float = 1.0
    journeys: int = 0  # that the correlation was estimated from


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
    model: Literal["network", "independent", "mean"]
    pinball_loss_s: float  # the mean over the confidences 0.8, 0.9 and 0.95
    promises: list[Promise]


@dataclass
class BacktestReport(RowCounts):
    journey_source: JourneySource = "trips"
    journeys: int = 0
    days: int = 0
    scores: list[Score] = field(default_factory=list)
