"""Journeys from a feed's history, each with what was known some time before it began."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Longs, Records, Singles
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR
from planner.live.correction import ROUND_JOURNEYS, ROUND_SLOTS
from planner.live.journeys import Journeys, journeys_in
from planner.live.layer import Forecasting
from planner.live.readings import SLOT_S, slot_of
from planner.live.scoring import foretold
from planner.live.sums import Sums
from planner.traffic.metric import Metrics
from planner.traffic.workspace import Workspace

# How old the newest readings are when a journey begins, in slots. Most trips are planned as they begin.
_LEADS = (1, 1, 1, 2, 4, 7, 24, 288)
_LEAST_ROUNDS, _MOST_ROUNDS, _READINGS_PER_ROUND = 16, 400, 500
_MOST_POOLED = 20_000_000  # edges, over all rounds


class Examples(NamedTuple):
    # By leg.
    journey: Longs
    evidence: Singles
    age_s: Singles
    excess: Floats
    usual_s: Floats
    variation: Singles
    known_slot: Longs  # by journey, as are the rest
    start_s: Longs
    # What it took, and the weekly model's mean and quantiles.
    seconds: Floats
    mean_s: Floats
    quantiles_s: Floats


def examples_in(forecasting: Forecasting, readings: Records) -> Examples | None:
    """`readings` are compared ones, in the order of time. `None` if they are too few to learn from."""
    network = forecasting.network
    slots, edge_count = slot_of(readings), len(network.edges.ids)
    rounds, sizes = np.unique(slots // ROUND_SLOTS, return_counts=True)
    count = min(_MOST_ROUNDS, len(rounds) // 2, len(readings) // _READINGS_PER_ROUND)
    if count < _LEAST_ROUNDS:
        return None
    count = min(count, max(_MOST_POOLED // edge_count, _LEAST_ROUNDS))
    firsts = ROUND_SLOTS * np.random.default_rng(0).choice(
        rounds, count, replace=False, p=sizes / sizes.sum()
    )
    known = firsts - np.resize(_LEADS, count)

    sums, fed, parts = Sums.empty(edge_count), 0, []
    for last, first in sorted(zip(known.tolist(), firsts.tolist(), strict=True)):
        end, begin, stop = slots.searchsorted([last + 1, first, first + ROUND_SLOTS])
        sums, fed = sums.plus(readings[fed:end]), end
        journeys = journeys_in(network, readings[begin:stop], ROUND_JOURNEYS)
        evidence = forecasting.pools.evidence(sums, journeys.legs["edge"])
        parts.append((journeys, evidence, (slot_of(journeys.legs) - sums.slot) * SLOT_S))

    by_round, evidences, ages_s = zip(*parts, strict=True)
    journeys = Journeys.join(by_round)
    legs, metric = journeys.legs, Metrics(Topology(network), forecasting.model).for_vehicle(CAR)
    usual_s, variation = forecasting.usual.at(legs["edge"], legs["time_s"])
    return Examples(
        np.repeat(np.arange(len(journeys.first) - 1), np.diff(journeys.first)),
        np.concatenate(evidences, axis=-1),
        np.concatenate(ages_s).astype(np.float32),
        legs["excess"].astype(np.float64),
        usual_s,
        variation,
        np.repeat(np.sort(known), [len(own.first) - 1 for own in by_round]),
        journeys.start_s,
        journeys.seconds,
        *foretold(metric, Workspace(metric.model, metric.graph), journeys),
    )
