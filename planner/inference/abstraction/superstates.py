"""The part of a network that bears on one variable, with its other variables' states grouped."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from planner.arrays import Floats, Longs
from planner.inference.core.network import BayesianNetwork, Evidence
from planner.inference.exact.contraction import Plan
from planner.inference.exact.elimination import Scope

# Keeps an average defined over a superstate whose states all have probability 0.
_LEAST_WEIGHT = 1e-30
# `reduceat` is slow along any axis but the last, so from this size on each superstate is reduced by itself.
_SLICED_ENTRIES = 2000


class Question:
    """The tables that bear on `target` once the evidence is fixed, parents before children."""

    def __init__(self, network: BayesianNetwork, target: int, evidence: Evidence) -> None:
        self.network, self.target, self.evidence = network, target, evidence
        ancestry = network.ancestry([target, *evidence])
        connected, unvisited = {target}, [target]
        members = set()
        while unvisited:
            variable = unvisited.pop()
            for member in ancestry.intersection([variable, *network.children[variable]]):
                members.add(member)
                reached = [v for v in network.families[member] if v not in evidence and v not in connected]
                connected.update(reached)
                unvisited += reached
        self.scopes: dict[int, Scope] = {
            member: tuple(each for each in network.families[member] if each not in evidence)
            for member in network.order
            if member in members
        }
        self.tables = {member: network.table_given(member, evidence) for member in self.scopes}
        self.hidden = [member for member in self.scopes if member not in evidence]

    def parents(self, member: int) -> Scope:
        """Those that are unobserved, which are the first axes of the member's table."""
        return self.scopes[member] if member in self.evidence else self.scopes[member][:-1]

    def cdfs(self, member: int) -> Floats:
        """The member's table, accumulated. It has an axis of its own even if it is observed."""
        variable = self.network.variables[member]
        return variable.cdfs[tuple(self.evidence.get(parent, slice(None)) for parent in variable.parents)]

    @cached_property
    def weights(self) -> dict[int, Floats]:
        """Marginals as they would be if each variable's parents were independent."""
        marginals: dict[int, Floats] = {}
        for member in self.hidden:
            table = self.tables[member]
            for parent in self.parents(member):
                table = marginals[parent] @ table.reshape(len(marginals[parent]), -1)
            marginals[member] = table + _LEAST_WEIGHT
        return marginals


class Superstates:
    """`firsts[v]` holds the first state of each interval, for the variables that are abstracted."""

    def __init__(self, question: Question, firsts: Mapping[int, Longs]) -> None:
        sizes = question.network.sizes
        self.question = question
        self.firsts = {variable: first for variable, first in firsts.items() if len(first) < sizes[variable]}
        self.lasts = {v: np.append(first[1:], sizes[v]) - 1 for v, first in self.firsts.items()}

    @cached_property
    def plan(self) -> Plan:
        """It keeps the target."""
        sizes: Sequence[int] = [
            len(self.firsts[variable]) if variable in self.firsts else size
            for variable, size in enumerate(self.question.network.sizes)
        ]
        return Plan(list(self.question.scopes.values()), sizes, (self.question.target,))

    def over_parents(self, member: int, table: Floats, operator: np.ufunc) -> Floats:
        """Combine the rows of the member's table within each superstate of its parents."""
        for axis, parent in enumerate(self.question.parents(member)):
            if parent in self.firsts:
                table = self.within(parent, table, axis, operator)
        return table

    def within(self, variable: int, table: Floats, axis: int, operator: np.ufunc) -> Floats:
        first, last = self.firsts[variable], self.lasts[variable]
        if table.size < _SLICED_ENTRIES * len(first) or axis == table.ndim - 1:
            return operator.reduceat(table, first, axis)
        rows = np.moveaxis(table, axis, 0)
        return np.stack([operator.reduce(rows[a : b + 1]) for a, b in zip(first, last, strict=True)], axis)

    def summed(self, member: int, table: Floats) -> Floats:
        """Add up the member's probabilities within each of its own superstates."""
        return np.add.reduceat(table, self.firsts[member], -1) if member in self.firsts else table

    def from_cdfs(self, member: int, cdfs: Floats) -> Floats:
        """The member's table, from its CDFs at the last state of each superstate."""
        table = cdfs.copy()
        table[..., 1:] -= cdfs[..., :-1]
        return table[..., self.question.evidence[member]] if member in self.question.evidence else table

    def at_lasts(self, member: int, cdfs: Floats) -> Floats:
        return cdfs.take(self.lasts[member], -1) if member in self.lasts else cdfs

    def averaged(self, member: int) -> Floats:
        """The member's table for a point estimate: rows are weighted by the parents' marginals."""
        table = self.summed(member, self.question.tables[member])
        for axis, parent in enumerate(self.question.parents(member)):
            if parent in self.firsts:
                weights = self.question.weights[parent].reshape(-1, *[1] * (table.ndim - axis - 1))
                totals = np.add.reduceat(weights, self.firsts[parent])
                table = self.within(parent, table * weights, axis, np.add) / totals
        return table

    def enveloped(self, member: int, operator: np.ufunc) -> Floats:
        """The member's table by the paper's equation 4, which alone need not give a bound."""
        cdfs = self.at_lasts(member, self.question.cdfs(member))
        return self.from_cdfs(member, self.over_parents(member, cdfs, operator))
