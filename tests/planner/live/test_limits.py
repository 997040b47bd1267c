from datetime import UTC, datetime

import numpy as np
import pytest

from planner.live.limits import speed_limits
from planner.traffic.incidents import EdgeIncident


def test_the_slowest_of_the_stated_speeds_holds_at_every_second():
    random, slowest_s, incidents = np.random.default_rng(0), np.zeros((6, 100)), []
    for number in range(30):
        edges, (since_s, until_s) = random.permutation(6)[:2], np.sort(random.permutation(100)[:2]).tolist()
        span, speed_kph = (datetime.fromtimestamp(s, UTC) for s in (since_s, until_s)), random.uniform(5, 50)
        incidents.append(EdgeIncident(str(number), edges, *span, speed_kph))
        slowest_s[edges, since_s:until_s] = slowest_s[edges, since_s:until_s].clip(3600 / speed_kph)
    found_s, (edges, limits) = np.zeros((6, 100)), speed_limits(incidents, np.full(6, 1000), np.ones(6, bool))
    for row, edge in enumerate(edges):
        for limit in limits[row]:
            found_s[edge, limit["since_s"] : limit["until_s"]] += limit["seconds"]
    assert found_s == pytest.approx(slowest_s)
