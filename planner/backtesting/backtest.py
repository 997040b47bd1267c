"""Test a network's promises against journeys that it was not fitted to."""

from contextlib import closing, suppress
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from planner.arrays import Flags, Floats
from planner.backtesting.cases import Case, cases_of_readings, cases_of_trips
from planner.backtesting.reports import BacktestOptions, BacktestReport, Score, ScoredModel
from planner.backtesting.scoring import CONFIDENCES, morning_peaks, score
from planner.errors import InvalidInputError, NoRouteError, OffNetworkError
from planner.fields import parse
from planner.fitting.calibration.forecasts import RECOMMENDED_AT, Forecaster, under_way
from planner.fitting.dates import as_date
from planner.network.core import Network
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress, Source, no_progress
from planner.routing.results import Route
from planner.units import DAY_S

if TYPE_CHECKING:
    from planner.backtesting.replay import Replay
    from planner.matching.stream import Executor

_MOST_DETOUR = 1.3  # of the distance driven over the recommended route's
_LEAST_TRIPS = 20
_SHORTFALL = 0.04


def backtest(
    network: Network,
    files: Source | list[Source],
    progress: Progress = no_progress,
    executor: "Executor | None" = None,
    **options: Any,
) -> BacktestReport:
    """How often each promised quantile was met: by the network, by its edges taken as independent, and
    by planning on the mean.

    For pings and trips' ends, the promise is that of the recommended route, from door to door. For readings
    of edges it is that of the roads driven: the trips of `files` or, without trip ids, routes driven through
    the readings. Where both can be known, the report has both. With `replay=True` the files are also fed
    as live readings, in order, and the network is compared with itself without them.

    Args:
        network: The one whose promises are tested.
        files: Paths or DataFrames, in any layout of docs/observations.md, from days that were not fitted.
        progress: Called now and then with the name of a stage and the share of it that is done.
        executor: Where pings are matched. By default, on a thread for each core.
        options: How to read the files, and how many journeys to test: the fields of `BacktestOptions`.
    """
    # These are slow to import.
    from planner.backtesting.replay import replay_of
    from planner.fitting.trips.recordings import Recordings
    from planner.readers.observations.reader import read_observations

    chosen, report = parse(BacktestOptions, options), BacktestReport()
    if recorded := Recordings.read(network, files, chosen, report, progress, executor):
        cases, rests = cases_of_trips(recorded, chosen.max_journeys)
        report.notes.append("Each promise is that of the recommended route between the trip's ends.")
    else:
        with closing(Readings(len(network.edges.ids))) as readings:
            if read_observations(network, files, chosen, readings, report, progress):
                raise InvalidInputError(
                    "file: OSRM speeds have no times, so no promise can be tested on them"
                )
            cases = cases_of_readings(network, readings, chosen.max_journeys, report)
        rests = float(report.journey_source == "trips")
    tested, replay = Forecaster(under_way(network, rests), live_regimes=chosen.live_regimes), None
    if chosen.replay:
        replay = replay_of(tested.router, network, files, chosen, report, executor)
        report.notes.append("Each promise used the readings that were known at its departure, and no others.")
    _score_cases(
        tested, sorted(cases, key=attrgetter("clock_s")), recorded is not None, replay, report, progress
    )
    _warn(network, cases, report)
    return report


def _score_cases(
    own: Forecaster,
    cases: list[Case],
    is_door_to_door: bool,
    replay: "Replay | None",
    report: BacktestReport,
    progress: Progress,
) -> None:
    """The network is compared with its edges taken as independent or, in a replay, with its weekly self."""
    network, changes = own.network, {} if replay else {"correlation": 0.0}
    plainer = Forecaster(network.with_settings(**changes))
    driven, recommended, plain, mean = np.full((4, len(cases), len(CONFIDENCES)), np.nan)
    for number, case in enumerate(cases):
        if replay:
            own.router = replay.until(own.instant(case.clock_s).timestamp())
        taken, advised = _driven(own, case), _recommended(own, case)
        if (
            advised
            and taken
            and not is_door_to_door
            and (taken.distance_m or 0) > _MOST_DETOUR * (advised.distance_m or np.inf)
        ):
            advised = None
        driven[number], recommended[number] = _promises(taken), _promises(advised)
        if judged := advised if is_door_to_door else taken:
            mean[number] = judged.mean_s
            if replay or not network.settings.regimes:
                plain[number] = _promises((_recommended if is_door_to_door else _driven)(plainer, case))
        progress("testing", (number + 1) / len(cases))

    real_s, clock_s = np.array([case.seconds for case in cases]), np.array([case.clock_s for case in cases])
    day = clock_s // DAY_S

    def scored(model: ScoredModel, promised_s: Floats, among: Flags | bool = True) -> Score | None:
        rows = ~np.isnan(promised_s[:, 0]) & among
        return score(model, promised_s[rows], real_s[rows], day[rows]) if rows.any() else None

    is_tested: Flags = ~np.isnan(mean[:, 0])
    fault = "have no route between their ends" if is_door_to_door else "make a turn that the network forbids"
    if not is_tested.any():
        raise InvalidInputError(f"file: its trips all {fault}")
    if not is_tested.all():
        report.notes.append(f"{np.count_nonzero(~is_tested)} journeys {fault}, and are left out.")
    report.journeys, report.days = int(is_tested.sum()), len(np.unique(day[is_tested]))
    report.driven, report.recommended = scored("network", driven), scored("network", recommended)
    first = report.recommended if is_door_to_door else report.driven
    report.scores = list(
        filter(None, [first, scored("weekly" if replay else "independent", plain), scored("mean", mean)])
    )
    for month, is_peak in morning_peaks(clock_s, network.settings.holidays):
        if of_month := scored("network", recommended if is_door_to_door else driven, is_peak):
            report.morning_peaks[month] = of_month


def _driven(forecaster: Forecaster, case: Case) -> Route | None:
    with suppress(InvalidInputError):  # a driver made a turn that the network forbids
        return forecaster.route(case.edges, case.clock_s) if case.edges else None
    return None


def _recommended(forecaster: Forecaster, case: Case) -> Route | None:
    with suppress(NoRouteError, OffNetworkError):
        return forecaster.recommended(case.ends, case.clock_s) if case.ends else None
    return None


def _promises(route: Route | None) -> Floats:
    if route is None:
        return np.full(len(CONFIDENCES), np.nan)
    return np.take(route.travel_time.seconds, np.searchsorted(route.travel_time.cdf, CONFIDENCES - 1e-9))


def _warn(network: Network, cases: list[Case], report: BacktestReport) -> None:
    if report.recommended and report.recommended.journeys >= _LEAST_TRIPS:
        promise = next(p for p in report.recommended.promises if p.confidence == RECOMMENDED_AT)
        by_chance = 2 * np.sqrt(RECOMMENDED_AT * (1 - RECOMMENDED_AT) / report.recommended.journeys)
        if promise.met < RECOMMENDED_AT - max(_SHORTFALL, by_chance):
            report.notes.append(
                f"The promises of recommended routes fail: {RECOMMENDED_AT:.0%} was met by "
                f"{promise.met:.0%} of the trips between the same ends. Fit the network to recent pings, "
                "or to trips' ends and durations."
            )
    history, days = network.settings.fitted, [as_date(case.clock_s // DAY_S) for case in cases]
    if history and min(days) <= history.last_day and max(days) >= history.first_day:
        report.notes.append(
            f"The network was fitted on days from {history.first_day} to {history.last_day}. "
            "Any that are in this file too flatter it."
        )
