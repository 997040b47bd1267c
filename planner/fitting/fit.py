"""Fit a network's travel times and correlation to observations."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from planner.arrays import Floats, Longs, Records, offsets
from planner.assumed import road_classes
from planner.definition import FitHistory, Settings
from planner.fields import parse
from planner.fitting.atoms import LEVELS, Atoms
from planner.fitting.correlation import calibrated_correlation
from planner.fitting.forecasts import Forecaster
from planner.fitting.history import as_date, replay_history
from planner.fitting.journeys import Journeys, driven_routes, recorded_trips
from planner.fitting.periods import Periods
from planner.fitting.profiles import FittedProfiles
from planner.fitting.readings import LAST_DAY, Readings, week
from planner.fitting.reports import FitReport, Progress, ReadOptions, Source, no_progress
from planner.fitting.rhythm import learn_rhythm
from planner.fitting.shapes import Shapes
from planner.kernels.tables import DAY_S
from planner.network import ASSUMED, Network
from planner.week import DAYS

_SAMPLE_ROWS, _SAMPLE_EDGES = 1_000_000, 20_000
_ROUTES = 6000
_FOLDS = 8
_WEEKS_FOR_WEEKLY_FOLDS = 6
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

    `options` are those of `ReadOptions`. A network that was fitted before keeps what it learned then,
    faded by age. Raises `InvalidInputError` if no row matches an edge.
    """
    from planner.readers.observations import read_observations  # slow to import

    report = FitReport()
    settings = parse(Settings, dict(network.settings) | {"name": name or network.settings.name})
    with closing(Readings(len(network.edges.ids))) as readings:
        speeds = read_observations(network, files, parse(ReadOptions, options), readings, report, progress)
        if speeds:
            return Fit(speeds.applied(settings, report), report)
        return Fit(_fit_readings(network, settings, readings, report, progress), report)


