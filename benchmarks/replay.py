"""Do promises hold on live readings, on weeks that the fit has not seen?

    python -m benchmarks.replay DATA [aarhus] [aarhus-backwards] [aarhus-short] [san-francisco]

DATA is the folder that holds aarhus/ and san-francisco/.
"""

import argparse
from datetime import timedelta
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.doors import LATER
from benchmarks.journeys import aarhus_data
from benchmarks.timing import table_header, table_row
from planner import backtest, fit, read_network


def replay(title, network, seen, unseen, journeys, live_regimes):
    fitted = fit(network, seen).network
    report = backtest(fitted, unseen, replay=True, live_regimes=live_regimes, max_journeys=journeys)
    rows = {"with readings": report.scores[0], "without": report.scores[1]}
    rows |= {f"morning peaks, {month}": score for month, score in report.morning_peaks.items()}
    for name, score in rows.items():
        promises = [p for p in score.promises if p.confidence in (0.8, 0.9, 0.95)]
        met = " / ".join(f"{100 * p.met:.1f}" for p in promises)
        interval = f"{100 * promises[0].met_low:.1f} to {100 * promises[0].met_high:.1f}"
        table_row(f"{title}, {name}", f"{score.journeys:,}", met, interval, f"{score.pinball_loss_s:.1f} s")


def aarhus(seen_weeks, unseen_weeks, data):
    network, rows = aarhus_data(data)
    week = (rows.time - rows.time.min().normalize()) / timedelta(weeks=1)
    seen, unseen = (rows[week.between(*weeks, inclusive="left")] for weeks in (seen_weeks, unseen_weeks))
    return network, seen, unseen, 12_000


def san_francisco(data):
    pings = pd.read_parquet(data / "san-francisco/fares.parquet")
    network = read_network(data / "san-francisco/san-francisco.osm.pbf")
    return network, pings[pings.time < LATER], pings[pings.time >= LATER], 800


PARTS = {
    "aarhus": partial(aarhus, (0, 8), (8, 17)),
    "aarhus-backwards": partial(aarhus, (9, 17), (0, 9)),
    "aarhus-short": partial(aarhus, (0, 4), (4, 13)),
    "san-francisco": san_francisco,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--live-regimes", action="store_true")
    options = parser.parse_args()
    table_header("", "Journeys", "80 / 90 / 95 met", "The 80's interval", "Loss")
    for name in options.parts:
        replay(name, *PARTS[name](options.data), options.live_regimes)


if __name__ == "__main__":
    main()
