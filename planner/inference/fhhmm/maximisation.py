"""The maximisation step: a chain that makes the expected counts likelier. One factor gives Baum–Welch."""

from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.inference.core.tables import ratio
from planner.inference.fhhmm.chain import Chain
from planner.inference.fhhmm.channels import Channel, rescaled
from planner.inference.fhhmm.counting import Counts
from planner.inference.fhhmm.hierarchy import Tree
from planner.inference.fhhmm.transition import Transition


def imagined_counts(chain: Chain, pseudo_count: float) -> Counts:
    """Spread evenly over all that the chain allows. Zeros stay zero, so these serve every iteration."""
    visits, old = np.full(chain.space.shape, pseudo_count / chain.space.size), chain.transition
    moves = Transition(
        old.wiring, [replace(e, potential=np.sign(e.potential)) for e in old.links], old.weights
    )
    channels = [replace(each, potentials=list(map(np.sign, each.potentials))) for each in chain.channels]
    readings = [channel.table * channel.own(visits) for channel in channels]
    return Counts(pseudo_count * chain.initial, visits, moves.expected_counts(visits), readings, np.zeros(0))


def improved(chain: Chain, counts: Counts, imagined: Counts) -> Chain:
    """Without a pseudo-count, the likelihood never falls."""
    initial = counts.starts + imagined.starts
    readings = map(np.add, counts.channels, imagined.channels)
    channels = [_channel(*each) for each in zip(chain.channels, readings, strict=True)]
    transition, trees = _links(chain, counts, imagined)
    return Chain(chain.space, initial / initial.sum(), transition, channels, trees)


def _links(chain: Chain, counts: Counts, imagined: Counts) -> tuple[Transition, dict[int, Tree]]:
    """Scale each link in turn by its counts over those that the same departures would give."""
    transition, trees = chain.transition, dict(chain.trees)
    wiring, links = transition.wiring, list(transition.links)
    for number, link in enumerate(transition.links):
        wanted = counts.links[number] + imagined.links[number]
        predicted = transition.expected_counts(counts.departures + imagined.departures)[number]
        if number in trees:
            trees[number] = trees[number].improved(wanted + _rejected(trees[number].table, predicted))
            potential = trees[number].table
        else:
            potential = rescaled(link.potential, ratio(wanted, predicted), predicted > 0)
        links[number] = replace(link, potential=potential)
        transition = Transition(wiring, links.copy(), transition.weights)
    return transition, trees


def _rejected(proposed: Floats, predicted: Floats) -> Floats:
    """Think of a hierarchy as proposing moves until the other links accept one. These are the ones refused.

    With them counted too, the hierarchy can be fitted as if it were alone. If it is alone, there are none.
    """
    attempts = ratio(predicted, proposed).max(axis=1, keepdims=True)
    return (attempts * proposed - predicted).clip(0)


def _channel(channel: Channel, counts: Floats) -> Channel:
    pairs = [channel.pair(number, counts) for number in range(len(channel.sources))]
    return channel.moved_towards(pairs, counts.sum(axis=0))
