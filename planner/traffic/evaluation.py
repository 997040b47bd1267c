"""The exact travel-time distribution of a path, and bounds on it from a limited number of states."""

from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records
from planner.cancel import start_timer, stop_if_cancelled
from planner.errors import TooLargeError
from planner.graph.paths import Path
from planner.kernels.time.convolution import EXACT, LOWER, UPPER
from planner.kernels.time.evaluation import (
    ARC_TRIM,
    FRONT,
    TOO_LONG,
    TRIP_TRIM,
    Coarsening,
    follow_path,
    share_out_variance,
)
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.traffic.grid_time import GridTime
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace

_EXACTLY = Coarsening(EXACT, 0, 0)
_MAX_PARTITION_CELLS = 3e8


@dataclass(frozen=True)
class Candidate:
    """A real route and its exact times."""

    path: Path
    scenario: Scenario
    time: GridTime
    masses: Floats  # by regime and step
    stop_times: list[GridTime]  # of arrival, before any wait
    # The masses of the trips that meet every stop's window, if any stop can be missed.
    punctual: Floats | None

    def horizons(self, excess: float) -> Longs:
        """For each regime a step, such that the mean time past them all is at most `excess`."""
        return np.array([GridTime(masses).horizon(excess / len(self.masses)) for masses in self.masses])

    def chance(self, deadline: int) -> float:
        """Of meeting every window and arriving within `deadline` steps."""
        if self.punctual is None:
            return self.time.chance_within(deadline)
        return min(float(self.punctual[: max(deadline + 1, 0)].sum()), 1.0)


def evaluate_path(scenario: Scenario, workspace: Workspace, path: Path) -> Candidate:
    masses, punctual, stop_times = scenario.probabilities[:, None], None, []
    for stop, traversals in zip([None, *scenario.stops], _traversals_by_leg(scenario, path), strict=True):
        if stop:
            stop_times.append(GridTime(masses.sum(axis=0)))
        if stop and stop.latest:
            punctual = masses if punctual is None else punctual
            punctual = punctual * (np.arange(punctual.shape[1]) <= stop.closes(scenario.grid))
        masses = _follow(scenario, workspace, traversals, masses)
        punctual = None if punctual is None else _follow(scenario, workspace, traversals, punctual)
    time = GridTime(masses.sum(axis=0))
    return Candidate(
        path, scenario, time, masses, stop_times, None if punctual is None else punctual.sum(axis=0)
    )


def bound_path(
    scenario: Scenario, workspace: Workspace, path: Path, max_states: int, method: int
) -> list[Floats]:
    """An upper and a lower CDF, by step, with the states grouped at every node (Liu 2002)."""
    traversals, start = np.concatenate(_traversals_by_leg(scenario, path)), scenario.probabilities[:, None]
    supports = np.zeros((len(start), len(traversals), 2), np.int32)

    def follow(coarsening: Coarsening) -> GridTime:
        return GridTime(_follow(scenario, workspace, traversals, start, coarsening, supports).sum(axis=0))

    exact = follow(_EXACTLY)
    states = np.diff(supports[scenario.probabilities > 0]).astype(float) + 1
    if (max_states * np.maximum(states - max_states, 0)).sum() > _MAX_PARTITION_CELLS:
        raise TooLargeError("max_states: too much grouping for so long a route; ask for fewer states")
    bounds = {side: follow(Coarsening(side, max_states, method)) for side in (UPPER, LOWER)}
    size = max(len(time.masses) for time in (exact, *bounds.values()))
    return [_uncrossed(time.padded_cdf(size), exact.padded_cdf(size), side) for side, time in bounds.items()]


def arc_covariances(scenario: Scenario, workspace: Workspace, path: Path) -> Floats:
    """About how much of the variance of the whole trip, in steps squared, each arc accounts for."""
    return _arc_moments(scenario, workspace, path)[1]


def arc_means(scenario: Scenario, workspace: Workspace, path: Path) -> Floats:
    """In steps, were each arc entered at its mean time."""
    return _arc_moments(scenario, workspace, path)[0] @ scenario.probabilities


def grid_too_fine(fault: str, step_s: int) -> TooLargeError:
    return TooLargeError(f"{fault} on a grid of {step_s} s; upload the network with a larger step_s")


def _arc_moments(scenario: Scenario, workspace: Workspace, path: Path) -> tuple[Floats, Floats]:
    """Each arc's means, by regime, and its covariance with the whole trip."""
    traversals, probabilities = np.concatenate(_traversals_by_leg(scenario, path)), scenario.probabilities
    covariances, means = np.zeros(len(traversals)), np.zeros((len(traversals) + 1, len(probabilities)))
    share_out_variance(scenario.traffic(workspace), traversals, probabilities, means, covariances)
    if stops := [position + number for number, position in enumerate(path.stop_positions)]:
        return np.delete(means[:-1], stops, axis=0), np.delete(covariances, stops)
    return means[:-1], covariances


def _traversals_by_leg(scenario: Scenario, path: Path) -> list[Records]:
    """Each leg's, after that of the stop which it leaves from."""
    first, *later = (scenario.traversals(*leg) for leg in path.legs)
    return [
        first,
        *(np.concatenate([scenario.stop_traversal(number), own]) for number, own in enumerate(later)),
    ]


def _follow(
    scenario: Scenario,
    workspace: Workspace,
    traversals: Records,
    masses: Floats,
    coarsening: Coarsening = _EXACTLY,
    supports: Ints | None = None,
) -> Floats:
    """Carry masses, by regime and step, over some arcs. A bound needs the `supports` of an exact run."""
    trims = (len(traversals) + 1) * len(masses) * (len(scenario.stops) + 1)
    workspace.arrivals[:, : masses.shape[1]] = masses
    last = follow_path(
        scenario.traffic(workspace),
        traversals,
        min(TRIP_TRIM / trims, ARC_TRIM),
        coarsening,
        np.zeros((len(masses), len(traversals), 2), np.int32) if supports is None else supports,
        workspace.convolution,
        workspace.line,
        workspace.arrivals,
        np.zeros(len(masses), FRONT),
        masses.shape[1],
        start_timer(inf),  # even a search that is out of time needs a route; only cancelling ends this
    )
    if last < 0:
        workspace.clear_lines()
        stop_if_cancelled()
        fault = f"can last over {MAX_TRIP_STEPS} steps" if last == TOO_LONG else "is too spread"
        raise grid_too_fine(f"the route {fault}", scenario.grid.step_s)
    arrivals = workspace.arrivals[:, : last + 1].copy()
    workspace.arrivals[:, : last + 1] = 0.0
    return arrivals


def _uncrossed(bound: Floats, exact: Floats, side: int) -> Floats:
    """Trimmed tails can make a bound cross the exact CDF, by no more than was trimmed."""
    overshoot = side * (exact - bound)
    return np.where((overshoot > 1e-12) & (overshoot < 1e-7), exact, bound)
