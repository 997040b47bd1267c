"""Find a Bayesian or flattened network's structure, or the states of its hidden variable, from examples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from time import monotonic

import numpy as np

from planner.arrays import Ints
from planner.errors import InvalidInputError
from planner.fields import parse
from planner.inference.core.examples import MISSING
from planner.inference.core.names import States
from planner.inference.definition import BayesianNetworkDefinition, FlattenedDefinition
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
from planner.inference.learning.parameters import StaticDefinition, learn_encoded, log_likelihoods
from planner.inference.learning.structure import choose_parents
from planner.inference.options import TableOptions
from planner.inference.results import Candidate, HiddenState, LearningReport
from planner.inference.static.model import StaticModel

_MAX_HIDDEN_STATES = 20
_MAX_CHOOSING_EXAMPLES = 20_000
_CHOOSING_SHARE = 0.6  # of the time limit


def discover_network(
    variables: Mapping[str, States], codes: Ints, shapes: list[Shape] | None, options: TableOptions
) -> tuple[StaticDefinition, LearningReport]:
    """Hidden variables are the parents of all the others. Without any, arcs join the observed ones.

    If `shapes` is None, there is one hidden variable, whose states are to be chosen.
    """
    started, candidates = monotonic(), list[Candidate]()
    deadline, is_flattened = started + _CHOOSING_SHARE * options.time_limit_s, options.kind == "flattened"
    if shapes is None:
        shapes, candidates = _choose_states(variables, codes, options, deadline)
    if any(len(shape) > 1 for shape in shapes):
        raise InvalidInputError("factors: only an FHHMM has hierarchies; give a number of states")
    if shapes:
        structure = _with_hidden(variables, shapes, is_flattened)
    else:
        parents = choose_parents(codes, list(map(len, variables.values())), options.max_parents, deadline)
        structure = _blank(variables, list(map(sorted, parents)), is_flattened)
    notes = ["The time limit cut the choice of a structure short."] if monotonic() > deadline else []
    rest = options.model_copy(update={"time_limit_s": started + options.time_limit_s - monotonic()})
    learned, report = learn_encoded(structure, _padded(codes, len(shapes)), rest)
    meanings = list(_meanings(StaticModel(learned), list(variables))) if shapes else []
    return learned, replace(report, notes=notes, candidates=candidates, hidden_states=meanings)


def _choose_states(
    variables: Mapping[str, States], codes: Ints, options: TableOptions, deadline: float
) -> tuple[list[Shape], list[Candidate]]:
    if len(codes) < 2 * HELD_OUT_EVERY:
        raise InvalidInputError("file: it has too few rows to choose the hidden states; give them as factors")
    drawn = _padded(np.random.default_rng(options.seed).permutation(codes)[:_MAX_CHOOSING_EXAMPLES], 1)
    held_out, seen = np.split(drawn, [len(drawn) // HELD_OUT_EVERY])
    trials: list[Trial[None]] = []
    for size in range(1, _MAX_HIDDEN_STATES + 1):
        hurried = for_choosing(options).model_copy(update={"time_limit_s": deadline - monotonic()})
        learned, _ = learn_encoded(_with_hidden(variables, [(size,)], False), seen, hurried)
        trials.append(Trial([(size,)], None, size, log_likelihoods(learned, held_out)))
        if has_stalled(trials) or monotonic() > deadline:
            break
    chosen = simplest_good(trials)
    return chosen.shapes, described(trials, chosen, len(held_out))


def _padded(codes: Ints, hidden: int) -> Ints:
    return np.pad(codes, [(0, 0), (0, hidden)], constant_values=MISSING)


def _with_hidden(
    variables: Mapping[str, States], shapes: list[Shape], is_flattened: bool
) -> StaticDefinition:
    hidden = {
        name: States([f"s{state + 1}" for state in range(size)], name)
        for name, (size,) in zip(hidden_names(len(shapes), list(variables)), shapes, strict=True)
    }
    causes = list(range(len(variables), len(variables) + len(hidden)))
    return _blank({**variables, **hidden}, [causes] * len(variables) + [[]] * len(hidden), is_flattened)


def _blank(
    variables: Mapping[str, States], parents: Sequence[list[int]], is_flattened: bool
) -> StaticDefinition:
    """A flattened network has a link for each arc."""
    names = list(variables)
    listed = [{"name": n, "states": list(s), "borders": s.borders or None} for n, s in variables.items()]
    if is_flattened:
        links = [
            {"from": names[p], "to": name} for name, own in zip(names, parents, strict=True) for p in own
        ]
        return parse(FlattenedDefinition, {"kind": "flattened", "variables": listed, "links": links})
    listed = [each | {"parents": [names[p] for p in own]} for each, own in zip(listed, parents, strict=True)]
    return parse(BayesianNetworkDefinition, {"kind": "bayesian_network", "variables": listed})


def _meanings(model: StaticModel, observed: list[str]) -> Iterator[HiddenState]:
    hidden = list(model.states)[len(observed) :]
    for name, shares in (model.infer({"query": hidden}).posteriors or {}).items():
        for state in filter(shares.get, shares):
            posteriors = model.infer({"query": observed, "evidence": {name: state}}).posteriors or {}
            likeliest = {each: max(chances, key=chances.__getitem__) for each, chances in posteriors.items()}
            yield HiddenState(name, state, shares[state], likeliest)
