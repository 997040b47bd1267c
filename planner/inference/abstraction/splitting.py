"""The order in which to split superstates.

Each border between two states of a variable gets a priority, and a round cuts at those of the highest. So
superstates are only ever split, and no order needs inference to be run first.
"""

from collections.abc import Callable, Collection
from heapq import heappop, heappush

import numpy as np

from planner.arrays import Floats, Longs
from planner.inference.abstraction.superstates import Question

Priorities = dict[int, Floats]  # of each border of each variable

_THRESHOLDS = 8  # at which the target's CDF is watched
# These shares of the mean are added everywhere. Slopes need much: a variable that is flat by itself may
# matter once others are displaced too.
_EVEN_CHANCE, _EVEN_SLOPE = 3e-4, 0.3
_SAMPLES, _SAMPLED_SHARE = 256, 0.9
_BITS = 40


def by_narrowing(question: Question, variables: Collection[int]) -> Priorities:
    """Split where the bounds are loosest, after the paper's equation 11.

    A superstate opens them by about its probability times the difference that its states make to the target.
    The sum of that is least if superstates hold equal amounts of the square root of probability times slope,
    in whichever variable they are. So a border's priority is the greatest such amount that it halves.
    """
    weights_of = _weights(question)
    slopes, priorities = _slopes(question, weights_of), {}
    for variable in variables:
        weights = weights_of[variable]
        chances, slope = weights[1:] + weights[:-1], slopes[variable] + 1e-12
        amounts = np.sqrt((chances + _EVEN_CHANCE * chances.mean()) * (slope + _EVEN_SLOPE * slope.mean()))
        ends = np.append(0, amounts.cumsum())
        marks = (ends / ends[-1] * (2**_BITS - 1)).astype(np.int64)
        # The highest bit that changes across a border tells the coarsest halving that falls on it.
        halvings = _BITS - np.frexp(marks[1:] ^ marks[:-1])[1]
        priorities[variable] = ends[-1] * 0.5**halvings + amounts / 2
    return priorities


def _weights(question: Question) -> dict[int, Floats]:
    """Rough marginals. A sample misses the tails, and to take parents as independent misses much else."""
    rng, drawn, weights = np.random.default_rng(0), dict[int, Longs](), {}
    for member in question.hidden:
        cdfs = question.cdfs(member)[tuple(drawn[parent] for parent in question.parents(member))]
        drawn[member] = (cdfs[..., :-1] < rng.random((_SAMPLES, 1))).sum(axis=1)
        counts = np.convolve(np.bincount(drawn[member], minlength=cdfs.shape[-1]), [0.25, 0.5, 0.25])[1:-1]
        weights[member] = _SAMPLED_SHARE * counts / _SAMPLES + (1 - _SAMPLED_SHARE) * question.weights[member]
    return weights


def _slopes(question: Question, weights: dict[int, Floats]) -> dict[int, Floats]:
    """How much each next state of each variable changes the target's CDF and the evidence's likelihood.

    Each variable's parents are taken to be independent.
    """
    target = question.target
    effects = {variable: np.zeros((len(weights[variable]), _THRESHOLDS + 1)) for variable in question.hidden}
    quantiles = np.searchsorted(weights[target].cumsum(), (np.arange(_THRESHOLDS) + 0.5) / _THRESHOLDS)
    states = np.arange(len(weights[target]))
    effects[target][:, :-1] = (states[:, None] <= quantiles.clip(0, len(states) - 2)) / _THRESHOLDS
    slopes = {variable: np.zeros(len(weights[variable]) - 1) for variable in question.hidden}
    for member in reversed(question.scopes):
        parents, table = question.parents(member), question.tables[member]
        if member in question.evidence:
            values = table[..., None] * np.eye(_THRESHOLDS + 1)[-1] / (table.mean() or 1)
        else:
            values = (table.reshape(-1, table.shape[-1]) @ effects[member]).reshape(*table.shape[:-1], -1)
        for parent in parents:
            # The parents before this one are already averaged out.
            own = rows = values.reshape(len(weights[parent]), -1)
            for later in parents[parents.index(parent) + 1 :]:
                own = weights[later] @ own.reshape(len(rows), len(weights[later]), -1)
            effects[parent] += own
            slopes[parent] += abs(own[1:] - own[:-1]).sum(axis=1)
            values = weights[parent] @ rows
    return slopes


def by_probability(question: Question, variables: Collection[int]) -> Priorities:
    """The paper's rule for any network: each variable halves its most probable superstate."""
    priorities = {}
    for variable in variables:
        below = np.append(0, question.weights[variable].cumsum()).tolist()
        priorities[variable], queue = np.empty(len(below) - 2), [(-1.0, 0, len(below) - 1)]
        for turn in range(len(below) - 2):
            _, first, end = heappop(queue)
            middle = (first + end) // 2
            priorities[variable][middle - 1] = -turn
            for a, b in ((first, middle), (middle, end)):
                if b - a > 1:
                    heappush(queue, (below[a] - below[b], a, b))
    return priorities


SPLITS: dict[str, Callable[[Question, Collection[int]], Priorities]] = {
    "narrowing": by_narrowing,
    "most_probable": by_probability,
}
