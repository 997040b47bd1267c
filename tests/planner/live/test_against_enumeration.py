"""Every objective under live levels, spreads and incidents, against a list of all simple paths."""

import math
import random
from bisect import bisect_right
from datetime import datetime
from functools import cache
from itertools import pairwise

import numba
import numpy as np
import pytest

from planner import Router, read_definition
from planner.graph.vehicles import CAR
from planner.kernels.time.live import stretch_at
from planner.kernels.time.tables import LEVEL_RUNG, SPREAD_RUNG
from planner.kernels.time.weights import THETAS
from planner.search.options import SearchOptions
from planner.traffic.clock import clock_from
from planner.traffic.incidents import EdgeIncident
from planner.traffic.workspace import Workspace
from tests.planner.search.test_against_enumeration import AS_ON_A_LARGE_MAP, check
from tests.support import oracle
from tests.support.random_networks import at, random_network
from tests.support.readings import records

DEPART_AT = at(-30)  # so that trips run into the layer's next segment
instant = datetime.fromisoformat


def split(position, probability):
    below = math.floor(position := round(position, 9))
    return [(below, probability * (1 - position + below)), (below + 1, probability * (position - below))]


class LiveOracle(oracle.Oracle):
    """It is told each edge's level and spread by segment, and applies them as docs/live.md says."""

    def __init__(self, document, depart_at, factors, incidents):
        closures = [own for own in incidents if not own["speed_kph"]]
        super().__init__(document, depart_at, closures=closures)
        self.factors, self.limits = factors, [own for own in incidents if own["speed_kph"]]

    def exits(self, edge, regime, share, step):
        def holds(own):
            return own["edge"] == edge and instant(own["start"]) <= self.at(step) < instant(own["end"])

        while any(map(holds, self.closures)):
            step += 1
        if is_timetabled(self.edges[edge]):
            return super().exits(edge, regime, share, step)
        if speeds := [own["speed_kph"] for own in self.limits if holds(own)]:
            return split(step + 3.6 * self.edges[edge]["length_m"] / min(speeds) / self.step_s, 1.0)
        level, spread = self.factors(edge, self.at(step).timestamp())
        atoms = [
            (s / self.step_s, p) for s, p in oracle.atoms(self.edges[edge], regime, self.at(step), self.zone)
        ]
        mean = sum(steps * probability for steps, probability in atoms)
        return [
            (exit_step, mass)
            for atom in atoms
            for steps, probability in split(*atom)
            for exit_step, mass in split(step + max(level * (mean + spread * (steps - mean)), 0), probability)
            if mass > 0
        ]


def is_timetabled(edge):
    return any(period["distribution"].get("timetabled") for period in edge["periods"])


def live_model(router):
    return router._traffic.metric(router._metrics.for_vehicle(CAR), instant(DEPART_AT).timestamp()).model


def factors_of(router):
    model, numbers = live_model(router), router.network.edges.numbers

    def factors(edge, time_s):
        if (number := model.edge_profile[numbers[edge]] - router.model.profile_count) < 0:
            return 1.0, 1.0
        level, spread, _ = model.live.rungs[number, bisect_right(model.live.knots_s, time_s) - 1].tolist()
        return LEVEL_RUNG**level, SPREAD_RUNG**spread

    return factors


@cache
def problem(seed):
    document, rng = random_network(seed), random.Random(seed)
    document["dynamics"] = {"spread_effects": [rng.uniform(-1, 1) for _ in range(5)]}
    rows, incidents = [], []
    for edge in document["edges"]:
        edge["length_m"] = rng.randint(50, 500)
        if rng.random() < 0.7:
            rows.append((edge["id"], at(-rng.randint(60, 900)), rng.choice([3, 8, 20, 60, 150])))
        while rng.random() < 0.25:
            start, speed_kph = rng.randint(-60, 120), rng.choice([None, 7, 30, 130])
            span = {"start": at(start), "end": at(start + rng.randint(1, 200))}
            incidents.append({"edge": edge["id"], "speed_kph": speed_kph} | span)
    network = read_definition(document)
    located = [
        EdgeIncident(
            str(number),
            np.array([network.edges.numbers[own["edge"]]], np.int32),
            instant(own["start"]),
            instant(own["end"]),
            own["speed_kph"],
        )
        for number, own in enumerate(incidents)
    ]
    options = AS_ON_A_LARGE_MAP if seed % 2 else SearchOptions()
    return document, Router(network, options).updated(records(network, rows), located), incidents


