"""The expectation step: how often a chain expects each state, move and reading in some sequences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, offsets
from planner.inference.core.examples import MISSING
from planner.inference.definition import MAX_ENTRIES
from planner.inference.fhhmm.chain import Chain
from planner.inference.fhhmm.sequences import filter_readings, look_ahead
from planner.inference.fhhmm.transition import DENSE_STATES


class Counts(NamedTuple):
    starts: Floats  # of each joint state at a sequence's first step
    departures: Floats  # and at every step but the last
    links: list[Floats]  # by the states of each link's ends
    channels: list[Floats]  # by reading and joint state, of the factors that each channel reads
    log_likelihoods: Floats  # of each sequence


class Sequences:
    """Serves any chain whose first readable variables are those of the readings' columns."""

    def __init__(self, sequences: Sequence[Ints]) -> None:
        self.each, self.readings = sequences, np.concatenate(sequences)
        self._first = offsets([len(each) for each in sequences])
        self.is_read = (self.readings != MISSING).any(axis=0)

    def counts(self, chain: Chain) -> Counts:
        entries = chain.space.size * sum(map(len, chain.readable.values()))
        if chain.space.size <= DENSE_STATES and entries <= MAX_ENTRIES:
            return self._with_matrix(chain)
        return self._link_by_link(chain)

    def _with_matrix(self, chain: Chain) -> Counts:
        from planner.kernels.markov import count_expected  # numba is slow to import

        shape, size = chain.space.shape, chain.space.size
        tables = chain.emissions[: self.readings.shape[1]]
        first_rows = offsets([len(table) for table in tables])
        emissions = np.empty((first_rows[-1], *shape))
        for table, row in zip(tables, first_rows, strict=False):
            emissions[row : row + len(table)] = table
        rows = np.where(self.readings == MISSING, MISSING, self.readings + first_rows[:-1].astype(np.int32))
        starts, pairs, emitted = np.zeros(size), np.zeros((size, size)), np.zeros((len(emissions), size))
        logs, initial, moves = np.zeros(len(self.each)), chain.initial.flatten(), chain.transition.matrix()
        impossible = count_expected(
            rows, self._first, initial, moves, emissions.reshape(-1, size), starts, pairs, emitted, logs
        )
        if impossible >= 0:
            return self._link_by_link(chain)  # which names the reading
        by_channel = np.split(emitted.reshape(-1, *shape), first_rows[1:])
        return Counts(
            starts.reshape(shape),
            pairs.sum(axis=1).reshape(shape),
            chain.transition.by_link(pairs),
            [channel.own(counts) for channel, counts in zip(chain.channels, by_channel, strict=False)],
            logs,
        )

    def _link_by_link(self, chain: Chain) -> Counts:
        transition, logs = chain.transition, []
        posteriors, leaving, arriving = [], [], []
        for number, readings in enumerate(self.each):
            filtered = filter_readings(chain, readings, f"sequences[{number}]")
            ahead = look_ahead(chain, filtered)
            posteriors.append(filtered.beliefs * ahead)
            leaving.append(filtered.beliefs[:-1] * transition.departure)
            arriving.append(filtered.surprises[1:] * ahead[1:] * transition.weights)
            logs.append(filtered.log_likelihood)
        posterior, by_channel = np.concatenate(posteriors), []
        for channel, readings in zip(chain.channels, self.readings.T, strict=False):
            by_channel.append(np.zeros(channel.table.shape))
            np.add.at(
                by_channel[-1], readings[readings != MISSING], channel.own(posterior)[readings != MISSING]
            )
        return Counts(
            np.sum([each[0] for each in posteriors], axis=0),
            np.sum([each[:-1].sum(axis=0) for each in posteriors], axis=0),
            transition.wiring.link_counts(
                transition.links, np.concatenate(leaving), np.concatenate(arriving)
            ),
            by_channel,
            np.array(logs),
        )