def _fit_readings(
    parent: Network, settings: Settings, readings: Readings, report: FitReport, progress: Progress
) -> Network:
    progress("fitting", 0.0)
    edges, days, new_rows = parent.edges, readings.days, readings.by_edge.copy()
    journeys = recorded_trips(readings).with_legs(2)
    if len(journeys) < _LEAST_TRIPS:
        journeys = max(journeys, driven_routes(parent, readings, _ROUTES, is_whole=False), key=len)
    sample_size = np.where(new_rows > 0, new_rows + replay_history(parent, readings), edges.sample_size)
    forecaster = Forecaster(parent)
    modelled = _modelled_levels(forecaster, np.flatnonzero(new_rows))
    similar = road_classes(edges.road_class, edges.speed_kph) * 16 + modelled.clip(0, 15).astype(np.int32)
    rhythm = learn_rhythm(readings, modelled, similar, parent.assumed)
    sample = Periods(readings.sample(_SAMPLE_ROWS, _SAMPLE_EDGES), rhythm)
    shapes = Shapes.learn(sample, edges.length_m, len(readings))
    del sample
    journeys = journeys.take(np.flatnonzero(~np.isin(journeys.start_s // DAY_S, rhythm.holidays)))

    profiles, fold_of_day = FittedProfiles(parent, new_rows > 0, rhythm), _folds(days)
    held_out, done = np.full((len(journeys.legs), len(LEVELS) - 1), np.nan), 0
    for chunk in readings.chunks():
        periods = Periods(chunk, rhythm)
        every_visit = np.ones(len(periods.of_visit), np.bool_)
        atoms, number = shapes.distributions(periods, np.arange(len(periods.edge)), every_visit)
        profiles.add(periods, atoms.widened(rhythm.drift), number)
        _hold_out(periods, shapes, journeys, fold_of_day, held_out)
        done += len(chunk)
        progress("fitting", 0.9 * done / len(readings))

    correlation = parent.correlation or parent.assumed.correlation
    if len(journeys):
        is_unseen = np.isnan(held_out[:, 0])
        held_out[is_unseen] = _modelled_by_level(forecaster, journeys.legs[is_unseen])
        correlation = calibrated_correlation(journeys, held_out, correlation)
        report.correlation_source = "trips" if journeys.source == "trips" else "routes"
    progress("fitting", 1.0)

    report.fitted_edges, report.journeys, report.days = (
        int(np.count_nonzero(new_rows)),
        len(journeys),
        len(days),
    )
    report.first_day, report.last_day = as_date(days[0]), as_date(days[-1])
    report.half_life_days, report.drift = rhythm.half_life_days, round(rhythm.drift, 4)
    report.holidays = list(map(as_date, rhythm.holidays))
    kinds = rhythm.kind_of_weekday.tolist()
    report.kinds_of_day = [
        [day for day, k in zip(DAYS, kinds, strict=True) if k == kind] for kind in dict.fromkeys(kinds)
    ]
    report.notes += _notes(report, profiles.needs_regimes)
    earlier = settings.fitted
    history = FitHistory(
        first_day=min(report.first_day, earlier.first_day) if earlier else report.first_day,
        last_day=max(report.last_day, earlier.last_day) if earlier else report.last_day,
        assumed_correlation=parent.assumed_correlation,
    )
    dependence = {} if profiles.needs_regimes else {"correlation": correlation, "regimes": None}
    return profiles.network(settings.model_copy(update={"fitted": history} | dependence), sample_size)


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


def _folds(days: Longs) -> Longs:
    """By day since 1970. Whole weeks are held out where there are enough, so that drift is felt."""
    weeks = np.unique(week(days), return_inverse=True)[1]
    fold_of_day = np.full(LAST_DAY + 2, -1)
    if len(days) > 1:
        fold_of_day[days] = (
            weeks if weeks[-1] + 1 >= _WEEKS_FOR_WEEKLY_FOLDS else np.arange(len(days))
        ) % _FOLDS
    return fold_of_day


def _hold_out(
    periods: Periods, shapes: Shapes, journeys: Journeys, fold_of_day: Longs, by_level: Floats
) -> None:
    """Fill in the distributions of these edges' legs, each fitted without the leg's fold."""
    edge, clock_s = journeys.legs["edge"], journeys.legs["clock_s"]
    fold_of_leg, fold_of_visit = fold_of_day[clock_s // DAY_S], fold_of_day[periods.visit_day]
    for fold in np.unique(fold_of_leg).tolist():
        is_used = (fold_of_visit != fold) | (fold < 0)
        legs = np.flatnonzero((fold_of_leg == fold) & np.isin(edge, periods.edge[periods.of_visit[is_used]]))
        if len(legs):
            atoms, number = shapes.distributions(periods, periods.at(edge[legs], clock_s[legs]), is_used)
            by_level[legs] = atoms.by_level()[number]


def _modelled_by_level(forecaster: Forecaster, legs: Records) -> Floats:
    """What the network foretold before the fit. Legs share that if their roads and half-hours are alike."""
    profile = forecaster.router.model.edge_profile[legs["edge"]].astype(np.int64)
    key = profile * 336 + legs["clock_s"] // 1800 % 336
    _, example, number = np.unique(key, return_index=True, return_inverse=True)
    times = [
        forecaster.route([edge], clock_s).travel_time
        for edge, clock_s in legs[["edge", "clock_s"]][example].tolist()
    ]
    if not times:
        return np.empty((0, len(LEVELS) - 1))
    values = np.concatenate([time.seconds for time in times]).astype(np.float64)
    masses = np.concatenate([np.diff(time.cdf, prepend=0.0) for time in times])
    return Atoms(offsets([len(time.cdf) for time in times]), values, masses).by_level()[number]


def _notes(report: FitReport, keeps_regimes: bool) -> Sequence[str]:
    notes = {
        f"The readings are from only {report.days} of the days, so the times are widened for days not seen. "
        "A month gives dependable tails.": report.days < 14,
        "No trips or same-time readings on consecutive edges were found, so the correlation is not "
        "estimated. Add a trip_id column to estimate it.": report.correlation_source == "default",
        "Unobserved edges depend on the named regimes, so those are kept in place of a correlation, and "
        "the fitted edges are independent. Back-test before you rely on it.": keeps_regimes,
    }
    return [note for note, applies in notes.items() if applies]