def times_of(seed, depart_at):
    document, router, incidents = problem(seed)
    reference = LiveOracle(document, depart_at, factors_of(router), incidents)
    return {tuple(path): reference.travel_time(path) for path in reference.paths("n0", "end")}


def test_the_problems_hold_faster_slower_wider_and_narrower_roads():
    rungs = np.concatenate([live_model(problem(seed)[1]).live.rungs[:, 0] for seed in range(20)])
    assert (rungs[:, :2].min(axis=0) < [-70, -15]).all()
    assert (rungs[:, :2].max(axis=0) > [100, 15]).all()


@pytest.mark.parametrize("seed", range(150))
def test_answers_are_proven_and_true(seed):
    router, times, rng = problem(seed)[1], times_of(seed, DEPART_AT), random.Random(seed)
    limit_s = oracle.quantile(rng.choice(list(times.values())), rng.random())
    confidence, trip = (
        rng.choice([0.1, 0.9, 0.99]),
        {"origin": "n0", "destination": "end", "depart_at": DEPART_AT},
    )
    for query, score in [
        ({}, oracle.mean),
        ({"arrive_by": at(limit_s - 30)}, lambda time: -oracle.chance(time, limit_s)),
        ({"confidence": confidence}, lambda time: oracle.quantile(time, confidence)),
        ({"objective": "cvar", "confidence": confidence}, lambda time: oracle.tail_mean(time, confidence)),
    ]:
        for options in ({}, {"tolerance": 0}):
            check(reply := router.route(trip | query | options), times, score)
            assert reply.certificate.status == "proven"

    best = min(oracle.quantile(time, confidence) for time in times.values())
    fields = {"depart_at": DEPART_AT, "confidence": confidence}
    assert router.matrix(origins=["n0"], destinations=["end"], tolerance=0, **fields).values_s == [[best]]


@pytest.mark.parametrize("step_s", [1, 5])
def test_no_weight_of_a_live_edge_is_above_that_of_its_exact_times(step_s):
    rng = random.Random(step_s)
    kinds = [
        {"kind": "lognormal", "mean_s": (mean := rng.uniform(1, 200)), "sd_s": mean * rng.random()}
        for _ in range(60)
    ]
    edges = [
        {"id": str(n), "from": f"a{n}", "to": f"b{n}", "distribution": own} for n, own in enumerate(kinds)
    ]
    dynamics = {"spread_effects": [0, 0, 0.5, 0.5, 1]}
    network = read_definition({"edges": edges, "step_s": step_s, "dynamics": dynamics})
    rows = [(str(n), at(-60), own["mean_s"] * 3 ** rng.uniform(-1, 2)) for n, own in enumerate(kinds)]
    router = Router(network).updated(records(network, rows))
    bounds = router._traffic.metric(
        router._metrics.for_vehicle(CAR), instant(DEPART_AT).timestamp()
    ).lower_bounds
    model, clock = bounds.model, clock_from(instant(DEPART_AT), router.model.zone, ())
    with router._workspaces.borrow() as workspace:
        weights, _ = bounds.weigh(workspace, clock, np.array([1]), model.whole_edges[model.edge_profile])
    for edge, (bound,) in zip(network.edges.ids, weights, strict=True):
        cdf = router.evaluate(edges=[edge], depart_at=DEPART_AT).travel_time
        steps, masses = np.array(cdf.seconds) / step_s, np.diff(cdf.cdf, prepend=0)
        exact = np.array([masses @ steps, *(-np.log(masses @ np.exp(-t * steps)) / t for t in THETAS[1:-1])])
        assert (bound[:-1] <= exact + 1e-4).all()
        assert bound[-1] <= steps[0]
        assert bound[0] > 0.99 * exact[0] or steps[0] == 0  # times that are cut off at 0 raise the mean


def test_the_spans_of_a_live_edge_do_not_overlap():
    """Or the envelope counts some entries twice, and its bounds are useless."""
    router = problem(0)[1]
    model = live_model(router)
    clock = clock_from(instant(DEPART_AT), model.zone, model.holidays)
    traffic = model.traffic(Workspace(model, router.topology.graph).pmfs, clock)
    span_at = numba.njit(lambda traffic, profile, elapsed_s: stretch_at(traffic, profile, elapsed_s)[3:])
    for profile in range(len(model.schedules.track), model.profile_count):
        spans = sorted({span_at(traffic, profile, int(1.3**power)) for power in range(60)})
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
