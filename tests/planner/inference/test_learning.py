"""Learning the tables of networks from examples."""

import numpy as np
import pytest

from planner.errors import InvalidInputError
from planner.inference.examples import read_unordered
from planner.inference.learning import LearningOptions, learn_tables
from planner.inference.models import ModelDefinition, build_model
from tests.support.models import joint_of, marginal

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


def test_a_variable_that_no_example_gives_needs_starting_tables():
    with pytest.raises(InvalidInputError, match="none gives 'a'"):
        learn(CHAIN, [{"b": "0"}])


def test_examples_are_read_as_pandas_r_and_spreadsheets_write_them(tmp_path):
    (path := tmp_path / "examples.csv").write_text("lanes,wet,area\n1.0,TRUE,NA\nNA,false,\n2,NaN,eu\n")
    states = {"lanes": ["1", "2"], "wet": ["false", "true"], "area": ["EU", "NA"]}
    rows = [list(example.values()) for example in read_unordered(path, states)]
    assert rows == [["1", "true", "NA"], [None, "false", None], ["2", None, "EU"]]
