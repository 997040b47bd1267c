"""A departure and the places to be joined: what every objective's search starts from."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from math import floor

import numpy as np

from planner.arrays import Floats, Singles
from planner.clock import clock_from
from planner.kernels.weights import least_weights, lower_ratios
from planner.routing.departure import Candidate, Departure
from planner.routing.graph import SearchGraph
from planner.routing.places import Path, Stage
from planner.routing.workspace import WindowWeights, Workspace

NO_SURCHARGES = np.empty(0, np.float32)


@dataclass(frozen=True)
class Pause:
    """A stop in steps: its least length, and the first and last step at which it can begin."""

    dwell: int
    opens: int
    closes: float


@dataclass(frozen=True)
class Trip:
    departure: Departure
    graph: SearchGraph
    stages: list[Stage]  # one more than the departure's stops
    surcharges: Singles  # by edge, or empty; infinite for an edge to avoid
    timer: Floats
    misses_count: bool = False  # whether being late for a stop makes a trip worthless
    _candidates: dict[bytes, Candidate] = field(default_factory=dict, init=False)

    @property
    def workspace(self) -> Workspace:
        return self.departure.workspace

    @property
    def probabilities(self) -> Floats:
        return self.departure.probabilities

    @property
    def pauses(self) -> list[Pause]:
        departure = self.departure
        return [
            Pause(
                floor(stop.dwell_s / departure.model.step_s),
                departure.step_from(stop.earliest),
                departure.step_by(stop.latest) if stop.latest and self.misses_count else np.inf,
            )
            for stop in departure.stops
        ]

    def leaving_at(self, start: datetime) -> "Trip":
        return replace(self, departure=replace(self.departure, start=start))

    def candidate(self, path: Path) -> Candidate:
        key = path.edges.tobytes()
        if key not in self._candidates:
            self._candidates[key] = self.departure.evaluate(path)
        return self._candidates[key]

    def weights(self, stage: Stage, first_step: int, last_step: int) -> WindowWeights:
        """Least weights for entries in a span of steps, with the rows of the stage's links filled in."""
        model, workspace = self.departure.model, self.workspace
        since = self.departure.start + timedelta(seconds=first_step * model.step_s)
        window, start, length_s = workspace.window(since, max(last_step - first_step, 0) * model.step_s)
        # The table belongs to a cache, and stages that meet the same one need rows of their own.
        weights = window.weights if len(self.stages) == 1 else window.weights.copy()
        parts = weights[model.profile_count :][: len(stage.part_shares)]
        traffic = model.traffic(workspace.taps, clock_from(start, model.zone))
        least_weights(
            traffic, stage.part_profiles, stage.part_shares, length_s, workspace.known_weights, parts
        )
        ratios = window.ratios.copy()
        lower_ratios(parts, ratios)
        return WindowWeights(weights[: model.profile_count + len(parts)], ratios)
