"""Test a network's promises against journeys that it was not fitted to."""

from contextlib import closing, suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from planner.arrays import Longs
from planner.errors import InvalidInputError
from planner.fields import parse
from planner.fitting.backtesting.scoring import CONFIDENCES, score
from planner.fitting.calibration.driving import driven_routes, single_readings
from planner.fitting.calibration.forecasts import Forecaster
from planner.fitting.calibration.journeys import Journeys, recorded_trips
from planner.fitting.dates import as_date
from planner.fitting.reports import BacktestOptions, BacktestReport
from planner.network.core import Network
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress, Source, no_progress
from planner.units import DAY_S

_TRIES_PER_ROUTE = 8  # most lack a reading somewhere
_LEAST_ROUTES = 20
_MAX_LEGS = 2000


def backtest(
    network: Network, files: Source | list[Source], progress: Progress = no_progress, **options: Any
) -> BacktestReport:
    """How often each promised quantile was met: by the network, by its edges taken as independent, and
    by planning on the mean.

    The journeys are the trips of `files` or, without trip ids, routes driven through their readings.

    Args:
        network: The one whose promises are tested.
        files: One path or several, in any layout of docs/observations.md, from days that were not fitted.
        progress: Called now and then with the name of a stage and the share of it that is done.
        options: How to read the files, and how many journeys to test: the fields of `BacktestOptions`.
    """
    from planner.readers.observations.reader import read_observations  # slow to import

    chosen, report = parse(BacktestOptions, options), BacktestReport()
    with closing(Readings(len(network.edges.ids))) as readings:
        if read_observations(network, files, chosen, readings, report, progress):
            raise InvalidInputError("file: OSRM speeds have no times, so no promise can be tested on them")
        journeys = _journeys(network, readings, chosen.max_journeys, report)

    independent = replace(network, settings=network.settings.model_copy(update={"correlation": 0.0}))
    forecasters = [Forecaster(network), Forecaster(network if network.settings.regimes else independent)]
    promised = np.full((3, len(journeys), len(CONFIDENCES)), np.nan)
    for number, (begin, end) in enumerate(pairwise(journeys.first.tolist())):
        edges, start_s = journeys.legs["edge"][begin:end].tolist(), int(journeys.legs["clock_s"][begin])
        with suppress(InvalidInputError):  # a driver made a turn that the network forbids
            routes = [forecaster.route(edges, start_s) for forecaster in forecasters]
            for model, time in enumerate(route.travel_time for route in routes):
                promised[model, number] = np.take(time.seconds, np.searchsorted(time.cdf, CONFIDENCES - 1e-9))
            promised[2, number] = routes[0].mean_s
        progress("testing", (number + 1) / len(journeys))

    is_legal = ~np.isnan(promised[0, :, 0])
    if not is_legal.any():
        raise InvalidInputError("file: each of its trips makes a turn that the network forbids")
    real_s, day = journeys.seconds[is_legal], journeys.start_s[is_legal] // DAY_S
    report.journey_source, report.journeys, report.days = journeys.source, len(day), len(np.unique(day))
    report.scores = [
        score("network", promised[0, is_legal], real_s, day),
        score("mean", promised[2, is_legal], real_s, day),
    ]
    if not network.settings.regimes:
        report.scores.insert(1, score("independent", promised[1, is_legal], real_s, day))
    if not is_legal.all():
        report.notes.append(
            f"{np.count_nonzero(~is_legal)} journeys make a forbidden turn, and are left out."
        )
    history = network.settings.fitted
    if history and as_date(day.min()) <= history.last_day and as_date(day.max()) >= history.first_day:
        report.notes.append(
            f"The network was fitted on days from {history.first_day} to {history.last_day}. "
            "Any that are in this file too flatter it."
        )
    return report


def _journeys(network: Network, readings: Readings, count: int, report: BacktestReport) -> Journeys:
    journeys = recorded_trips(readings)
    if len(journeys):
        edge = journeys.legs["edge"]
        is_apart = np.r_[False, network.edges.head[edge[:-1]] != network.edges.tail[edge[1:]]]
        whole, journeys = len(journeys), journeys.cut(is_apart)
        if len(journeys) > whole:
            report.notes.append(
                f"Trips are cut at {len(journeys) - whole} places where their edges do not meet."
            )
        journeys = journeys.cut(_position_in_journey(journeys) % _MAX_LEGS == 0)
    else:
        journeys = driven_routes(network, readings, _TRIES_PER_ROUTE * count, is_whole=True)
        if len(journeys) < min(_LEAST_ROUTES, count):
            legs = single_readings(readings, count, readings.by_edge > 0)
            journeys = Journeys(np.arange(len(legs) + 1), legs, "edges")
            report.notes.append(
                "Few routes have readings throughout, so single edges are tested, and not the correlation."
            )
    return journeys.take(np.sort(np.random.default_rng(0).permutation(len(journeys))[:count]))


def _position_in_journey(journeys: Journeys) -> Longs:
    return np.arange(len(journeys.legs)) - np.repeat(journeys.first[:-1], np.diff(journeys.first))
