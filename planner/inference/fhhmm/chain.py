"""An FHHMM's numbers, read from its JSON form and written back to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.names import States, look_up, numbered
from planner.inference.core.tables import conditional, read_link, read_table, read_weights
from planner.inference.definition import MAX_ENTRIES
from planner.inference.fhhmm.channels import Channel, read_channel
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.hierarchy import Tree, read_tree
from planner.inference.fhhmm.paper import fit_unrolled
from planner.inference.fhhmm.space import Link, Space
from planner.inference.fhhmm.stationary import fit_stationary, leading_vector, long_run
from planner.inference.fhhmm.transition import Transition, Wiring
from planner.inference.flattened.links import stated_joint
from planner.inference.results import PotentialFit


@dataclass(frozen=True, eq=False)
class Chain:
    space: Space
    initial: Floats
    transition: Transition
    channels: list[Channel]
    trees: dict[int, Tree]  # the hierarchies, by the number of the link that each stands for

    @cached_property
    def readable(self) -> dict[str, States]:
        """The states of all that a reading may name: the channels, and then the hidden variables."""
        hidden = {name: level.states for name, level in self.space.levels.items()}
        return {channel.name: channel.states for channel in self.channels} | hidden

    @cached_property
    def emissions(self) -> list[Floats]:
        """In the order of `readable`, each reading's chance in each joint state."""
        hidden = [self.space.along(each.factor, each.membership.T) for each in self.space.levels.values()]
        return [channel.table for channel in self.channels] + hidden

    def long_run(self) -> Floats:
        return leading_vector(self.transition.advance, np.ones(self.space.shape))

    def with_links(self, potentials: Mapping[int, Floats]) -> Self:
        old = self.transition
        links = [replace(e, potential=potentials.get(n, e.potential)) for n, e in enumerate(old.links)]
        return replace(self, transition=Transition(old.wiring, links, old.weights))


def read_chain(definition: FhhmmDefinition) -> tuple[Chain, PotentialFit | None]:
    space, report = Space(definition.factors), None
    numbered([*space.levels, *(channel.name for channel in definition.channels)], "channels and factors")
    _check_size(definition, space)
    links, tabled = _read_links(definition, space)
    trees = {}
    for factor, levels in zip(definition.factors, space.trees, strict=True):
        if factor.hierarchy:
            trees[len(links)] = tree = read_tree(levels, factor.hierarchy)
            links.append(Link(levels[-1], levels[-1], True, tree.table))
    wiring, initial = Wiring(space, links), _read_initial(definition, space)
    stated = {
        number: _read_distribution(
            factor.probabilities, space.shape[number], f"factor {factor.name!r}: probabilities"
        )
        for number, factor in enumerate(definition.factors)
        if factor.probabilities is not None
    }
    own = {
        e.source.factor: conditional(e.potential)
        for e in links
        if e.source is e.target and e.source in space.leaves
    }
    are_apart = len(own) == len(links) == len(space.shape) and not definition.weights
    if stated or (tabled and not are_apart):
        if definition.weights:
            raise InvalidInputError("weights: they go with potentials only, not with tables or probabilities")
        marginals = {factor: long_run(moves) for factor, moves in own.items()} | stated
        joints = {number: _pair(links[number], label, marginals, space) for number, label in tabled.items()}
        at_leaves = {
            end.factor for n in tabled for end in (links[n].source, links[n].target) if end in space.leaves
        }
        unheld = {factor: marginal for factor, marginal in stated.items() if factor not in at_leaves}
        if definition.fit.method == "paper" and joints:
            transition, steady, report = fit_unrolled(wiring, links, joints, marginals, definition.fit)
        else:
            transition, steady, report = fit_stationary(wiring, links, joints, unheld)
    else:
        weights = read_weights([definition.weights or [1.0] * space.size], 1, space.size, "weights")
        transition = Transition(wiring, links, weights.reshape(space.shape) / (weights.max() or 1))
        _check_moves(transition, transition.arrival)
        if initial is not None and not any(
            len(c.links) > 1 and any(e.table for e in c.links) for c in definition.channels
        ):
            steady = initial
        elif are_apart:
            steady = space.product([long_run(own[factor]) for factor in range(len(space.shape))])
        else:
            steady = leading_vector(transition.advance, np.ones(space.shape))
    initial = steady if initial is None else initial
    _check_moves(transition, initial)
    channels = [read_channel(channel, space, steady) for channel in definition.channels]
    return Chain(space, initial, transition, channels, trees), report


