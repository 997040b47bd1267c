"""Flattened networks: the fits, the axioms and the export."""

from itertools import combinations

import numpy as np
import pytest

from planner.errors import InvalidInputError
from planner.inference.models import build_model
from tests.support.models import agree, binary, joint_of, marginal, states, values


def flattened(marginals, links, **fit):
    variables = [
        {"name": number, "states": states(len(each)), "probabilities": list(each)}
        for number, each in enumerate(marginals)
    ]
    links = [{"from": source, "to": target, "table": table} for source, target, table in links]
    return build_model({"kind": "flattened", "variables": variables, "links": links, "fit": fit})


def cycle(*chances, **fit):
    return flattened([[0.5, 0.5]] * 3, [(n, (n + 1) % 3, agree(a)) for n, a in enumerate(chances)], **fit)


def skewed(**fit):
    links = [(source, target, [[0.9, 0.1], [0.4, 0.6]]) for source, target in ((0, 1), (1, 2), (0, 2))]
    return flattened([[0.8, 0.2]] * 3, links, **fit)


def test_worked_values_of_the_default_fit():
    assert joint_of(skewed())[0, 0, 0] == pytest.approx(0.6673, abs=5e-5)
    assert skewed().infer({}).posteriors["0"]["0"] == pytest.approx(0.8)
    assert joint_of(cycle(0.7, 0.7, 0.5))[0, 0, 0] == pytest.approx(0.225)
    for sweeps in (200, 1000):
        fit = cycle(0.75, 0.75, 0.5, max_sweeps=sweeps).fit
        assert (fit.conditional_residual * sweeps, fit.converged) == (pytest.approx(0.094, rel=0.03), False)


def test_worked_values_of_the_papers_fit():
    model = skewed(method="paper")
    assert model.infer({}).posteriors["0"]["0"] == pytest.approx(0.8181, abs=5e-5)
    assert model.fit.marginal_residual >= 0.018
    assert joint_of(cycle(0.7, 0.7, 0.5, method="paper"))[0, 0, 0] == pytest.approx(0.245)
    for chances, residual in (((0.7, 0.7, 0.5), 0.08), ((0.75, 0.75, 0.5), 0.125), ((0.9, 0.9, 0.1), 0.236)):
        assert cycle(*chances, method="paper").fit.conditional_residual == pytest.approx(residual, abs=5e-4)


def test_it_is_the_cap_that_keeps_the_papers_fit_from_the_axioms_on_a_symmetric_cycle():
    assert cycle(0.7, 0.7, 0.5, method="paper", cap_strength=False).fit.converged


@pytest.mark.parametrize("chances", [(0.9, 0.9, 0.1), (1, 1, 0.5), (1, 1, 0)])
def test_tables_with_no_joint_distribution_are_refused(chances):
    with pytest.raises(InvalidInputError, match=r"link '\d' → '\d': no joint distribution"):
        cycle(*chances)


def test_the_compromise_takes_tables_with_no_joint_distribution():
    distribution = joint_of(cycle(0.9, 0.9, 0.1, method="compromise"))
    agreements = [np.trace(marginal(distribution, n, (n + 1) % 3)) for n in range(3)]
    assert agreements == pytest.approx([2 / 3, 2 / 3, 1 / 3], abs=1e-3)


def test_the_pairs_of_any_joint_distribution_are_kept_with_no_less_entropy():
    rng = np.random.default_rng(0)
    for _ in range(25):
        source = rng.dirichlet(np.ones(36)).reshape(2, 3, 2, 3)
        pairs = [rng.permutation(pair).tolist() for pair in combinations(range(4), 2) if rng.random() < 0.8]
        links = [(a, b, (marginal(source, a, b) / marginal(source, a)[:, None]).tolist()) for a, b in pairs]
        model = flattened([marginal(source, n).tolist() for n in range(4)], links)
        found = joint_of(model)
        for pair in pairs:
            assert marginal(found, *pair) == pytest.approx(marginal(source, *pair), abs=1e-8)
        assert (found * np.log(found)).sum() <= (source * np.log(source)).sum()
        assert max(model.fit.conditional_residual, model.fit.marginal_residual) < 1e-8


def test_a_tree_needs_one_sweep_and_keeps_its_zeros():
    model = flattened([[0.5, 0.5, 0], [0.75, 0.25]], [(0, 1, [[1, 0], [0.5, 0.5], [0.3, 0.7]])])
    assert (model.fit.sweeps, joint_of(model).tolist()) == (1, [[0.5, 0], [0.25, 0.25], [0, 0]])


def test_disagreements_are_refused_unless_they_are_to_be_repaired():
    uneven, both_ways = [[0.5, 0.5], [0.6, 0.4]], [(0, 1, agree(0.7)), (1, 0, agree(0.9))]
    with pytest.raises(InvalidInputError, match=r"link '0' → '1'.*\[0.5, 0.5\], not \[0.6, 0.4\]"):
        flattened(uneven, both_ways[:1])
    with pytest.raises(InvalidInputError, match="link '0' → '1': another link"):
        flattened([[0.5, 0.5]] * 2, both_ways)
    assert marginal(joint_of(flattened(uneven, both_ways[:1], repair=True)), 1) == pytest.approx([0.6, 0.4])
    assert np.trace(joint_of(flattened([[0.5, 0.5]] * 2, both_ways, repair=True))) == pytest.approx(0.8)


def test_ordinary_and_flattened_parts_mix_and_export():
    exclusive_or = binary("xor", (1, 0, 0, 1), "a", "b")
    links = [{"from": a, "to": b, "table": agree(0.7)} for a, b in ("ab", "bc", "ca")]
    model = build_model(
        {"kind": "flattened", "variables": [*map(binary, "abc"), exclusive_or], "links": links}
    )
    assert model.infer({}).posteriors["xor"]["0"] == pytest.approx(0.7)
    exported, query = build_model(model.as_bayesian_network().model_dump()), {"evidence": {"xor": 0, "c": 1}}
    expected = marginal(joint_of(model)[:, :, 1, 0], 0)
    for each in (model, exported):
        assert list(each.infer(query).posteriors) == ["a", "b"]
        assert values(each.infer(query).posteriors["a"]) == pytest.approx(expected)
