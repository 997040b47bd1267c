"""Exact inference, against enumeration and pgmpy."""

import tracemalloc

import numpy as np
import pytest

from planner.errors import InvalidInputError, TooLargeError
from planner.inference.models import build_model, read_model
from tests.support.models import binary, joint, marginal, network, random_variables, values, variable


def test_posteriors_equal_enumeration():
    rng, impossible = np.random.default_rng(0), 0
    for _ in range(300):
        variables = random_variables(rng, 7, most_states=4, zero_share=0.3)
        evidence = {v["name"]: str(rng.choice(v["states"])) for v in variables if rng.random() < 0.25}
        query = {"evidence": evidence, "query": [f"v{n}" for n in rng.permutation(7)[: rng.integers(1, 8)]]}
        model, expected = network(*variables[::-1]), joint(variables, evidence)
        if not expected.any():
            impossible += 1
            with pytest.raises(InvalidInputError, match="impossible"):
                model.infer(query)
            continue
        posteriors = model.infer(query).posteriors
        assert list(posteriors) == query["query"]
        for name, posterior in posteriors.items():
            assert values(posterior) == pytest.approx(marginal(expected, int(name[1:])), abs=1e-12)
    assert 20 < impossible < 150


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["asia", "alarm", "insurance", "hepar2", "andes", "barley", "munin1"])
def test_posteriors_equal_those_of_pgmpy(shared, name):
    model = build_model(read_model(shared(f"data/bif/{name}.bif")))
    pgmpy = pytest.importorskip("tests.support.pgmpy_peer")
    rng, evidence = np.random.default_rng(1), {}
    for observed in rng.permutation(list(model.states))[:5].tolist():
        chances = model.infer({"query": [observed], "evidence": evidence}).posteriors[observed]
        evidence[observed] = str(rng.choice(list(chances), p=values(chances)))
    posteriors, peer = model.infer({"evidence": evidence}).posteriors, pgmpy.engine(model.definition)
    assert len(posteriors) == len(model.states) - 5
    for target in list(posteriors)[:: 1 + len(posteriors) // 20]:
        expected = peer.query([target], evidence, show_progress=False).values
        assert values(posteriors[target]) == pytest.approx(expected, abs=1e-12)


def test_evidence_too_unlikely_for_a_double_still_counts():
    children = [binary(f"c{n}", (0.9, 0.1), "root") for n in range(1601)]
    evidence = {f"c{n}": "0" if n <= 800 else "1" for n in range(1601)}
    posterior = network(binary("root"), *children).infer({"evidence": evidence}).posteriors["root"]
    assert posterior == pytest.approx({"0": 0.9, "1": 0.1})


def test_a_query_past_the_memory_limit_is_refused_before_allocating_and_can_be_bounded():
    rng = np.random.default_rng(2)
    roots = [variable(f"r{n}", [[0.05] * 20]) for n in range(8)]
    pairs = [(a, b) for a in range(8) for b in range(a)]
    children = [binary(f"c{a}{b}", rng.uniform(0.4, 0.6, 400).tolist(), f"r{a}", f"r{b}") for a, b in pairs]
    model, query = network(*roots, *children), {"query": ["r0"], "evidence": {c["name"]: 0 for c in children}}
    tracemalloc.start()
    with pytest.raises(TooLargeError, match=r"MB of memory.*'bounds' or 'abstraction'"):
        model.infer(query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    reply = model.infer(query | {"method": "bounds", "memory_limit_mb": 20})
    assert 1 < reply.abstraction["r0"].superstates["r1"] < 20


def test_impossible_evidence_is_named_even_where_it_does_not_bear_on_the_query():
    model = network(binary("a"), binary("b"), binary("copy", (1, 0), "b"), binary("last"))
    for method in ("exact", "abstraction", "bounds"):
        with pytest.raises(InvalidInputError, match="'copy' = '1' is impossible together"):
            model.infer({"query": ["a"], "evidence": {"b": 0, "copy": 1, "last": 0}, "method": method})
