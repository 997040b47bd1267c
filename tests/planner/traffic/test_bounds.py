"""Upper and lower CDFs of a given route."""

import random
from itertools import combinations, pairwise

import pytest

from planner import Router, read_definition
from tests.support import oracle
from tests.support.builders import edge, pmf, router_for
from tests.support.random_networks import DEPART_AT, random_network, weights

GROUPINGS = ["positional", "most_probable", "equal_width"]


def mean_of(step_cdf):
    return oracle.mean(dict(zip(step_cdf.seconds, oracle.increments(step_cdf.cdf), strict=True)))


def bounds_after(chances, max_states, grouping):
    router = router_for(edge("ab", pmf(chances)), edge("bc", 0))
    return router.evaluate({"edges": ["ab", "bc"], "max_states": max_states, "grouping": grouping}).bounds


@pytest.mark.parametrize("seed", range(60))
def test_bounds_hold_the_exact_cdf_and_close_on_it(seed):
    document = random_network(seed)
    reference, router = oracle.Oracle(document, DEPART_AT), Router(read_definition(document))
    path = max(reference.paths("n0", "end"), key=len)
    exact = reference.travel_time(path)
    query = {"edges": path, "depart_at": DEPART_AT, "grouping": GROUPINGS[seed % 3]}
    for max_states in (1, 2, 5):
        bounds = router.evaluate(query | {"max_states": max_states}).bounds
        for seconds in [*exact, *bounds.lower.seconds][::7]:
            level = oracle.chance(exact, seconds)
            assert (
                oracle.read_cdf(bounds.lower, seconds) - 1e-7
                <= level
                <= oracle.read_cdf(bounds.upper, seconds) + 1e-7
            )
    route = router.evaluate(query | {"max_states": 100_000})
    assert route.bounds.upper == route.bounds.lower == route.travel_time


@pytest.mark.parametrize("seed", range(40))
def test_positional_grouping_is_the_best_of_all_partitions(seed):
    rng = random.Random(seed)
    seconds, groups = sorted(rng.sample(range(200), 11)), rng.randint(1, 8)
    masses = weights(rng, len(seconds))
    partitions = [
        list(pairwise([0, *cuts, len(seconds)])) for cuts in combinations(range(1, len(seconds)), groups - 1)
    ]
    bounds = bounds_after(dict(zip(seconds, masses, strict=True)), groups, "positional")
    assert mean_of(bounds.upper) == pytest.approx(
        max(sum(seconds[a] * sum(masses[a:b]) for a, b in p) for p in partitions)
    )
    assert mean_of(bounds.lower) == pytest.approx(
        min(sum(seconds[b - 1] * sum(masses[a:b]) for a, b in p) for p in partitions)
    )


def test_the_other_groupings_cut_where_their_names_say():
    chances = {0: 0.05, 1: 0.05, 2: 0.05, 3: 0.05, 4: 0.2, 5: 0.2, 50: 0.2, 89: 0.2}
    assert bounds_after(chances, 3, "most_probable").upper.seconds == [0, 4, 50]
    assert bounds_after(chances, 3, "equal_width").upper.seconds == [0, 50, 89]
