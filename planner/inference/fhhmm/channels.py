"""What is read at each step. A reading's chance is proportional to a product of potentials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.arrays import Flags, Floats
from planner.errors import InvalidInputError
from planner.inference.core.names import States, look_up
from planner.inference.core.tables import ratio, read_link
from planner.inference.fhhmm.definition import ChannelDefinition
from planner.inference.fhhmm.space import Level, Space
from planner.inference.flattened.potentials import CONVERGED, link_residuals

_MAX_SWEEPS = 2000
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    states: States
    space: Space
    sources: list[Level]
    potentials: list[Floats]  # for each source, a row for each of its states

    @cached_property
    def table(self) -> Floats:
        """For each reading, its chance in each joint state. Other factors' axes have length 1."""
        product = np.ones(1)
        for source, potential in zip(self.sources, self.potentials, strict=True):
            product = product * self.space.along(source.factor, potential[source.of_leaf].T)
        return ratio(product, product.sum(axis=0))

    def own(self, counts: Floats) -> Floats:
        """Sum over the factors that the channel does not read."""
        factors, count = {source.factor for source in self.sources}, len(self.space.shape)
        return counts.sum(axis=tuple(f - count for f in range(count) if f not in factors), keepdims=True)

    def pair(self, number: int, counts: Floats) -> Floats:
        """Counts by reading and joint state, as counts by one source's state and reading."""
        source = self.sources[number]
        return self.space.marginal(counts, source).T

    def moved_towards(self, pairs: Sequence[Floats | None], occupancy: Floats) -> Self:
        """One sweep of proportional fitting, given how often each joint state is visited."""
        channel = self
        for number, wanted in enumerate(pairs):
            if wanted is not None:
                potentials = channel.potentials.copy()
                scale = ratio(wanted, channel.pair(number, channel.table * occupancy))
                potentials[number] = rescaled(potentials[number], scale, wanted.any(axis=1, keepdims=True))
                channel = replace(channel, potentials=potentials)
        return channel


def rescaled(potential: Floats, scale: Floats, is_visited: Flags | np.bool_) -> Floats:
    """What was never visited keeps its potential."""
    potential = potential * np.where(is_visited, scale, 1)
    return potential / potential.max()


def read_channel(definition: ChannelDefinition, space: Space, occupancy: Floats) -> Channel:
    """Tables are made to hold when the joint states have the distribution `occupancy`."""
    where, links = f"channel {definition.name!r}", definition.links
    states = States(definition.states, where, definition.borders)
    sources = [look_up(space.levels, link.source, where) for link in links]
    tables = [
        read_link(link, len(source.states), len(states), f"{where}, from {source.name!r}")
        for link, source in zip(links, sources, strict=True)
    ]
    channel = Channel(definition.name, states, space, sources, tables)
    if not channel.table.sum(axis=0).all():
        raise InvalidInputError(f"{where}: its links' zeros leave some joint state with no possible reading")
    stated = {
        n: space.marginal(occupancy, sources[n])[:, None] * tables[n] for n, e in enumerate(links) if e.table
    }
    occupancy, error = channel.own(occupancy), 0.0
    for _ in range(
        max(10, min(_MAX_SWEEPS, 10**8 // (channel.table.size * len(links) ** 2))) if stated else 0
    ):
        joint = channel.table * occupancy
        error = max(link_residuals(channel.pair(n, joint), pair)[0] for n, pair in stated.items())
        has_diverged = any((channel.potentials[n][pair > 1e-12] < 1e-60).any() for n, pair in stated.items())
        if error <= CONVERGED or has_diverged:
            break
        channel = channel.moved_towards([stated.get(n) for n in range(len(links))], occupancy)
    if not error <= _TOLERANCE:
        raise InvalidInputError(
            f"{where}: no distribution has all its links' tables (one is off by {error:.3g}); each must give "
            "the readings the same overall probabilities. Correct them, or give potentials"
        )
    return channel
