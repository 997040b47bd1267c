"""Do promises hold from door to door, on the routes that are recommended?

    python -m benchmarks.doors DATA [PART ...]

DATA is the folder that holds san-francisco/, osm/ and samples/. The parts are few, all, fleet, dozens, bare,
left-out, porto and simulated. The test trips are chosen from the raw pings, with no help from the product.
"""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from planner import Router, backtest, fit, read_network
from planner.errors import NoRouteError, OffNetworkError
from planner.geometry import distances_m
from tests.support.cities import City

CONFIDENCES = np.array([0.8, 0.9, 0.95])
CITIES = {
    "San Francisco": ("san-francisco/san-francisco.osm.pbf", "san-francisco/fares.parquet"),
    "Porto": ("osm/porto.osm.pbf", "samples/porto-taxi-pings.parquet"),
}
LATER = pd.Timestamp("2008-05-28 04:00", tz="America/Los_Angeles")
ENDS = ["origin_lon", "origin_lat", "destination_lon", "destination_lat"]


@cache
def city(data, name):
    """Its map, its pings and a row for each fare."""
    network, pings = read_network(data / CITIES[name][0]), pd.read_parquet(data / CITIES[name][1])
    pings = pings[~pings.partial] if "partial" in pings else pings
    pings = pings.sort_values(["trip_id", "time"], kind="stable")
    points, is_onward = pings[["lon", "lat"]].to_numpy(), pings.trip_id == pings.trip_id.shift()
    steps = pings.assign(
        step_m=is_onward * np.r_[0, distances_m(points[:-1], points[1:])],
        gap_s=is_onward * pings.time.diff().dt.total_seconds().fillna(0),
    ).groupby("trip_id")
    first, last = steps[["lon", "lat", "time"]].first(), steps[["lon", "lat"]].last()
    fares = pd.DataFrame(np.c_[first[["lon", "lat"]], last], first.index, ENDS)
    fares["time"], fares["travel_time_s"] = (
        first.time.dt.tz_convert(network.settings.timezone),
        steps.gap_s.sum(),
    )
    fares["straight_m"] = straight_m = distances_m(*np.hsplit(fares[ENDS].to_numpy(), 2))
    fares["is_fair"] = (
        (straight_m > 1000) & (steps.step_m.sum() < 1.6 * straight_m) & (steps.gap_s.max() <= 180)
    )
    fares["is_fair"] &= (straight_m / fares.travel_time_s).between(1, 30)
    return network, pings, fares


def some(fares, count, seed=0):
    return fares.sample(min(count, len(fares)), random_state=seed).sort_values("time")


def fitted(network, rows):
    return fit(network, rows).network


def promises(network, fares):
    router, promised = Router(network), np.full((len(fares), len(CONFIDENCES)), np.nan)
    for row, fare in zip(promised, fares.itertuples(), strict=True):
        query = {
            "origin": {"lon": fare.origin_lon, "lat": fare.origin_lat},
            "destination": {"lon": fare.destination_lon, "lat": fare.destination_lat},
        }
        with suppress(NoRouteError, OffNetworkError):
            route = router.route(query | {"depart_at": fare.time.isoformat(), "confidence": 0.9}).routes[0]
            row[:] = [route.quantiles_s[str(level)] for level in CONFIDENCES]
    return promised


def boosted_trees(seen, unseen):
    def features(fares):
        east, north = (fares[ENDS[2:]].to_numpy() - fares[ENDS[:2]].to_numpy()).T
        clock = fares.time.dt
        hour, bearing = clock.hour + clock.minute / 60, np.arctan2(east, north)
        return np.c_[fares[[*ENDS, "straight_m"]], abs(east) + abs(north), bearing, hour, clock.day_of_week]

    def usual(fares):
        """Trees follow a smooth trend poorly, so they fit what a power of the distance leaves."""
        return power * np.log(fares.straight_m.to_numpy())

    # With the library's defaults, 2,000 trips overfit.
    seen = seen[seen.is_fair]
    size = (
        {"max_depth": 3, "min_samples_leaf": 40, "max_iter": 300}
        if len(seen) < 10_000
        else {"max_iter": 1000}
    )
    settings = {"loss": "quantile", "learning_rate": 0.05, "random_state": 0} | size
    power = np.polyfit(np.log(seen.straight_m), np.log(seen.travel_time_s), 1)[0]
    excess = np.log(seen.travel_time_s) - usual(seen)
    models = (HistGradientBoostingRegressor(quantile=level, **settings) for level in CONFIDENCES)
    return np.exp([m.fit(features(seen), excess).predict(features(unseen)) + usual(unseen) for m in models]).T


def show(title, fares, promised):
    late_s = (fares.travel_time_s.to_numpy()[:, None] - promised)[~np.isnan(promised[:, 0])]
    met = " / ".join(f"{share:.1f}" for share in 100 * (late_s <= 0).mean(axis=0))
    loss_s = np.maximum(CONFIDENCES * late_s, (CONFIDENCES - 1) * late_s).mean()
    print(f"| {title} | {len(late_s):,} | {met} | {loss_s:.1f} |", flush=True)


