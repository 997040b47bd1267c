"""Let the roads that have no readings learn from similar and nearby roads that have some.

Otherwise they would keep times that were only assumed. Wherever those are the quicker, a search would move
onto them, and its promises would fail on just the routes that it recommends.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from planner.arrays import Flags, Floats, Longs, Records
from planner.fitting.calibration.journeys import Journeys, recorded_trips
from planner.fitting.calibration.spread import FORECAST, Calibration, calibrate_spread, forecasts
from planner.fitting.fading import worth_of_visit
from planner.fitting.learning.earlier import Earlier, faded, prior_of, with_spread
from planner.fitting.learning.likeness import likeness, with_use
from planner.fitting.learning.patterns import learned_network
from planner.fitting.learning.regression import Prior, regress
from planner.fitting.learning.stand_ins import slowdown_between, stand_ins
from planner.fitting.learning.stretches import Paths, Stretches, precision, usual_turns
from planner.network.core import ASSUMED, Network, TurnDelays
from planner.network.learned import DELAY_SHARE, WEEK_SLOTS, Spread
from planner.readers.observations.readings import Readings
from planner.regimes import derived_probabilities

LEAST_EDGES = 10  # fewer say too little of other roads
_MAX_ROWS, _MAX_EDGE_ROWS = 400_000, 200
_FOLDS = 4
_LEAST_JOURNEYS = 20
_LONGEST_WAIT_S = 600  # beyond it, a vehicle was parked


class Inferred(NamedTuple):
    network: Network  # with learned times for the edges that had assumed ones
    levels: Floats  # by edge: the logarithm of its time as other streets foretell it, or NaN


def infer_from_neighbours(
    parent: Network, readings: Readings, journeys: Journeys, earlier: Earlier, is_one_regime: bool
) -> Inferred | None:
    """`None` if no edge is left to infer, or too few were observed."""
    edges, is_observed = parent.edges, readings.by_edge > 0
    is_modelled = edges.profile == ASSUMED
    is_telling = is_modelled | (edges.sample_size > 0)  # a time that a user stated says nothing of the model
    if np.count_nonzero(is_observed & is_telling) < LEAST_EDGES or not (is_modelled & ~is_observed).any():
        return None
    alike, use = likeness(parent), edges.sample_size + readings.by_edge
    prior = prior_of(parent, is_telling, alike, 0.0)
    sample, before = _sample(parent, readings, prior, earlier.today), stand_ins(parent, earlier)
    full = regress(Stretches.join([sample, *before]), prior, with_use(alike, use))
    network = learned_network(parent, prior._replace(is_free=is_modelled), full, use)

    # Each street is foretold without its own readings, as those that have none must be.
    has_journeys = len(journeys) >= _LEAST_JOURNEYS
    legs = _as_stretches(parent, journeys.legs, _turns_made(parent, journeys)) if has_journeys else sample
    fold_of_edge = np.random.default_rng(0).permutation(alike.street.max() + 1)[alike.street] % _FOLDS
    moving_s, levels = prior.means.along(legs), np.log(prior.means.typical_s)
    for fold in range(_FOLDS):
        is_out = (fold_of_edge == fold) & is_telling
        others = sample.take(~is_out[sample.edges.indices])
        if len(others):
            slowdown, rows = (
                regress(Stretches.join([others, *before]), prior, alike),
                is_out[legs.edges.indices],
            )
            moving_s[rows] *= np.exp(
                slowdown.at(legs.edges.indices[rows], prior.means.slot(legs.clock_s[rows]))
            )
            levels[is_out] += slowdown.by_edge[is_out, 0] + slowdown.by_slot[:WEEK_SLOTS].mean()

    foretold, correlation = (
        forecasts(network, moving_s, legs),
        0.0 if is_one_regime else parent.correlation or parent.assumed.correlation,
    )
    old = Calibration(parent.settings.learned.spread if parent.settings.learned else Spread(), 0.0)
    if has_journeys:
        new = calibrate_spread(_summed(foretold, journeys.first), derived_probabilities(correlation), old)
    else:
        new = _from_single_edges(foretold, correlation)
    share = earlier.new_share if parent.settings.learned else 1.0
    # Most earlier evidence is on edges that now have stated times, so all are compared as learned.
    all_learned = learned_network(parent, prior, full, edges.sample_size) if before else parent
    spread = old.pooled(new, share, slowdown_between(parent, all_learned, before)).spread
    return Inferred(with_spread(network, spread), np.where(is_modelled, levels, np.nan))


def without_delays_into(network: Network, is_observed: Flags) -> Network:
    """An observed time already holds the wait at the junction. Hardly any holds a turn back."""
    edges, (before, after, _) = network.edges, network.turn_delays
    is_kept = ~is_observed[after] | (edges.head[after] == edges.tail[before])
    return replace(network, turn_delays=TurnDelays(*(column[is_kept] for column in network.turn_delays)))


def _sample(network: Network, readings: Readings, prior: Prior, today: int) -> Stretches:
    """The legs of trips, which tell what turn was made, or else a sample with no edge far above the rest."""
    if len(readings.trips) >= min(len(readings), _MAX_ROWS // 2) * 0.9:
        trips = recorded_trips(readings)
        stretches = _as_stretches(network, trips.legs, _turns_made(network, trips))
    else:
        random, wanted = np.random.default_rng(0), np.minimum(readings.by_edge, _MAX_EDGE_ROWS)
        share = wanted / np.maximum(readings.by_edge, 1) * min(1, _MAX_ROWS / wanted.sum())
        chunks = (np.sort(chunk, order=["edge", "clock_s"]) for chunk in readings.chunks())
        rows = np.concatenate([chunk[random.random(len(chunk)) < share[chunk["edge"]]] for chunk in chunks])
        stretches = _as_stretches(network, rows, usual_turns(network)[rows["edge"]])
    expected_s = prior.means.along(stretches)
    seconds = np.minimum(stretches.seconds, 5 * expected_s + _LONGEST_WAIT_S)
    # An edge's readings in one hour tell of the same traffic, so a feed must not make a habit of one jam.
    visits = stretches.clock_s // 3600 * len(network.edges.ids) + stretches.edges.indices
    _, visit, counts = np.unique(visits, return_inverse=True, return_counts=True)
    weight = precision(expected_s) * (worth_of_visit(counts) / counts)[visit]
    return faded(replace(stretches, seconds=seconds, weight=weight), today)


def _as_stretches(network: Network, rows: Records, turns: csr_array) -> Stretches:
    ones = np.ones(len(rows))
    edges, _ = Paths(network).matrices(np.arange(len(rows) + 1), rows["edge"], ones)
    seconds, regime = rows["seconds"].astype(np.float64), np.zeros(len(rows), np.int16)
    return Stretches(seconds, rows["clock_s"], ones, 0 * ones, regime, edges, turns)


def _turns_made(network: Network, journeys: Journeys) -> csr_array:
    """By leg. The first of a journey is its own forerunner, and so has none."""
    edge = journeys.legs["edge"]
    before = np.roll(edge, 1)
    before[journeys.first[:-1]] = edge[journeys.first[:-1]]
    pairs = np.column_stack([before, edge]).ravel()
    return Paths(network).matrices(2 * np.arange(len(edge) + 1), pairs, np.ones(len(pairs)))[1]


def _summed(legs: Records, first: Longs) -> Records:
    journeys = np.empty(len(first) - 1, FORECAST)
    for column in FORECAST.names or ():
        journeys[column] = np.add.reduceat(legs[column], first[:-1])
    journeys["clock_s"] = legs["clock_s"][first[:-1]]
    return journeys


def _from_single_edges(foretold: Records, correlation: float) -> Calibration:
    """Without journeys, the network's correlation says how much of the edges' variance is shared."""
    seconds = foretold["seconds"] - foretold["turns_s"]
    level = max(seconds.sum() / foretold["moving_s"].sum(), 1e-3)
    delay_s = DELAY_SHARE * level * foretold["moving_s"]
    squares = ((seconds - level * foretold["moving_s"]) ** 2).sum() + 1e-9
    wait_s = (1 - correlation) * squares / delay_s.sum()
    variation = np.sqrt((correlation + 1 / len(seconds)) * squares / (delay_s**2).sum())
    return Calibration.of(np.array([np.log(level), 0.0, np.log(wait_s), np.log(variation), 0.0]))
