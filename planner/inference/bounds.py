"""Bounds on a posterior CDF, from a network whose states are grouped (after Liu 2002).

A variable below an abstracted one is *displaced*: its table is changed so that, in a coupling with
the true network, it never lies above its true state (it is *lowered*), or never below. Lowering the
target gives its upper CDF. The coupling fails if a displaced variable is observed, and entrywise
bounds, which always hold but are wider, then stand alone.
"""

from collections.abc import Collection, Mapping
from math import inf

import numpy as np

from planner.arrays import Floats
from planner.inference.contraction import Plan
from planner.inference.signs import cdfs_by_parent
from planner.inference.superstates import Question, Superstates


def directions(question: Question) -> dict[int, bool]:
    """Whether each variable tends to raise the target. Any choice is valid; the true signs are tightest."""
    trends = dict.fromkeys(question.weights, 0.0)
    trends[question.target] = inf
    for member in reversed(question.weights):
        for axis, parent in enumerate(question.parents(member)):
            cdfs = cdfs_by_parent(question.tables[member], axis)
            rise = float((cdfs[0] - cdfs[-1]).mean())
            trends[parent] += rise if trends[member] >= 0 else -rise
    return {variable: trend >= 0 for variable, trend in trends.items()}


def cdf_bounds(
    superstates: Superstates, plan: Plan, raises: Mapping[int, bool]
) -> tuple[Floats, Floats] | None:
    """The lower and the upper CDF, or nothing if the evidence proves impossible."""
    question, displaced = superstates.question, set()
    if not (entrywise := entrywise_bounds(superstates, plan)):
        return None
    for member in question.scopes:
        if any(parent in superstates.firsts or parent in displaced for parent in question.parents(member)):
            displaced.add(member)
    if not displaced or not displaced.isdisjoint(question.evidence):
        return entrywise
    lower = displaced_cdf(superstates, plan, {each: not raises[each] for each in displaced}, displaced)
    upper = displaced_cdf(superstates, plan, {each: raises[each] for each in displaced}, displaced)
    return np.maximum(lower, entrywise[0]), np.minimum(upper, entrywise[1])


def displaced_cdf(
    superstates: Superstates, plan: Plan, is_lowered: Mapping[int, bool], repaired: Collection[int]
) -> Floats:
    """The target's CDF when each variable of `is_lowered` takes an envelope of its CDFs.

    A lowered parent's true state may be any from its own upwards, so if it is `repaired` the envelope
    covers all of those. That leaves an arc of the right sign as it is. Over an arc of weak influence
    it is at least as tight as the paper's equation 9, and it holds for an arc with no sign too.
    """
    question, tables = superstates.question, []
    for member, table in question.tables.items():
        if member in is_lowered:
            envelope = np.maximum if is_lowered[member] else np.minimum
            cdfs = table.cumsum(axis=-1)
            for axis, parent in enumerate(question.parents(member)):
                if parent in repaired and is_lowered[parent]:
                    cdfs = np.flip(envelope.accumulate(np.flip(cdfs, axis), axis), axis)
                elif parent in repaired:
                    cdfs = envelope.accumulate(cdfs, axis)
            table = np.diff(superstates.over_parents(member, cdfs, envelope), prepend=0)
        tables.append(superstates.summed(member, table))
    return plan.scaled(tables)[0].cumsum()


def entrywise_bounds(superstates: Superstates, plan: Plan) -> tuple[Floats, Floats] | None:
    """From the least and the greatest that the target's joint probability with the evidence can be."""

    def joint(operator: np.ufunc) -> tuple[Floats, float]:
        tables = superstates.question.tables.items()
        return plan.scaled(
            [superstates.summed(m, superstates.over_parents(m, t, operator)) for m, t in tables]
        )

    most, log_most = joint(np.maximum)
    if log_most == -inf:
        return None
    least, log_least = joint(np.minimum) if superstates.firsts else (most, log_most)
    least = least * np.exp(log_least - log_most)
    return _share(least, most, undecided=0.0), _share(most, least, undecided=1.0)


def _share(below: Floats, above: Floats, undecided: float) -> Floats:
    """At each state, the sum of `below` up to it, as a share of that and the sum of `above` past it."""
    part = below.cumsum()[:-1]
    whole = part + above[::-1].cumsum()[::-1][1:]
    return np.append(np.divide(part, whole, out=np.full(len(part), undecided), where=whole > 0), 1.0)
