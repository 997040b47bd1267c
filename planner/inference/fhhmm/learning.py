"""Learn an FHHMM's potentials by expectation maximisation. With one factor this is Baum–Welch."""

from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

import numpy as np

from planner.arrays import Floats, Ints
from planner.inference.fhhmm.chain import Chain
from planner.inference.fhhmm.channels import Channel, rescaled
from planner.inference.fhhmm.sequences import check_length, filter_readings, look_ahead
from planner.inference.fhhmm.transition import Transition
from planner.inference.learning import MISSING, LearningOptions, LearningReport, has_converged
from planner.inference.tables import ratio


def learn_chain(
    start: Chain, sequences: Sequence[Ints], options: LearningOptions
) -> tuple[Chain, LearningReport]:
    """Zeros stay zero. Without a pseudo-count, the likelihood never falls."""
    deadline, steps = monotonic() + options.time_limit_s, sum(map(len, sequences))
    check_length(start, steps, arrays=8)
    chain, log_likelihoods = start, list[float]()
    while len(log_likelihoods) < options.max_iterations and not has_converged(
        log_likelihoods, steps, options
    ):
        chain, log_likelihood = _improve(chain, start, sequences, options.pseudo_count)
        log_likelihoods.append(log_likelihood)
        if monotonic() > deadline:
            break
    return chain, LearningReport(steps, has_converged(log_likelihoods, steps, options), log_likelihoods)


def _improve(
    chain: Chain, start: Chain, sequences: Sequence[Ints], pseudo_count: float
) -> tuple[Chain, float]:
    """A better chain, and the log-likelihood of this one."""
    transition, log_likelihood = chain.transition, 0.0
    posteriors, leaving, arriving = [], [], []
    for number, readings in enumerate(sequences):
        filtered = filter_readings(chain, readings, f"sequences[{number}]")
        ahead = look_ahead(chain, filtered)
        posteriors.append(filtered.beliefs * ahead)
        leaving.append(filtered.beliefs[:-1] * transition.departure)
        arriving.append(filtered.surprises[1:] * ahead[1:] * transition.weights)
        log_likelihood += filtered.log_likelihood
    counts = transition.wiring.link_counts(
        transition.links, np.concatenate(leaving), np.concatenate(arriving)
    )
    occupancy = np.sum([posterior[:-1].sum(axis=0) for posterior in posteriors], axis=0)
    imagined = np.full(chain.space.shape, pseudo_count / chain.space.size)
    initial = np.sum([posterior[0] for posterior in posteriors], axis=0) + pseudo_count * start.initial
    posterior, readings = np.concatenate(posteriors), np.concatenate(sequences)
    channels = [
        _improve_channel(channel, posterior, readings[:, column], imagined)
        for column, channel in enumerate(chain.channels)
    ]
    transition = _improve_links(transition, counts, occupancy, imagined)
    return Chain(chain.space, initial / initial.sum(), transition, channels), log_likelihood


def _improve_links(
    transition: Transition, counts: list[Floats], occupancy: Floats, imagined: Floats
) -> Transition:
    """Scale each link in turn by its counts over those that the same occupancy would give."""
    wiring, links = transition.wiring, list(transition.links)
    even = Transition(wiring, [replace(e, potential=np.sign(e.potential)) for e in links], transition.weights)
    extras = even.expected_counts(imagined)
    for number, link in enumerate(transition.links):
        predicted = transition.expected_counts(occupancy + imagined)[number]
        scale = ratio(counts[number] + extras[number], predicted)
        links[number] = replace(link, potential=rescaled(link.potential, scale, predicted > 0))
        transition = Transition(wiring, links.copy(), transition.weights)
    return transition


def _improve_channel(channel: Channel, posterior: Floats, readings: Ints, imagined: Floats) -> Channel:
    even = replace(channel, potentials=[np.sign(potential) for potential in channel.potentials])
    counts, is_read = even.table * channel.own(imagined), readings != MISSING
    np.add.at(counts, readings[is_read], channel.own(posterior)[is_read])
    pairs = [channel.pair(number, counts) for number in range(len(channel.sources))]
    return channel.moved_towards(pairs, counts.sum(axis=0))
