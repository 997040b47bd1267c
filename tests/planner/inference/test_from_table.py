"""Learning from a plain table, judged against the models that were planted in it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from planner.errors import InvalidInputError
from planner.inference.from_table import learn_model
from planner.inference.models import build_model, export_model, read_model_json
from planner.inference.options import LearningOptions
from tests.support.chains import as_steps, hierarchical_factor, matched_states, planted, sample
from tests.support.models import agree, binary, joint, joint_of, marginal, random_table, variable

HIDDEN = {
    "kind": "fhhmm",
    "step_s": 600,
    "factors": [{"name": "traffic", "states": ["free", "jammed"]}],
    "links": [{"from": "traffic", "to": "traffic", "dynamic": True, "table": agree(0.98)}],
    "channels": [
        {"name": "loop", "states": ["fast", "slow"], "links": [{"from": "traffic", "table": agree(0.9)}]}
    ],
}


def timed(readings, minutes=10):
    table = pd.DataFrame(readings)
    return table.assign(time=pd.date_range("2027-03-01", periods=len(table), freq=f"{minutes}min"))


def drawn(variables, count, rng):
    source = joint(variables)
    cells = np.unravel_index(rng.choice(source.size, count, p=source.ravel()), source.shape)
    return pd.DataFrame({each["name"]: cell for each, cell in zip(variables, cells, strict=True)})


def held_out(model, readings):
    return model.track({"readings": as_steps(readings), "task": "likelihood"}).log_likelihood


@pytest.mark.parametrize("numbers", ["true", "flat", "absent"])
def test_shuffled_rows_teach_the_persistence_from_any_start(numbers):
    table = timed(sample(build_model(HIDDEN), 6000, np.random.default_rng(0))[0]).sample(
        frac=1, random_state=0
    )
    tables = {"flat": {"table": agree(0.5)}, "absent": {"table": None}, "true": {}}[numbers]
    channel = HIDDEN["channels"][0] | {"links": [HIDDEN["channels"][0]["links"][0] | tables]}
    model, report = learn_model(
        table, HIDDEN | {"links": [HIDDEN["links"][0] | tables], "channels": [channel]}
    )
    assert model.chain.transition.matrix() == pytest.approx(np.array(agree(0.98)), abs=0.007)
    assert model.chain.emissions[0] == pytest.approx(np.array(agree(0.9)), abs=0.015)
    assert report.converged
    assert bool(report.notes) == (numbers != "true")


def test_numeric_channels_in_either_layout_give_the_planted_states():
    rng, states = np.random.default_rng(1), [0]
    for _ in range(2999):
        states.append(states[-1] if rng.random() < 0.95 else rng.choice(3, p=[0.1, 0.3, 0.6]))
    speeds = {name: rng.normal(np.array([20, 55, 90])[states], 9).round(1) for name in ("north", "south")}
    wide = timed(speeds, minutes=5).drop(index=range(100, 130))
    model, report = learn_model(wide.assign(note="ok"), time_limit_s=600)
    assert (model.definition.step_s, model.states["hidden"]) == (300, ["s1", "s2", "s3"])
    path = model.track({"readings": as_steps(speeds), "task": "viterbi"}).path["hidden"]
    assert np.mean([f"s{state + 1}" == found for state, found in zip(states, path, strict=True)]) > 0.99
    assert [each.share for each in report.hidden_states] == pytest.approx(
        np.bincount(states) / 3000, abs=0.02
    )
    assert "never vary" in report.notes[0]
    long = wide.melt("time", var_name="sensor").sample(frac=1, random_state=0)
    assert learn_model(long, time_limit_s=600).model.definition == model.definition


def test_a_long_table_may_have_several_values_and_channels_may_be_chosen():
    rng = np.random.default_rng(9)
    parts = [timed({"speed": rng.random(50), "count": rng.random(50)}).assign(sensor=name) for name in "abc"]
    for options, names in (
        ({"columns": ["a", "c_speed"]}, ["a_count", "a_speed", "c_speed"]),
        ({"value_column": "speed"}, ["a", "b", "c"]),
    ):
        assert list(learn_model(pd.concat(parts), factors=[2], **options).model.states) == [*names, "hidden"]


def test_readings_without_memory_or_common_cause_get_one_state():
    rng = np.random.default_rng(2)
    model, _ = learn_model(timed({name: rng.choice(["a", "b", "c"], 2000) for name in "xy"}))
    assert model.states["hidden"] == ["s1"]


@pytest.mark.slow
def test_two_factors_are_found_by_held_out_likelihood():
    source = planted(rng := np.random.default_rng(3), shapes=((1, 3), (1, 2)), channels=4)
    model, report = learn_model(timed(sample(source, 3000, rng)[0]), time_limit_s=600)
    assert sorted(model.chain.space.shape) == [2, 3]
    assert sum(each.is_chosen for each in report.candidates) == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_a_planted_two_factor_hierarchy_is_recovered_with_no_starting_tables(seed):
    source = planted(rng := np.random.default_rng(seed))
    readings, hidden = sample(source, 8000, rng)
    learned, _ = learn_model(timed(readings), factors=["2x3", "2x2"], time_limit_s=600)
    model = build_model(read_model_json(export_model(learned)))
    assert not model.definition.links
    for factor, (tree, truth) in enumerate(
        zip(model.chain.trees.values(), source.chain.trees.values(), strict=True)
    ):
        order, agreement = matched_states(model, readings, factor, hidden[factor])
        ours, theirs = tree.tiers[-1], truth.tiers[-1]
        assert agreement > 0.9
        assert (ours.are_siblings == theirs.are_siblings[np.ix_(order, order)]).all()
        assert ours.moves == pytest.approx(theirs.moves[np.ix_(order, order)], abs=0.05)
        assert ours.exits == pytest.approx(theirs.exits[order], abs=0.025)
        assert ours.entries == pytest.approx(theirs.entries[order], abs=0.15)


@pytest.mark.slow
def test_from_few_samples_a_hierarchy_does_better_held_out_than_its_flat_form():
    gains = []
    for seed in range(5):
        source = planted(rng := np.random.default_rng(seed))
        few, unseen = timed(sample(source, 400, rng)[0]), sample(source, 3000, rng)[0]
        structure = {
            "kind": "fhhmm",
            "channels": source.definition.model_dump(exclude_unset=True)["channels"],
        }
        for channel in structure["channels"]:
            channel["links"] = [{"from": name} for name in "ab"]
        factors = [each.model_dump(exclude={"hierarchy"}) for each in source.definition.factors]
        tree = structure | {"step_s": 600, "factors": [each | {"hierarchy": {}} for each in factors]}
        flat = tree | {"factors": factors, "links": [{"from": n, "to": n, "dynamic": True} for n in "ab"]}
        models = (learn_model(few, each, time_limit_s=600).model for each in (tree, flat))
        gains.append(np.subtract(*(held_out(model, unseen) for model in models)))
    assert np.median(gains) > 0


def test_a_hierarchy_that_is_read_directly_is_learned_by_counting():
    source = build_model(
        {"kind": "fhhmm", "factors": [hierarchical_factor("a", 3, 2, np.random.default_rng(4))]}
    )
    leaves = sample(source, 500, np.random.default_rng(5))[1][0]
    readings = [{"a": source.states["a"][leaf]} for leaf in leaves]
    hierarchy = source.learn([readings], LearningOptions(pseudo_count=0))[0].factors[0].hierarchy
    counts = np.zeros((6, 6))
    np.add.at(counts, (leaves[:-1], leaves[1:]), 1)
    across = counts * (np.arange(6)[:, None] // 2 != np.arange(6) // 2)
    assert list(hierarchy.exit.values()) == pytest.approx(across.sum(axis=1) / counts.sum(axis=1))
    entered = across.sum(axis=0).reshape(3, 2)
    assert list(hierarchy.entry.values()) == pytest.approx(
        (entered / entered.sum(axis=1, keepdims=True)).ravel()
    )


def test_a_hierarchy_among_other_links_never_lowers_the_likelihood():
    rng = np.random.default_rng(6)
    document = planted(rng).definition.model_dump(exclude_unset=True)
    coupling = {"from": "a group", "to": "b", "potential": random_table(rng, 2, 4).tolist()}
    start = build_model(document | {"links": [coupling], "initial": [1 / 24] * 24})
    readings = sample(planted(rng), 300, rng)[0]
    learned, report = start.learn([as_steps(readings)], LearningOptions(pseudo_count=0, max_iterations=30))
    assert np.diff([*report.log_likelihoods, held_out(build_model(learned), readings)]).min() > 0
    assert learned.factors[0].hierarchy.exit != document["factors"][0]["hierarchy"]["exit"]


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_networks_arcs_and_tables_are_recovered(missing):
    rng = np.random.default_rng(7)
    variables = [
        binary("rain", (0.7,)),
        binary("peak", (0.6,)),
        variable(
            "jam", [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.4, 0.2, 0.4], [0.05, 0.15, 0.8]], "rain", "peak"
        ),
        binary("late", (0.9, 0.5, 0.2), "jam"),
    ]
    table = drawn(variables, 8000, rng)
    table = table.mask(rng.random(table.shape) < missing).assign(row=range(8000))
    model, report = learn_model(table)
    assert {frozenset([arc.parent, arc.child]) for arc in model.arcs()} >= {
        frozenset(["jam", other]) for other in ("rain", "peak", "late")
    }
    assert len(model.arcs()) <= 4
    assert joint_of(model) == pytest.approx(joint(variables), abs=0.012)
    assert "'row'" in report.notes[0]
    pairwise = joint_of(learn_model(table, kind="flattened").model)
    assert marginal(pairwise, 2, 3) == pytest.approx(marginal(joint(variables), 2, 3), abs=0.015)


def test_a_networks_hidden_variable_gets_its_states_by_held_out_likelihood():
    rows = [[0.9, 0.5, 0.1], [0.1, 0.9, 0.1], [0.1, 0.2, 0.9]]
    signs = [binary(f"s{n}{copy}", row, "cause") for (n, row), copy in product(enumerate(rows), "ab")]
    variables = [variable("cause", [[0.5, 0.3, 0.2]]), *signs]
    model, report = learn_model(
        drawn(variables, 5000, np.random.default_rng(8)).drop(columns="cause"),
        factors=["auto"],
        time_limit_s=600,
    )
    assert sorted(each.share for each in report.hidden_states) == pytest.approx([0.2, 0.3, 0.5], abs=0.03)
    assert joint_of(model).sum(axis=-1) == pytest.approx(joint(variables).sum(axis=0), abs=0.012)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"a": ["x"] * 9}, {}, "nothing to learn from"),
        (timed({"a": list("xyxy")}), {}, "too few steps"),
        ({"a": list("xyxy")}, {"factors": ["2x2"]}, "only an FHHMM has hierarchies"),
        ({"a": list("xyxy")}, {"factors": ["two"]}, r"factors\[0\]"),
        ({"a": list("xyxy")}, {"columns": ["a", "b"]}, "readings of 'b'"),
        (
            {"a": [*map(str, range(30, 0, -2)), *"123456789111111", "ERR"]},
            {},
            "line 31: 'ERR' is no state of 'a'; give a number",
        ),
        ({"loop": ["fast"]}, {"structure": HIDDEN, "bands": 3}, "bands: the given structure"),
    ],
)
def test_faults_are_named(table, options, message):
    with pytest.raises(InvalidInputError, match=message):
        learn_model(table, **options)
