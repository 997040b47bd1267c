"""Fit a network's travel times and correlation to observations."""

from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from planner.arrays import Floats, Longs
from planner.assumed import road_classes
from planner.errors import TooLargeError
from planner.fields import parse
from planner.fitting.calibration.correlation import Dependence, calibrate
from planner.fitting.calibration.driving import driven_routes
from planner.fitting.calibration.forecasts import Forecaster
from planner.fitting.calibration.holdout import held_out
from planner.fitting.calibration.journeys import recorded_trips
from planner.fitting.dates import as_date
from planner.fitting.estimation.atoms import Atoms
from planner.fitting.estimation.history import replay_history
from planner.fitting.estimation.periods import Periods
from planner.fitting.estimation.profiles import FittedProfiles
from planner.fitting.estimation.seasonality import SeasonalProfile, learn_seasonal_profile
from planner.fitting.estimation.shapes import Shapes
from planner.fitting.reports import FitReport
from planner.network.core import ASSUMED, Network
from planner.network.definition import FitHistory, Settings
from planner.network.week import DAYS
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress, ReadOptions, Source, no_progress
from planner.units import DAY_S

_SAMPLE_ROWS, _SAMPLE_EDGES = 1_000_000, 20_000
_MAX_DAYS = 3660
_ROUTES = 6000
_LEAST_TRIPS = 20
_A_WEDNESDAY_NOON_S = 20_005 * DAY_S + DAY_S // 2


class Fit(NamedTuple):
    network: Network
    report: FitReport


