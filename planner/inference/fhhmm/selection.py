"""Find an FHHMM's factors, their numbers of states and their hierarchies from readings alone.

Factors move independently, and every channel reads them all.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from time import monotonic

import numpy as np

from planner.arrays import Ints
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.inference.core.examples import MISSING
from planner.inference.core.names import States
from planner.inference.core.tables import conditional
from planner.inference.fhhmm.chain import Chain, read_chain, write_chain
from planner.inference.fhhmm.counting import Sequences
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.learning import Learner
from planner.inference.fhhmm.starts import jittered, reindexed, with_flat_tables
from planner.inference.learning.held_out import (
    HELD_OUT_EVERY,
    Shape,
    Trial,
    described,
    for_choosing,
    has_stalled,
    hidden_names,
    simplest_good,
)
from planner.inference.options import LearningOptions
from planner.inference.results import HiddenState, LearningReport

_MAX_FACTORS, _MAX_FACTOR_STATES, _MAX_JOINT_STATES = 3, 12, 64  # when they are to be chosen
_MAX_LEAVES = 1000
_MAX_CHOOSING_STEPS = 12_000
_BLOCKS, _SHORTEST_BLOCK, _LONGEST_BLOCK = 60, 10, 200
_CHOOSING_SHARE = 0.75  # of the time limit


def discover_fhhmm(
    channels: Mapping[str, States],
    sequences: Sequence[Ints],
    shapes: list[Shape] | None,
    step_s: int,
    options: LearningOptions,
) -> tuple[FhhmmDefinition, LearningReport]:
    """Without `shapes`, they are chosen on a part of the readings, and the choice then learns from all."""
    learner = Learner(Sequences(sequences), options, monotonic() + options.time_limit_s)
    candidates, notes = [], []
    if shapes:
        run = learner.learn(read_chain(_blank(channels, shapes))[0])
    else:
        choice = _Choice(channels, sequences, options)
        chosen = choice.make()
        shapes, run = chosen.shapes, learner.best_of([chosen.model])
        candidates = described(choice.trials, chosen, len(choice.held_out.readings))
        if choice.was_hurried:
            notes.append(
                "The time limit cut the choice of hidden states short; raise time_limit_s to try more."
            )
    definition = write_chain(run.model, _blank(channels, shapes)).model_copy(update={"step_s": step_s})
    steps, meanings = len(learner.sequences.readings), list(_meanings(run.model, learner.sequences))
    return definition, LearningReport(steps, run.converged, run.log_likelihoods, notes, candidates, meanings)


class _Choice:
    def __init__(
        self, channels: Mapping[str, States], sequences: Sequence[Ints], options: LearningOptions
    ) -> None:
        blocks = _blocks(sequences)
        self.held_out = Sequences(blocks[1::HELD_OUT_EVERY])
        seen = Sequences([block for number, block in enumerate(blocks) if number % HELD_OUT_EVERY != 1])
        self._deadline = monotonic() + _CHOOSING_SHARE * options.time_limit_s
        self._learner = Learner(seen, for_choosing(options), self._deadline)
        self._channels, self.trials, self.was_hurried = channels, list[Trial[Chain]](), False

    def make(self) -> Trial[Chain]:
        self._try([(1,)], self._learner.best_of([self._start([(1,)])]).model)
        for count in range(1, _MAX_FACTORS + 1):
            # Each number of factors gets a share of the time, and so do the hierarchies.
            self._learner.deadline = monotonic() + (self._deadline - monotonic()) / (
                _MAX_FACTORS + 1.5 - count
            )
            self._grow(count)
            self.was_hurried |= monotonic() > self._learner.deadline
            if len(simplest_good(self.trials).shapes) < count or monotonic() > self._deadline:
                break
        self._learner.deadline = self._deadline
        flat = chosen = simplest_good(self.trials)
        for factor, (size,) in enumerate(flat.shapes):
            rivals = [chosen]
            for groups in (groups for groups in range(2, size) if size % groups == 0):
                shapes = [*chosen.shapes[:factor], (groups, size // groups), *chosen.shapes[factor + 1 :]]
                rivals.append(self._try(shapes, self._as_hierarchies(flat.model, shapes)))
            chosen = simplest_good(rivals)
        return chosen

    def _grow(self, count: int) -> None:
        """Split one state at a time, for as long as the held-out readings gain by it."""
        learner, shapes = self._learner, [(2,)] * count
        grown = [self._try(shapes, learner.learn(self._start(shapes)).model)]
        while not has_stalled(grown) and monotonic() < learner.deadline:
            if not (starts := list(self._splits(grown[-1].model))):
                break
            run = learner.escaped(learner.best_of(starts), range(count), patience=1)
            chain = learner.ranked(run.model, range(count))
            grown.append(self._try([(size,) for size in chain.space.shape], chain))

    def _splits(self, chain: Chain) -> Iterator[Chain]:
        learner, sizes = self._learner, chain.space.shape
        visits = learner.sequences.counts(chain).departures
        for factor, size in enumerate(sizes):
            larger = [(each + (number == factor),) for number, each in enumerate(sizes)]
            if size < _MAX_FACTOR_STATES and prod(map(prod, larger)) <= _MAX_JOINT_STATES:
                like, busiest = (
                    self._start(larger),
                    np.argsort(-chain.space.marginal(visits, chain.space.leaves[factor])),
                )
                for state in busiest[: -(-learner.options.restarts // len(sizes))]:
                    yield jittered(reindexed(chain, factor, np.r_[:size, state], like), [factor], learner.rng)

    def _as_hierarchies(self, flat: Chain, shapes: list[Shape]) -> Chain:
        like, own = self._start(shapes), [link.potential for link in flat.transition.links]
        channels = [
            replace(a, potentials=b.potentials) for a, b in zip(like.channels, flat.channels, strict=True)
        ]
        loose = replace(like, initial=flat.initial, channels=channels, trees={})
        loose = loose.with_links({n: own[link.source.factor] for n, link in enumerate(like.transition.links)})
        return self._learner.grouped(loose, like.trees).model

    def _start(self, shapes: Sequence[Shape]) -> Chain:
        return read_chain(_blank(self._channels, shapes))[0]

    def _try(self, shapes: Sequence[Shape], chain: Chain) -> Trial[Chain]:
        per_state = sum(len(states) - 1 for states in self._channels.values())
        parameters = sum(prod(shape) * (per_state + shape[-1] + len(shape)) for shape in shapes)
        self.trials.append(
            Trial(list(shapes), chain, parameters, self.held_out.counts(chain).log_likelihoods)
        )
        return self.trials[-1]


def _blocks(sequences: Sequence[Ints]) -> list[Ints]:
    """Neighbouring steps are alike, so whole stretches are held out. Long tables give an even sample."""
    length = min(max(sum(map(len, sequences)) // _BLOCKS, _SHORTEST_BLOCK), _LONGEST_BLOCK)
    blocks = [part for each in sequences for part in np.array_split(each, max(1, len(each) // length))]
    blocks = [block for block in blocks if (block != MISSING).any()]
    if len(blocks) < 2 * HELD_OUT_EVERY:
        raise InvalidInputError(
            "file: it has too few steps to choose the hidden states; give them as factors"
        )
    count = min(len(blocks), len(blocks) * _MAX_CHOOSING_STEPS // sum(map(len, blocks)))
    return [blocks[number] for number in np.linspace(0, len(blocks) - 1, count).round().astype(int)]


def _blank(channels: Mapping[str, States], shapes: Sequence[Shape]) -> FhhmmDefinition:
    """In a hierarchy, the state `s2_1` is the first of the group `s2`."""
    names, factors = hidden_names(len(shapes), list(channels)), list[dict[str, object]]()
    for name, shape in zip(names, shapes, strict=True):
        if prod(shape) > _MAX_LEAVES:
            raise TooLargeError(f"factors: each may have {_MAX_LEAVES:,} states")
        paths = list(product(*(range(1, size + 1) for size in shape)))
        levels = []
        for depth in range(1, len(shape)):
            groups: dict[str, list[str]] = {}
            for path in paths:
                groups.setdefault(_state_name(path[:depth]), []).append(_state_name(path))
            levels.append({"name": f"{name}_level{depth}", "groups": groups})
        factors.append({"name": name, "states": list(map(_state_name, paths)), "levels": levels})
        factors[-1]["hierarchy"] = {} if levels else None
    sources = [{"from": name} for name in names]
    document = {
        "kind": "fhhmm",
        "factors": factors,
        "links": [
            {"from": n, "to": n, "dynamic": True} for n, s in zip(names, shapes, strict=True) if len(s) == 1
        ],
        "channels": [
            {"name": name, "states": list(states), "borders": states.borders or None, "links": sources}
            for name, states in channels.items()
        ],
    }
    return with_flat_tables(parse(FhhmmDefinition, document))


def _state_name(path: Sequence[int]) -> str:
    return "s" + "_".join(map(str, path))


def _meanings(chain: Chain, sequences: Sequences) -> Iterator[HiddenState]:
    counts = sequences.counts(chain)
    for leaf in chain.space.leaves:
        shares = conditional(chain.space.marginal(counts.departures + 1e-9, leaf))
        likeliest = {
            channel.name: np.array(list(channel.states))[
                chain.space.marginal(seen, leaf).argmax(axis=0)
            ].tolist()
            for channel, seen in zip(chain.channels, counts.channels, strict=True)
        }
        for state, number in leaf.states.items():
            yield HiddenState(
                leaf.name, state, shares[number], {n: each[number] for n, each in likeliest.items()}
            )
