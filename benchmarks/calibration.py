"""Do promises come true on days that the fit has not seen?

    python -m benchmarks.calibration DATA [PART ...]

DATA is the folder that holds aarhus/ and quebec/. The parts are aarhus, backward, rolling, quebec,
hindsight, motorway and assumed.
"""

import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.journeys import aarhus_data, motorway_data, quebec_data, trips, walks
from planner import Router, fit

CONFIDENCES = np.array([0.5, 0.8, 0.9, 0.95, 0.99])
JUDGED = slice(1, 4)
DAYTIME, MORNING_PEAK = (6, 20), (7, 9)
HEADER = (
    "| split | ρ | 50 | 80 | 90 | 95 | 99 | level | levelled | 90, independent | loss | loss, independent |"
)


def fitted(network, rows):
    with TemporaryDirectory() as folder:
        rows.to_parquet(Path(folder, "rows.parquet"))
        network, report = fit(network, Path(folder, "rows.parquet"))
    print(f"  (drift {report.drift}; stretches {report.quiet_stretch} and {report.rush_stretch})")
    return network


def promises(network, journeys):
    """A column of the real times, and a column of promised times for each confidence."""
    router = Router(network)
    routes = (router.evaluate({"edges": edges, "depart_at": start}) for edges, start, _ in journeys)
    promised = np.array([[route.quantiles_s[str(level)] for level in CONFIDENCES] for route in routes])
    return np.array([seconds for _, _, seconds in journeys])[:, None], promised


def percents(is_met, between=" | "):
    return between.join(f"{share:.1f}" for share in 100 * is_met.mean(axis=0))


def pinball_loss(real, promised):
    return np.maximum(CONFIDENCES * (real - promised), (CONFIDENCES - 1) * (real - promised))[
        :, JUDGED
    ].mean()


def coverage(real, promised):
    """The shares met, the factor that would make the median come true, and the shares met with it."""
    level = np.median(real[:, 0] / promised[:, 0])
    levelled = percents((real <= level * promised)[:, JUDGED], " / ")
    return f"{percents(real <= promised)} | {level:.3f} | {levelled}"


def score(title, network, journeys):
    real, promised = promises(network, journeys)
    _, alone = promises(network.with_settings(correlation=0), journeys)
    losses = f"{pinball_loss(real, promised):.1f} | {pinball_loss(real, alone):.1f}"
    columns = (title, network.correlation, coverage(real, promised), percents(real <= alone[:, 2:3]), losses)
    print("|", " | ".join(map(str, columns)), "|", flush=True)


def score_walks(title, network, seen, unseen, count=3000):
    model = fitted(network, seen)
    score(title, model, walks(network, unseen, DAYTIME, count))
    score(f"{title}, peak", model, walks(network, unseen, MORNING_PEAK, count, workdays_only=True))


def by_weeks(title, network, rows, count=3000):
    week = rows.time.dt.isocalendar().week.to_numpy(int)
    splits = {"even weeks → odd": week % 2 == 0, "odd weeks → even": week % 2 == 1}
    for name, is_seen in (splits | {"earlier → later": week <= np.median(week)}).items():
        score_walks(f"{title}, {name}", network, rows[is_seen], rows[~is_seen], count)


def aarhus(data):
    by_weeks("Aarhus", *aarhus_data(data), count=6000)


def backward(data):
    """If the later weeks were merely slower, this errs as far as their forecast did, the other way."""
    network, rows = aarhus_data(data)
    week = rows.time.dt.isocalendar().week.to_numpy(int)
    is_later = week > np.median(week)
    score_walks("Aarhus, later → earlier", network, rows[is_later], rows[~is_later])


def rolling(data):
    """Six weeks foretell the next four."""
    network, rows = aarhus_data(data)
    week = rows.time.dt.isocalendar().week
    for end in range(week.min() + 5, week.max() - 3, 2):
        title = f"Aarhus, weeks {end - 5}–{end} → {end + 1}–{end + 4}"
        score_walks(title, network, rows[week.between(end - 5, end)], rows[week.between(end + 1, end + 4)])


def quebec_splits(day):
    splits = {"even days → odd": day % 2 == 0, "odd days → even": day % 2 == 1}
    return splits | {"first week → second": day < day.min() + 7, "second week → first": day >= day.min() + 7}


def quebec(data):
    network, rows = quebec_data(data)
    start = rows.groupby("trip_id").time.transform("first")
    is_peak = start.dt.hour.between(*MORNING_PEAK, inclusive="left")
    for name, is_seen in quebec_splits(start.dt.day_of_year).items():
        model = fitted(network, rows[is_seen])
        score(f"Quebec, {name}", model, trips(rows[~is_seen]))
        score(f"Quebec, {name}, peak", model, trips(rows[~is_seen & is_peak]))


def hindsight(data):
    """What Quebec's days allow a model that saw them all, and whose promises hold exactly over them all."""
    network, rows = quebec_data(data)
    journeys = trips(rows)
    real, promised = promises(fitted(network, rows), journeys)
    ratios, wanted = (real / promised)[:, JUDGED], CONFIDENCES[JUDGED]
    is_met = ratios <= np.quantile(ratios, wanted, axis=0).diagonal()
    day = np.array([start.timetuple().tm_yday for _, start, _ in journeys])
    for name, is_seen in quebec_splits(day).items():
        print(f"With hindsight, on the test days of {name}: {percents(is_met[~is_seen], ' / ')}")
    days = np.unique(day)
    misses = np.array(
        [is_met[np.isin(day, half)].mean(axis=0) for half in combinations(days, len(days) // 2)]
    )
    misses = 100 * (misses - wanted)
    within = (np.abs(misses) <= 3).all(axis=1).mean()
    print(
        f"Over {len(misses)} halves: deviations {misses.std(axis=0).round(1)}; {within:.0%} within 3 points"
    )


def motorway(_):
    by_weeks("Steady motorway", *motorway_data(seed=2))
    by_weeks("Drifting motorway", *motorway_data(seed=7, shared=0.025, rain=0.06, drift=0.004))


def bare_maps(data):
    """Quebec has no speed limits, so each link gets the usual limit nearest to its faster traffic."""
    network, rows = quebec_data(data)
    fast_kph = (3.6 * rows.length / rows.travel_time_s).groupby(rows.edge_id, sort=False).quantile(0.85)
    limits = np.array([30.0, 50, 70, 90, 100])
    speed_kph = limits[np.abs(fast_kph.to_numpy()[:, None] - limits).argmin(axis=1)]
    yield "Quebec", replace(network, edges=replace(network.edges, speed_kph=speed_kph)), trips(rows)
    network, rows = aarhus_data(data)
    yield "Aarhus", network, walks(network, rows, DAYTIME)


def assumed(data):
    """The assumed model as it is, and with its level set right, which leaves its spread to judge."""
    for title, network, journeys in bare_maps(data):
        print(f"| {title}, bare | {coverage(*promises(network.with_settings(step_s=5), journeys))} |")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (aarhus, backward, rolling, quebec, hindsight, motorway, assumed)
    }
    print(HEADER)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