def fit(
    network: Network,
    files: Source | list[Source],
    name: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Fit:
    """A new network, whose observed edges have the times that `files` show. The rest keep theirs.

    A network that was fitted before keeps what it learned then, faded by age. Raises `InvalidInputError`
    if no row matches an edge.

    Args:
        network: The roads that were observed. It is not changed.
        files: One path or several, in any layout of docs/observations.md.
        name: The new network's name. By default, the old one's.
        progress: Called now and then with the name of a stage and the share of it that is done.
        options: How to read the files: the fields of `ReadOptions`.
    """
    from planner.readers.observations.reader import read_observations  # slow to import

    report = FitReport()
    settings = parse(Settings, dict(network.settings) | {"name": name or network.settings.name})
    with closing(Readings(len(network.edges.ids))) as readings:
        speeds = read_observations(network, files, parse(ReadOptions, options), readings, report, progress)
        if speeds:
            changed, report.fitted_edges = speeds.applied(report.notes)
            return Fit(replace(changed, settings=settings), report)
        return Fit(_fit_readings(network, settings, readings, report, progress), report)


def _fit_readings(
    parent: Network, settings: Settings, readings: Readings, report: FitReport, progress: Progress
) -> Network:
    if len(readings.days) > _MAX_DAYS:
        raise TooLargeError(f"file: it has readings on over {_MAX_DAYS:,} days; keep the latest years")
    progress("fitting", 0.0)
    edges, days, new_rows = parent.edges, readings.days, readings.by_edge.copy()
    journeys = recorded_trips(readings).with_legs(2)
    if len(journeys) < _LEAST_TRIPS:
        journeys = max(journeys, driven_routes(parent, readings, _ROUTES, is_whole=False), key=len)
    sample_size = np.where(new_rows > 0, new_rows + replay_history(parent, readings), edges.sample_size)
    forecaster = Forecaster(parent)
    modelled = _modelled_levels(forecaster, np.flatnonzero(new_rows))
    similar = road_classes(edges.road_class, edges.speed_kph) * 16 + modelled.clip(0, 15).astype(np.int32)
    seasonal = learn_seasonal_profile(readings, modelled, similar, parent.assumed)
    sample = Periods(readings.sample(_SAMPLE_ROWS, _SAMPLE_EDGES), seasonal)
    shapes = Shapes.learn(sample, edges.length_m, len(readings))
    del sample
    journeys = journeys.take(np.flatnonzero(~np.isin(journeys.start_s // DAY_S, seasonal.holidays)))

    dependence = Dependence(parent.correlation or parent.assumed.correlation)
    if len(journeys):
        by_level = held_out(journeys, readings, seasonal, shapes, forecaster, days, progress)
        is_rush = seasonal.is_rush[seasonal.slot(journeys.start_s)]
        dependence = calibrate(journeys, by_level, is_rush, dependence.correlation)
        report.correlation_source = "trips" if journeys.source == "trips" else "routes"

    profiles, done = FittedProfiles(parent, new_rows > 0, seasonal), 0
    for chunk in readings.chunks():
        periods = Periods(chunk, seasonal)
        profiles.add(periods, *_distributions(periods, shapes, seasonal, dependence))
        done += len(chunk)
        progress("fitting", 0.6 + 0.4 * done / len(readings))

    report.fitted_edges, report.journeys = int(np.count_nonzero(new_rows)), len(journeys)
    report.quiet_stretch, report.rush_stretch = dependence.stretches
    _describe(report, days, seasonal, profiles.needs_regimes)
    first_day, last_day = as_date(days[0]), as_date(days[-1])
    earlier = settings.fitted
    history = FitHistory(
        first_day=min(first_day, earlier.first_day) if earlier else first_day,
        last_day=max(last_day, earlier.last_day) if earlier else last_day,
        assumed_correlation=parent.assumed_correlation,
    )
    changes = {} if profiles.needs_regimes else {"correlation": dependence.correlation, "regimes": None}
    return profiles.network(settings.model_copy(update={"fitted": history} | changes), sample_size)


def _modelled_levels(forecaster: Forecaster, observed: Longs) -> Floats:
    """The logarithm of each observed edge's time before the fit. An earlier fit is replayed instead."""
    edges = forecaster.network.edges
    seconds = 3.6 * edges.length_m / edges.speed_kph
    is_stated = (edges.profile != ASSUMED) & ((edges.sample_size == 0) | np.isnan(seconds))
    stated = observed[is_stated[observed]]
    _, example, number = np.unique(edges.profile[stated], return_index=True, return_inverse=True)
    means = [forecaster.route([edge], _A_WEDNESDAY_NOON_S).mean_s for edge in stated[example].tolist()]
    seconds[stated] = np.array(means)[number]
    return np.log(np.fmax(seconds, 0.5))


def _distributions(
    periods: Periods, shapes: Shapes, seasonal: SeasonalProfile, dependence: Dependence
) -> tuple[Atoms, Longs]:
    """The final distributions, and which each period has."""
    every_visit = np.ones(len(periods.of_visit), np.bool_)
    atoms, number = shapes.distributions(periods, np.arange(len(periods.edge)), every_visit)
    variants, number = np.unique(2 * number + seasonal.is_rush[periods.slot], return_inverse=True)
    stretch = np.take(dependence.stretches, variants % 2)
    return atoms.take(variants // 2).stretched(stretch).widened(seasonal.drift), number


def _describe(report: FitReport, days: Longs, seasonal: SeasonalProfile, keeps_regimes: bool) -> None:
    report.days, report.first_day, report.last_day = len(days), as_date(days[0]), as_date(days[-1])
    report.half_life_days, report.drift = seasonal.half_life_days, round(seasonal.drift, 4)
    report.holidays = list(map(as_date, seasonal.holidays))
    kinds = seasonal.kind_of_weekday.tolist()
    report.kinds_of_day = [
        [DAYS[day] for day in range(7) if kinds[day] == kind] for kind in dict.fromkeys(kinds)
    ]
    notes = {
        f"The readings are from only {report.days} of the days, so the times are widened for days not seen. "
        "A month gives dependable tails.": report.days < 14,
        "No trips or same-time readings on consecutive edges were found, so the correlation is not "
        "estimated. Add a trip_id column to estimate it.": report.correlation_source == "default",
        "Unobserved edges depend on the named regimes, so those are kept in place of a correlation, and "
        "the fitted edges are independent. Back-test before you rely on it.": keeps_regimes,
    }
    report.notes += [note for note, applies in notes.items() if applies]
