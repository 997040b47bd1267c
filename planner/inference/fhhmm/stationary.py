"""Fit an FHHMM's potentials so that its links' tables hold at every step.

With λ, l and r the leading eigenvalue and eigenvectors of M, the weights r give a chain that keeps the
distribution l r. Its pair marginals are the gradient of log λ, which is convex in the log-potentials.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.fhhmm.space import Link
from planner.inference.fhhmm.transition import DENSE_STATES, Transition, Wiring
from planner.inference.flattened.potentials import MAX_FIT_COST, fit_report, link_residuals, match_moments
from planner.inference.results import PotentialFit

_TOLERANCE = 1e-4
_LEAST_ITERATIONS, _MAX_ITERATIONS = 50, 1000
_MAX_SQUARINGS = 50
_PRODUCTS_PER_ITERATION = 300


def long_run(moves: Floats) -> Floats:
    """Where a chain that starts in any state alike spends its time in the end."""
    occupancy = _limit(moves).sum(axis=0)
    return occupancy / occupancy.sum()


def _limit(matrix: Floats) -> Floats:
    """A high power, up to scale. The shift keeps a periodic chain from cycling."""
    power = matrix / max(matrix.sum(axis=1).mean(), 1e-300) + np.eye(len(matrix))
    for _ in range(_MAX_SQUARINGS):
        last, power = power, power @ power
        power /= power.max()
        if np.allclose(power, last, rtol=1e-11, atol=1e-30):
            break
    return np.where(power > 1e-30, power, 0)


def leading_vector(apply: Callable[[Floats], Floats], guess: Floats) -> Floats:
    """The leading eigenvector of a linear map with no negative entry, scaled to sum to 1."""

    def flat(vector: Floats) -> Floats:
        return apply(vector.reshape(guess.shape)).ravel()

    if guess.size <= DENSE_STATES:
        return long_run(np.array([flat(unit) for unit in np.eye(guess.size)])).reshape(guess.shape)
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigs  # slow to import

    operator = LinearOperator((guess.size, guess.size), flat, dtype=float)
    try:
        vector = abs(eigs(operator, 1, which="LR", v0=guess.ravel(), tol=1e-13, maxiter=300)[1])
    except ArpackError:
        raise InvalidInputError("the links have no single long run; give potentials and initial") from None
    # One more product restores the exact zeros.
    vector = apply(vector.reshape(guess.shape))
    return vector / vector.sum()


def affordable_iterations(wiring: Wiring) -> int:
    affordable = int(MAX_FIT_COST / (_PRODUCTS_PER_ITERATION * wiring.forward.cost))
    if affordable < _LEAST_ITERATIONS:
        raise TooLargeError("fitting tables over so many joint states would take minutes; give potentials")
    return affordable


def fit_stationary(
    wiring: Wiring, links: Sequence[Link], joints: Mapping[int, Floats], marginals: Mapping[int, Floats]
) -> tuple[Transition, Floats, PotentialFit]:
    """The transition and its long run. `joints` are by link number, and `marginals` by factor."""
    space, links = wiring.space, list(links)
    left = right = weights = np.ones(space.shape)
    found: list[Floats] = []

    def moments(potentials: list[Floats]) -> tuple[list[Floats], float]:
        nonlocal left, right, weights, found
        for number, potential in zip(joints, potentials, strict=False):
            links[number] = replace(links[number], potential=potential)
        weights = np.ones(space.shape)
        for factor, potential in zip(marginals, potentials[len(joints) :], strict=True):
            weights = weights * space.along(factor, potential)
        step = Transition(wiring, links, weights)
        left, right = leading_vector(step.push, left), leading_vector(step.pull, right)
        if not (growth := float((step.push(left) * right).sum())) > 1e-280:
            raise InvalidInputError("links: together they leave no sequence of states that can go on")
        counts = wiring.link_counts(links, left[None] / growth, (weights * right)[None])
        occupancy = left * right / (left * right).sum()
        found = [counts[number] for number in joints]
        found += [space.marginal(occupancy, space.leaves[factor]) for factor in marginals]
        return found, float(np.log(growth / (left * right).sum()))

    stated = [*joints.values(), *marginals.values()]
    iterations = match_moments(moments, stated, 0.0, min(affordable_iterations(wiring), _MAX_ITERATIONS))
    residuals = [link_residuals(*map(np.atleast_2d, pair)) for pair in zip(found, stated, strict=True)]
    named = [(links[n].source.name, links[n].target.name, links[n].potential) for n in joints]
    labels = [f"link {source!r} → {target!r}" for source, target, _ in named]
    labels += [f"factor {space.leaves[factor].name!r}: probabilities" for factor in marginals]
    error, label = max(zip(map(max, residuals), labels, strict=True))
    if not error <= _TOLERANCE:
        raise InvalidInputError(
            f"{label}: no steady chain with all the links' tables was found; this is off by {error:.3g} "
            f"after {iterations} iterations. Correct the tables or, if a state is never left, give potentials"
        )
    transition = Transition(wiring, links, weights * right / (weights * right).max())
    return transition, left * right / (left * right).sum(), fit_report(iterations, named, residuals)
