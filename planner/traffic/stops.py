"""A stop: the border between two legs."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import floor

import numpy as np

from planner.arrays import Floats, Longs
from planner.kernels.closures import NEVER
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.kernels.time.weights import FRACTION_WEIGHTS, THETA_COUNT, weigh_atoms
from planner.traffic.clock import TimeGrid

_NO_SERVICE = np.ones(1)


@dataclass(frozen=True, eq=False)
class Stop:
    """An early vehicle waits until `earliest`, and then dwells."""

    dwell_s: float = 0.0
    earliest: datetime | None = None
    latest: datetime | None = None
    service: Floats | None = None  # the masses, by step, of a further time that is independent of all else
    restart_s: float = 0.0  # the next leg's delay, where none of its arcs bears that
    shuts: datetime | None = None  # as at a closure, a vehicle that comes before this does not wait

    @property
    def service_masses(self) -> Floats:
        return _NO_SERVICE if self.service is None else self.service

    def fixed_dwell(self, grid: TimeGrid) -> float:
        return (self.dwell_s + self.restart_s) / grid.step_s

    def least_dwell(self, grid: TimeGrid) -> int:
        return floor(self.fixed_dwell(grid)) + (
            0 if self.service is None else int(self.service.nonzero()[0][0])
        )

    def dwell_weights(self, grid: TimeGrid) -> Floats:
        """The Chernoff weights of the whole dwell, by θ."""
        whole, fraction = divmod(self.fixed_dwell(grid), 1)
        return ROUND_DOWN * (whole + fraction * FRACTION_WEIGHTS + self._service_weights)

    def opens(self, grid: TimeGrid) -> int:
        return grid.step_from(self.earliest) if self.earliest else 0

    def waits_from(self, grid: TimeGrid) -> int:
        return grid.step_from(self.shuts) if self.shuts else 0

    def released(self, grid: TimeGrid, steps: Longs) -> Longs:
        """When vehicles that come at some steps have waited."""
        return np.where(steps < self.waits_from(grid), steps, np.maximum(steps, self.opens(grid)))

    def closes(self, grid: TimeGrid) -> int:
        return grid.step_by(self.latest) if self.latest else NEVER

    @cached_property
    def _service_weights(self) -> Floats:
        steps = self.service_masses.nonzero()[0]
        weights = np.empty(THETA_COUNT, np.float32)
        weigh_atoms(steps.astype(np.int32), self.service_masses[steps], (0, len(steps)), weights)
        return weights.astype(np.float64)
