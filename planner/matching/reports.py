"""What became of the pings."""

from dataclasses import dataclass, field
from enum import IntEnum

from planner.readers.observations.row_counts import RowFault


class Verdict(IntEnum):
    MATCHED = 0
    STANDING = 1
    UNREADABLE = 2
    REPEATED = 3
    IMPOSSIBLE_SPEED = 4
    OFF_MAP = 5
    OUTLIER = 6
    ISOLATED = 7


REASONS = {
    Verdict.REPEATED: "an earlier ping of the trace has the same time",
    Verdict.IMPOSSIBLE_SPEED: "no vehicle could have got there and back in the time",
    Verdict.OFF_MAP: "no road is near it",
    Verdict.OUTLIER: "it does not fit the road that the pings round it follow",
    Verdict.ISOLATED: "no drive joins it to another ping",
}


class Cut(IntEnum):
    """Why a trip is not joined to the one before it in its trace."""

    NONE = 0
    STOP = 1
    GAP = 2
    NO_ROAD = 3


@dataclass
class MatchReport:
    """Every ping is matched, standing (at a stop, between trips) or rejected."""

    pings: int = 0
    matched: int = 0
    standing: int = 0
    rejected: dict[str, int] = field(
        default_factory=lambda: {verdict.name.lower(): 0 for verdict in (Verdict.UNREADABLE, *REASONS)}
    )
    traces: int = 0
    trips: int = 0
    cuts: dict[str, int] = field(default_factory=lambda: {cut.name.lower(): 0 for cut in Cut if cut})
    stopped_s: float = 0.0
    driven_s: float = 0.0
    driven_km: float = 0.0
    noise_m: float | None = None  # the mean over the matched pings
    examples: list[RowFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
