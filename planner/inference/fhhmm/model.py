"""Ask questions of an FHHMM, by the names of its variables and states."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from time import monotonic
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from planner.arrays import Floats, Ints
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import Document, Id, parse
from planner.inference.core.examples import Example, encode
from planner.inference.core.names import look_up
from planner.inference.definition import MAX_ENTRIES, FlattenedDefinition
from planner.inference.fhhmm import sequences
from planner.inference.fhhmm.chain import read_chain, write_chain
from planner.inference.fhhmm.counting import Sequences
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.learning import Learner
from planner.inference.fhhmm.starts import alike_states
from planner.inference.fhhmm.unrolling import unroll
from planner.inference.options import LearningOptions
from planner.inference.results import Distribution, LearningReport

MAX_STEPS = 1_000_000
# Up to here, one matrix product over all joint states beats summing over short axes.
_MAX_SPREAD_ENTRIES = 100_000
Readings = Annotated[list[Example], Field(min_length=1, max_length=MAX_STEPS)]


class SequenceQuery(Document):
    readings: Readings = Field(
        description="For each step, the states that were read, of channels or of hidden variables."
    )
    task: Literal["filter", "smooth", "predict", "viterbi", "likelihood"] = "filter"
    query: list[Id] | None = Field(None, description="Default: all factors and levels.")
    steps_ahead: Annotated[int, Field(strict=True, ge=1, le=MAX_STEPS)] = Field(1, description="To predict.")


@dataclass(frozen=True)
class SequenceReply:
    """Each list has an entry for each step. For `viterbi`, the likelihood is that of readings and path."""

    log_likelihood: float
    posteriors: dict[str, list[Distribution]] | None = None
    path: dict[str, list[str]] | None = None


class Fhhmm:
    """Safe to use from many threads."""

    def __init__(self, definition: FhhmmDefinition) -> None:
        self.definition = definition
        self.chain, self.fit = read_chain(definition)

    @property
    def states(self) -> dict[str, list[str]]:
        return {name: list(states) for name, states in self.chain.readable.items()}

    @cached_property
    def settled(self) -> Self:
        """The same model, but beginning from its long run whatever `initial` says."""
        if not (self.definition.initial or self.definition.factors[0].initial):
            return self
        settled = copy(self)
        settled.chain = replace(self.chain, initial=self.chain.long_run())
        return settled

    def track(self, query: SequenceQuery | Mapping[str, Any]) -> SequenceReply:
        """Raises `InvalidInputError` at the first reading that the model holds to be impossible."""
        query, chain = parse(SequenceQuery, query), self.chain
        names = dict.fromkeys(query.query or chain.space.levels)
        for name in names:
            look_up(chain.space.levels if query.task == "viterbi" else chain.readable, name, "query")
        readings = self.encode(query.readings)
        steps = query.steps_ahead if query.task == "predict" else len(readings)
        if query.task != "likelihood" and steps * sum(len(chain.readable[n]) for n in names) > MAX_ENTRIES:
            raise TooLargeError(f"the reply would hold over {MAX_ENTRIES:,} probabilities; query less")
        if query.task == "viterbi":
            leaves, log_probability = sequences.viterbi(chain, readings)
            levels = [chain.space.levels[name] for name in names]
            path = {
                e.name: np.array(list(e.states), object)[e.of_leaf[leaves[:, e.factor]]].tolist()
                for e in levels
            }
            return SequenceReply(log_probability, path=path)
        filtered = sequences.filter_readings(chain, readings)
        beliefs = filtered.beliefs
        if query.task == "likelihood":
            return SequenceReply(filtered.log_likelihood)
        if query.task == "smooth":
            beliefs = sequences.smooth(chain, filtered)
        elif query.task == "predict":
            sequences.check_length(chain, steps)
            beliefs = np.array(list(islice(sequences.predictions(chain, beliefs[-1]), steps)))
        posteriors = {}
        for name in names:
            rows = self.marginals(beliefs, name, None if query.task == "predict" else readings).tolist()
            posteriors[name] = [dict(zip(chain.readable[name], row, strict=True)) for row in rows]
        return SequenceReply(filtered.log_likelihood, posteriors)

    def marginals(self, beliefs: Floats, name: str, readings: Ints | None = None) -> Floats:
        """A variable's distribution at each step of `beliefs`. It is certain wherever it was read."""
        column = list(self.chain.readable).index(name)
        table = self.chain.emissions[column]
        if len(table) * self.chain.space.size <= _MAX_SPREAD_ENTRIES:
            table = np.broadcast_to(table, (len(table), *self.chain.space.shape))
        elif unread := tuple(axis for axis in range(1, table.ndim) if table.shape[axis] == 1):
            beliefs = beliefs.sum(axis=unread)
        rows = beliefs.reshape(len(beliefs), -1) @ table.reshape(len(table), -1).T
        if readings is not None:
            is_read = readings[:, column] >= 0
            rows[is_read] = np.eye(len(table))[readings[is_read, column]]
        return rows / rows.sum(axis=1, keepdims=True)

    def encode(self, readings: Sequence[Example], field: str = "readings") -> Ints:
        return encode(readings, self.chain.readable, field)

    def learn(
        self, examples: Sequence[Sequence[Example]], options: LearningOptions
    ) -> tuple[FhhmmDefinition, LearningReport]:
        """A model of the same structure that fits these sequences better, found by starting from this."""
        sequences.check_length(self.chain, sum(map(len, examples)))
        encoded = [self.encode(each, f"sequences[{number}]") for number, each in enumerate(examples)]
        return self.learn_encoded(encoded, options)

    def learn_encoded(
        self, encoded: Sequence[Ints], options: LearningOptions
    ) -> tuple[FhhmmDefinition, LearningReport]:
        data = Sequences(encoded)
        if not data.is_read.any():
            raise InvalidInputError("sequences: they hold no readings to learn from")
        run = Learner(data, options, monotonic() + options.time_limit_s).learn(self.chain)
        notes = [
            f"The given tables told no state of {self.chain.space.leaves[factor].name!r} from another, so "
            "they were learned from random starts. Check that their names fit."
            for factor, is_blank in alike_states(self.chain, data).items()
            if is_blank
        ]
        report = LearningReport(len(data.readings), run.converged, run.log_likelihoods, notes)
        return write_chain(run.model, self.definition), report

    def unrolled(self, steps: int) -> FlattenedDefinition:
        return unroll(self.chain, steps)
