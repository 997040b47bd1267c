"""The shortest-path kernel against SciPy, and every potential and lower bound for admissibility."""

from datetime import UTC, datetime
from itertools import product
from math import inf

import numba
import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from planner import Router, read_definition
from planner.cancel import start_timer
from planner.graph import hierarchy
from planner.graph.places import Place
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR
from planner.kernels.graph.dijkstra import (
    IGNORING_POCKETS,
    NO_ARC,
    NO_SURCHARGES,
    NO_TERMINALS,
    Costs,
    Terminals,
    grow_tree,
)
from planner.kernels.graph.potentials import NO_POTENTIAL, Potential, aim, potential_at
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.kernels.search.corridor import SINK, SOURCE
from planner.kernels.search.utility import bound_for_weights, on_time_utility
from planner.kernels.time.weights import THETA_COUNT
from planner.search.branch_and_bound import Search
from planner.search.corridor import CorridorExtraction
from planner.search.options import SearchOptions
from planner.search.trip import LegEnds, Trip
from planner.search.value_function import pass_backward
from planner.traffic.clock import TimeGrid
from planner.traffic.closures import NO_CLOSED_EDGES, ClosurePlan
from planner.traffic.metric import Metrics
from planner.traffic.model import build_model
from planner.traffic.potentials import Potentials, References
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace
from tests.support.towns import random_town

SEEDS = range(6)


class Town:
    def __init__(self, seed):
        network, self.rng = read_definition(random_town(seed, 12)), np.random.default_rng(seed)
        self.metric = Metrics(Topology(network), build_model(network)).for_vehicle(CAR)
        self.graph, self.workspace = self.metric.graph, Workspace(self.metric.model, self.metric.graph)
        self.start = datetime(2027, 3, 2, 7, 10, tzinfo=UTC)
        self.bounds = self.metric.lower_bounds.covering(self.workspace, self.start, [1800])
        self.profiles = self.metric.arc_times.profile

    def random_costs(self):
        """Chernoff weights, of which a few are far lower than any that the hierarchy was customized with."""
        costs = self.bounds.column(self.rng.integers(5), self.rng.integers(THETA_COUNT)).copy()
        costs[self.rng.integers(len(costs), size=self.rng.integers(3))] *= 0.05
        return costs

    def distances(self, arc_costs, roots, is_backward=False):
        size, ends = self.graph.vertex_count, (self.graph.tail, self.graph.head)
        matrix = csr_array((np.float64(arc_costs), ends[::-1] if is_backward else ends), shape=(size, size))
        return csgraph.dijkstra(matrix, indices=roots, min_only=True)

    def grow(self, costs, source, potential=NO_POTENTIAL, limit=np.inf, is_backward=False):
        adjacency, tree = self.metric.entering if is_backward else self.metric.leaving, self.workspace.forward
        sources = Terminals(np.int32([source]), np.float32([0]), np.int32([NO_ARC]))
        radius = grow_tree(
            adjacency,
            costs,
            sources,
            NO_TERMINALS,
            potential,
            IGNORING_POCKETS,
            limit,
            tree,
            self.workspace.heap,
        )
        return tree, radius


@numba.njit
def tabulate(potential, out):
    for vertex in range(len(out)):
        out[vertex] = potential_at(potential, vertex)


