"""What a reliability report is asked, and what it says."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from planner.analysis.periods import PERIODS, Period
from planner.fields import Id
from planner.fitting.options import ObservationOptions
from planner.interop.frames import Tabular, without
from planner.readers.observations.row_counts import RowCounts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from planner.network.core import Network

MAX_CORRIDOR_EDGES = 2000
Corridor = Annotated[list[Id], Field(min_length=1, max_length=MAX_CORRIDOR_EDGES)]
Days = Literal["weekdays", "weekends"]
Measure = Literal["lottr", "tttr"]
TableName = Literal["edges", "periods", "corridor", "changes", "corridor_changes"]
# A GeoJSON line, for maps. The JSON reply leaves it out.
_Line = Annotated[dict[str, Any] | None, Field(exclude=True)]
_Day = Annotated[date, Field(ge=date(1990, 1, 1), lt=date(2100, 1, 1))]


class ReliabilityOptions(ObservationOptions):
    first_day: _Day | None = Field(None, description="Earlier observations are left out.")
    last_day: _Day | None = Field(None, description="Later observations are left out.")
    after_from: _Day | None = Field(None, description="Compares the days from this one with those before.")
    before_until: _Day | None = Field(
        None, description="The last day of `before`, to leave out the works. Default: the eve of after_from."
    )
    corridor: Corridor | None = Field(None, description="Its edges, in the order that they are driven.")
    free_flow_s: Annotated[float, Field(ge=0.01, le=1e6)] | None = Field(
        None, description="The corridor's. Default: the sum of its edges' 15th percentiles."
    )
    min_coverage: Annotated[float, Field(gt=0, le=1)] = Field(
        0.8, description="The share of the corridor's usual time that must be observed for a trip to count."
    )

    @property
    def sides(self) -> tuple[date, date] | None:
        """The last day before and the first day after."""
        if not self.after_from:
            return None
        return self.before_until or self.after_from - timedelta(1), self.after_from

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError("last_day is before first_day")
        if self.before_until and not (self.after_from and self.before_until < self.after_from):
            raise ValueError("before_until: give a later day as after_from")
        if self.free_flow_s and not self.corridor:
            raise ValueError("free_flow_s: it is the corridor's, so give corridor too")
        return self


@dataclass(frozen=True)
class PeriodReliability:
    """Of the `count` 15-minute means in a period. Overnight has no LOTTR."""

    period: Period
    count: int
    mean_s: float
    p50_s: int
    p80_s: int
    p95_s: int
    lottr: float | None
    tttr: float


@dataclass(frozen=True)
class EdgeReliability:
    """`lottr` and `tttr` are the greatest over the periods that were observed."""

    edge_id: str
    name: str | None
    length_m: float | None
    lottr: float | None
    tttr: float
    is_reliable: bool | None
    periods: list[PeriodReliability]
    geometry: _Line = field(default=None, repr=False)


@dataclass(frozen=True)
class CorridorHour:
    """Of the `count` trips that begin in this hour."""

    days: Days
    hour: int
    count: int
    mean_s: float
    p50_s: float
    p80_s: float
    p95_s: float
    travel_time_index: float
    planning_time_index: float
    buffer_index: float


@dataclass(frozen=True)
class EdgeChange:
    """Over the periods that were observed both before and after. The means weigh them by their hours."""

    edge_id: str
    name: str | None
    lottr_before: float | None
    lottr_after: float | None
    lottr_change: float | None
    tttr_before: float
    tttr_after: float
    tttr_change: float
    mean_s_before: float
    mean_s_after: float
    mean_s_change: float
    geometry: _Line = field(default=None, repr=False)


@dataclass(frozen=True)
class CorridorChange:
    days: Days
    hour: int
    mean_s_before: float
    mean_s_after: float
    mean_s_change: float
    planning_time_index_before: float
    planning_time_index_after: float
    planning_time_index_change: float
    buffer_index_before: float
    buffer_index_after: float
    buffer_index_change: float


@dataclass(repr=False, kw_only=True)
class Reliability(Tabular):
    """The figures of a span of days. The share and the index weigh edges by length, where all have one."""

    first_day: date
    last_day: date
    days: int
    reliable_share: float | None
    tttr_index: float
    edges: list[EdgeReliability]
    corridor: list[CorridorHour]

    def tables(self) -> dict[str, Iterable[Any]]:
        return {
            "edges": map(_with_periods, self.edges),
            "periods": (
                {"edge_id": edge.edge_id} | vars(period) | {"geometry": edge.geometry}
                for edge in self.edges
                for period in edge.periods
            ),
            "corridor": self.corridor,
        }


@dataclass(repr=False, kw_only=True)
class ReliabilityReport(Reliability, RowCounts):
    """`before`, `after` and the changes are filled if `after_from` was given."""

    free_flow_s: float | None = None
    before: Reliability | None = None
    after: Reliability | None = None
    changes: list[EdgeChange] = field(default_factory=list)
    corridor_changes: list[CorridorChange] = field(default_factory=list)

    def tables(self) -> dict[str, Iterable[Any]]:
        return super().tables() | {"changes": self.changes, "corridor_changes": self.corridor_changes}

    def plot(self, network: "Network | None" = None, measure: Measure = "lottr") -> list["Axes"]:
        """A map of the measure or of its change, over the roads of `network`, and the corridor by hour."""
        from matplotlib import pyplot  # slow to import

        from planner.analysis.plot import draw_report

        draw_report(figure := pyplot.figure(), self, network, measure)
        return figure.axes


def _with_periods(edge: EdgeReliability) -> dict[str, Any]:
    """The columns that a state reports for each segment."""
    own = {period.period: period for period in edge.periods}
    return without(edge, "periods") | {
        f"{period}_{figure}": getattr(own.get(period), figure, None)
        for period in PERIODS
        for figure in ("lottr", "tttr", "p50_s", "p80_s", "p95_s", "count")
        if (period, figure) != ("overnight", "lottr")
    }
