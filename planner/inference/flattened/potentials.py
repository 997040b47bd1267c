"""Three ways to fit a flattened network's potentials. Each returns the number of its sweeps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.network import BayesianNetwork
from planner.inference.core.tables import SUM_TOLERANCE, conditional, ratio
from planner.inference.definition import FitOptions
from planner.inference.exact.contraction import Plan
from planner.inference.results import LinkFit, PotentialFit

CONVERGED = 1e-9
# Sweeps are limited by work and not by the clock, so that a stored model always loads the same.
MAX_FIT_COST = 6e10
_ENTRIES_AT_ONCE, _POWER_PRECISION = 512, 1e-14
# With no penalty, tables that have no joint distribution drive potentials to whatever limit is set.
_MAX_LOG_POTENTIAL, _MAX_UNPENALISED = 300, 30


@dataclass
class Link:
    label: str
    ends: tuple[int, int]
    potential: Floats


@dataclass
class StatedLink(Link):
    joint: Floats  # the distribution that its two ends are to have


def lone_potential(joint: Floats) -> Floats:
    """The potential that is right if the link is on no cycle."""
    return _unit(ratio(conditional(joint), joint.sum(axis=0)))


class Field:
    """The joint distribution under the links' current potentials."""

    def __init__(self, network: BayesianNetwork, given: list[Link], links: list[StatedLink]) -> None:
        self.network, self.links, observed = network, links, network.observed
        members = sorted(network.ancestry([*observed, *(end for link in given + links for end in link.ends)]))
        scopes = [tuple(each for each in network.families[m] if each not in observed) for m in members]
        self._fixed = [link.potential for link in given] + [network.table_given(m, observed) for m in members]
        self._plan = Plan([link.ends for link in [*links, *given]] + scopes, network.sizes)
        self._plan.require("remove links, so that fewer cycles overlap")
        for link in links:
            link.potential = lone_potential(link.joint)

    def pairs(self) -> tuple[list[Floats], float]:
        """Each link's joint distribution, and the logarithm of the normalising constant."""
        pairs, log_total = self._plan.marginals(self._tables(), range(len(self.links)))
        if not pairs:
            raise _no_joint(next((link for link in self.links if not link.joint.all()), self.links[0]))
        return pairs, log_total

    def pair_without(self, number: int) -> Floats:
        """The joint distribution of a link's ends if that link were absent."""
        tables = self._tables()
        tables[number] = np.ones_like(tables[number])
        link, (pairs, _) = self.links[number], self._plan.marginals(tables, [number])
        if not pairs or (pairs[0] < 1e-300)[link.joint > 0].any():
            raise _no_joint(link)
        return pairs[0]

    def residuals(self) -> list[tuple[float, float]]:
        """Each link's largest error in its table, and in the marginals of its ends."""
        return [
            link_residuals(pair, link.joint) for link, pair in zip(self.links, self.pairs()[0], strict=True)
        ]

    def affordable_sweeps(self, options: FitOptions, contractions_each: int) -> int:
        sweeps = int(MAX_FIT_COST / (self._plan.cost * contractions_each))
        if sweeps < 3:
            raise TooLargeError("fitting these links would take many minutes; use fewer, or give potentials")
        return min(sweeps, options.max_sweeps)

    def _tables(self) -> list[Floats]:
        return [link.potential for link in self.links] + self._fixed


def link_residuals(found: Floats, stated: Floats) -> tuple[float, float]:
    """Rows that are never to occur have no table to keep."""
    in_table = abs(conditional(found) - conditional(stated))[stated.any(axis=1)].max()
    in_marginals = max(abs((found - stated).sum(axis=axis)).max() for axis in (0, 1))
    return float(in_table), float(in_marginals)


def fit_report(
    sweeps: int, links: list[tuple[str, str, Floats]], residuals: list[tuple[float, float]]
) -> PotentialFit:
    """Each link is given by the names of its ends and its potential."""
    fits = [
        LinkFit(source, target, max(errors), strengths(potential).tolist())
        for (source, target, potential), errors in zip(links, residuals, strict=False)
    ]
    in_tables, in_marginals = np.max(residuals, axis=0).tolist()
    return PotentialFit(sweeps, max(in_tables, in_marginals) <= SUM_TOLERANCE, in_tables, in_marginals, fits)


def strengths(potential: Floats) -> Floats:
    """For each row, 0 if it is flat, and 1 if it allows a single state."""
    if potential.shape[-1] == 1:
        return np.zeros(potential.shape[:-1])
    entropy = entr(conditional(potential)).sum(axis=-1) / np.log(potential.shape[-1])
    return np.clip(1 - entropy, 0, 1)


