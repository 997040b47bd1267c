"""What became of the rows of a file of observations."""

from dataclasses import dataclass, field
from typing import Literal

Layout = Literal["plain", "npmrds", "uber_movement", "osrm", "pings", "trip_ends"]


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
