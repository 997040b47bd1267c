"""Inference over a sequence of readings, which is an array with a column for each of `Chain.readable`."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.cancel import stop_if_cancelled
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.examples import MISSING
from planner.inference.exact.contraction import MAX_MEMORY_MB
from planner.inference.fhhmm.chain import Chain
from planner.inference.flattened.potentials import MAX_FIT_COST

# Readings' chances are rescaled after this many factors, so that their product cannot underflow.
_FACTORS_BETWEEN_RESCALES = 8


class Filtered(NamedTuple):
    beliefs: Floats  # at each step, given the readings up to it
    surprises: Floats  # each joint state's chance of the step's reading, over the reading's own chance
    log_likelihood: float


def check_length(chain: Chain, steps: int, arrays: int = 4) -> None:
    if (needed := 8 * arrays * steps * chain.space.size / 2**20) > MAX_MEMORY_MB:
        raise TooLargeError(
            f"{steps:,} steps would need about {needed:,.0f} MB of memory, past the limit of "
            f"{MAX_MEMORY_MB} MB; use fewer steps"
        )
    if steps * chain.transition.wiring.forward.cost > MAX_FIT_COST:
        raise TooLargeError(f"{steps:,} steps of this model would take minutes; use fewer")


def likelihoods(chain: Chain, readings: Ints) -> tuple[Floats, float]:
    """Each joint state's chance of each step's readings, and the logarithm of the scale left out."""
    check_length(chain, len(readings))
    product, log_scale = np.ones((len(readings), *[1] * len(chain.space.shape))), 0.0
    for count, column in enumerate(np.flatnonzero((readings != MISSING).any(axis=0)), 1):
        table = chain.emissions[column]
        product = product * np.concatenate([table, np.ones_like(table[:1])])[readings[:, column]]
        if count % _FACTORS_BETWEEN_RESCALES == 0:
            largest = product.max(axis=tuple(range(1, product.ndim)), keepdims=True).clip(1e-300)
            product, log_scale = product / largest, log_scale + float(np.log(largest).sum())
    return product, log_scale


def filter_readings(chain: Chain, readings: Ints, field: str = "readings") -> Filtered:
    chances, log_scale = likelihoods(chain, readings)
    beliefs, totals = np.empty((len(readings), *chain.space.shape)), np.empty(len(readings))
    for step, (belief, chance) in enumerate(zip(beliefs, chances, strict=True)):
        np.multiply(
            chain.transition.advance(beliefs[step - 1]) if step else chain.initial, chance, out=belief
        )
        total = totals[step] = belief.sum()
        if not total > 0:
            raise _impossible(chain, readings, step, field)
        belief /= total
    chances /= totals.reshape(-1, *[1] * len(chain.space.shape))
    return Filtered(beliefs, chances, log_scale + float(np.log(totals).sum()))


def look_ahead(chain: Chain, filtered: Filtered) -> Floats:
    """The factors by which later readings change each step's belief."""
    transition = chain.transition
    # Left alone, the factor of a state that the readings have excluded could grow without bound.
    ahead = np.where(filtered.beliefs > 1e-290, transition.departure, 0.0)
    ahead[-1] = 1
    for step in range(len(ahead) - 1, 0, -1):
        ahead[step - 1] *= transition.pull(filtered.surprises[step] * ahead[step])
    return ahead


def smooth(chain: Chain, filtered: Filtered) -> Floats:
    ahead = look_ahead(chain, filtered)
    return np.multiply(ahead, filtered.beliefs, out=ahead)


def predictions(chain: Chain, belief: Floats) -> Iterator[Floats]:
    """The belief one step later, two steps later, and so on."""
    while True:
        belief = chain.transition.advance(belief)
        yield belief


@np.errstate(divide="ignore")
def viterbi(chain: Chain, readings: Ints) -> tuple[Longs, float]:
    """The likeliest leaves, a row for each step, and the log-probability of them with the readings."""
    space, transition, count = chain.space, chain.transition, len(chain.space.shape)
    dynamic = [
        (e.source.factor, e.target.factor, np.log(e.over_leaves)) for e in transition.links if e.is_dynamic
    ]
    by_source = _links_by_source(space.shape, dynamic, len(readings))
    chances, log_scale = likelihoods(chain, readings)
    log_departure, log_arrival = np.log(transition.departure), np.log(transition.arrival)
    scores = np.log(chances) + np.zeros(space.shape)
    for step, score in enumerate(scores):
        stop_if_cancelled()
        if step:
            best = (scores[step - 1] + log_departure).reshape(space.shape + (1,) * count)
            for links in by_source:
                best = sum(links, best).max(axis=0)
        score += best + log_arrival if step else np.log(chain.initial)
        if score.max() == -np.inf:
            raise _impossible(chain, readings, step, "readings")
    path = [np.unravel_index(scores[-1].argmax(), space.shape)]
    for score in scores[-2::-1]:
        moves = (space.along(source, table[:, path[-1][target]]) for source, target, table in dynamic)
        path.append(np.unravel_index(sum(moves, score + log_departure).argmax(), space.shape))
    return np.array(path[::-1]), log_scale + float(scores[-1].max())


def _links_by_source(
    shape: tuple[int, ...], links: list[tuple[int, int, Floats]], steps: int
) -> list[list[Floats]]:
    """For each factor in turn, its links, shaped for an array from which those before it are gone."""
    grouped: list[list[Floats]] = [[] for _ in shape]
    for source, target, table in links:
        axes = [1] * (2 * len(shape) - source)
        axes[0], axes[len(shape) - source + target] = table.shape
        grouped[source].append(table.reshape(axes))
    largest = max(
        prod(shape[factor:]) * prod(shape[t] for t in {t for source, t, _ in links if source <= factor})
        for factor in range(len(shape))
    )
    if 3 * 8 * largest > MAX_MEMORY_MB << 20 or steps * largest * len(links) > MAX_FIT_COST:
        raise TooLargeError("the likeliest path is too dear with these links; smooth, or use fewer steps")
    return grouped


def _impossible(chain: Chain, readings: Ints, step: int, field: str) -> InvalidInputError:
    columns = zip(chain.readable.items(), readings[step], strict=True)
    reading = {name: list(states)[state] for (name, states), state in columns if state != MISSING}
    return InvalidInputError(
        f"{field}[{step}]: {reading!s:.300} is impossible after the readings before it; "
        "the model gives it probability 0"
    )
