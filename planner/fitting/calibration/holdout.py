"""What a fit would have foretold of its own journeys, had it not seen their days."""

import numpy as np

from planner.arrays import Floats, Longs, Records, offsets
from planner.fitting.calibration.forecasts import Forecaster
from planner.fitting.calibration.journeys import Journeys
from planner.fitting.dates import week
from planner.fitting.estimation.atoms import LEVELS, Atoms
from planner.fitting.estimation.periods import Periods
from planner.fitting.estimation.seasonality import SeasonalProfile
from planner.fitting.estimation.shapes import Shapes
from planner.fitting.learning.means import slot_of
from planner.network.learned import SLOTS
from planner.readers.observations.readings import LAST_DAY, Readings
from planner.readers.observations.sources import Progress
from planner.units import DAY_S

_FOLDS = 8
_WEEKS_FOR_WEEKLY_FOLDS = 6


def held_out(
    journeys: Journeys,
    readings: Readings,
    seasonal: SeasonalProfile,
    shapes: Shapes,
    earlier: Forecaster,
    days: Longs,
    progress: Progress,
) -> Floats:
    """Each leg's distribution by level. An edge that no other day saw has its earlier model."""
    by_level, fold_of_day, done = np.full((len(journeys.legs), len(LEVELS) - 1), np.nan), _folds(days), 0
    is_driven = np.bincount(journeys.legs["edge"], minlength=len(readings.by_edge)) > 0
    for chunk in readings.chunks():
        if len(driven := chunk[is_driven[chunk["edge"]]]):
            _hold_out(Periods(driven, seasonal), shapes, journeys, fold_of_day, by_level)
        done += len(chunk)
        progress("fitting", 0.3 + 0.3 * done / len(readings))
    is_unseen = np.isnan(by_level[:, 0])
    by_level[is_unseen] = _modelled_by_level(earlier, journeys.legs[is_unseen])
    return by_level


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
    key = profile * SLOTS + slot_of(legs["clock_s"], forecaster.network.settings.holidays)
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
