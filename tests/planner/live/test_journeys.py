"""The journeys on which forecasts are scored."""

import networkx
import numpy as np
import pytest

from planner.live.journeys import journeys_in
from planner.live.readings import COMPARED, NO_TRIP, SLOT_S
from tests.support.cities import City


def test_journeys_follow_the_usually_fastest_routes_and_take_the_times_that_were_read():
    city = City(2, side=8)
    usual_s, edges = city.usual_s, city.network.edges
    excess = city.random.uniform(-0.3, 1, (5, len(usual_s)))
    rows = [
        (edge, usual_s[edge] * (1 + own), SLOT_S * slot, NO_TRIP, own)
        for (slot, edge), own in np.ndenumerate(excess)
    ]
    journeys = journeys_in(city.network, np.array(rows, COMPARED), 30)
    assert len(journeys.seconds) == 30
    assert len(journeys.legs) > 5 * 30

    for legs in np.split(journeys.legs, journeys.first[1:-1]):
        edge, slot = legs["edge"], (legs["time_s"] // SLOT_S).clip(max=4)
        assert legs["seconds"] == pytest.approx(usual_s[edge] * (1 + excess[slot, edge]))
        assert np.diff(legs["time_s"]) == pytest.approx(legs["seconds"][:-1], abs=1)
        assert (edges.head[edge[:-1]] == edges.tail[edge[1:]]).all()
        # Only near the ends can the ban on turning round lengthen a route.
        if len(inner := edge[4:-4]):
            corners = list(city.graph)
            ends = corners[edges.tail[inner[0]]], corners[edges.head[inner[-1]]]
            least_s = networkx.shortest_path_length(
                city.graph, *ends, lambda _, __, road: usual_s[road["number"]]
            )
            assert usual_s[inner].sum() == pytest.approx(least_s, rel=1e-5)
