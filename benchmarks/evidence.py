"""Do a few links' recent readings improve route forecasts on Aarhus days that nothing has seen?

    python -m benchmarks.evidence DATA

A five-minute slot's regime is how slow the whole city is, for its hour and kind of day. The network
has each edge's times in each regime. An FHHMM learns how the regime moves, and how it and a second,
hidden factor show in a few links. On the other days it reads only those links, for half an hour.
"""

import sys
from datetime import UTC, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration import DAYTIME, fitted
from benchmarks.journeys import SLOT_S, aarhus_data, walks
from planner import Router, read_definition
from planner.inference.forecast import from_readings
from planner.inference.models import build_model
from planner.inference.options import LearningOptions

REGIMES = {"light": 0.25, "usual": 0.5, "busy": 0.2, "heavy": 0.05}
BANDS = {"fast": 0.3, "usual": 0.4, "slow": 0.2, "crawling": 0.1}
SENSORS = 8
READINGS = 6
CONFIDENCES = np.array([0.8, 0.9, 0.95])
HOURS = range(DAYTIME[0] - 1, DAYTIME[1] + 1)
DAYS = {False: ["mon", "tue", "wed", "thu", "fri"], True: ["sat", "sun"]}
LEAST_SAMPLES = 20
SLOT = timedelta(seconds=SLOT_S)


def banded(values, is_seen, shares):
    """The name of each value's band. The borders come from the days that are seen."""
    borders = values[is_seen].quantile(np.cumsum(list(shares.values()))[:-1])
    names = np.array(list(shares), object)[np.searchsorted(borders, values.fillna(0))]
    return pd.Series(names, values.index, object).where(values.notna(), None)


def label(seconds, is_seen):
    """For each slot, its regime and the readings of the links that best follow the city."""
    logs, period = np.log(seconds), seconds.index.hour + 24 * (seconds.index.day_of_week >= 5)
    usual = logs[is_seen].groupby(period[is_seen]).mean().loc[period].to_numpy()
    slowness = logs - usual
    city = slowness.mean(axis=1).where(slowness.count(axis=1) >= 50)
    well_read = slowness.columns[slowness[is_seen].count() >= 0.8 * city[is_seen].count()]
    sensors = slowness.loc[is_seen, well_read].corrwith(city[is_seen]).nlargest(SENSORS).index
    bands = {sensor: banded(slowness[sensor], is_seen, BANDS) for sensor in sensors}
    return banded(city, is_seen, REGIMES), pd.DataFrame(bands, dtype=object)


def network_by_regime(network, seconds, regime):
    """An hour with too few readings in some regime has those of all regimes."""
    periods = {edge: [] for edge in seconds}
    for (is_weekend, hour), rows in seconds.groupby([seconds.index.day_of_week >= 5, seconds.index.hour]):
        for name in REGIMES:
            own = rows[regime[rows.index] == name]
            for edge, mine, every in zip(seconds, own.to_numpy().T, rows.to_numpy().T, strict=True):
                choices = (each[~np.isnan(each)] for each in (mine, every, seconds[edge].to_numpy()))
                if (samples := next((c for c in choices if len(c) >= LEAST_SAMPLES), None)) is not None:
                    values, counts = np.unique(samples, return_counts=True)
                    times = {"seconds": values.tolist(), "probabilities": (counts / len(samples)).tolist()}
                    when = {"start": f"{hour:02}:00", "days": DAYS[is_weekend], "regime": name}
                    periods[edge].append(when | {"distribution": {"kind": "pmf"} | times})
    edges, nodes = network.edges, network.nodes.ids
    return read_definition(
        {
            "timezone": network.settings.timezone,
            "regimes": [{"name": name, "probability": share} for name, share in REGIMES.items()],
            "edges": [
                {"id": edge, "from": nodes[edges.tail[n]], "to": nodes[edges.head[n]]}
                | {"length_m": edges.length_m[n], "speed_kph": edges.speed_kph[n]}
                | ({"periods": periods[edge]} if periods.get(edge) else {})
                for n, edge in enumerate(edges.ids)
            ],
        }
    )


