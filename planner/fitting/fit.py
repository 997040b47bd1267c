"""Fit a network's travel times and correlation to observations."""

from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from threadpoolctl import threadpool_limits

from planner.fields import parse
from planner.fitting.options import FitOptions
from planner.fitting.reports import FitReport
from planner.network.core import ASSUMED, Network
from planner.network.definition import Settings
from planner.network.holidays import HolidayCalendar, check_region
from planner.network.zones import country_of
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress, Source, no_progress

if TYPE_CHECKING:
    from planner.matching.stream import Executor


class Fit(NamedTuple):
    network: Network
    report: FitReport


def fit(
    network: Network,
    files: Source | list[Source],
    name: str | None = None,
    progress: Progress = no_progress,
    executor: "Executor | None" = None,
    **options: Any,
) -> Fit:
    """A new network, whose observed edges have the times that `files` show.

    Edges with assumed times learn from similar and nearby roads, and those with stated times keep them. A
    network that was fitted before keeps what it learned then, faded by age. Raises `InvalidInputError` if
    no row matches a road.

    Args:
        network: The roads that were observed. It is not changed.
        files: Paths or DataFrames, in any layout of docs/observations.md.
        name: The new network's name. By default, the old one's.
        progress: Called now and then with the name of a stage and the share of it that is done.
        executor: Where pings are matched. By default, on a thread for each core.
        options: How to read the files, and which days are holidays: the fields of `FitOptions`.
    """
    # These are slow to import.
    from planner.fitting.live.dynamics import with_dynamics
    from planner.fitting.live.feeds import feed_of_pings, feed_of_readings
    from planner.fitting.observed import observed_in, with_observed
    from planner.fitting.readings.fit import fit_readings
    from planner.fitting.readings.named_regimes import fit_regimes
    from planner.fitting.trips.fit import fit_trips
    from planner.fitting.trips.recordings import Recordings
    from planner.readers.observations.reader import read_observations

    chosen, report = parse(FitOptions, options), FitReport()
    holidays = _usual_holidays(network) if chosen.holidays is None else chosen.holidays
    changes = {"name": name or network.settings.name, "holidays": holidays}
    parent = replace(network, settings=parse(Settings, dict(network.settings) | changes))
    # These matrices are small. BLAS threads gain nothing, and on a busy machine make a fit far slower.
    with threadpool_limits(1, "blas"):
        if recorded := Recordings.read(parent, files, chosen, report, progress, executor):
            observed, passes = observed_in(parent, recorded.intervals), recorded.passes
            fitted = fit_trips(parent, recorded, report, progress)
            feed = feed_of_pings(fitted, recorded)
        else:
            with closing(Readings(len(parent.edges.ids))) as readings:
                if speeds := read_observations(parent, files, chosen, readings, report, progress):
                    fitted, report.fitted_edges = speeds.applied(report.notes)
                    return Fit(fitted.with_settings(holidays=network.settings.holidays), report)
                # These are of the real readings, to which a refit then adds stand-ins.
                observed, passes = observed_in(parent, readings), readings.by_edge.copy()
                feed = feed_of_readings(parent, readings)
                fit_all = fit_regimes if readings.by_regime else fit_readings
                fitted = fit_all(parent, readings, report, progress)
        fitted = with_observed(fitted, parent, observed, passes)
        return Fit(with_dynamics(fitted, feed, is_of_pings=recorded is not None), report)


def _usual_holidays(network: Network) -> HolidayCalendar | None:
    """Its own, or else those of its time zone's country, unless a user stated some of its times."""
    settings, edges = network.settings, network.edges
    if settings.holidays is None and not ((edges.profile != ASSUMED) & (edges.sample_size == 0)).any():
        with suppress(ValueError):
            return check_region(country_of(settings.timezone) or "")
    return settings.holidays
