"""One origin, destination and departure: what every objective's search starts from."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from planner.arrays import Flags, Floats, Ints, Records, Singles
from planner.clock import clock_from
from planner.distribution import GridTime
from planner.errors import TooLargeError
from planner.kernels.evaluation import TOO_LONG, Coarsening, follow_route
from planner.kernels.extension import EXACT
from planner.kernels.tables import MAX_TRIP_STEPS, Traffic
from planner.kernels.trees import NO_EDGE
from planner.kernels.weights import least_weights, lower_ratios
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel
from planner.routing.places import Path
from planner.routing.workspace import WindowWeights, Workspace

EXACTLY = Coarsening(EXACT, 0, 0)
NO_EDGES = np.empty(0, np.bool_)


@dataclass(frozen=True)
class Candidate:
    """A real route and its exact travel time."""

    path: Path
    time: GridTime


@dataclass(frozen=True)
class Departure:
    """The traffic that a vehicle leaving at one instant meets."""

    model: TravelModel
    workspace: Workspace
    start: datetime
    probabilities: Floats  # by regime

    @cached_property
    def traffic(self) -> Traffic:
        return self.model.traffic(self.workspace.taps, clock_from(self.start, self.model.zone))

    def follow(self, path: Path, coarsening: Coarsening = EXACTLY, supports: Ints | None = None) -> GridTime:
        """A path's travel time. A bound needs the `supports` that an exact run has filled."""
        lines = self.workspace.lines
        last = follow_route(
            self.traffic,
            self.model.edge_profile[path.edges],
            path.shares,
            self.probabilities,
            coarsening,
            self.new_supports(path) if supports is None else supports,
            self.workspace.extension,
            lines,
        )
        if last < 0:
            lines[:] = 0.0
            fault = f"can last over {MAX_TRIP_STEPS} steps" if last == TOO_LONG else "is too spread"
            raise TooLargeError(
                f"the route {fault} for a grid of {self.model.step_s} s; "
                "upload the network with a larger step_s"
            )
        masses = lines[2, : last + 1].copy()
        lines[2, : last + 1] = 0.0
        return GridTime(masses)

    def new_supports(self, path: Path) -> Ints:
        return np.empty((len(self.probabilities), len(path.edges), 2), np.int32)


class Trip:
    def __init__(
        self, departure: Departure, graph: SearchGraph, links: Records, avoided: Flags, timer: Floats
    ) -> None:
        self.departure, self.graph, self.avoided, self.timer = departure, graph, avoided, timer
        self.workspace, self.probabilities = departure.workspace, departure.probabilities
        self.links = links[(links["edge"] == NO_EDGE) | ~avoided[links["edge"]]] if len(avoided) else links
        self._candidates: dict[bytes, Candidate] = {}

    def candidate(self, path: Path) -> Candidate:
        key = path.edges.tobytes()
        if key not in self._candidates:
            self._candidates[key] = Candidate(path, self.departure.follow(path))
        return self._candidates[key]

    def weights(self, horizon: int) -> WindowWeights:
        """Least weights for entries up to `horizon`, with the rows of this trip's links filled in."""
        model, workspace = self.departure.model, self.workspace
        window, start, length_s = workspace.window(self.departure.start, horizon * model.step_s)
        parts = {row: (profile, share) for _, _, _, profile, row, _, share in self.links.tolist()}
        rows: Singles = np.empty((len(parts), *window.weights.shape[1:]), np.float32)
        profiles, shares = np.array(list(parts.values())).reshape(-1, 2).T
        traffic = model.traffic(workspace.taps, clock_from(start, model.zone))
        known = workspace.known_weights
        least_weights(traffic, profiles.astype(np.int32), shares.copy(), length_s, known, rows)
        window.weights[list(parts)] = rows
        ratios = window.ratios.copy()
        lower_ratios(rows, ratios)
        return WindowWeights(window.weights, ratios)
