"""Fit a network's travel times and correlation to readings of single edges."""

from typing import Any

import numpy as np

from planner.arrays import Floats, Longs
from planner.assumed import road_classes
from planner.errors import TooLargeError
from planner.fitting.calibration.correlation import Dependence, calibrate, stretch_if_independent
from planner.fitting.calibration.driving import driven_routes
from planner.fitting.calibration.forecasts import Forecaster, under_way
from planner.fitting.calibration.holdout import held_out
from planner.fitting.calibration.journeys import Journeys, recorded_trips
from planner.fitting.dates import as_date
from planner.fitting.estimation.atoms import Atoms
from planner.fitting.estimation.periods import Periods
from planner.fitting.estimation.profiles import FittedProfiles
from planner.fitting.estimation.seasonality import SeasonalProfile, learn_seasonal_profile
from planner.fitting.estimation.shapes import Shapes
from planner.fitting.fading import RECENT_SHARE
from planner.fitting.learning.earlier import Earlier
from planner.fitting.learning.patterns import with_free_flow
from planner.fitting.readings.neighbours import infer_from_neighbours, without_delays_into
from planner.fitting.readings.stand_ins import add_other_roads, add_stand_ins
from planner.fitting.reports import FitReport
from planner.network.core import ASSUMED, Network
from planner.network.week import DAYS, HOLIDAY
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress
from planner.units import DAY_S

_SAMPLE_ROWS, _SAMPLE_EDGES = 1_000_000, 20_000
_MAX_DAYS = 3660
_ROUTES = 6000
_LEAST_TRIPS = 20
_STOP_S, _SHARE_WITH_STOPS = 150, 0.3
_LEAST_LEVEL = np.log(0.5)
_A_WEDNESDAY_NOON_S = 20_005 * DAY_S + DAY_S // 2


