"""State-space abstraction: estimates, bounds and the signs of influence."""

from itertools import pairwise, product

import numpy as np
import pytest

from planner.errors import InvalidInputError
from planner.inference.abstraction.anytime import Limits, Refinement, Shortcut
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


def refinement(model, target, evidence, spared, max_states=None, shortcut=None, **limits):
    caps = {
        v: max_states or size for v, size in enumerate(model.network.sizes) if v not in spared and size > 1
    }
    # A tolerance asks for every round, and not only the last.
    limits = Limits(caps, {}, 100, tolerance=1e-15, **limits)
    return Refinement(model.exact, target, model.network.read_evidence(evidence), limits, shortcut)


def lattice(rng, height, width, size):
    """Each variable rises with the one above it and the one to its left."""
    variables, states = [], np.arange(size)
    for row, column in product(range(height), range(width)):
        parents = [f"v{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        centres = np.indices([size] * len(parents)).sum(axis=0).reshape(-1, 1) * 0.3 + rng.uniform(1, 2)
        cdfs = 1 / (1 + np.exp(centres - states[:-1]))
        table = np.diff(cdfs, prepend=0, append=1).clip(0)
        variables.append(variable(f"v{row}_{column}", table.tolist(), *parents))
    return network(*variables)


@pytest.mark.parametrize(
    ("variables", "evidence", "superstates", "exact", "expected"),
    [
        (ABOVE_EVIDENCE, {"e": "0"}, 1, 0.74, (0.2, 0.8)),
        (NEGATIVE, {}, 1, 0.5, (0.26, 0.74)),
        (UNSIGNED, {}, 1, 0.55, (0.2, 0.9)),
        (OPPOSED, {}, 1, 0.64, (0.46, 0.82)),
        (WEAK, {}, [["0", "1"], ["2", "3"]], 0.45, (0.4, 0.5)),
    ],
)
def test_worked_bounds(variables, evidence, superstates, exact, expected):
    model, query = network(*variables), {"query": ["z"], "evidence": evidence}
    bounds = model.infer(query | {"method": "bounds", "abstract": {"a": superstates}}).bounds["z"]
    assert model.infer(query).posteriors["z"]["0"] == pytest.approx(exact)
    assert (bounds.cdf_lower, bounds.cdf_upper) == tuple(pytest.approx([each, 1]) for each in expected)


@pytest.mark.parametrize(
    ("variables", "evidence", "superstates", "with_max", "with_min"),
    [
        (ABOVE_EVIDENCE, {"e": "0"}, 1, 0.5, 0.5),
        (NEGATIVE, {}, 1, 0.26, 0.74),
        (UNSIGNED, {}, 1, 0.2, 0.2),
        (OPPOSED, {}, 1, 0.62, 0.66),
        (WEAK, {}, [["0", "1"], ["2", "3"]], 0.5, 0.4),
    ],
)
def test_the_papers_operators_alone_need_not_give_bounds(
    variables, evidence, superstates, with_max, with_min
):
    query = {"evidence": evidence, "method": "abstraction", "abstract": {"a": superstates}}
    for rows, expected in (("max", with_max), ("min", with_min)):
        assert network(*variables).infer(query | {"rows": rows}).posteriors["z"]["0"] == pytest.approx(
            expected
        )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"abstract": {"a": [["0", "2"], ["1", "3"]]}}, "abstract.a: the groups must list"),
        ({"abstract": {"z": 1}}, "abstract.z: it is queried"),
        ({"abstract": {"b": 1}}, "abstract: no variable is called 'b'"),
        ({"abstract": {"a": 1}, "method": "exact"}, "abstract: it needs the method"),
        ({"rows": "max"}, "rows: it needs the method"),
    ],
)
def test_faulty_superstates_are_refused(fields, message):
    with pytest.raises(InvalidInputError, match=message):
        network(*WEAK).infer({"query": ["z"], "method": "bounds"} | fields)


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
        split = ["narrowing", "most_probable"][case // 2 % 2]
        # With a cap, the variables above the evidence are abstracted too.
        coarse = [list(refinement(model, target, evidence, spared, cap).brackets())[-1] for cap in (1, 2)]
        assert all((each.lower - 1e-12 <= cdf).all() and (cdf <= each.upper + 1e-12).all() for each in coarse)
        open_at_first += (coarse[0].upper - coarse[0].lower).max() > 0.01
        brackets = list(refinement(model, target, evidence, spared, split=split).brackets())
        assert all(
            (each.lower <= cdf + 1e-12).all() and (cdf <= each.upper + 1e-12).all() for each in brackets
        )
        gaps = [each.upper - each.lower for each in brackets]
        assert all((later <= earlier).all() for earlier, later in pairwise(gaps))
        assert gaps[-1].max() < 1e-12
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
    estimates = [
        list(refinement(model, 1, {}, [1], n, split="most_probable").estimates())[-1] for n in range(1, 5)
    ]
    assert [each.superstates.firsts[0].tolist() for each in estimates] == [
        [0],
        [0, 4],
        [0, 4, 6],
        [0, 4, 6, 7],
    ]


def test_superstates_go_where_they_narrow_the_answer():
    """Only the last tenth of the states matters, and those are no likelier than the rest."""
    zeros = [1.0] * 90 + np.linspace(0.9, 0, 10).tolist()
    model = network(variable("a", [[0.01] * 100]), binary("z", zeros, "a"))
    query = {"query": ["z"], "method": "bounds", "max_states": 8}
    narrowing, likeliest = (
        model.infer(query | {"split": s}).bounds["z"] for s in ("narrowing", "most_probable")
    )
    assert (
        narrowing.cdf_upper[0] - narrowing.cdf_lower[0]
        < (likeliest.cdf_upper[0] - likeliest.cdf_lower[0]) / 3
    )


def test_each_variable_gets_max_states_and_more_never_loosen_the_bounds():
    rng = np.random.default_rng(6)
    for case in range(40):
        variables = random_variables(rng, 5, 9, is_signed=case % 2)
        model, gaps = network(*variables), []
        for count in range(1, 10):
            reply = model.infer({"query": ["v4"], "method": "bounds", "max_states": count})
            assert set(reply.abstraction["v4"].superstates.values()) <= {count}
            gaps.append(np.subtract(reply.bounds["v4"].cdf_upper, reply.bounds["v4"].cdf_lower))
        assert np.diff(gaps, axis=0).max() < 1e-12 > abs(gaps[-1]).max()


@pytest.mark.slow
def test_refinement_stops_at_the_time_limit_or_the_tolerance_or_else_ends_exact():
    model, query = lattice(np.random.default_rng(7), 4, 6, 48), {"query": ["v3_5"], "evidence": {"v0_0": "3"}}
    cdf = values(model.infer(query).posteriors["v3_5"]).cumsum()
    query |= {"method": "bounds", "time_limit_s": 600}
    assert set(model.infer(query | {"time_limit_s": 0}).abstraction["v3_5"].superstates.values()) == {1}
    for fields, least, most in (
        ({"tolerance": 0.05}, 1e-6, 0.05),
        ({"memory_limit_mb": 8}, 1e-6, 0.5),
        ({}, 0, 0),
    ):
        bounds = model.infer(query | fields).bounds["v3_5"]
        assert least <= np.subtract(bounds.cdf_upper, bounds.cdf_lower).max() <= most
        assert (bounds.cdf_lower <= cdf + 1e-12).all()
        assert (bounds.cdf_upper >= cdf - 1e-12).all()


@pytest.mark.slow
def test_the_rounds_keep_within_their_budget_before_the_exact_answer_takes_over():
    model = lattice(np.random.default_rng(8), 4, 6, 48)
    budget = model.exact.cost([23], {}, 2048) / 2
    shortcut = Shortcut(lambda: model.exact.posteriors([23], {})[23], budget)
    *rounds, last = refinement(model, 23, {}, [23], shortcut=shortcut).brackets()
    assert 0 < sum(2 * each.superstates.plan.cost for each in rounds) < budget
    assert last.lower == pytest.approx(last.upper)
    assert network(*OPPOSED).infer({"query": ["z"], "method": "bounds"}).abstraction["z"].rounds == 1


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
