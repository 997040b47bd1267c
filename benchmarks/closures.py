"""Time quantile routes among many random closures, beside the same trips with none.

python -m benchmarks.closures --seed 7 heidelberg.osm.pbf
"""

import argparse
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.timing import spread, timed
from benchmarks.trips import WEEKDAY, by_objective, random_trips
from planner import Router, read_network
from planner.errors import NoRouteError

DEPART_AT = f"{WEEKDAY}T08:00"
DURATIONS_MIN = (10, 60, 8 * 60, 80 * 24 * 60)


def random_closures(router, seed, count):
    """They begin from two hours before the departure to an hour and a half after it."""
    rng, ids = np.random.default_rng(seed), router.network.edges.ids
    for _ in range(count):
        start = datetime.fromisoformat(DEPART_AT) + timedelta(minutes=int(rng.integers(-120, 90)))
        end = start + timedelta(minutes=int(rng.choice(DURATIONS_MIN)))
        yield {"edge": ids[rng.integers(len(ids))], "start": start, "end": end}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--trips", type=int, default=500)
    parser.add_argument("--closures", type=int, default=300)
    options = parser.parse_args()
    router = Router(read_network(options.map))
    closures = list(random_closures(router, options.seed, options.closures))
    open_ms, closed_ms, outcomes = [], [], Counter()
    for trip in random_trips(router, DEPART_AT, options.seed, options.trips):
        query = by_objective(trip)["quantile"]
        open_ms.append(timed(router.route, query)[0])
        try:
            elapsed_ms, reply = timed(router.route, query | {"closures": closures})
        except NoRouteError:
            outcomes["no route"] += 1
        else:
            closed_ms.append(elapsed_ms)
            outcomes[reply.certificate.stopped_by or "proven"] += 1
    print(f"Median / p95, ms: {spread(open_ms)} open, {spread(closed_ms)} with closures; {dict(outcomes)}")


if __name__ == "__main__":
    main()
