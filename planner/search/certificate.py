"""What a search has proven, and the work that it did."""

from dataclasses import dataclass
from math import copysign
from typing import Annotated, Literal

from pydantic import Field

_ROUNDING = 1e-9
# Keeps a closed gap within the tolerance after rounding.
TOLERANCE_USED = 1 - 1e-6
Limit = Literal["time", "memory", "max_states", "max_routes", "method"]


@dataclass(frozen=True)
class Certificate:
    """No route can beat `bound`. It is `proven` when `value` is within `tolerance` of that."""

    status: Literal["proven", "stopped"]
    value: float | None
    bound: float | None
    tolerance: float
    stopped_by: Annotated[Limit | None, Field(exclude_if=lambda limit: limit is None)] = None


@dataclass
class SearchCounters:
    """The states are summed over all labels, before and after grouping."""

    labels: int = 0
    pruned_by_dominance: int = 0
    pruned_by_bound: int = 0
    states_before: int = 0
    states_after: int = 0
    rounds: int = 0


def certify(value: float, bound: float, tolerance: float, limit_met: Limit) -> Certificate:
    is_proven = abs(value - bound) <= tolerance + _ROUNDING * max(value, 1.0)
    if is_proven and abs(value - bound) > tolerance:
        bound = value + copysign(tolerance * TOLERANCE_USED, bound - value)
    figures = (float(value), float(bound), tolerance)
    return Certificate("proven", *figures) if is_proven else Certificate("stopped", *figures, limit_met)
