"""FHHMMs, against worked values, their dense matrices, their unrolled networks and hmmlearn."""

from itertools import product

import numpy as np
import pytest

from planner.errors import InvalidInputError, TooLargeError
from planner.inference.models import build_model
from planner.inference.options import LearningOptions
from tests.support.models import agree, binary, marginal, random_table, states, values


def fhhmm(factors, links, channels=(), **fields):
    return build_model(
        {"kind": "fhhmm", "factors": factors, "links": links, "channels": list(channels)} | fields
    )


def factor(name, count, **fields):
    return {"name": name, "states": states(count)} | fields


def link(source, target, dynamic=True, **weights):
    return {"from": source, "to": target, "dynamic": dynamic} | {
        k: np.array(v).tolist() for k, v in weights.items()
    }


def matrix(model):
    units = np.eye(model.chain.space.size).reshape(-1, *model.chain.space.shape)
    return np.array([model.chain.transition.advance(unit).ravel() for unit in units])


def rows(reply, name):
    return np.array([values(step) for step in reply.posteriors[name]])


def tangled(rng, sizes):
    """A level, a static cycle and links across factors; and the same as dense matrices."""
    (a, b, c), count = sizes, np.prod(sizes)
    groups = {"low": states(a)[:1], "high": states(a)[1:]}
    ends = ["aa", "bb", "cc", "gb", "cg"], ["ab", "bc", "cg"]
    width = {"a": a, "b": b, "c": c, "g": 2}
    links = [
        link(s, t, is_dynamic, potential=rng.random((width[s], width[t])) + 0.05)
        for is_dynamic, pairs in zip((True, False), ends, strict=True)
        for s, t in pairs
    ]
    sources = {"y": "gc", "w": "b"}
    channels = [
        factor(name, 3, links=[{"from": s, "potential": rng.random((width[s], 3)).tolist()} for s in read])
        for name, read in sources.items()
    ]
    initial, weights = rng.dirichlet(np.ones(count)), rng.random(count) + 0.1
    factors = [factor("a", a, levels=[{"name": "g", "groups": groups}]), factor("b", b), factor("c", c)]
    model = fhhmm(factors, links, channels, initial=initial.tolist(), weights=weights.tolist())
    value = dict(zip("abc", np.indices(sizes).reshape(3, -1), strict=True))
    value["g"] = np.minimum(value["a"], 1)
    moves = np.ones((count, count)) * weights
    for each in links:
        source = value[each["from"]][:, None] if each["dynamic"] else value[each["from"]]
        moves = moves * np.array(each["potential"])[source, value[each["to"]]]
    emissions = {"g": np.eye(2)[value["g"]]}
    for channel in channels:
        table = np.prod([np.array(e["potential"])[value[e["from"]]] for e in channel["links"]], axis=0)
        emissions[channel["name"]] = table / table.sum(axis=1, keepdims=True)

    def chances(reading):
        seen = [emissions[n][:, model.states[n].index(s)] for n, s in reading.items() if s]
        return np.prod([np.ones(count), *seen], axis=0)

    return model, initial, moves / moves.sum(axis=1, keepdims=True), chances


READINGS = [{"y": "0", "w": "2"}, {}, {"y": None, "w": "1", "g": "high"}, {"y": "2"}]


def test_the_worked_fit():
    tables = [
        link("a", "a", table=agree(0.9)),
        link("b", "b", table=agree(0.9)),
        link("a", "b", False, table=agree(0.8)),
    ]
    model = fhhmm([factor("a", 2), factor("b", 2)], tables)
    assert model.chain.initial.ravel() == pytest.approx([0.4, 0.1, 0.1, 0.4], abs=1e-7)
    assert matrix(model)[0] == pytest.approx([0.87804, 0.05168, 0.05168, 0.01860], abs=5e-6)
    assert model.fit.converged


