"""Starting values for hidden states that a chain does not yet tell apart.

Expectation maximisation treats states that look alike in the same way, and so could never part them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.inference.core.examples import MISSING
from planner.inference.core.names import look_up
from planner.inference.core.tables import conditional
from planner.inference.fhhmm.chain import Chain
from planner.inference.fhhmm.counting import Sequences
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.hierarchy import even_hierarchy
from planner.inference.fhhmm.space import Level, Space
from planner.inference.fhhmm.transition import Transition

_NOISE = 0.3  # of a potential's logarithm
_WINDOW_STEPS = 5


def with_flat_tables(structure: FhhmmDefinition) -> FhhmmDefinition:
    """Links and hierarchies that have no numbers get even ones."""
    space, document = Space(structure.factors), structure.model_dump(exclude_unset=True)

    def fill(link: dict[str, object], source: str, width: int) -> None:
        if link.get("table") is None and link.get("potential") is None:
            link["potential"] = [[1.0] * width] * len(look_up(space.levels, source, "links").states)

    for link in document.get("links", []):
        fill(link, link["from"], len(look_up(space.levels, link["to"], "links").states))
    for channel in document.get("channels", []):
        for link in channel["links"]:
            fill(link, link["from"], len(channel["states"]))
    for factor, given, levels in zip(document["factors"], structure.factors, space.trees, strict=True):
        if given.hierarchy and given.hierarchy.moves is None:
            factor["hierarchy"] = even_hierarchy(levels).model_dump() | given.hierarchy.model_dump(
                exclude_defaults=True
            )
    return FhhmmDefinition.model_validate(document)


def alike_states(chain: Chain, sequences: Sequences) -> dict[int, bool]:
    """The factors with two states that the readings treat the same, and whether all their states are so."""
    found = {}
    tables = [chain.emissions[column] for column in np.flatnonzero(sequences.is_read)]
    for factor, size in enumerate(chain.space.shape):
        rows = [np.moveaxis(t, factor + 1, 0).reshape(size, -1) for t in tables if t.shape[factor + 1] > 1]
        kinds = len(np.unique(np.hstack([np.zeros((size, 1)), *rows]).round(9), axis=0))
        if kinds < size:
            found[factor] = kinds == 1
    return found


def is_unnamed(chain: Chain, factor: int) -> bool:
    """Whether the links would mean the same in any order of the factor's states."""
    ends = [(end, e.potential) for e in chain.transition.links for end in (e.source, e.target)]
    ends += [pair for each in chain.channels for pair in zip(each.sources, each.potentials, strict=True)]
    leaf = chain.space.leaves[factor]
    return all(end is leaf and potential.all() for end, potential in ends if end.factor == factor)


def jittered(chain: Chain, factors: Collection[int], rng: np.random.Generator) -> Chain:
    """Near enough to the given values that states keep their meaning."""

    def shaken(potential: Floats, *ends: Level) -> Floats:
        is_touched = any(end.factor in factors for end in ends)
        return potential * rng.lognormal(0, _NOISE * is_touched, potential.shape)

    links = [
        link.potential if number in chain.trees else shaken(link.potential, link.source, link.target)
        for number, link in enumerate(chain.transition.links)
    ]
    channels = [list(map(shaken, each.potentials, each.sources)) for each in chain.channels]
    return _with_potentials(chain, links, channels)


