"""Learning the tables of networks from examples."""

import numpy as np
import pytest

from planner.inference.core.names import States
from planner.inference.learning.expectation import Expectation
from planner.inference.learning.parameters import learn_tables
from planner.inference.models import ModelDefinition, build_model
from planner.inference.options import Layout, LearningOptions
from planner.inference.tabular.records import as_examples
from planner.inference.tabular.sheet import Sheet
from tests.support.models import joint, joint_of, marginal, network, random_variables

CHAIN = {"kind": "bayesian_network", "variables": [{"name": "a"}, {"name": "b", "parents": ["a"]}]}
TRIANGLE = {
    "kind": "flattened",
    "variables": [{"name": name} for name in "abc"],
    "links": [{"from": a, "to": b} for a, b in ("ab", "bc", "ca")],
}


def learn(structure, examples, **options):
    variables = [each | {"states": ["0", "1"]} for each in structure["variables"]]
    definition = ModelDefinition(structure | {"variables": variables}).root
    learned, report = learn_tables(definition, examples, LearningOptions(**options))
    return joint_of(build_model(learned)), report


def test_the_pseudo_count_is_spread_over_the_joint_states():
    distribution, _ = learn(CHAIN, [dict(zip("ab", row, strict=True)) for row in ("00", "00", "01", "11")])
    assert distribution == pytest.approx((np.array([[2, 1], [0, 1]]) + 1) / 8)


def test_a_cycle_is_learned_from_two_examples():
    distribution, _ = learn(TRIANGLE, [dict(zip("abc", row, strict=True)) for row in ("001", "011")])
    assert marginal(distribution, 2, 0) == pytest.approx((np.array([[0, 0], [2, 0]]) + 1) / 6)


@pytest.mark.parametrize(
    ("structure", "source"),
    [
        (CHAIN, np.array([[0.4, 0.1], [0.2, 0.3]])),
        (TRIANGLE, np.einsum("ab,bc,ca->abc", *[[[3, 1], [2, 2]]] * 3)),
    ],
)
def test_gaps_that_depend_on_what_was_seen_bias_nothing(structure, source):
    rng, source = np.random.default_rng(0), source / source.sum()
    rows = np.transpose(np.unravel_index(rng.choice(source.size, 20_000, p=source.ravel()), source.shape))
    examples = [dict(zip("abc", map(str, row), strict=False)) for row in rows]
    for example in examples:
        if example["b"] == "0" and rng.random() < 0.7:
            example["a"] = None
    distribution, report = learn(structure, examples, pseudo_count=0)
    assert distribution == pytest.approx(source, abs=0.012)
    assert report.converged
    assert np.diff(report.log_likelihoods).min() > -1e-6


@pytest.mark.parametrize("has_tables", [False, True])
def test_a_hidden_variable_is_learned_from_flat_tables_or_none(has_tables):
    variables = [{"name": "h"}, *({"name": name, "parents": ["h"]} for name in "abc")]
    for each in variables * has_tables:
        each["table"] = [[0.5, 0.5]] * (1 + len(each.get("parents", [])))
    examples = [dict.fromkeys("abc", state) for state in "0" * 300 + "1" * 100]
    distribution, report = learn({"kind": "bayesian_network", "variables": variables}, examples)
    assert marginal(distribution, 1, 2) == pytest.approx(np.diag([0.75, 0.25]), abs=0.01)
    assert "random starts" in report.notes[0]


def test_expected_counts_equal_those_by_enumeration():
    rng = np.random.default_rng(1)
    for _ in range(30):
        variables = random_variables(rng, 6, 3)
        model = network(*variables).network
        codes = np.where(rng.random((12, 6)) < 0.5, -1, rng.integers(model.sizes, size=(12, 6)))
        repeats = rng.integers(1, 4, 12)
        counts, logs = Expectation(model, codes, repeats, np.inf).counts(model)
        joints = [joint(variables, {f"v{n}": str(s) for n, s in enumerate(row) if s >= 0}) for row in codes]
        assert logs == pytest.approx(np.log([each.sum() for each in joints]))
        for count, family in zip(counts, model.families, strict=True):
            assert count == pytest.approx(
                sum(r * marginal(j, *family) for r, j in zip(repeats, joints, strict=True))
            )


def test_examples_are_read_as_pandas_r_and_spreadsheets_write_them(tmp_path):
    (path := tmp_path / "examples.csv").write_text("lanes,wet,area\n1.0,TRUE,NA\nNA,false,\n2,NaN,eu\n")
    states = {"lanes": ["1", "2"], "wet": ["false", "true"], "area": ["EU", "NA"]}
    known = {name: States(names, name) for name, names in states.items()}
    assert as_examples(Sheet(path, Layout(), False, known), known).tolist() == [
        [0, 1, 1],
        [-1, 0, -1],
        [1, -1, 0],
    ]
