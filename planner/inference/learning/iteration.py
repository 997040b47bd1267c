"""Expectation maximisation for any kind of model, from one start or from the best of several."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf
from time import monotonic
from typing import Generic, TypeVar

from planner.cancel import stop_if_cancelled
from planner.inference.options import LearningOptions

Estimate = TypeVar("Estimate")
_ITERATIONS_BETWEEN_CULLS = 12


@dataclass
class Run(Generic[Estimate]):
    model: Estimate
    log_likelihoods: list[float] = field(default_factory=list)  # one before each iteration
    converged: bool = False


def best_run(
    starts: Iterable[Estimate],
    improve: Callable[[Estimate], tuple[Estimate, float]],
    examples: int,
    options: LearningOptions,
    deadline: float,
) -> Run[Estimate]:
    """`improve` gives a better model, and the log-likelihood of the one that it was given.

    A poor start soon shows itself, so the worse half of the runs is dropped again and again. The first start
    gets one iteration even after the deadline.
    """

    def advance(run: Run[Estimate], iterations: int) -> Run[Estimate]:
        found = run.log_likelihoods
        for _ in range(min(iterations, options.max_iterations - len(found))):
            if run.converged or (found and monotonic() > deadline):
                break
            stop_if_cancelled()
            run.model, log_likelihood = improve(run.model)
            run.converged = (
                abs(log_likelihood - (found[-1] if found else -inf)) < options.tolerance * examples
            )
            found.append(log_likelihood)
        return run

    runs = []
    for start in starts:
        runs.append(advance(Run(start), _ITERATIONS_BETWEEN_CULLS))
        if monotonic() > deadline:
            break
    while len(runs) > 1:
        runs.sort(key=lambda run: -run.log_likelihoods[-1])
        runs = [advance(run, _ITERATIONS_BETWEEN_CULLS) for run in runs[: len(runs) // 2]]
    return advance(runs[0], options.max_iterations)