def fit_proportionally(field: Field, options: FitOptions) -> int:
    """Iterative proportional fitting, whose limit has the greatest entropy that the links allow.

    Links take turns, since updating all at once can diverge.
    """
    if np.max(field.residuals()) <= CONVERGED:
        return 1
    limit = field.affordable_sweeps(options, len(field.links) + 1)
    for sweep in range(2, limit + 1):
        for number, link in enumerate(field.links):
            link.potential = _unit(ratio(link.joint, field.pair_without(number)))
        if np.max(field.residuals()) <= CONVERGED:
            return sweep
    return limit


def fit_as_in_paper(field: Field, options: FitOptions) -> int:
    """Algorithms 1 and 2 of the paper. On a cycle they seldom meet the axioms."""
    caps = [strengths(link.potential) for link in field.links]
    limit = field.affordable_sweeps(options, len(field.links))
    for sweep in range(2, limit + 1):
        change = 0.0
        for number, link in enumerate(field.links):
            cap = caps[number] if options.cap_strength else None
            potential = papers_potential(link.joint, field.pair_without(number), cap)
            change = max(change, abs(potential - link.potential).max())
            link.potential = potential
        if change <= CONVERGED:
            return sweep
    return limit


def papers_potential(stated: Floats, without: Floats, caps: Floats | None) -> Floats:
    """Algorithm 2 for one link, given the joint distribution that its ends have `without` it."""
    potential = ratio(conditional(stated), conditional(without))
    return _unit(potential if caps is None else _weakened(potential, caps))


def _weakened(potential: Floats, caps: Floats) -> Floats:
    """Raise each row that is stronger than its cap to the power that brings it back.

    The paper bisects. A small table can try many powers at once for the price of one.
    """
    is_too_strong = strengths(potential) > caps
    rows, caps, powers = potential[is_too_strong], caps[is_too_strong], np.ones(len(potential))
    low, width, parts = np.zeros(len(rows)), 1.0, max(2, _ENTRIES_AT_ONCE // potential.size)
    while len(rows) and width > _POWER_PRECISION:
        width /= parts
        tried = low + width * np.arange(1, parts)[:, None]
        low += width * (strengths(rows ** tried[..., None]) <= caps).sum(axis=0)
    powers[is_too_strong] = low + width
    return potential ** powers[:, None]


def fit_compromise(field: Field, options: FitOptions) -> int:
    """The most likely potentials under a penalty on their logarithms, which exist for any tables."""
    stated = [link.joint for link in field.links]

    def moments(potentials: list[Floats]) -> tuple[list[Floats], float]:
        for link, potential in zip(field.links, potentials, strict=True):
            link.potential = potential
        return field.pairs()

    return match_moments(moments, stated, options.penalty, field.affordable_sweeps(options, 2))


def match_moments(
    moments: Callable[[list[Floats]], tuple[list[Floats], float]],
    stated: list[Floats],
    penalty: float,
    max_iterations: int,
) -> int:
    """Minimise log Z − θ·μ + penalty·‖θ‖²/2 over the logarithms θ of potentials, where μ is `stated`.

    `moments` gives the marginals and log Z for some potentials, and is last called with the best.
    A cell that is stated to be 0 keeps a potential of 0.
    """
    from scipy.optimize import minimize  # slow to import

    targets = np.concatenate([joint[joint > 0] for joint in stated])
    borders = np.cumsum([np.count_nonzero(joint) for joint in stated])[:-1]

    def objective(logs: Floats) -> tuple[float, Floats]:
        potentials, parts = [np.zeros_like(joint) for joint in stated], np.split(logs, borders)
        for potential, joint, part in zip(potentials, stated, parts, strict=True):
            potential[joint > 0] = np.exp(part - part.max())
        marginals, log_total = moments(potentials)
        found = np.concatenate([each[joint > 0] for each, joint in zip(marginals, stated, strict=True)])
        value = log_total + sum(part.max() for part in parts) - logs @ targets + penalty * logs @ logs / 2
        return float(value), found - targets + penalty * logs

    # In these units the curvature is about 1 everywhere, so rare cells converge as fast as common ones.
    scale = 1 / np.sqrt(targets + penalty + 1e-6)

    def scaled_objective(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point * scale)
        return value, gradient * scale

    limits = np.outer((_MAX_LOG_POTENTIAL if penalty else _MAX_UNPENALISED) / scale, [-1, 1])
    stops = {"maxiter": max_iterations, "maxfun": 2 * max_iterations, "ftol": 0, "gtol": 1e-10, "maxcor": 30}
    best = minimize(scaled_objective, 0 * targets, jac=True, method="L-BFGS-B", bounds=limits, options=stops)
    scaled_objective(best.x)
    return int(best.nit)


def _unit(potential: Floats) -> Floats:
    return potential / potential.max()


def _no_joint(link: Link) -> InvalidInputError:
    return InvalidInputError(
        f"{link.label}: no joint distribution has its table together with the other links' tables; "
        'correct those on its cycles or, if none has a zero, set "fit": {"method": "compromise"}'
    )


FITS = {"proportional": fit_proportionally, "paper": fit_as_in_paper, "compromise": fit_compromise}
