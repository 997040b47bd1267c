"""What the search for an objective ends with."""

from dataclasses import dataclass

from planner.routing.departure import Candidate

# Values that differ by less than this share are equal up to rounding.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Outcome:
    """The best route found, its value, and a value that no route can beat."""

    best: Candidate
    value: float
    bound: float
