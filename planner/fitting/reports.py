"""What a fit says of its files and of itself."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from planner.matching.reports import MatchReport
from planner.network.week import Day
from planner.readers.observations.row_counts import RowCounts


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
