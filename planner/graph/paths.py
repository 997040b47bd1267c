"""A route on the search graph."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints


class Leg(NamedTuple):
    """The arcs from one place to the next. Only the first and the last can be driven in part."""

    arcs: Ints
    shares: Floats


@dataclass(frozen=True)
class Path:
    """A stop is the border between two legs."""

    legs: tuple[Leg, ...]

    @cached_property
    def arcs(self) -> Ints:
        return np.concatenate([leg.arcs for leg in self.legs])

    @cached_property
    def shares(self) -> Floats:
        return np.concatenate([leg.shares for leg in self.legs])

    @property
    def stop_positions(self) -> list[int]:
        """The number of arcs before each stop."""
        return list(accumulate(len(leg.arcs) for leg in self.legs[:-1]))

    @property
    def key(self) -> tuple[bytes, ...]:
        """Tells apart the paths between the same places."""
        return tuple(leg.arcs.tobytes() for leg in self.legs)
