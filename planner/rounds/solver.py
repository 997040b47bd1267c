"""Ask PyVRP (Wouda, Lan and Kool 2024) for an order on fixed times."""

from typing import Any

import numpy as np

from planner.arrays import Floats, Ints
from planner.kernels.rounds.legs import MEAN, VARIANCE
from planner.kernels.rounds.orders import Day
from planner.kernels.runtime.timer import is_over
from planner.rounds.day import between_places

_ITERATIONS_PER_STOP, _MOST_ITERATIONS = 10, 400
_NEVER_S = 10**9


def solve_on_fixed_times(day: Day, weights: Floats, deviations: float, seed: int, timer: Floats) -> Ints:
    """An order of places. Times are means over the regimes by `weights`, plus so many deviations.

    The solver knows no clock, so the legs from a stop are those of the middle of its window.
    """
    import pyvrp  # slow to import, and few queries need it
    from pyvrp.stop import MaxIterations, MultipleCriteria

    last_time = len(day.legs) - 1
    middles = (day.opens + np.minimum(day.closes, last_time * day.slice_steps)) / 2
    middles[0] = 0.0
    times = np.repeat(np.clip(np.rint(middles / day.slice_steps), 0, last_time), np.diff(day.first_state))
    legs = day.legs[times.astype(int), np.arange(len(times))]

    def padded(moments: Floats) -> Floats:
        return moments[..., MEAN] + deviations * np.sqrt(moments[..., VARIANCE])

    def seconds(steps: Floats) -> Any:
        return np.clip(np.rint(steps * day.step_s), 0, _NEVER_S).astype(np.int64)

    matrix = seconds(between_places(padded(legs) @ weights, day.first_state))
    np.fill_diagonal(matrix, 0)
    opens, dwells, end = seconds(day.opens).tolist(), seconds(padded(day.dwells)).tolist(), len(matrix) - 1
    closes = seconds(np.maximum(day.closes, day.opens)).tolist()
    vehicle = pyvrp.VehicleType(
        end_depot=1, tw_late=closes[end], start_late=None if day.may_leave_later else 0, unit_duration_cost=1
    )
    problem = pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0) for _ in matrix],
        clients=[
            pyvrp.Client(place, service_duration=dwells[place], tw_early=opens[place], tw_late=closes[place])
            for place in range(1, end)
        ],
        depots=[pyvrp.Depot(0), pyvrp.Depot(end)],
        vehicle_types=[vehicle],
        distance_matrices=[matrix],
        duration_matrices=[matrix],
    )
    iterations = MaxIterations(min(_ITERATIONS_PER_STOP * end, _MOST_ITERATIONS))
    result = pyvrp.solve(problem, MultipleCriteria([iterations, lambda _: is_over(timer)]), seed, False)
    visits = [visit.idx + 1 for route in result.best.routes() for visit in route if visit.is_client()]
    return np.array([0, *visits, end], np.int32)
