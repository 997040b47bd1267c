"""The exact travel-time distribution of a path, and bounds on it from a limited number of states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.errors import TooLargeError
from planner.graph.paths import Path
from planner.kernels.time.convolution import LOWER, UPPER
from planner.kernels.time.evaluation import (
    Coarsening,
    share_out_variance,
)
from planner.traffic.arrivals import EXACTLY, Piece, carry, carry_exactly, joined
from planner.traffic.grid_time import GridTime
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace

_MAX_PARTITION_CELLS = 3e8


@dataclass(frozen=True)
class Candidate:
    """A real route and its exact times."""

    path: Path
    scenario: Scenario
    time: GridTime
    masses: Floats  # by regime and step
    stop_arrivals: list[list[Piece]]  # before any wait
    # The masses of the trips that meet every stop's window, if any stop can be missed.
    punctual: Floats | None
    punctual_so_far: list[float]  # by stop, the chance of meeting its window and all before it

    @cached_property
    def stop_times(self) -> list[GridTime]:
        return [GridTime(joined(pieces, len(self.masses)).sum(axis=0)) for pieces in self.stop_arrivals]

    def horizons(self, excess: float) -> Longs:
        """For each regime a step, such that the mean time past them all is at most `excess`."""
        return np.array([GridTime(masses).horizon(excess / len(self.masses)) for masses in self.masses])

    def chance(self, deadline: int) -> float:
        """Of meeting every window and arriving within `deadline` steps."""
        if self.punctual is None:
            return self.time.chance_within(deadline)
        return min(float(self.punctual[: max(deadline + 1, 0)].sum()), 1.0)


def evaluate_path(scenario: Scenario, workspace: Workspace, path: Path) -> Candidate:
    pieces, regimes = [Piece(0, scenario.probabilities[:, None])], len(scenario.probabilities)
    punctual, stop_arrivals, so_far = None, [], []
    for stop, traversals in zip([None, *scenario.stops], traversals_by_leg(scenario, path), strict=True):
        if stop:
            stop_arrivals.append(pieces)
        if stop and stop.latest:
            in_time = (0, stop.closes(scenario.grid) + 1)
            punctual = [piece.between(*in_time) for piece in (pieces if punctual is None else punctual)]
        if stop:
            so_far.append(1.0 if punctual is None else sum(float(piece.masses.sum()) for piece in punctual))
        pieces = carry_exactly(scenario, workspace, traversals, pieces)
        punctual = None if punctual is None else carry_exactly(scenario, workspace, traversals, punctual)
    masses = joined(pieces, regimes)
    punctual_masses = None if punctual is None else joined(punctual, regimes).sum(axis=0)
    return Candidate(
        path, scenario, GridTime(masses.sum(axis=0)), masses, stop_arrivals, punctual_masses, so_far
    )


def bound_path(
    scenario: Scenario, workspace: Workspace, path: Path, max_states: int, method: int
) -> list[Floats]:
    """An upper and a lower CDF, by step, with the states grouped at every node (Liu 2002)."""
    traversals, start = np.concatenate(traversals_by_leg(scenario, path)), scenario.probabilities[:, None]
    supports = np.zeros((len(start), len(traversals), 2), np.int32)

    def follow(coarsening: Coarsening) -> GridTime:
        arrivals = carry(scenario, workspace, traversals, Piece(0, start), coarsening, supports)
        return GridTime(joined([arrivals], len(start)).sum(axis=0))

    exact = follow(EXACTLY)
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


def _arc_moments(scenario: Scenario, workspace: Workspace, path: Path) -> tuple[Floats, Floats]:
    """Each arc's means, by regime, and its covariance with the whole trip."""
    traversals, probabilities = np.concatenate(traversals_by_leg(scenario, path)), scenario.probabilities
    covariances, means = np.zeros(len(traversals)), np.zeros((len(traversals) + 1, len(probabilities)))
    share_out_variance(scenario.traffic(workspace), traversals, probabilities, means, covariances)
    if stops := [position + number for number, position in enumerate(path.stop_positions)]:
        return np.delete(means[:-1], stops, axis=0), np.delete(covariances, stops)
    return means[:-1], covariances


def traversals_by_leg(scenario: Scenario, path: Path) -> list[Records]:
    """Each leg's, after that of the stop which it leaves from."""
    first, *later = (scenario.traversals(*leg) for leg in path.legs)
    return [
        first,
        *(np.concatenate([scenario.stop_traversal(number), own]) for number, own in enumerate(later)),
    ]


def _uncrossed(bound: Floats, exact: Floats, side: int) -> Floats:
    """Trimmed tails can make a bound cross the exact CDF, by no more than was trimmed."""
    overshoot = side * (exact - bound)
    return np.where((overshoot > 1e-12) & (overshoot < 1e-7), exact, bound)
