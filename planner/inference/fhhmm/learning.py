"""Learn an FHHMM's potentials and hierarchies by expectation maximisation."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import combinations, cycle, islice
from time import monotonic

import numpy as np

from planner.inference.core.tables import conditional
from planner.inference.fhhmm.chain import Chain
from planner.inference.fhhmm.counting import Counts, Sequences
from planner.inference.fhhmm.hierarchy import Tree
from planner.inference.fhhmm.maximisation import imagined_counts, improved
from planner.inference.fhhmm.sequences import check_length
from planner.inference.fhhmm.starts import (
    alike_states,
    exchanged,
    is_unnamed,
    jittered,
    reindexed,
    seeded,
    spare_states,
)
from planner.inference.learning.iteration import Run, best_run
from planner.inference.options import LearningOptions

_RESEEDED_SHARE = 0.25
_LEAST_GAIN = 1e-3  # in the log-likelihood of each step


class Learner:
    def __init__(self, sequences: Sequences, options: LearningOptions, deadline: float) -> None:
        self.sequences, self.options, self.deadline = sequences, options, deadline
        self.rng = np.random.default_rng(options.seed)

    def learn(self, start: Chain) -> Run[Chain]:
        """From the given values or, where they do not tell states apart, from the best of several."""
        check_length(start, len(self.sequences.readings), arrays=8)
        if not (alike := alike_states(start, self.sequences)):
            return self.best_of([start])
        blank = [factor for factor, is_blank in alike.items() if is_blank]
        # Which state belongs in which group shows only in the moves, so those are first learned freely.
        unplaced = {
            number: tree
            for number, tree in start.trees.items()
            if (factor := tree.tiers[0].level.factor) in blank and is_unnamed(start, factor)
        }
        loose = replace(start, trees={n: tree for n, tree in start.trees.items() if n not in unplaced})
        loose = loose.with_links({n: np.ones_like(tree.table) for n, tree in unplaced.items()})
        run = self.best_of(self._starts(loose, blank, alike))
        free = [f for f in blank if is_unnamed(loose, f) and loose.space.shape[f] > 1]
        run = self.escaped(run, free)
        run.model = self.ranked(run.model, free)
        return self.grouped(run.model, unplaced) if unplaced else run

    def best_of(self, starts: Iterable[Chain]) -> Run[Chain]:
        def improve(pair: tuple[Chain, Counts]) -> tuple[tuple[Chain, Counts], float]:
            chain, imagined = pair
            counts = self.sequences.counts(chain)
            return (improved(chain, counts, imagined), imagined), float(counts.log_likelihoods.sum())

        pairs = ((start, imagined_counts(start, self.options.pseudo_count)) for start in starts)
        run = best_run(pairs, improve, len(self.sequences.readings), self.options, self.deadline)
        return Run(run.model[0], run.log_likelihoods, run.converged)

    def escaped(self, run: Run[Chain], factors: Collection[int], patience: int = 2) -> Run[Chain]:
        """A local optimum often has two states for one thing and one for two, so states are moved."""
        failures = 0
        while factors and failures < patience and monotonic() < self.deadline:
            rival = self.best_of(self._with_a_state_moved(run.model, factors))
            gain = rival.log_likelihoods[-1] - run.log_likelihoods[-1]
            is_better = gain > max(1, _LEAST_GAIN * len(self.sequences.readings))
            run, failures = (rival, 0) if is_better else (run, failures + 1)
        return run

    def _with_a_state_moved(self, chain: Chain, factors: Collection[int]) -> Iterator[Chain]:
        """Two factors change places, one begins afresh, or a spare state becomes the twin of a busy one."""
        visits = self.sequences.counts(chain).departures + 1e-9
        by_factor = {f: conditional(chain.space.marginal(visits, chain.space.leaves[f])) for f in factors}
        for pair in combinations(factors, 2):
            if chain.space.shape[pair[0]] != chain.space.shape[pair[1]]:
                yield jittered(exchanged(chain, {f: by_factor[f] for f in pair}, self.rng), pair, self.rng)
        for factor in islice(cycle(factors), self.options.restarts):
            shares = by_factor[factor].copy()
            if len(shares) < 3 or self.rng.random() < _RESEEDED_SHARE:
                yield seeded(chain, [factor], self.sequences.readings, self.rng)
                continue
            order, spare = np.arange(len(shares)), self.rng.choice(spare_states(chain, factor, shares)[:3])
            shares[spare] = 0
            order[spare] = self.rng.choice(order, p=conditional(shares))
            yield jittered(reindexed(chain, factor, order), [factor], self.rng)

    def grouped(self, chain: Chain, trees: dict[int, Tree]) -> Run[Chain]:
        """Turn these free links into hierarchies, with the states at the leaves that suit them."""
        counts, fitted = self.sequences.counts(chain).links, {}
        for number, tree in trees.items():
            moves = counts[number] + 1 / counts[number].size
            order = tree.arrangement(moves, self.rng, self.deadline)
            groups = tree.tiers[max(len(tree.tiers) - 2, 0)].level.of_leaf
            for group in np.unique(groups):
                order[groups == group] = np.sort(order[groups == group])
            chain = reindexed(chain, tree.tiers[0].level.factor, order)
            fitted[number] = tree.improved(moves[np.ix_(order, order)])
        chain = chain.with_links({number: tree.table for number, tree in fitted.items()})
        return self.best_of([replace(chain, trees=chain.trees | fitted)])

    def ranked(self, chain: Chain, factors: Iterable[int]) -> Chain:
        """With these factors' states in order of how late in their lists they put the readings."""
        counts, ranked = self.sequences.counts(chain).channels, chain
        for leaf in (chain.space.leaves[factor] for factor in factors):
            ranks = np.zeros(len(leaf.states))
            for channel, seen in zip(chain.channels, counts, strict=True):
                if leaf in channel.sources:
                    ranks += conditional(chain.space.marginal(seen, leaf).T) @ np.linspace(0, 1, len(seen))
            ranked = reindexed(ranked, leaf.factor, np.argsort(ranks))
        return ranked

    def _starts(self, chain: Chain, blank: Collection[int], alike: Collection[int]) -> Iterator[Chain]:
        if not blank:
            yield chain
        for _ in range(self.options.restarts):
            yield jittered(
                seeded(chain, blank, self.sequences.readings, self.rng), {*alike} - {*blank}, self.rng
            )