def learn_fhhmm(regime, readings):
    def leaning(height, width):
        return np.exp(np.outer(np.linspace(-1, 1, height), np.linspace(-1, 1, width))).tolist()

    factors = {"regime": list(REGIMES), "local": ["low", "middle", "high"]}
    sources = [{"from": name, "potential": leaning(len(each), len(BANDS))} for name, each in factors.items()]
    start = {
        "kind": "fhhmm",
        "step_s": SLOT_S,
        "factors": [{"name": name, "states": states} for name, states in factors.items()],
        "links": [
            {"from": name, "to": name, "dynamic": True, "potential": (np.eye(len(states)) + 0.05).tolist()}
            for name, states in factors.items()
        ],
        "channels": [{"name": sensor, "states": list(BANDS), "links": sources} for sensor in readings],
    }
    table = readings.assign(regime=regime.astype(object))
    days = [rows.to_dict("records") for _, rows in table.groupby(table.index.date)]
    learned, _ = build_model(start).learn(days, LearningOptions(max_iterations=30, time_limit_s=600))
    return build_model(learned)


def compare(title, network, rows, is_seen_day):
    seconds = rows.pivot_table("travel_time_s", rows.time.dt.floor(SLOT), "edge_id").asfreq(SLOT)
    seconds = seconds[seconds.index.hour.isin(HOURS)]
    is_seen = is_seen_day(seconds.index)
    regime, readings = label(seconds, is_seen)
    router = Router(network_by_regime(network, seconds[is_seen], regime))
    model = learn_fhhmm(regime[is_seen], readings[is_seen])
    is_seen_row = is_seen_day(pd.DatetimeIndex(rows.time))
    plain, journeys = Router(fitted(network, rows[is_seen_row])), walks(network, rows[~is_seen_row], DAYTIME)

    promised = {name: [] for name in ("no evidence", "readings", "true regime", "default fit")}
    for edges, start, _ in journeys:
        slot = pd.Timestamp(start).floor(SLOT)
        # The slot of the departure is not over, so the last reading is the one before it.
        recent = readings.reindex(pd.date_range(end=slot - SLOT, periods=READINGS, freq=SLOT))
        recent = [{k: v for k, v in row.items() if isinstance(v, str)} for row in recent.to_dict("records")]
        now = slot.to_pydatetime().replace(tzinfo=UTC)
        forecast = from_readings(model, "regime", recent, now - SLOT, now)
        known = regime.get(slot)
        cases = (None, forecast.distribution(forecast.row_at(now)), {known: 1} if known else None, None)
        for (name, found), given in zip(promised.items(), cases, strict=True):
            query = {"edges": edges, "depart_at": start, "regime_probabilities": given}
            route = (plain if name == "default fit" else router).evaluate(query)
            found.append([route.quantiles_s[str(level)] for level in CONFIDENCES])
    report(title, journeys, promised)


def report(title, journeys, promised):
    """The interval is from resampling whole days."""
    real = np.array([seconds for _, _, seconds in journeys])[:, None]
    day = np.unique([start.date() for _, start, _ in journeys], return_inverse=True)[1]
    draws = np.random.default_rng(0).integers(day.max() + 1, size=(2000, day.max() + 1))
    late = {name: real - np.array(found) for name, found in promised.items()}
    losses = {
        name: np.maximum(CONFIDENCES * s, (CONFIDENCES - 1) * s).mean(axis=1) for name, s in late.items()
    }
    resampled = {name: np.bincount(day, loss)[draws].sum(axis=1) for name, loss in losses.items()}
    for name, loss in losses.items():
        change = 100 * (loss.mean() / losses["no evidence"].mean() - 1)
        low, high = 100 * np.quantile(resampled[name] / resampled["no evidence"] - 1, [0.025, 0.975])
        met = " / ".join(f"{share:.1f}" for share in 100 * (late[name] <= 0).mean(axis=0))
        print(
            f"| {title} | {name} | {loss.mean():.1f} | {change:+.1f}% ({low:+.1f} to {high:+.1f}) | {met} |"
        )


def main():
    network, rows = aarhus_data(Path(sys.argv[1]))
    middle = rows.time.median().normalize()
    print("| Split | Forecast | Pinball loss, s | Change (95% interval) | 80 / 90 / 95% met |")
    compare("even weeks → odd", network, rows, lambda times: times.isocalendar().week.to_numpy(int) % 2 == 0)
    compare("earlier → later", network, rows, lambda times: np.asarray(times < middle))


if __name__ == "__main__":
    main()