@pytest.mark.parametrize("cap_strength", [True, False])
def test_the_papers_fit_equals_that_in_the_middle_of_a_long_unrolled_network(cap_strength):
    moves = {"a": [[0.8, 0.2], [0.3, 0.7]], "b": agree(0.7)}
    shares, across = {"a": [0.6, 0.4], "b": [0.5, 0.5]}, [[0.6, 0.4], [0.35, 0.65]]
    fit = {"method": "paper", "cap_strength": cap_strength, "max_sweeps": 20}
    links = [link("a", "b", False, table=across), *(link(n, n, table=moves[n]) for n in "ab")]
    model = fhhmm([factor(name, 2) for name in "ab"], links, fit=fit)
    variables = [factor(f"{n}{t}", 2, probabilities=shares[n]) for t in range(11) for n in "ab"]
    tiled = [{"from": f"a{t}", "to": f"b{t}", "table": across} for t in range(11)]
    tiled += [{"from": f"{n}{t}", "to": f"{n}{t + 1}", "table": moves[n]} for t in range(10) for n in "ab"]
    unrolled = build_model({"kind": "flattened", "variables": variables, "links": tiled, "fit": fit})
    for a, b in product("01", repeat=2):
        expected = unrolled.infer({"evidence": {"a5": a, "b5": b}}).posteriors
        reply = model.track({"readings": [{"a": a, "b": b}], "task": "predict"})
        for name in "ab":
            assert rows(reply, name)[0] == pytest.approx(values(expected[f"{name}6"]), abs=1e-3)


def test_the_papers_fit_of_a_static_cycle_gives_the_worked_values():
    factors = [factor(name, 2, probabilities=[0.5, 0.5]) for name in "abc"]
    links = [link(*ends, False, table=agree(p)) for ends, p in (("ab", 0.7), ("bc", 0.7), ("ca", 0.5))]
    paper, default = fhhmm(factors, links, fit={"method": "paper"}), fhhmm(factors, links)
    assert (paper.chain.initial[0, 0, 0], paper.fit.conditional_residual) == pytest.approx((0.245, 0.08))
    assert default.chain.initial[0, 0, 0] == pytest.approx(0.225)


def test_merely_tiling_the_tables_overstates_them():
    links = [(f"{n}{t}", f"{n}{t + 1}", 0.9) for n in "ab" for t in range(60)]
    links += [(f"a{t}", f"b{t}", 0.8) for t in range(61)]
    tiled = {
        "kind": "flattened",
        "variables": [binary(f"{n}{t}") for n in "ab" for t in range(61)],
        "links": [{"from": a, "to": b, "potential": agree(chance)} for a, b, chance in links],
    }
    posteriors = build_model(tiled).infer({"evidence": {"a30": 0}}).posteriors
    assert (posteriors["a31"]["0"], posteriors["b30"]["0"]) == pytest.approx((0.973, 0.980), abs=5e-4)


@pytest.mark.parametrize("sizes", [(3, 2, 2), (7, 6, 5)])
def test_the_tables_of_any_steady_chain_hold_at_every_step(sizes):
    def pairs(initial, moves):
        return (initial[:, None] * moves).reshape(sizes * 2)

    _, _, moves, _ = tangled(np.random.default_rng(1), sizes)
    steady = np.linalg.matrix_power(moves, 500)[0]
    source, ends = pairs(steady, moves), [(0, 3), (1, 4), (2, 5), (0, 4), (3, 4), (4, 5), (5, 3)]
    links = [
        link("abc"[s % 3], "abc"[t % 3], s < 3, table=marginal(source, s, t) / marginal(source, s)[:, None])
        for s, t in ends
    ]
    model = fhhmm([factor(name, size) for name, size in zip("abc", sizes, strict=True)], links)
    initial, fitted = model.chain.initial.ravel(), matrix(model)
    assert initial @ fitted == pytest.approx(initial, abs=1e-10)
    for pair in ends:
        assert marginal(pairs(initial, fitted), *pair) == pytest.approx(marginal(source, *pair), abs=1e-6)


def test_a_channels_tables_hold_and_a_factors_probabilities_do():
    sources = [{"from": "a", "table": agree(0.8)}, {"from": "b", "table": agree(0.7)}]
    links = [link("a", "a", table=agree(0.9)), link("a", "b", False, table=agree(0.6))]
    factors = [
        factor("a", 2),
        factor("b", 2, probabilities=[0.5, 0.5]),
        factor("c", 2, probabilities=[0.1, 0.9]),
    ]
    model = fhhmm(factors, links, [factor("y", 2, links=sources)])
    for name, expected in (("a", 0.8), ("b", 0.7)):
        reply = model.track({"readings": [{}, {name: "0"}], "query": ["y", "c"]})
        assert (rows(reply, "y")[1, 0], rows(reply, "c")[1, 0]) == pytest.approx((expected, 0.1), abs=1e-6)


