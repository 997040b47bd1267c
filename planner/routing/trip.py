"""A departure and the places to be joined: what every objective's search starts from."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from math import floor

import numpy as np

from planner.arrays import Flags, Floats, Singles
from planner.kernels.graph.dijkstra import NO_SURCHARGES
from planner.routing.departure import Candidate, Departure
from planner.routing.graph import SearchGraph
from planner.routing.landmarks import Landmarks
from planner.routing.places import Path, Stage
from planner.routing.windows import Window
from planner.routing.workspace import Workspace


def surcharges_for(avoided: Flags) -> Singles:
    return np.where(avoided, np.float32(np.inf), np.float32(0)) if len(avoided) else NO_SURCHARGES


def own_surcharges(surcharges: Singles, departure: Departure) -> Singles:
    """A copy to add to, with a place for every edge."""
    return surcharges.copy() if len(surcharges) else np.zeros(len(departure.model.edge_profile), np.float32)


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
    landmarks: Landmarks
    stages: list[Stage]  # one more than the departure's stops
    surcharges: Singles  # by edge, or empty; infinite for an edge to avoid
    timer: Floats
    confidence: float | None  # about how sure the answer is to be, which only guides the scouting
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

    def avoiding(self, edges: list[int]) -> "Trip":
        if not edges:
            return self
        surcharges = own_surcharges(self.surcharges, self.departure)
        surcharges[edges] = np.inf
        return replace(self, surcharges=surcharges)

    def candidate(self, path: Path) -> Candidate:
        key = path.edges.tobytes()
        if key not in self._candidates:
            self._candidates[key] = self.departure.evaluate(path)
        return self._candidates[key]

    def rough_means(self, stage: Stage, first_step: int, last_step: int) -> Singles:
        """Mean costs by row, for searches that prove nothing and so need not put parts on the grid."""
        means = self._window(first_step, [last_step]).means(self.probabilities, self.confidence)
        count, parts = self.departure.model.profile_count, len(stage.part_shares)
        means[count : count + parts] = means[stage.part_profiles] * stage.part_shares
        return means

    def weights(self, stage: Stage, first_step: int, last_steps: list[int]) -> Window:
        """Least weights for entries up to a last step, for all regimes or each, with the stage's parts."""
        window = self.workspace.windows.with_parts(
            self._window(first_step, last_steps), stage.part_profiles, stage.part_shares
        )
        return window if len(self.stages) == 1 else replace(window, weights=window.weights.copy())

    def _window(self, first_step: int, last_steps: list[int]) -> Window:
        lengths_s = [max(last - first_step, 0) * self.departure.model.step_s for last in last_steps]
        return self.workspace.windows.covering(self.departure.instant(first_step), lengths_s)
