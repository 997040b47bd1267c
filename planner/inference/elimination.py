"""Choose the order in which to sum variables out of a product of tables."""

from collections.abc import Callable, Collection, Sequence
from heapq import heapify, heappop, heappush
from math import inf, prod
from typing import NamedTuple

Scope = tuple[int, ...]
Neighbours = dict[int, set[int]]

# A table over more variables than this has over 2⁴⁰ entries.
_MAX_WIDTH = 40
# A second ordering takes about as long for each variable as this many multiplications.
_REORDERING_COST = 10_000


class Ordering(NamedTuple):
    cost: float  # multiplications, roughly; infinite if the ordering was given up
    variables: list[int]


def order_variables(scopes: Sequence[Scope], sizes: Sequence[int], kept: Collection[int]) -> Ordering:
    """Greedily by the smallest table and, where that proves dear, also by the fewest new edges."""
    size_of = sizes.__getitem__

    def table_size(neighbours: Neighbours, variable: int) -> float:
        return prod(map(size_of, neighbours[variable]))

    def new_edges(neighbours: Neighbours, variable: int) -> float:
        around = neighbours[variable]
        return sum(sizes[one] * (sum(map(size_of, around - neighbours[one])) - sizes[one]) for one in around)

    first = _greedy(scopes, sizes, kept, table_size)
    if first.cost < _REORDERING_COST * len(scopes):
        return first
    return min(first, _greedy(scopes, sizes, kept, new_edges))


def _greedy(
    scopes: Sequence[Scope],
    sizes: Sequence[int],
    kept: Collection[int],
    score: Callable[[Neighbours, int], float],
) -> Ordering:
    neighbours: Neighbours = {}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(scope)
    for variable, around in neighbours.items():
        around.remove(variable)

    def rate(variable: int) -> float:
        return score(neighbours, variable) if len(neighbours[variable]) <= _MAX_WIDTH else inf

    scores = {variable: rate(variable) for variable in neighbours if variable not in kept}
    queue = [(rating, variable) for variable, rating in scores.items()]
    heapify(queue)
    order, cost = [], 0
    while scores:
        rating, variable = heappop(queue)
        if scores.get(variable) != rating:
            continue
        if rating == inf:
            return Ordering(inf, [])
        del scores[variable]
        around = neighbours.pop(variable)
        order.append(variable)
        cost += sizes[variable] * prod(map(sizes.__getitem__, around))
        for other in around:
            neighbours[other] |= around
            neighbours[other] -= {variable, other}
        for other in around:
            if other in scores:
                scores[other] = rate(other)
                heappush(queue, (scores[other], other))
    return Ordering(cost, order)
