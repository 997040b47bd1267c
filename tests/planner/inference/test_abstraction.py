"""State-space abstraction: estimates, bounds and the signs of influence."""

from itertools import pairwise

import numpy as np
import pytest

from planner.inference.anytime import Refinement
from planner.inference.bounds import displaced_cdf
from planner.inference.superstates import Question, Superstates
from tests.support.models import (
    binary,
    joint,
    marginal,
    network,
    random_variables,
    signed_table,
    values,
    variable,
)

ABOVE_EVIDENCE = [binary("z"), binary("a", (0.9, 0.1), "z"), binary("e", (0.8, 0.2), "a")]
NEGATIVE = [binary("a"), binary("y", (0.8, 0.2), "a"), binary("z", (0.1, 0.9), "y")]
UNSIGNED = [
    variable("a", [[0.25, 0.5, 0.25]]),
    variable("y", np.eye(3).tolist(), "a"),
    binary("z", (0.2, 0.9, 0.2), "y"),
]
OPPOSED = [
    binary("a"),
    binary("b", (0.9, 0.5), "a"),
    binary("c", (0.6, 0.1), "a"),
    binary("z", (0.5, 0.9, 0.1, 0.5), "b", "c"),
]
WEAK = [variable("a", [[0.25] * 4]), binary("z", (0.2, 0.1, 0.8, 0.7), "a")]


def merged(model, evidence=None):
    """The model's question about z, with only the states of `a` merged."""
    numbers = model.network.numbers
    question = Question(model.network, numbers["z"], model.network.read_evidence(evidence or {}))
    return Superstates(question, {numbers["a"]: np.zeros(1, int)})


@pytest.mark.parametrize(
    ("variables", "evidence", "superstates", "exact", "expected"),
    [
        (ABOVE_EVIDENCE, {"e": "0"}, 1, 0.74, (0.2, 0.8)),
        (NEGATIVE, {}, 1, 0.5, (0.26, 0.74)),
        (UNSIGNED, {}, 1, 0.55, (0.2, 0.9)),
        (OPPOSED, {}, 1, 0.64, (0.46, 0.82)),
        (WEAK, {}, 2, 0.45, (0.4, 0.5)),
    ],
)
def test_worked_bounds(variables, evidence, superstates, exact, expected):
    others = [each["name"] for each in variables if each["name"] != "a"]
    model, query = network(*variables), {"query": others, "evidence": evidence}
    bounds = model.infer(query | {"method": "bounds", "max_states": superstates}).bounds["z"]
    assert model.infer(query).posteriors["z"]["0"] == pytest.approx(exact)
    assert (bounds.cdf_lower, bounds.cdf_upper) == tuple(pytest.approx([each, 1]) for each in expected)


@pytest.mark.parametrize(
    ("variables", "children", "with_max", "with_min"),
    [(NEGATIVE, "y", 0.26, 0.74), (UNSIGNED, "y", 0.2, 0.2), (OPPOSED, "bc", 0.62, 0.66)],
)
def test_the_papers_operators_alone_give_no_bounds(variables, children, with_max, with_min):
    model = network(*variables)
    superstates, numbers = merged(model), model.network.numbers
    for is_lowered, expected in ((True, with_max), (False, with_min)):
        operators = {numbers[child]: is_lowered for child in children}
        cdf = displaced_cdf(superstates, superstates.plan((numbers["z"],)), operators, repaired=())
        assert cdf[0] == pytest.approx(expected)


@pytest.mark.parametrize("is_signed", [False, True])
def test_bounds_hold_and_close_on_random_networks(is_signed):
    rng, open_at_first = np.random.default_rng(is_signed), 0
    for case in range(1000):
        variables = random_variables(rng, 5, 4, is_signed, zero_share=case % 2 * 0.3)
        target = int(rng.choice([2, 3, 4, 4]))
        others = [each for number, each in enumerate(variables) if number != target]
        evidence = {v["name"]: str(rng.choice(v["states"])) for v in others if rng.random() < 0.15}
        if not (distribution := joint(variables, evidence)).any():
            continue
        model, cdf = network(*variables), marginal(distribution, target).cumsum()
        spared = [target, *np.flatnonzero(rng.random(5) < 0.3)]
        refinement = Refinement(model.exact, target, model.network.read_evidence(evidence), spared, None, 100)
        brackets = list(refinement.brackets())
        assert all(
            (each.lower <= cdf + 1e-12).all() and (cdf <= each.upper + 1e-12).all() for each in brackets
        )
        gaps = [each.upper - each.lower for each in brackets]
        assert all((later <= earlier).all() for earlier, later in pairwise(gaps))
        assert gaps[-1].max() < 1e-12
        open_at_first += gaps[0].max() > 0.01
    assert open_at_first > 500


