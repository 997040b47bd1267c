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
_SWEEPING_COST = 100_000
_RIVAL_RATIO = 20


class Ordering(NamedTuple):
    cost: float  # multiplications, roughly; infinite if the ordering was given up
    variables: list[int]


def order_variables(scopes: Sequence[Scope], sizes: Sequence[int], kept: Collection[int]) -> list[Ordering]:
    """Greedily by the smallest table and, where that proves dear, also by the fewest new edges.

    Both eat into a lattice from all sides, so for a very dear sum sweeps along it are tried too.
    Several orders may then be worth a closer look, and the cheapest comes first.
    """
    size_of = sizes.__getitem__

    def table_size(neighbours: Neighbours, variable: int) -> float:
        return prod(map(size_of, neighbours[variable]))

    def new_edges(neighbours: Neighbours, variable: int) -> float:
        around = neighbours[variable]
        return sum(sizes[one] * (sum(map(size_of, around - neighbours[one])) - sizes[one]) for one in around)

    first = _greedy(scopes, sizes, kept, table_size)
    if first.cost < _REORDERING_COST * len(scopes):
        return [first]
    best = min(first, _greedy(scopes, sizes, kept, new_edges))
    if best.cost < _SWEEPING_COST * len(scopes):
        return [best]
    found = [best, *(_greedy(scopes, sizes, kept, _depth_first(scopes, way)) for way in (1, -1))]
    return [each for each in sorted(found) if each.cost <= _RIVAL_RATIO * min(found).cost]


def _depth_first(scopes: Sequence[Scope], way: int) -> Callable[[Neighbours, int], float]:
    """Scores that put each table's last variable after its others, following its first or last one back."""
    inputs = {scope[-1]: scope[:-1][::way] for scope in reversed(scopes) if scope}
    ranks: dict[int, int] = {}
    stack = [variable for scope in scopes for variable in scope]
    while stack:
        if stack[-1] in inputs:
            stack += inputs.pop(stack[-1])
        else:
            ranks.setdefault(stack.pop(), len(ranks))
    return lambda _, variable: ranks[variable]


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
