"""The report on how far a network is from stochastic consistency (Wellman, Ford and Larson 1995)."""

from dataclasses import dataclass

import numpy as np

from planner.kernels.closures import NEVER
from planner.kernels.time.consistency import measure_overtaking
from planner.kernels.time.tables import Clock
from planner.network.core import Network
from planner.traffic.model import TravelModel
from planner.traffic.workspace import Workspace

_EXAMPLES = 10


@dataclass(frozen=True)
class Consistency:
    """An edge is inconsistent if entering a step later can raise the chance of having left by some
    time. Answers are right either way, but large gaps make them slower to prove."""

    consistent: bool
    inconsistent_edges: int
    max_probability_gap: float
    max_time_gained_s: float
    worst_edges: list[str]


def check_consistency(network: Network, model: TravelModel, workspace: Workspace) -> Consistency:
    clock = Clock(np.zeros(1, np.int64), np.full(1, NEVER), np.zeros(1, np.bool_), 0.0, 0)
    by_profile = np.zeros((model.profile_count, 2))
    measure_overtaking(
        model.traffic(workspace.pmfs, clock), model.whole_edges, workspace.convolution, by_profile
    )
    gaps, gains = by_profile[model.edge_profile].T
    count = int(np.count_nonzero(gaps))
    worst = np.argsort(-gains, kind="stable")[: min(count, _EXAMPLES)]
    return Consistency(
        consistent=count == 0,
        inconsistent_edges=count,
        max_probability_gap=min(float(gaps.max()), 1.0),
        max_time_gained_s=float(gains.max()) * model.step_s,
        worst_edges=[network.edges.ids[edge] for edge in worst],
    )