def test_on_a_signed_chain_the_bounds_are_the_extreme_rows():
    rng = np.random.default_rng(3)
    for _ in range(20):
        tables = [signed_table(rng, [5], 5) for _ in range(3)]
        chain = [
            variable(name, t.tolist(), parent) for name, parent, t in zip("xyz", "axy", tables, strict=True)
        ]
        query = {"query": ["x", "y", "z"], "method": "bounds", "max_states": 1}
        bounds = network(variable("a", [[0.2] * 5]), *chain).infer(query).bounds["z"]
        cdfs = np.linalg.multi_dot(tables).cumsum(axis=1)
        assert bounds.cdf_lower == pytest.approx(cdfs.min(axis=0))
        assert bounds.cdf_upper == pytest.approx(cdfs.max(axis=0))


def test_estimates_end_exact_and_improve_on_the_way():
    rng, errors = np.random.default_rng(4), []
    for _ in range(100):
        variables = random_variables(rng, 5, most_states=8, is_signed=True)
        model, exact = network(*variables), marginal(joint(variables, {"v4": "0"}), 0)
        query = {"query": ["v0"], "evidence": {"v4": "0"}, "method": "abstraction"}
        replies = [model.infer(query | {"max_states": count}) for count in (1, 2, 4, None)]
        errors.append([abs(values(reply.posteriors["v0"]) - exact).max() for reply in replies])
        assert set(replies[1].abstraction["v0"].superstates.values()) <= {2}
        assert replies[-1].abstraction["v0"].is_exact
    mean = np.mean(errors, axis=0)
    assert mean[0] > mean[1] > mean[2] > 1e-12 > np.max(errors, axis=0)[3]


@pytest.mark.parametrize("query", [["z", "e"], ["z", "e", "a"]])
def test_an_observed_variable_is_certain_and_a_queried_one_is_not_abstracted(query):
    asked = {"query": query, "evidence": {"e": "1"}, "method": "bounds", "max_states": 1}
    bounds = network(*ABOVE_EVIDENCE).infer(asked).bounds
    assert (list(bounds), bounds["e"].cdf_lower, bounds["e"].cdf_upper) == (query, [0, 1], [0, 1])
    assert bounds["z"].cdf_upper[0] == pytest.approx(0.26 if "a" in query else 0.8)


def test_the_most_probable_superstate_is_split():
    model = network(variable("a", [[0.05] * 4 + [0.1, 0.1, 0.3, 0.3]]), binary("z", [0.5] * 8, "a"))
    estimates = list(Refinement(model.exact, 1, {}, [1], 4, 100).estimates())
    assert [each.superstates.firsts[0].tolist() for each in estimates] == [
        [0],
        [0, 4],
        [0, 4, 6],
        [0, 4, 6, 7],
    ]


def test_refinement_stops_at_the_time_limit_or_the_tolerance():
    model = network(variable("a", [[0.01] * 100]), binary("z", np.linspace(1, 0, 100).tolist(), "a"))
    query = {"query": ["z"], "method": "bounds"}
    assert model.infer(query | {"time_limit_s": 0}).abstraction["z"].superstates == {"a": 1}
    bounds = model.infer(query | {"tolerance": 0.1}).bounds["z"]
    assert 0.05 < bounds.cdf_upper[0] - bounds.cdf_lower[0] < 0.1


@pytest.mark.parametrize(
    ("zeros", "sign", "groups"),
    [
        ((0.9, 0.5, 0.5, 0.1), "positive", None),
        ((0.1, 0.5, 0.5, 0.9), "negative", None),
        ((0.5, 0.5, 0.5, 0.5), "none", None),
        ((0.7, 0.8, 0.1, 0.2), "weak_positive", [["0", "1"], ["2", "3"]]),
        ((0.2, 0.1, 0.8, 0.7), "weak_negative", [["0", "1"], ["2", "3"]]),
        ((0.4, 0.9, 0.1, 0.5), "ambiguous", None),
    ],
)
def test_arc_signs(zeros, sign, groups):
    [arc] = network(WEAK[0], binary("z", zeros, "a")).arcs()
    assert (arc.parent, arc.child, arc.sign, arc.groups) == ("a", "z", sign, groups)


def test_an_ambiguous_influence_is_settled_as_enumeration_settles_it():
    rng, settled_early = np.random.default_rng(5), 0
    for _ in range(60):
        variables = [
            variable("a", [[0.3, 0.3, 0.4]]),
            variable("b", signed_table(rng, [3], 16).tolist(), "a"),
            variable("z", signed_table(rng, [3, 16], 3).tolist(), "a", "b"),
        ]
        pair = marginal(joint(variables), 0, 2)
        changes = np.diff((pair / pair.sum(axis=1, keepdims=True)).cumsum(axis=1)[:, :-1], axis=0)
        expected = "positive" if (changes < 0).all() else "negative" if (changes > 0).all() else "ambiguous"
        influence = network(*variables).influence({"cause": "a", "effect": "z"})
        assert influence.sign == expected
        assert influence.path_sign in (expected, "ambiguous")
        settled_early += influence.path_sign == "ambiguous" and not influence.abstraction.is_exact
    assert settled_early > 10
    assert network(*OPPOSED).influence({"cause": "a", "effect": "z", "max_states": 1}).sign == "unsettled"
