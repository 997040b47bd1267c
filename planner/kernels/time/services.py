"""Put a stop's service time on the grid."""

from planner.kernels.runtime.jit import kernel
from planner.kernels.time.gridding import INDEPENDENT, put_on_grid
from planner.kernels.time.tables import Traffic


@kernel
def grid_first_distribution(traffic: Traffic) -> int:
    """Write its atoms, which hold in every regime, to the start of the PMF cache. Return their number."""
    return put_on_grid(traffic, 0, INDEPENDENT, 1.0, 0)
