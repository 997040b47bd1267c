"""Algorithms 1 and 2 of Gelly, Bredeche and Sebag (2005), on an FHHMM that is unrolled without end.

In the paper's network each variable is a root with its marginal as prior. Far from both ends, every copy of a
link gets the same potential, and the past and the future act through the leading eigenvectors of one step.
Updating all the copies at once overshoots, so a solver seeks the potentials that Algorithm 2 leaves alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.fhhmm.definition import SteadyFitOptions
from planner.inference.fhhmm.space import Link
from planner.inference.fhhmm.stationary import affordable_iterations, leading_vector
from planner.inference.fhhmm.transition import Transition, Wiring
from planner.inference.flattened.potentials import (
    fit_report,
    link_residuals,
    lone_potential,
    papers_potential,
    strengths,
)
from planner.inference.results import PotentialFit

_MAX_CELLS, _LEAST_ITERATIONS = 1000, 20
_MAX_LOG_POTENTIAL = 30


class _Unrolled:
    def __init__(self, wiring: Wiring, links: Sequence[Link], priors: Floats) -> None:
        self._wiring, self._priors, self.links = wiring, priors, links
        step, flat = Transition(wiring, links, priors), np.ones(wiring.space.shape)
        self.past, self.future = leading_vector(step.push, flat), leading_vector(step.pull, flat)
        if not (step.push(self.past) * self.future).sum() > 1e-280:
            raise InvalidInputError("links: together they leave no sequence of states that can go on")

    def pair(self, number: int, is_present: bool = True) -> Floats:
        """The joint distribution of a link's ends in one step, from which its copy may be absent."""
        links = list(self.links)
        if not is_present:
            links[number] = replace(links[number], potential=np.ones_like(links[number].potential))
        counts = self._wiring.link_counts(links, self.past[None], (self._priors * self.future)[None])[number]
        return counts / counts.sum()


def fit_unrolled(
    wiring: Wiring,
    links: Sequence[Link],
    joints: Mapping[int, Floats],
    marginals: Mapping[int, Floats],
    options: SteadyFitOptions,
) -> tuple[Transition, Floats, PotentialFit]:
    """As `fit_stationary`, but tables need not hold afterwards. The report says how far they are off."""
    from scipy.optimize import least_squares  # slow to import

    priors = _priors(wiring, [link for n, link in enumerate(links) if n not in joints], marginals)
    first = {number: lone_potential(joint) for number, joint in joints.items()}
    caps = {n: strengths(potential) if options.cap_strength else None for n, potential in first.items()}
    borders = np.cumsum([np.count_nonzero(joint) for joint in joints.values()])[:-1]

    def packed(potentials: Mapping[int, Floats]) -> Floats:
        logs = (np.log(potentials[number][joint > 0].clip(1e-300)) for number, joint in joints.items())
        return np.concatenate([each - each.mean() for each in logs])

    def unrolled(logs: Floats) -> _Unrolled:
        fitted = list(links)
        for (number, joint), part in zip(joints.items(), np.split(logs, borders), strict=True):
            potential = np.zeros_like(joint)
            potential[joint > 0] = np.exp((part - part.max()).clip(-_MAX_LOG_POTENTIAL))
            fitted[number] = replace(links[number], potential=potential)
        return _Unrolled(wiring, fitted, priors)

    def change(logs: Floats) -> Floats:
        network = unrolled(logs)
        updated = {n: papers_potential(joint, network.pair(n, False), caps[n]) for n, joint in joints.items()}
        return packed(updated) - logs

    start = packed(first)
    affordable = affordable_iterations(wiring) // len(start)
    if len(start) > _MAX_CELLS or affordable < _LEAST_ITERATIONS:
        raise TooLargeError("fit: the paper's method would take minutes on so large a model; use the default")
    limit = min(options.max_sweeps, affordable)
    found = least_squares(change, start, max_nfev=limit, xtol=1e-12, ftol=1e-10, gtol=1e-14)
    network = unrolled(found.x)
    residuals = [link_residuals(network.pair(number), joint) for number, joint in joints.items()]
    named = [(e.source.name, e.target.name, e.potential) for e in map(network.links.__getitem__, joints)]
    weights, steady = priors * network.future, network.past * network.future
    transition = Transition(wiring, network.links, weights / weights.max())
    return transition, steady / steady.sum(), fit_report(found.nfev, named, residuals)


def _priors(wiring: Wiring, given: Sequence[Link], marginals: Mapping[int, Floats]) -> Floats:
    """A factor's own moves, where they are taken as given, already hold its marginal."""
    space = wiring.space
    held = {
        link.source.factor for link in given if link.source is link.target and link.source in space.leaves
    }
    known = {factor: marginal for factor, marginal in marginals.items() if factor not in held}
    return space.product([known.get(factor, np.ones(size)) for factor, size in enumerate(space.shape)])
