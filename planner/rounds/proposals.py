"""Orders that are worth an exact evaluation, by estimates. An order lists places, with both ends."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, permutations

import numpy as np

from planner.arrays import Floats, Ints
from planner.kernels.rounds.legs import MEAN
from planner.kernels.rounds.orders import Day, Scratch, descend, estimate_all
from planner.kernels.runtime.timer import is_over
from planner.rounds.solver import solve_on_fixed_times

_ENUMERATED_STOPS = 7
_LONGEST_MOVED_RUN = 3
_MOVE_CELLS = 400_000  # about the most positions that all moves together may list
_SLOW_DAY = 0.9
# The estimates can err either way, so some orders are improved as if deviations were this much wider.
_CAUTION = 2.0
# The best order is shaken and improved again so many times, each at a cost of its size squared.
_MOST_KICKS, _KICKED_CELLS = 40, 16_000


class Proposals:
    def __init__(self, day: Day, timer: Floats) -> None:
        self._day, self._timer, self._size = day, timer, len(day.opens)
        (trial, chosen), states = np.empty((2, self._size), np.int32), len(day.typical)
        self._scratch = Scratch(trial, chosen, np.empty(states), np.empty(states, np.int32))
        self._is_enumerated = self._size - 2 <= _ENUMERATED_STOPS

    def first(self) -> list[Ints]:
        """The solver's orders and the given one, each as it is and improved. The most promising is first."""
        given = np.arange(self._size, dtype=np.int32)
        if self._is_enumerated:
            return [next(self.near(given)), given]
        rng, cautious, orders = np.random.default_rng(0), self._day._replace(caution=_CAUTION), [given]
        for seed, (weights, deviations) in enumerate(self._fixed_times()):
            orders.append(solved := solve_on_fixed_times(self._day, weights, deviations, seed, self._timer))
            orders.append(self._improved(self._day, solved))
            if is_over(self._timer):
                break
        orders.append(self._improved(self._day, given))
        for _ in range(min(_KICKED_CELLS // self._size**2, _MOST_KICKS)):
            kicked = self._ranked(orders)[0]
            for move in rng.choice(_moves(self._size), 3):
                kicked = kicked[move]
            orders.append(self._improved(self._day, kicked))
        orders.append(self._improved(cautious, self._ranked(orders)[0]))
        best, *others = self._ranked(orders)
        return [best, orders[-1], given, *others]

    def near(self, order: Ints) -> Iterator[Ints]:
        """Those that are one move away or, with few stops, all. The most promising come first."""
        return iter(
            self._ranked(_all_orders(self._size) if self._is_enumerated else order[_moves(self._size)])
        )

    def _ranked(self, orders: list[Ints] | Ints) -> Ints:
        rows, costs = np.ascontiguousarray(orders), np.empty(len(orders))
        estimate_all(self._day, rows, self._scratch, costs)
        return rows[np.argsort(costs, kind="stable")]

    def _improved(self, day: Day, order: Ints) -> Ints:
        if not is_over(self._timer):
            descend(day, order := order.copy(), _moves(self._size), self._scratch, self._timer)
        return order

    def _fixed_times(self) -> list[tuple[Floats, float]]:
        """The regimes' weights and the deviations to add: for a slow day, the mean, and the slowest."""
        probabilities, alone = self._day.probabilities, np.eye(len(self._day.probabilities))
        by_speed = np.argsort(self._day.legs[..., MEAN].sum(axis=(0, 1, 2), dtype=np.float64))
        by_speed = by_speed[probabilities[by_speed] > 0]
        slow = by_speed[probabilities[by_speed].cumsum().searchsorted(_SLOW_DAY)]
        if np.isinf(self._day.closes).all():
            return 3 * [(probabilities, 0.0)]
        return [
            (alone[slow], 0.5),
            (probabilities, 0.0),
            (alone[by_speed[-1]], 0.5),
            (alone[by_speed[-1]], 1.5),
        ]


@lru_cache(maxsize=_ENUMERATED_STOPS)
def _all_orders(size: int) -> Ints:
    return np.array([(0, *stops, size - 1) for stops in permutations(range(1, size - 1))], np.int32)


@lru_cache(maxsize=4)
def _moves(size: int) -> Ints:
    """Reverse a run of stops, swap its ends, or move a few from one end to the other.

    The more stops there are, the shorter the runs.
    """
    longest, same, moves = max(_MOVE_CELLS // size**2, 10), list(range(size)), []
    for first, last in combinations(range(1, size - 1), 2):
        if last - first < longest:
            run = same[first : last + 1]
            cuts = {cut for moved in range(1, _LONGEST_MOVED_RUN + 1) for cut in (moved, len(run) - moved)}
            changed = [run[::-1], [last, *run[1:-1], first]]
            changed += [run[cut:] + run[:cut] for cut in sorted(cuts) if 0 < cut < len(run)]
            moves += [
                same[:first] + list(new) + same[last + 1 :] for new in dict.fromkeys(map(tuple, changed))
            ]
    return np.array(moves, np.int32)
