"""The forward-backward pass of a hidden Markov chain that is small enough for a dense matrix."""

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.kernels.runtime.jit import allocating_kernel, helper

# A product of readings' chances is rescaled after this many, so that it cannot underflow.
_FACTORS_BETWEEN_RESCALES = 8


@helper
def _weigh_readings(readings: Ints, emissions: Floats, chances: Floats) -> float:
    """Each state's chance of one step's readings. Returns the logarithm of the scale left out."""
    chances[:] = 1.0
    log_scale = 0.0
    for column in range(len(readings)):
        if readings[column] >= 0:
            emission = emissions[readings[column]]
            for state in range(len(chances)):
                chances[state] *= emission[state]
        if (column + 1) % _FACTORS_BETWEEN_RESCALES == 0:
            largest = 1e-300
            for chance in chances:
                largest = max(largest, chance)
            _scale(chances, 1 / largest)
            log_scale += np.log(largest)
    return log_scale


@helper
def _scale(vector: Floats, factor: float) -> None:
    for index in range(len(vector)):
        vector[index] *= factor


@helper
def _add_multiple(total: Floats, vector: Floats, factor: float) -> None:
    for index in range(len(total)):
        total[index] += factor * vector[index]


@helper
def _multiply(vector: Floats, matrix: Floats, product: Floats) -> None:
    product[:] = 0.0
    for row in range(len(vector)):
        _add_multiple(product, matrix[row], vector[row])


@allocating_kernel
def count_expected(
    readings: Ints,
    first: Longs,
    initial: Floats,
    moves: Floats,
    emissions: Floats,
    starts: Floats,
    pairs: Floats,
    emitted: Floats,
    log_likelihoods: Floats,
) -> int:
    """Add the expected counts of first states, of moves and of readings to `starts`, `pairs` and `emitted`.

    Sequence `i` has the steps from `first[i]` to `first[i + 1]`. A reading is a row of `emissions`, or
    negative if it is missing. Returns the first sequence that is impossible, or -1.
    """
    size, longest = len(initial), np.diff(first).max()
    beliefs, surprises = np.empty((longest, size)), np.empty((longest, size))
    ahead, arriving, posterior = np.empty(size), np.empty(size), np.empty(size)
    reversed_moves = moves.T.copy()
    for sequence in range(len(first) - 1):
        own = readings[first[sequence] : first[sequence + 1]]
        for step in range(len(own)):
            belief, chances = beliefs[step], surprises[step]
            log_scale = _weigh_readings(own[step], emissions, chances)
            if step:
                _multiply(beliefs[step - 1], moves, belief)
            total = 0.0
            for state in range(size):
                belief[state] = chances[state] * (belief[state] if step else initial[state])
                total += belief[state]
            if not total > 1e-300:
                return sequence
            _scale(belief, 1 / total)
            _scale(chances, 1 / total)
            log_likelihoods[sequence] += log_scale + np.log(total)

        ahead[:] = 1.0
        for step in range(len(own) - 1, -1, -1):
            for state in range(size):
                # Left alone, the factor of a state that the readings exclude could grow without bound.
                factor = ahead[state] if beliefs[step, state] > 1e-290 else 0.0
                posterior[state] = beliefs[step, state] * factor
                arriving[state] = surprises[step, state] * factor
            for reading in own[step]:
                if reading >= 0:
                    _add_multiple(emitted[reading], posterior, 1.0)
            if step:
                _multiply(arriving, reversed_moves, ahead)
                for state in range(size):
                    _add_multiple(pairs[state], arriving, beliefs[step - 1, state])
        _add_multiple(starts, posterior, 1.0)
    for state in range(size):
        for following in range(size):
            pairs[state, following] *= moves[state, following]
    return -1
