"""Service times that are distributions, on the same grid as travel times."""

import numpy as np

from planner.arrays import Floats, untouched
from planner.kernels.time.services import grid_first_distribution
from planner.kernels.time.tables import MAX_EDGE_STEPS, Traffic
from planner.network.definition import Distribution as Stated
from planner.network.definition import Edge
from planner.network.stated import StatedTimes
from planner.traffic.grid_time import GridTime
from planner.units import DAY_S

_NEGLIGIBLE = 1e-7


def service_masses(service: Stated, traffic: Traffic) -> Floats:
    """By step. Raises `ValueError` if the service can last over a day."""
    stated, size = StatedTimes(), (MAX_EDGE_STEPS,)
    stated.add_edge(Edge.model_construct(distribution=service))  # type: ignore[call-arg]
    atoms = traffic.pmfs._replace(steps=untouched(size, np.int32), masses=untouched(size, np.float64))
    count = grid_first_distribution(traffic._replace(distributions=stated.tables()[1], pmfs=atoms))
    masses = np.bincount(atoms.steps[:count], atoms.masses[:count]).astype(np.float64)
    time, day = GridTime(masses), -(-DAY_S // traffic.step_s)
    if time.chance_within(day) < 1 - _NEGLIGIBLE:
        raise ValueError("it can last over a day; check the unit, or lower sd_s")
    last = min(time.quantile(1.0), day)  # the far tail is folded in, as a route's is
    masses[last] += masses[last + 1 :].sum()
    return masses[: last + 1]
