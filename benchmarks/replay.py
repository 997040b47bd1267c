"""Do promises hold on live readings, on weeks that the fit has not seen?

    python -m benchmarks.replay DATA [aarhus] [san-francisco]

DATA is the folder that holds aarhus/ and san-francisco/.
"""

import sys
from datetime import timedelta
from pathlib import Path

import pandas as pd

from benchmarks.doors import LATER
from benchmarks.journeys import aarhus_data
from planner import backtest, fit, read_network


def replay(title, network, seen, unseen, journeys):
    fitted = fit(network, seen).network
    report = backtest(fitted, unseen, replay=True, max_journeys=journeys)
    live, weekly, _ = report.scores
    with_state = backtest(fitted, unseen, replay=True, live_regimes=True, max_journeys=journeys).scores[0]
    rows = {"with readings": live, "and `live_regimes`": with_state, "without": weekly}
    for name, score in (
        rows | {f"morning peaks, {m}": own for m, own in report.morning_peaks.items()}
    ).items():
        met = " / ".join(f"{100 * p.met:.1f}" for p in score.promises if p.confidence in (0.8, 0.9, 0.95))
        print(f"| {title}, {name} | {score.journeys:,} | {met} | {score.pinball_loss_s:.1f} s |", flush=True)


def aarhus(data):
    network, rows = aarhus_data(data)
    is_seen = rows.time < rows.time.min().normalize() + timedelta(weeks=8)
    replay("Aarhus", network, rows[is_seen], rows[~is_seen], 12_000)


def san_francisco(data):
    pings = pd.read_parquet(data / "san-francisco/fares.parquet")
    network = read_network(data / "san-francisco/san-francisco.osm.pbf")
    replay("San Francisco", network, pings[pings.time < LATER], pings[pings.time >= LATER], 800)


if __name__ == "__main__":
    parts = {"aarhus": aarhus, "san-francisco": san_francisco}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
