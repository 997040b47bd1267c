"""The part of a network that bears on one variable, with its other variables' states grouped."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

import numpy as np

from planner.arrays import Floats, Longs
from planner.inference.contraction import Plan
from planner.inference.elimination import Scope
from planner.inference.network import BayesianNetwork, Evidence

# Keeps an average defined over a superstate whose states all have probability 0.
_LEAST_WEIGHT = 1e-30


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
        self.weights = self._forward_marginals()

    def parents(self, member: int) -> Scope:
        """Those that are unobserved, which are the first axes of the member's table."""
        return self.scopes[member] if member in self.evidence else self.scopes[member][:-1]

    def _forward_marginals(self) -> dict[int, Floats]:
        """Marginals as they would be if each variable's parents were independent."""
        marginals: dict[int, Floats] = {}
        for member, table in self.tables.items():
            if member not in self.evidence:
                for parent in self.parents(member):
                    table = np.tensordot(marginals[parent], table, 1)
                marginals[member] = table + _LEAST_WEIGHT
        return marginals


class Superstates:
    """`firsts[v]` holds the first state of each interval, for the variables that are abstracted."""

    def __init__(self, question: Question, firsts: Mapping[int, Longs]) -> None:
        sizes = question.network.sizes
        self.question = question
        self.firsts = {variable: first for variable, first in firsts.items() if len(first) < sizes[variable]}

    @classmethod
    def coarsest(cls, question: Question, spared: Collection[int], max_states: int | None) -> Self:
        sizes = question.network.sizes
        abstracted = [v for v in question.weights if v not in spared and sizes[v] > (max_states or 1)]
        return cls(question, {variable: np.zeros(1, np.int64) for variable in abstracted})

    def refined(self, probabilities: Mapping[int, Floats] | None = None) -> Self:
        """Halve each variable's most probable superstate, of those that have several states."""
        firsts = {}
        for variable, first in self.firsts.items():
            widths = np.diff(first, append=self.question.network.sizes[variable])
            if probabilities:
                chances = probabilities[variable]
            else:
                chances = np.add.reduceat(self.question.weights[variable], first)
            chosen = int(np.where(widths > 1, chances, -1).argmax())
            firsts[variable] = np.insert(first, chosen + 1, first[chosen] + widths[chosen] // 2)
        return type(self)(self.question, firsts)

    def plan(self, kept: Scope) -> Plan:
        sizes: Sequence[int] = [
            len(self.firsts[variable]) if variable in self.firsts else size
            for variable, size in enumerate(self.question.network.sizes)
        ]
        return Plan(list(self.question.scopes.values()), sizes, kept)

    def over_parents(self, member: int, table: Floats, operator: np.ufunc) -> Floats:
        """Combine the rows of the member's table within each superstate of its parents."""
        for axis, parent in enumerate(self.question.parents(member)):
            if parent in self.firsts:
                table = operator.reduceat(table, self.firsts[parent], axis)
        return table

    def summed(self, member: int, table: Floats) -> Floats:
        """Add up the member's probabilities within each of its own superstates."""
        return np.add.reduceat(table, self.firsts[member], -1) if member in self.firsts else table

    def averaged(self, member: int) -> Floats:
        """The member's table for a point estimate: rows are weighted by the parents' marginals."""
        table = self.summed(member, self.question.tables[member])
        for axis, parent in enumerate(self.question.parents(member)):
            if parent in self.firsts:
                first = self.firsts[parent]
                weights = self.question.weights[parent].reshape(-1, *[1] * (table.ndim - axis - 1))
                table = np.add.reduceat(table * weights, first, axis) / np.add.reduceat(weights, first)
        return table