@pytest.mark.parametrize("is_backward", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_tree_has_scipy_s_distances_and_paths_of_those_lengths(seed, is_backward):
    town = Town(seed)
    for source in town.rng.integers(town.graph.vertex_count, size=5):
        surcharges = town.rng.choice(np.float32([0, 3, np.inf]), len(town.profiles), p=[0.8, 0.15, 0.05])
        costs = Costs(town.random_costs(), surcharges)
        arc_costs = costs.by_profile[town.profiles] + surcharges
        tree, _ = town.grow(costs, source, is_backward=is_backward)
        np.testing.assert_allclose(tree.distance, town.distances(arc_costs, [source], is_backward), 1e-5)
        reached = np.flatnonzero(np.isfinite(tree.distance) & (tree.parent >= 0))
        by_parent = tree.distance[tree.parent[reached]] + arc_costs[tree.arc[reached]]
        np.testing.assert_allclose(tree.distance[reached], by_parent, 1e-5)


@pytest.mark.parametrize("kind", ["none", "hierarchy", "tabulated"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_potential_is_admissible_and_a_star_settles_every_path_within_the_limit(seed, kind):
    town = Town(seed)
    for source, *targets in town.rng.integers(town.graph.vertex_count, size=(8, 3)):
        costs = town.random_costs()
        before = town.distances(costs[town.profiles], [source])
        after = town.distances(costs[town.profiles], targets, is_backward=True)
        potential = {
            "none": NO_POTENTIAL,
            "hierarchy": town.metric.potentials.under(town.workspace, Costs(costs, NO_SURCHARGES)),
            "tabulated": Potential(np.float32(after * ROUND_DOWN)),
        }[kind]
        aim(potential, np.int32(targets), np.zeros(len(targets), np.float32))
        tabulate(potential, estimates := np.empty(len(after)))
        assert (estimates <= after).all()

        limit = 1.3 * after[source]
        tree, radius = town.grow(Costs(costs, NO_SURCHARGES), source, potential, limit)
        is_settled = np.isclose(tree.distance, before, rtol=1e-5)
        assert is_settled[before + after <= limit].all()
        assert ((before + after)[~is_settled] >= radius * (1 - 1e-5)).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hierarchy_s_potential_is_exact_on_the_costs_that_it_was_customized_with(seed):
    town = Town(seed)
    metric, costs = town.metric, Costs(town.random_costs(), NO_SURCHARGES)
    potentials = Potentials(metric.topology, metric.arcs, lambda _: References(costs.by_profile[None]))
    for targets in town.rng.choice(town.graph.head, (8, 3)):
        extras = np.float32(town.rng.uniform(0, 30, 3))
        after = [town.distances(costs.by_profile[town.profiles], [end], is_backward=True) for end in targets]
        aim(potential := potentials.under(town.workspace, costs), targets, extras)
        tabulate(potential, estimates := np.empty(town.graph.vertex_count))
        exact = (after + extras[:, None]).min(axis=0)
        np.testing.assert_allclose(estimates[town.graph.head], exact[town.graph.head], 1e-4)


def test_a_graph_with_no_small_separators_is_searched_without_a_hierarchy(monkeypatch):
    network = read_definition(random_town(0, 12))
    query = {"origin": "0,0", "destination": "11,9", "depart_at": "2027-03-02T08:00", "tolerance": 0}
    expected = Router(network).route(query).certificate.value
    monkeypatch.setattr(hierarchy, "_MOST_SHORTCUTS", 0)
    monkeypatch.setattr(hierarchy, "_MOST_SHORTCUTS_PER_VERTEX", 1)
    router = Router(network)
    assert router.route(query).certificate.value == pytest.approx(expected)
    assert not len(router.topology.hierarchy.rank)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_corridor_s_distances_are_scipy_s_and_bound_the_chance_of_a_real_route(seed):
    town = Town(seed)
    metric, nodes = town.metric, town.metric.topology.network.nodes.numbers
    scenario = Scenario(
        metric,
        TimeGrid(town.start, 5, metric.model.zone),
        metric.model.regime_probabilities,
        ClosurePlan(metric, NO_CLOSED_EDGES),
    )
    ends = LegEnds(scenario, Place(nodes["0,0"]), Place(nodes["11,9"]))
    search = Search.start(
        Trip(scenario, [ends], NO_SURCHARGES, town.workspace, start_timer(inf), SearchOptions()), None
    )
    route = search.trip.evaluate(search.initial.path)
    deadline = route.time.quantile(0.9)
    extracted = CorridorExtraction(search.trip, search.initial, on_time_utility(deadline), 0.5, 0.0).extract()

    arcs, distances = extracted.corridor.arcs, extracted.distances
    for regime, k in product(range(len(scenario.probabilities)), range(THETA_COUNT)):
        shape = (len(distances.to_sink),) * 2
        matrix = csr_array((np.float64(distances.weights[:, regime, k]), (arcs["tail"], arcs["head"])), shape)
        np.testing.assert_allclose(
            distances.from_source[:, regime, k], csgraph.dijkstra(matrix, indices=SOURCE), 1e-5
        )
        np.testing.assert_allclose(
            distances.to_sink[:, regime, k], csgraph.dijkstra(matrix.T, indices=SINK), 1e-5
        )
    for step in range(deadline + 1):
        bound = bound_for_weights(
            on_time_utility(step), scenario.probabilities, distances.regimes, distances.to_sink[SOURCE]
        )
        assert route.chance(step) <= bound + 1e-7

    _, relaxation = pass_backward(search.trip, extracted, on_time_utility(deadline), 0.5, 0.5, 0.001)
    for start, bound in enumerate(relaxation.bounds_by_departure()[:10]):
        later = search.trip.leaving_at(scenario.grid.instant(start)).evaluate(search.initial.path)
        assert later.chance(deadline - start) <= max(bound, 0.5)
