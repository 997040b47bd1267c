"""Fit a network to pings, or to trips' ends and durations, so that its promises hold from door to door.

1. The way between pings gives each road's mean time, on the roads that were driven.
2. Whole trips correct those means, on the routes that the network would recommend between their ends.
   Drivers go their own ways and a search favours whatever was underrated, and this step allows for both.
3. Trips that were held out of both steps set the level, the spread and the leg's delay.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Longs, Records
from planner.errors import InvalidInputError
from planner.fitting.calibration.doors import on_fastest_routes
from planner.fitting.calibration.spread import Calibration, calibrate_spread, forecasts
from planner.fitting.dates import as_date, holidays_among
from planner.fitting.learning.earlier import Earlier, faded, prior_of, with_spread
from planner.fitting.learning.likeness import likeness
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.patterns import learned_network, with_free_flow
from planner.fitting.learning.regression import regress
from planner.fitting.learning.stand_ins import slowdown_between, stand_ins
from planner.fitting.learning.stretches import Stretches
from planner.fitting.regime_shares import named_regimes
from planner.fitting.reports import FitReport
from planner.fitting.trips.recordings import Recordings
from planner.network.core import ASSUMED, Network
from planner.network.learned import DELAY_SHARE, Spread
from planner.readers.observations.sources import Progress
from planner.regimes import derived_probabilities
from planner.units import DAY_S

_MAX_ROUTED, _MAX_HELD_OUT = 60_000, 10_000
_FOLDS, _LEAST_BLOCKS, _BLOCK_S = 5, 50, 1200
_LEAST_TRIPS = 5
_LEAST_PASSES = 5
_FURTHEST_RATIO = (
    4.0  # from the usual one, of a trip's time to its route's; beyond it, it was on other business
)
_CORRELATIONS = (0.01, 0.3)  # more would bring more regimes, which only stated edges need


class _Fitted(NamedTuple):
    network: Network
    leg_s: float


def fit_trips(parent: Network, recorded: Recordings, report: FitReport, progress: Progress) -> Network:
    progress("fitting", 0.0)
    if any(recorded.regimes.values()):
        parent = parent.with_settings(
            regimes=named_regimes(parent, recorded.regimes, report), correlation=None
        )
    edges, intervals = parent.edges, recorded.intervals
    trips = recorded.trips[np.random.default_rng(0).permutation(len(recorded.trips))[:_MAX_ROUTED]]
    day = np.r_[recorded.start_s, recorded.trips["clock_s"]] // DAY_S
    # Pings cannot tell an edge's own shape, so stated times give way only to more evidence than they have.
    is_free = (edges.profile == ASSUMED) | (recorded.passes >= np.maximum(edges.sample_size, _LEAST_PASSES))
    if not len(day):
        raise InvalidInputError(
            "file: its pings are too far apart to tell of roads, and no trip goes anywhere"
        )
    if not is_free.any():
        raise InvalidInputError(
            "file: every edge has stated times, and none was driven often enough to replace them"
        )
    earlier = Earlier.of(parent, day, max(intervals.seconds.sum(), recorded.trips["seconds"].sum()))
    learner = _Learner(parent, is_free, earlier)

    on_roads = learner.learn(_Fitted(parent, parent.settings.leg_delay_s), intervals)
    progress("fitting", 0.25)
    routed, trips = _plausible(on_roads.network, trips)
    if not len(intervals):  # the routes rest on a guess until the trips have been fitted once
        if not len(trips):
            raise InvalidInputError("file: no route joins the ends of any of its trips")
        routed, trips = _plausible(learner.learn(on_roads, routed).network, trips)
    network, leg_s = learner.learn(on_roads, routed)
    progress("fitting", 0.5)

    before = parent.settings.learned
    calibration = (
        Calibration(before.spread, parent.settings.leg_delay_s) if before else Calibration(Spread(), leg_s)
    )
    if len(trips) >= _LEAST_TRIPS:
        held_out = _held_out(learner, recorded, routed, trips, progress)
        probabilities = np.ones(1) if parent.settings.regimes else derived_probabilities(_CORRELATIONS[0])
        found = calibrate_spread(held_out, probabilities, calibration)
        share = len(recorded.trips) / (len(recorded.trips) + earlier.trips)
        calibration = calibration.pooled(found, share, slowdown_between(parent, network, learner.stand_ins))
        report.correlation_source, report.journeys = "trips", len(held_out)
    elif not earlier.trips:
        report.notes.append(
            "Too few trips run from door to door to check the promises, so the spread is assumed."
        )

    network = with_spread(network, calibration.spread)
    changes = {
        "leg_delay_s": round(calibration.leg_s, 1),
        "fitted": earlier.continued(trips=len(recorded.trips)),
    }
    if not parent.settings.regimes and is_free.all():
        changes["correlation"] = _correlation(network, calibration.spread, routed.edges.indices)
    elif not (parent.settings.regimes or parent.correlation):
        changes["correlation"] = _CORRELATIONS[0]
    sample_size = np.minimum(np.ceil(earlier.kept * edges.sample_size) + recorded.passes, 2**31 - 1)
    sample_size = np.where(is_free, np.maximum(sample_size, edges.sample_size > 0), edges.sample_size)
    network = replace(
        network,
        settings=network.settings.model_copy(update=changes),
        edges=replace(network.edges, sample_size=sample_size.astype(np.int32)),
    )
    report.holidays = list(map(as_date, holidays_among(day, parent.settings.holidays)))
    _describe(report, day, recorded.passes > 0, is_free)
    return with_free_flow(network)


class _Learner:
    def __init__(self, parent: Network, is_free: Flags, earlier: Earlier) -> None:
        self.parent, self._is_free, self._alike = parent, is_free, likeness(parent)
        self._earlier, self.stand_ins = earlier, stand_ins(parent, earlier)

    def learn(self, fitted: _Fitted, stretches: Stretches) -> _Fitted:
        if not len(stretches):
            return fitted
        prior = prior_of(fitted.network, self._is_free, self._alike, fitted.leg_s)
        evidence = Stretches.join([faded(stretches, self._earlier.today), *self.stand_ins])
        slowdown = regress(evidence, prior, self._alike)
        network = learned_network(fitted.network, prior, slowdown, evidence.edges.sum(axis=0))
        return _Fitted(network, prior.leg_s * float(np.exp(slowdown.of_leg)))


def _plausible(network: Network, trips: Records) -> tuple[Stretches, Records]:
    if not len(trips):
        return on_fastest_routes(network, trips)[0], trips
    routed, rows = on_fastest_routes(network, trips)
    ratios = np.log(
        routed.seconds / (WeeklyMeans.of(network).along(routed) + network.settings.leg_delay_s + 1)
    )
    is_plausible = np.abs(ratios - np.median(ratios if len(rows) else 0)) <= np.log(_FURTHEST_RATIO)
    return routed.take(is_plausible), trips[rows[is_plausible]]


def _held_out(
    learner: _Learner, recorded: Recordings, routed: Stretches, trips: Records, progress: Progress
) -> Records:
    """Forecasts of trips by fits that lack them, and lack all others that began at about the same time."""
    start_s, parent = trips["clock_s"], learner.parent
    block_s = _BLOCK_S if len(np.unique(start_s // _BLOCK_S)) >= _LEAST_BLOCKS else 1
    blocks = np.unique(start_s // block_s)
    of_trip, of_interval = (
        np.searchsorted(blocks, s // block_s) % _FOLDS for s in (start_s, recorded.start_s)
    )
    folds, rows = np.unique(of_trip)[: -(-_FOLDS * _MAX_HELD_OUT // len(trips))].tolist(), []
    for done, fold in enumerate(folds, 1):
        fitted = _Fitted(parent, parent.settings.leg_delay_s)
        for stretches in (recorded.intervals.take(of_interval != fold), routed.take(of_trip != fold)):
            fitted = learner.learn(fitted, stretches)
        network = with_spread(fitted.network, Spread())
        unseen, _ = on_fastest_routes(network, trips[of_trip == fold])
        means, stated = WeeklyMeans.of(network), unseen.edges.copy()
        stated.data *= network.edges.profile[stated.indices] != ASSUMED
        rows.append(forecasts(network, means.along(unseen), unseen))
        rows[-1]["stated_s"] = means.along(replace(unseen, edges=stated))
        progress("fitting", 0.5 + 0.5 * done / len(folds))
    return np.concatenate(rows)


def _correlation(network: Network, spread: Spread, driven: Longs) -> float:
    """That which the spread gives to two typical edges."""
    typical_s = network.edges.typical_s
    shared_s = spread.variation**2 * DELAY_SHARE * (typical_s[driven] if len(driven) else typical_s).mean()
    return round(float(np.clip(shared_s / (shared_s + spread.wait_s), *_CORRELATIONS)), 2)


def _describe(report: FitReport, day: Longs, is_driven: Flags, is_free: Flags) -> None:
    report.fitted_edges = int(np.count_nonzero(is_driven & is_free))
    report.inferred_edges = int(np.count_nonzero(~is_driven & is_free))
    report.days, report.first_day, report.last_day = (
        len(np.unique(day)),
        as_date(day.min()),
        as_date(day.max()),
    )
    if kept := np.count_nonzero(is_driven & ~is_free):
        report.notes.append(
            f"{kept:,} edges have stated times that rest on more than these pings, and keep them."
        )
    if report.days < 7:
        report.notes.append(
            f"The trips are from only {report.days} of the days, so the week's course is mostly assumed."
        )