def later_days(data, count):
    network, pings, fares = city(data, "San Francisco")
    seen, unseen = (
        some(fares[fares.time < LATER], count),
        some(fares[fares.is_fair & (fares.time >= LATER)], 6000),
    )
    promised = promises(fitted(network, pings[pings.trip_id.isin(seen.index)]), unseen)
    show(f"Fitted to {len(seen):,} fares", unseen, promised)
    show("Boosted trees", unseen, boosted_trees(seen, unseen))
    hours = pd.cut(unseen.time.dt.hour, [0, 6, 10, 15, 19, 24], right=False)
    for parts in (hours, pd.cut(unseen.straight_m / 1000, [1, 2, 3, 5, 20])):
        for part in parts.cat.categories:
            show(f"  {parts.name} {part}", unseen[parts == part], promised[parts == part])


def few(data):
    later_days(data, 2000)


def every(data):
    later_days(data, 1_000_000)


def fleet(data):
    """All that 40 cabs sent, uncleaned. It is tested on their later pings, and on all cabs' later fares."""
    network, _, fares = city(data, "San Francisco")
    pings = pd.read_parquet(data / "san-francisco/fleet.parquet")
    network = fit(network, pings[pings.time < LATER]).network
    tested = backtest(network, pings[pings.time >= LATER]).recommended
    met = " / ".join(f"{100 * p.met:.1f}" for p in tested.promises if p.confidence in CONFIDENCES)
    print(f"| The fleet's later trips | {tested.journeys:,} | {met} | {tested.pinball_loss_s:.1f} |")
    unseen = some(fares[fares.is_fair & (fares.time >= LATER)], 2000)
    show("Later fares", unseen, promises(network, unseen))


def dozens(data):
    """Forty trips' ends and durations, five times over."""
    for name in CITIES:
        network, _, fares = city(data, name)
        unseen = some(fares[fares.is_fair], 600)
        for seed in range(5):
            seen = some(fares[fares.is_fair].drop(unseen.index), 40, seed)
            show(f"{name}, 40 trips", unseen, promises(fitted(network, seen), unseen))


def bare(data):
    for name in CITIES:
        network, _, fares = city(data, name)
        unseen = some(fares[fares.is_fair], 1500)
        show(f"{name}, bare", unseen, promises(network, unseen))


def left_out(data):
    """The bare map's two figures, as each city alone would set them and as both do."""
    late_s, losses = {}, {}
    for name in CITIES:
        network, _, fares = city(data, name)
        fares = some(fares[fares.is_fair], 800)
        for variation in (0, 0.05, 0.1, 0.15, 0.2):
            promised = promises(network.with_settings(leg_delay_s=0, level_variation=variation), fares)
            for leg_s in (0, 15, 30, 45, 60, 75, 90):
                late_s[name, leg_s, variation] = fares, promised + leg_s
                late = np.log(fares.travel_time_s.to_numpy()[:, None] / (promised + leg_s))
                loss = np.nanmean(np.maximum(CONFIDENCES * late, (CONFIDENCES - 1) * late))
                losses.setdefault((leg_s, variation), {})[name] = loss
    for seen in (*([name] for name in CITIES), list(CITIES)):
        best = min(losses, key=lambda figures: sum(losses[figures][name] for name in seen))
        for name in CITIES:
            show(f"Set on {' and '.join(seen)}: {best}. {name}", *late_s[name, *best])


def porto(data):
    """Most of its fares are from one day, so half of them are held out at random."""
    network, pings, fares = city(data, "Porto")
    seen = some(fares, len(fares) // 2)
    unseen = fares[fares.is_fair].drop(seen.index, errors="ignore")
    show(
        f"Porto, fitted to {len(seen):,}",
        unseen,
        promises(fitted(network, pings[pings.trip_id.isin(seen.index)]), unseen),
    )
    show("Boosted trees", unseen, boosted_trees(seen, unseen))


def simulated(_):
    """A fifth of the roads are observed. The share met is that of a promised 90% between new places."""
    print("| Slowness | Unevenness | Trips | Readings alone | Pings |")
    for seed, (slowness, unevenness) in enumerate(
        [(1.3, 0), (1.3, 0.15), (2.2, 0), (2.2, 0.15), (3, 0), (3, 0.15)]
    ):
        town = City(slowness, side=24, unevenness=unevenness, seed=seed)
        trips = list(town.trips(town.rounds(0.2), 2000))
        with TemporaryDirectory() as folder:
            files = [
                town.write_readings(Path(folder, "trips.csv"), trips),
                town.write_readings(Path(folder, "readings.csv"), trips, with_ids=False),
                town.write_pings(Path(folder, "pings.csv"), trips),
            ]
            met = [f"{100 * town.met(fit(town.network, file).network, 200):.1f}" for file in files]
        print(f"| {slowness} | {unevenness} | {' | '.join(met)} |", flush=True)


if __name__ == "__main__":
    parts = {
        "few": few,
        "all": every,
        "fleet": fleet,
        "dozens": dozens,
        "bare": bare,
        "left-out": left_out,
        "porto": porto,
        "simulated": simulated,
    }
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
