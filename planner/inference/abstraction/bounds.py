"""Bounds on a posterior CDF, from a network whose states are grouped (after Liu 2002).

A variable below an abstracted one is *displaced*: its table is changed so that, in a coupling with
the true network, it never lies above its true state (it is *lowered*), or never below. Lowering the
target gives its upper CDF. The coupling fails if a displaced variable is observed, and entrywise
bounds, which always hold but are wider, then stand alone.
"""

from collections.abc import Mapping
from functools import cached_property
from math import inf

import numpy as np

from planner.arrays import Floats
from planner.inference.abstraction.superstates import Question, Superstates

Bounds = tuple[Floats, Floats]  # the lower and the upper CDF


class Bounder:
    """What all the rounds of one question share."""

    def __init__(self, question: Question) -> None:
        self._question = question

    def cdf_bounds(self, superstates: Superstates) -> Bounds | None:
        """Nothing, if the evidence proves impossible."""
        question, displaced = self._question, set()
        for member in question.scopes:
            if any(
                parent in superstates.firsts or parent in displaced for parent in question.parents(member)
            ):
                displaced.add(member)
        if not displaced or not displaced.isdisjoint(question.evidence):
            return entrywise_bounds(superstates)
        lower, log_total = self._displaced_cdf(superstates, {v: not self._raises[v] for v in displaced})
        if log_total == -inf:
            return None
        upper, _ = self._displaced_cdf(superstates, {v: self._raises[v] for v in displaced})
        if self._is_signed:  # each envelope is then one of the true rows, and no other bound can be tighter
            return lower, upper
        entrywise = entrywise_bounds(superstates)
        return entrywise and (np.maximum(lower, entrywise[0]), np.minimum(upper, entrywise[1]))

    @cached_property
    def _raises(self) -> dict[int, bool]:
        """Whether each variable tends to raise the target. Any choice is valid; true signs are tightest."""
        question = self._question
        trends = dict.fromkeys(question.hidden, 0.0)
        trends[question.target] = inf
        for member in reversed(question.hidden):
            cdfs = question.cdfs(member)
            for axis, parent in enumerate(question.parents(member)):
                rise = float((cdfs.take(0, axis) - cdfs.take(-1, axis)).mean())
                trends[parent] += rise if trends[member] >= 0 else -rise
        return {variable: trend >= 0 for variable, trend in trends.items()}

    @cached_property
    def _is_signed(self) -> bool:
        """Whether every arc has the sign that the directions of its two ends call for."""
        return all(
            self._keeps_order(member, parent, self._raises[parent] == self._raises[member])
            for member in self._question.hidden
            for parent in self._question.parents(member)
        )

    def _keeps_order(self, member: int, parent: int, is_positive: bool) -> bool:
        variable = self._question.network.variables[member]
        can_rise, can_fall = variable.responses[variable.parents.index(parent)]
        return not (can_fall if is_positive else can_rise)

    def _displaced_cdf(
        self, superstates: Superstates, is_lowered: Mapping[int, bool]
    ) -> tuple[Floats, float]:
        tables = [
            self._displaced_table(superstates, member, is_lowered)
            if member in is_lowered
            else superstates.summed(member, table)
            for member, table in self._question.tables.items()
        ]
        probabilities, log_total = superstates.plan.scaled(tables)
        return probabilities.cumsum(), log_total

    def _displaced_table(
        self, superstates: Superstates, member: int, is_lowered: Mapping[int, bool]
    ) -> Floats:
        """An envelope of the member's CDFs, over all the states that its parents could truly have.

        A lowered parent's true state may be any from its own upwards. Covering those leaves an arc of the
        right sign as it is. Over an arc of weak influence it is at least as tight as the paper's equation 9,
        and it holds for an arc with no sign too.
        """
        cdfs, parents = self._question.cdfs(member), list(enumerate(self._question.parents(member)))
        envelope, unsigned = np.maximum if is_lowered[member] else np.minimum, []
        # Over a signed arc the envelope is the row at one end, so most of the table is never looked at.
        for axis, parent in parents:
            if parent in superstates.firsts:
                if self._keeps_order(member, parent, is_lowered[member]):
                    cdfs = cdfs.take(superstates.firsts[parent], axis)
                elif self._keeps_order(member, parent, not is_lowered[member]):
                    cdfs = cdfs.take(superstates.lasts[parent], axis)
                else:
                    unsigned.append((axis, parent))
        cdfs = superstates.at_lasts(member, cdfs)
        for axis, parent in unsigned:
            cdfs = superstates.within(parent, cdfs, axis, envelope)
        for axis, parent in parents:
            if parent in is_lowered and not self._keeps_order(
                member, parent, is_lowered[parent] == is_lowered[member]
            ):
                backwards = (axis,) if is_lowered[parent] else ()
                cdfs = np.flip(envelope.accumulate(np.flip(cdfs, backwards), axis), backwards)
        return superstates.from_cdfs(member, cdfs)


def entrywise_bounds(superstates: Superstates) -> Bounds | None:
    """From the least and the greatest that the target's joint probability with the evidence can be."""

    def joint(operator: np.ufunc) -> tuple[Floats, float]:
        tables = superstates.question.tables.items()
        return superstates.plan.scaled(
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