def fit_readings(
    parent: Network, readings: Readings, report: FitReport, progress: Progress, is_one_regime: bool = False
) -> Network:
    """Within one named regime edges will be independent, so their spread is set for that."""
    if len(readings.days) > _MAX_DAYS:
        raise TooLargeError(f"file: it has readings on over {_MAX_DAYS:,} days; keep the latest years")
    progress("fitting", 0.0)
    edges, days, new_rows = parent.edges, readings.days, readings.by_edge.copy()
    earlier = Earlier.of(
        parent, np.repeat(days, 1 + readings.by_day[days] * 1000 // len(readings)), readings.total_s
    )
    journeys = recorded_trips(readings).with_legs(2)
    _warn_of_stops(journeys, report)
    if len(journeys) < _LEAST_TRIPS:
        journeys = max(journeys, driven_routes(parent, readings, _ROUTES, is_whole=False), key=len)
    inferred = infer_from_neighbours(parent, readings, journeys, earlier, is_one_regime)
    sample_size = np.where(new_rows > 0, new_rows + add_stand_ins(parent, readings), edges.sample_size)
    today = int(np.searchsorted(np.cumsum(readings.by_day), RECENT_SHARE * len(readings)))
    add_other_roads(parent, readings)
    if inferred:
        parent = inferred.network
        report.inferred_edges = int(np.count_nonzero((edges.profile == ASSUMED) & (new_rows == 0)))
    parent = without_delays_into(parent, new_rows > 0)
    forecaster = Forecaster(under_way(parent))
    modelled = _modelled_levels(forecaster, np.flatnonzero(readings.by_edge))
    modelled = (
        np.where(np.isnan(inferred.levels), modelled, inferred.levels.clip(_LEAST_LEVEL))
        if inferred
        else modelled
    )
    similar = road_classes(edges.road_class, edges.speed_kph) * 16 + modelled.clip(0, 15).astype(np.int32)
    seasonal = learn_seasonal_profile(readings, modelled, similar, parent, today)
    sample = Periods(readings.sample(_SAMPLE_ROWS, _SAMPLE_EDGES), seasonal)
    shapes = Shapes.learn(sample, edges.length_m, len(readings))
    del sample
    journeys = journeys.take(np.flatnonzero(~np.isin(journeys.start_s // DAY_S, seasonal.quiet_days)))

    profiles, done = FittedProfiles(parent, new_rows > 0, seasonal), 0
    dependence = Dependence(parent.correlation or parent.assumed.correlation)
    if len(journeys):
        by_level = held_out(journeys, readings, seasonal, shapes, forecaster, days, progress)
        if is_one_regime or profiles.needs_regimes:
            stretch = stretch_if_independent(journeys, by_level)
            dependence = dependence._replace(stretches=(stretch, stretch))
        else:
            is_rush = seasonal.is_rush[seasonal.slot(journeys.start_s)]
            found = calibrate(journeys, by_level, is_rush, dependence.correlation)
            dependence = dependence.towards(found, earlier.new_share if earlier.has_correlation else 1.0)
        report.correlation_source = "trips" if journeys.source == "trips" else "routes"

    for chunk in readings.chunks():
        if len(refitted := chunk[new_rows[chunk["edge"]] > 0]):
            periods = Periods(refitted, seasonal)
            profiles.add(periods, *_distributions(periods, shapes, seasonal, dependence))
        done += len(chunk)
        progress("fitting", 0.6 + 0.4 * done / len(readings))

    report.fitted_edges, report.journeys = int(np.count_nonzero(new_rows)), len(journeys)
    report.quiet_stretch, report.rush_stretch = dependence.stretches
    _describe(report, days, seasonal, profiles.needs_regimes)
    changes: dict[str, Any] = {"fitted": earlier.continued(has_correlation=len(journeys) > 0)}
    if not profiles.needs_regimes:
        learned = parent.settings.learned and parent.settings.learned.model_copy(
            update={"regime_levels": None}
        )
        changes |= {"correlation": dependence.correlation, "regimes": None, "learned": learned}
        if parent.settings.regimes:
            report.notes.append(
                "A correlation replaces the regimes. To fit them instead, add a regime column."
            )
    if len(readings.trips) and parent.settings.leg_delay_s and not earlier.trips:
        changes["leg_delay_s"] = 0.0
        report.notes.append("The trips' times hold what they lost at their ends, so leg_delay_s is now 0.")
    return with_free_flow(profiles.network(parent.settings.model_copy(update=changes), sample_size))


def _warn_of_stops(trips: Journeys, report: FitReport) -> None:
    """Readings cannot tell a delivery from a queue, but queues so long are not in every other trip."""
    if len(trips) >= _LEAST_TRIPS:
        seconds, edge = trips.legs["seconds"], trips.legs["edge"]
        usual_s = np.exp(np.bincount(edge, np.log(seconds))[edge] / np.bincount(edge)[edge])
        share = np.logical_or.reduceat(seconds > 2 * usual_s + _STOP_S, trips.first[:-1]).mean()
        if share > _SHARE_WITH_STOPS:
            report.notes.append(
                f"{share:.0%} of the trips lose minutes on a single edge. If those are deliveries or breaks, "
                "they lengthen every promise; take them out, or fit to the pings."
            )


def _modelled_levels(forecaster: Forecaster, observed: Longs) -> Floats:
    """The logarithm of each observed edge's time before the fit. An earlier fit is replayed instead."""
    edges = forecaster.network.edges
    seconds = np.where(np.isnan(edges.typical_s), 3.6 * edges.length_m / edges.speed_kph, edges.typical_s)
    is_stated = (edges.profile != ASSUMED) & ((edges.sample_size == 0) | np.isnan(seconds))
    stated = observed[is_stated[observed]]
    _, example, number = np.unique(edges.profile[stated], return_index=True, return_inverse=True)
    means = [forecaster.route([edge], _A_WEDNESDAY_NOON_S).mean_s for edge in stated[example].tolist()]
    seconds[stated] = np.array(means)[number]
    return np.fmax(np.log(seconds + 1e-9), _LEAST_LEVEL)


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
    report.holidays = list(map(as_date, np.union1d(seasonal.holidays, seasonal.quiet_days)))
    kinds = seasonal.kind_of_weekday[: len(DAYS) if len(seasonal.holidays) else HOLIDAY].tolist()
    report.kinds_of_day = [
        [day for day, own in zip(DAYS, kinds, strict=False) if own == kind] for kind in dict.fromkeys(kinds)
    ]
    notes = {
        f"The readings are from only {report.days} of the days, so the times are widened for days not seen. "
        "A month gives dependable tails.": report.days < 14,
        "No trips or same-time readings on consecutive edges were found, so the correlation is not "
        "estimated. Add a trip_id column to estimate it.": report.correlation_source == "default",
        "Unobserved edges depend on the named regimes, so those are kept in place of a correlation, and "
        "the fitted edges' times are widened as far as whole routes need.": keeps_regimes,
    }
    report.notes += [note for note, applies in notes.items() if applies]
