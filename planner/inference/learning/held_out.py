"""Choose among hidden variables by the likelihood of examples that were not learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from planner.arrays import Floats
from planner.inference.options import LearningOptions
from planner.inference.results import Candidate

Fitted = TypeVar("Fitted")
Shape = tuple[int, ...]  # a hidden variable's states, or a hierarchy's branches at each level

HELD_OUT_EVERY = 4
_CHOOSING_TOLERANCE = 1e-4
_PATIENCE = 2


@dataclass(frozen=True, eq=False)
class Trial(Generic[Fitted]):
    shapes: list[Shape]
    model: Fitted
    parameters: int
    scores: Floats  # the log-likelihood of each held-out part

    def beats(self, other: "Trial[Fitted]") -> bool:
        """By more than the standard error of their difference."""
        gains = self.scores - other.scores
        return bool(gains.sum() > gains.std() * np.sqrt(len(gains)) + 1e-9)


def simplest_good(trials: Sequence[Trial[Fitted]]) -> Trial[Fitted]:
    """Of those that the best does not clearly beat, the one with the fewest parameters."""
    best = max(trials, key=lambda trial: trial.scores.sum())
    return min((trial for trial in trials if not best.beats(trial)), key=lambda trial: trial.parameters)


def has_stalled(growing: Sequence[Trial[Fitted]]) -> bool:
    return len(growing) > _PATIENCE and simplest_good(growing) not in growing[-_PATIENCE:]


def described(trials: Sequence[Trial[Fitted]], chosen: Trial[Fitted], examples: int) -> list[Candidate]:
    return [
        Candidate(["x".join(map(str, s)) for s in each.shapes], each.scores.sum() / examples, each is chosen)
        for each in trials
    ]


def hidden_names(count: int, taken: Sequence[str]) -> list[str]:
    stem = "hidden"
    while any(name.startswith(stem) for name in taken):
        stem += "_"
    return [stem] if count == 1 else [f"{stem}{number + 1}" for number in range(count)]


def for_choosing(options: LearningOptions) -> LearningOptions:
    """Rivals are fitted roughly. Without a pseudo-count, one held-out reading could be impossible."""
    tolerance, pseudo_count = max(options.tolerance, _CHOOSING_TOLERANCE), options.pseudo_count or 1
    return options.model_copy(update={"tolerance": tolerance, "pseudo_count": pseudo_count})