def seeded(chain: Chain, factors: Collection[int], readings: Ints, rng: np.random.Generator) -> Chain:
    """Each state of these factors begins as a likeness of a few steps somewhere, and tends to persist."""
    windows = {
        level.name: rng.integers(len(readings), size=len(level.states))
        for level in chain.space.levels.values()
        if level.factor in factors
    }
    channels = []
    for channel, column in zip(chain.channels, readings.T, strict=False):
        size, potentials = len(channel.states), channel.potentials.copy()
        usual = conditional(np.bincount(column[column != MISSING], minlength=size).astype(float) + 1)
        for number, source in enumerate(channel.sources):
            if source.name in windows:
                seen = [column[first : first + _WINDOW_STEPS] for first in windows[source.name]]
                counts = np.array([np.bincount(each[each != MISSING], minlength=size) for each in seen])
                likeness = conditional(counts + _WINDOW_STEPS * usual) ** (1 / len(channel.sources))
                potentials[number] = np.sign(potentials[number]) * likeness
        channels.append(potentials)
    return jittered(_with_potentials(chain, _persistent(chain, factors), channels), factors, rng)


def exchanged(chain: Chain, shares: Mapping[int, Floats], rng: np.random.Generator) -> Chain:
    """Each of two factors takes the other's part in the readings: its busiest states, or twins of them."""
    leaves, orders = [chain.space.leaves[factor] for factor in shares], []
    for leaf, others in zip(leaves, reversed([*shares.values()]), strict=True):
        twins = rng.choice(len(others), len(leaf.states), p=others)
        orders.append(np.r_[np.argsort(-others), twins][: len(leaf.states)])
    channels = []
    for channel in chain.channels:
        channels.append(potentials := channel.potentials.copy())
        if all(leaf in channel.sources for leaf in leaves):
            first, second = map(channel.sources.index, leaves)
            potentials[first], potentials[second] = (
                potentials[second][orders[0]],
                potentials[first][orders[1]],
            )
    return _with_potentials(chain, _persistent(chain, shares), channels)


def spare_states(chain: Chain, factor: int, shares: Floats) -> Longs:
    """In order of how little merging each with its likest would lose."""
    leaf, distances = chain.space.leaves[factor], np.zeros((len(shares),) * 2)
    for channel in chain.channels:
        if leaf in channel.sources:
            roots = np.sqrt(conditional(chain.space.marginal(channel.table, leaf).T))
            distances += 1 - roots @ roots.T
    np.fill_diagonal(distances, np.inf)
    return np.argsort((distances / np.add.outer(1 / shares, 1 / shares)).min(axis=1))


def reindexed(chain: Chain, factor: int, order: Longs, like: Chain | None = None) -> Chain:
    """State `i` of the factor becomes a copy of its state `order[i]`. `like` has room for any more states."""
    like, leaf = like or chain, chain.space.leaves[factor]
    shares = 1 / np.bincount(order)[order]
    links = []
    for link in chain.transition.links:
        potential = link.potential[order] if link.source is leaf else link.potential
        links.append(potential[:, order] * shares if link.target is leaf else potential)
    channels = [
        [
            rows[order] if source is leaf else rows
            for source, rows in zip(e.sources, e.potentials, strict=True)
        ]
        for e in chain.channels
    ]
    initial = chain.initial.take(order, factor) * like.space.along(factor, shares)
    moved = _with_potentials(like, links, channels, chain.transition.weights.take(order, factor))
    return replace(moved, initial=initial)


def _persistent(chain: Chain, factors: Collection[int]) -> list[Floats]:
    """The links' potentials, with these factors' own moves, unless they are a hierarchy's, made sticky."""
    links = [link.potential for link in chain.transition.links]
    for number, link in enumerate(chain.transition.links):
        if link.source is link.target and link.source.factor in factors and number not in chain.trees:
            links[number] = np.sign(link.potential) * (
                1 + 4 * len(link.potential) * np.eye(len(link.potential))
            )
    return links


def _with_potentials(
    chain: Chain, links: Sequence[Floats], channels: Sequence[list[Floats]], weights: Floats | None = None
) -> Chain:
    old = chain.transition
    changed = [replace(link, potential=potential) for link, potential in zip(old.links, links, strict=True)]
    return replace(
        chain,
        transition=Transition(old.wiring, changed, old.weights if weights is None else weights),
        channels=[replace(each, potentials=p) for each, p in zip(chain.channels, channels, strict=True)],
    )
