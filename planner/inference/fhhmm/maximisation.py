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


def improved(chain: Chain, counts: Counts, pseudo_count: float, usual_start: Floats) -> Chain:
    """Zeros stay zero. Without a pseudo-count, the likelihood never falls."""
    imagined = np.full(chain.space.shape, pseudo_count / chain.space.size)
    initial = counts.starts + pseudo_count * usual_start
    channels = [_channel(*each, imagined) for each in zip(chain.channels, counts.channels, strict=True)]
    transition, trees = _links(chain, counts, imagined)
    return Chain(chain.space, initial / initial.sum(), transition, channels, trees)


def _links(chain: Chain, counts: Counts, imagined: Floats) -> tuple[Transition, dict[int, Tree]]:
    """Scale each link in turn by its counts over those that the same departures would give."""
    transition, trees = chain.transition, dict(chain.trees)
    wiring, links = transition.wiring, list(transition.links)
    even = Transition(wiring, [replace(e, potential=np.sign(e.potential)) for e in links], transition.weights)
    for number, (link, extra) in enumerate(
        zip(transition.links, even.expected_counts(imagined), strict=True)
    ):
        wanted = counts.links[number] + extra
        predicted = transition.expected_counts(counts.departures + imagined)[number]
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


def _channel(channel: Channel, counts: Floats, imagined: Floats) -> Channel:
    even = replace(channel, potentials=[np.sign(potential) for potential in channel.potentials])
    counts = counts + even.table * channel.own(imagined)
    pairs = [channel.pair(number, counts) for number in range(len(channel.sources))]
    return channel.moved_towards(pairs, counts.sum(axis=0))