def write_chain(chain: Chain, like: FhhmmDefinition) -> FhhmmDefinition:
    """The JSON form with hierarchies and potentials, which needs no fit."""
    document = like.model_dump(include={"kind", "name", "step_s"})
    document["factors"] = [factor.model_dump(include={"name", "states", "levels"}) for factor in like.factors]
    for tree in chain.trees.values():
        document["factors"][tree.tiers[0].level.factor]["hierarchy"] = tree.written()
    document["links"] = [
        {
            "from": e.source.name,
            "to": e.target.name,
            "dynamic": e.is_dynamic,
            "potential": e.potential.tolist(),
        }
        for number, e in enumerate(chain.transition.links)
        if number not in chain.trees
    ]
    document["channels"] = [
        {
            "name": channel.name,
            "states": list(channel.states),
            "borders": channel.states.borders or None,
            "links": [
                {"from": source.name, "potential": potential.tolist()}
                for source, potential in zip(channel.sources, channel.potentials, strict=True)
            ],
        }
        for channel in chain.channels
    ]
    # Otherwise readings may begin at any time, and not only when the sequences learned from began.
    if like.initial or like.factors[0].initial:
        document["initial"] = chain.initial.ravel().tolist()
    if np.ptp(chain.transition.weights):
        document["weights"] = chain.transition.weights.ravel().tolist()
    return FhhmmDefinition.model_validate(document)


def _check_size(definition: FhhmmDefinition, space: Space) -> None:
    entries = 0
    for channel in definition.channels:
        factors = {look_up(space.levels, e.source, f"channel {channel.name!r}").factor for e in channel.links}
        entries += len(channel.states) * prod(space.shape[factor] for factor in factors)
        if entries > MAX_ENTRIES:
            raise TooLargeError(
                f"channel {channel.name!r} takes the model past {MAX_ENTRIES:,} probabilities"
            )


def _read_links(definition: FhhmmDefinition, space: Space) -> tuple[list[Link], dict[int, str]]:
    """The links, and the labels of those whose potentials are tables that are yet to be fitted."""
    links, tabled = [], {}
    for number, link in enumerate(definition.links):
        source, target = (look_up(space.levels, end, link.label) for end in (link.source, link.target))
        if source.factor == target.factor and not link.dynamic:
            raise InvalidInputError(
                f'{link.label}: its ends are in one factor; did you mean "dynamic": true?'
            )
        weights = read_link(link, len(source.states), len(target.states), link.label)
        links.append(Link(source, target, link.dynamic, weights))
        if link.table:
            tabled[number] = link.label
    return links, tabled


def _pair(link: Link, label: str, marginals: dict[int, Floats], space: Space) -> Floats:
    ends = []
    for end in (link.source, link.target):
        if end.factor not in marginals:
            raise InvalidInputError(
                f"{label}: a table needs the probabilities of {space.leaves[end.factor].name!r}"
            )
        ends.append(marginals[end.factor] @ end.membership)
    return stated_joint(label, link.potential, ends[0], ends[1], False, "correct it, or give a potential")


def _read_distribution(probabilities: list[float], size: int, where: str) -> Floats:
    return read_table([probabilities], 1, size, where)[0]


def _read_initial(definition: FhhmmDefinition, space: Space) -> Floats | None:
    given = [factor for factor in definition.factors if factor.initial is not None]
    if given and (len(given) < len(space.shape) or definition.initial is not None):
        raise InvalidInputError("initial: give it for every factor, or once for the model, or not at all")
    if given:
        return space.product(
            [_read_distribution(f.initial or [], len(f.states), f"factor {f.name!r}: initial") for f in given]
        )
    if definition.initial is None:
        return None
    return _read_distribution(definition.initial, space.size, "initial").reshape(space.shape)


def _check_moves(transition: Transition, reached: Floats) -> None:
    if not transition.departure.any():
        raise InvalidInputError("links: their zeros allow no move at all")
    if len(stuck := np.argwhere((reached > 0) & (transition.departure == 0))):
        leaves = transition.wiring.space.leaves
        state = {leaf.name: list(leaf.states)[index] for leaf, index in zip(leaves, stuck[0], strict=True)}
        raise InvalidInputError(f"links: their zeros allow no move from {state!s:.300}")
