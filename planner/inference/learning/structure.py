"""Choose a Bayesian network's arcs from examples, by hill climbing on the Bayesian information criterion."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import inf, log, prod
from time import monotonic

import numpy as np
from scipy.special import xlogy

from planner.arrays import Floats, Ints
from planner.cancel import stop_if_cancelled
from planner.inference.core.examples import MISSING

Parents = list[frozenset[int]]
_MAX_TABLE_ENTRIES = 100_000
_CHANGES_PER_VARIABLE = 20
_ROUNDING = 1e-6


def choose_parents(codes: Ints, sizes: Sequence[int], max_parents: int, deadline: float) -> Parents:
    """Add, remove or reverse the arc that gains most, until none gains."""
    columns = np.ascontiguousarray(codes.T)

    @cache
    def gain(child: int, others: frozenset[int], parent: int) -> float:
        """Of one more parent. Both sides are scored on the examples that give the whole family."""
        family = [parent, *others, child]
        shape = [sizes[member] for member in family]
        if prod(shape) > _MAX_TABLE_ENTRIES or monotonic() > deadline:
            return -inf
        stop_if_cancelled()
        given = columns[family]
        cells = np.ravel_multi_index(tuple(given[:, (given != MISSING).all(axis=0)]), shape)
        counts = np.bincount(cells, minlength=prod(shape)).reshape(shape).astype(float)
        parameters = (shape[0] - 1) * prod(shape[1:-1]) * (shape[-1] - 1)
        penalty = parameters * log(max(len(cells), 2)) / 2
        return _log_likelihood(counts) - _log_likelihood(counts.sum(axis=0)) - penalty

    def changes(parents: Parents) -> Iterator[tuple[float, dict[int, frozenset[int]]]]:
        ancestors = _ancestors(parents)
        for child, own in enumerate(parents):
            for other in range(len(sizes)):
                if other in own:
                    loss = gain(child, own - {other}, other)
                    yield -loss, {child: own - {other}}
                    if len(parents[other]) < max_parents and not any(other in ancestors[p] for p in own):
                        reversed_arc = {child: own - {other}, other: parents[other] | {child}}
                        yield gain(other, parents[other], child) - loss, reversed_arc
                elif other != child and len(own) < max_parents and child not in ancestors[other]:
                    yield gain(child, own, other), {child: own | {other}}

    parents: Parents = [frozenset()] * len(sizes)
    # With gaps in the examples, gains do not add up to one score, and the changes could go round.
    for _ in range(_CHANGES_PER_VARIABLE * len(sizes)):
        best, change = max(changes(parents), key=lambda each: round(each[0], 6), default=(0.0, {}))
        if not best > _ROUNDING or monotonic() > deadline:
            break
        parents = [change.get(child, own) for child, own in enumerate(parents)]
    return parents


def _log_likelihood(counts: Floats) -> float:
    totals = counts.sum(axis=-1)
    return float(xlogy(counts, counts).sum() - xlogy(totals, totals).sum())


def _ancestors(parents: Parents) -> list[frozenset[int]]:
    @cache
    def of(variable: int) -> frozenset[int]:
        return parents[variable].union(*map(of, parents[variable]))

    return list(map(of, range(len(parents))))