@pytest.mark.parametrize("sizes", [(3, 2, 2), (8, 7, 6)])
def test_inference_equals_that_on_the_dense_matrix(sizes):
    model, belief, moves, chances = tangled(np.random.default_rng(2), sizes)
    forward, backward, best = (
        [belief * chances(READINGS[0])],
        [np.ones(len(moves))],
        belief * chances(READINGS[0]),
    )
    for reading, later in zip(READINGS[1:], READINGS[:0:-1], strict=True):
        forward.append(forward[-1] @ moves * chances(reading))
        backward.insert(0, moves @ (chances(later) * backward[0]))
        best = (best[:, None] * moves).max(axis=0) * chances(reading)
    expected = {
        "filter": forward,
        "smooth": np.multiply(forward, backward),
        "predict": [forward[-1] @ moves, forward[-1] @ moves @ moves],
    }
    for task, joints in expected.items():
        reply = model.track({"readings": READINGS, "task": task, "steps_ahead": 2})
        assert reply.log_likelihood == pytest.approx(np.log(forward[-1].sum()))
        for axis, name in enumerate("abc"):
            assert rows(reply, name) == pytest.approx(
                np.array([marginal(j.reshape(sizes), axis) for j in joints])
            )
        assert rows(reply, "g")[:, 0] == pytest.approx(rows(reply, "a")[:, 0])
    reply = model.track({"readings": READINGS, "task": "viterbi"})
    path = np.ravel_multi_index([list(map(int, reply.path[name])) for name in "abc"], sizes)
    chance = belief[path[0]] * moves[path[:-1], path[1:]].prod()
    chance *= np.prod([chances(reading)[state] for reading, state in zip(READINGS, path, strict=True)])
    assert (reply.log_likelihood, np.log(chance)) == pytest.approx((np.log(best.max()),) * 2)


@pytest.mark.parametrize("steps", [1, 4])
def test_the_unrolled_network_gives_the_smoothed_beliefs(steps):
    model, *_ = tangled(np.random.default_rng(3), (3, 2, 2))
    evidence = {f"{n}@{t}": s for t, reading in enumerate(READINGS[:steps]) for n, s in reading.items() if s}
    posteriors = build_model(model.unrolled(steps)).infer({"evidence": evidence}).posteriors
    reply = model.track({"readings": READINGS[:steps], "task": "smooth", "query": list(model.states)})
    assert len(posteriors) == 6 * steps - len(evidence)
    for name, posterior in posteriors.items():
        assert posterior == pytest.approx(reply.posteriors[name[0]][int(name[2:])])


def test_a_classical_hierarchy_compiles_to_its_moves():
    hierarchy = {
        "moves": {"in": {"in": 0.1, "out": 0.9}, "out": {"in": 1}, "0": {"0": 0.3, "1": 0.7}, "1": {"1": 1}},
        "entry": {"0": 0.8, "1": 0.2},
        "exit": {"1": 0.5, "2": 0.25},
    }
    levels = [{"name": "place", "groups": {"in": ["0", "1"], "out": ["2"]}}]
    model = fhhmm([factor("a", 3, levels=levels, hierarchy=hierarchy)], [])
    expected = [
        [0.3, 0.7, 0],
        [0.5 * 0.1 * 0.8, 0.5 + 0.5 * 0.1 * 0.2, 0.5 * 0.9],
        [0.25 * 0.8, 0.25 * 0.2, 0.75],
    ]
    assert matrix(model) == pytest.approx(np.array(expected))


def test_one_factor_equals_hmmlearn():
    hmm, rng = pytest.importorskip("hmmlearn.hmm"), np.random.default_rng(4)
    initial, moves, emissions = random_table(rng, 1, 4)[0], random_table(rng, 4, 4), random_table(rng, 4, 3)
    peer = hmm.CategoricalHMM(4, init_params="", n_iter=5, tol=-np.inf)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = initial, moves, emissions
    channel = factor("y", 3, links=[{"from": "x", "table": emissions.tolist()}])
    model = fhhmm([factor("x", 4, initial=initial.tolist())], [link("x", "x", table=moves)], [channel])
    symbols = rng.integers(3, size=(300, 1))
    readings = [{"y": str(symbol)} for symbol in symbols[:, 0]]

    smoothed, likeliest = (
        model.track({"readings": readings, "task": task}) for task in ("smooth", "viterbi")
    )
    assert smoothed.log_likelihood == pytest.approx(peer.score(symbols), abs=1e-9)
    assert rows(smoothed, "x") == pytest.approx(peer.predict_proba(symbols), abs=1e-10)
    log_probability, path = peer.decode(symbols)
    assert (likeliest.log_likelihood, likeliest.path["x"]) == (
        pytest.approx(log_probability),
        list(map(str, path)),
    )

    options = LearningOptions(pseudo_count=0, max_iterations=5, tolerance=0)
    learned = build_model(model.learn([readings[:100], readings[100:]], options)[0])
    peer.fit(symbols, [100, 200])
    assert matrix(learned) == pytest.approx(peer.transmat_, abs=1e-9)
    assert pytest.approx(peer.emissionprob_, abs=1e-9) == learned.chain.emissions[0].T
    assert learned.chain.initial == pytest.approx(peer.startprob_, abs=1e-9)


@pytest.mark.parametrize("sizes", [(3, 2, 2), (7, 6, 5)])
def test_learning_never_lowers_the_likelihood(sizes):
    rng = np.random.default_rng(5)
    model, *_ = tangled(rng, sizes)
    sequences = [
        [{name: str(step // 7 % 3) for name in "yw" if rng.random() < 0.8} for step in range(length)]
        for length in (1, 40, 60)
    ]
    definition, report = model.learn(sequences, LearningOptions(pseudo_count=0, max_iterations=12))
    final = sum(build_model(definition).track({"readings": each}).log_likelihood for each in sequences)
    assert np.diff([*report.log_likelihoods, final]).min() > 0
    assert final > report.log_likelihoods[0] + 20


def test_by_default_a_reading_never_seen_stays_possible():
    model, *_ = tangled(np.random.default_rng(6), (3, 2, 2))
    learned = build_model(model.learn([[{"y": "0"}] * 30], LearningOptions(max_iterations=20))[0])
    assert -6 < learned.track({"readings": [{"y": "2"}]}).log_likelihood < -2


def test_a_model_that_starts_from_its_long_run_still_does_when_learned():
    start, day = fhhmm([factor("a", 2)], [link("a", "a", table=agree(0.6))]), [{"a": s} for s in "0111" * 50]
    learned = build_model(start.learn([day] * 20, LearningOptions())[0])
    assert learned.chain.initial == pytest.approx([0.25, 0.75], abs=0.01)


def test_faults_are_named():
    stuck = fhhmm([factor("a", 2, initial=[0.5, 0.5])], [link("a", "a", table=agree(1))])
    for task in ("smooth", "viterbi"):
        with pytest.raises(InvalidInputError, match=r"readings\[2\]: \{'a': '1'\} is impossible"):
            stuck.track({"readings": [{"a": 0}, {}, {"a": 1}], "task": task})
    halves = [factor(name, 2, probabilities=[0.5, 0.5]) for name in "abc"]
    frustrated = [
        link(a, b, False, table=agree(p)) for a, b, p in (("a", "b", 0.9), ("b", "c", 0.9), ("c", "a", 0.1))
    ]
    with pytest.raises(InvalidInputError, match=r"link '.' → '.': no steady chain"):
        fhhmm(halves, frustrated)
    at_odds = [{"from": "a", "table": agree(0.8)}, {"from": "b", "table": [[0.01, 0.99]] * 2}]
    with pytest.raises(InvalidInputError, match="channel 'y': no distribution"):
        fhhmm(halves, [], [factor("y", 2, links=at_odds)])
    with pytest.raises(InvalidInputError, match=r"no move from \{'a': '1'\}"):
        fhhmm([factor("a", 2)], [link("a", "a", potential=[[1, 1], [0, 0]])])


def test_what_would_not_fit_in_memory_is_refused():
    names = [f"f{number}" for number in range(18)]
    factors = [factor(name, 2, initial=[0.5, 0.5]) for name in names]
    with pytest.raises(TooLargeError, match="memory"):
        fhhmm(factors, [link(a, b, potential=agree(0.6)) for a, b in product(names[:14], repeat=2)])
    with pytest.raises(TooLargeError, match="10,000 steps"):
        fhhmm(factors, [link(n, n, table=agree(0.6)) for n in names]).track({"readings": [{}] * 10_000})
