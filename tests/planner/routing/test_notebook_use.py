"""Queries from what a notebook has at hand, and replies as tables and pictures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from shapely import Point

from planner import Router
from planner.demo import demo_city
from planner.errors import InvalidInputError
from planner.export import to_geoframe
from planner.routing.query import RouteQuery

MORNING = "2027-03-02T08:00"
TRIP = {"origin": "x20y8", "destination": {"lon": -30.0, "lat": 40.013}, "depart_at": MORNING}


@pytest.fixture(scope="module")
def router():
    return Router(demo_city())


def test_keywords_numpy_and_pandas_ask_the_same_as_plain_values(router):
    expected = router.route(TRIP | {"confidence": 0.9, "max_routes": 2, "steps": True})
    options = {"confidence": np.float32(0.9), "max_routes": np.int64(2), "steps": np.True_}
    typed = {"origin": np.str_("x20y8"), "destination": Point(-30, 40.013)}
    assert router.route(**typed, depart_at=np.datetime64(MORNING, "ns"), **options) == expected
    assert router.route(RouteQuery(**TRIP, confidence=0.5), **options) == expected
    row = pd.Series(typed | {"depart_at": pd.Timestamp(MORNING), "arrive_by": pd.NaT})
    assert router.route(row, **options) == expected


def test_places_may_be_an_array_or_a_frame(router):
    places = pd.DataFrame({"lon": [-30.0, -30.0], "lat": [39.99, 40.01]})
    reply = router.matrix(origins=np.array(["x3y4"]), destinations=places, depart_at=MORNING)
    assert reply == router.matrix(
        {"origins": ["x3y4"], "destinations": places.to_dict("records"), "depart_at": MORNING}
    )


def test_a_misspelt_keyword_is_refused(router):
    with pytest.raises(InvalidInputError, match="confidense: unknown field"):
        router.route(**TRIP, confidense=0.9)


@pytest.fixture(scope="module")
def reply(router):
    stop = {"at": {"lon": -30.0, "lat": 40.0}, "id": "shop"}
    return router.route(TRIP, via=[stop], steps=True, annotations=True, confidence=0.9)


def test_a_route_s_tables_hold_its_figures_and_shapes(reply):
    route, [row] = reply.routes[0], reply.to_geoframe().to_dict("records")
    assert (row["mean_s"], row["p95_s"]) == (route.mean_s, route.quantiles_s["0.95"])
    assert (row["depart_at"], row["edges"]) == (route.depart_at, route.edges)
    assert np.array(row["geometry"].coords).tolist() == route.geometry.coordinates
    assert route.to_frame("travel_time").to_dict("list") == vars(route.travel_time)
    assert reply.to_frame("steps").instruction.tolist() == [step.instruction for step in route.steps]
    [stop] = reply.to_geoframe("stops").to_dict("records")
    assert (stop["id"], stop["eta_from"]) == ("shop", route.stops[0].eta.from_)
    assert stop["geometry"].distance(Point(-30, 40)) < 0.002
    lines = reply.to_geoframe("annotations")
    assert lines.to_crs(lines.estimate_utm_crs()).length.sum() == pytest.approx(route.distance_m, rel=0.01)
    with pytest.raises(InvalidInputError, match="choose one of routes, travel_time"):
        reply.to_frame("legs")
    with pytest.raises(InvalidInputError, match="no shapes"):
        reply.to_geoframe("travel_time")


def test_the_other_replies_become_tables(router):
    ends = {"origin": "x20y8", "destination": "x20y12"}
    matrix = router.matrix(
        origins=["x3y4", "x20y8"], destinations=["x3y4", "x5y5", "x9y9"], depart_at=MORNING
    )
    wide = matrix.to_frame().pivot(index="origin", columns="destination", values="value_s")
    assert wide.to_numpy().tolist() == matrix.values_s
    reach = router.reach(origin="x20y8", budgets_s=np.array([120, 300]), depart_at=MORNING)
    large, small = reach.to_geoframe().geometry
    assert large.area > small.area > 0
    assert reach.to_frame("edges").quantile_s.max() <= 300
    curve = router.departures(ends, depart_from=MORNING, depart_until="2027-03-02T08:10")
    assert curve.to_frame().certificate_status.tolist() == 3 * ["proven"]
    policy = router.policy(ends, depart_at=MORNING, arrive_by="2027-03-02T08:04")
    assert len(policy.to_frame()) == sum(len(rule.choices) for rule in policy.rules) > 0
    assert max(len(repr(each)) for each in (matrix, reach, curve, policy)) < 1000


def test_what_a_notebook_prints_is_short(router, reply):
    route = reply.routes[0]
    assert f"mean {route.mean_s:,.0f} s" in repr(route)
    assert repr(route) in repr(reply)
    for shown in (route, router.evaluate(route=route), router.network):
        assert len(repr(shown)) < 200


def test_a_plot_shows_the_line_and_the_chances(router, reply):
    route, (bare, _), (mapped, chart) = reply.routes[0], reply.routes[0].plot(), reply.plot(router.network)
    assert bare.lines[0].get_xydata().tolist() == route.geometry.coordinates
    assert (len(bare.collections), len(mapped.collections)) == (0, 1)
    assert list(chart.lines[0].get_ydata()[1:-1]) == route.travel_time.cdf
    pyplot.close("all")


def test_a_network_s_edges_become_a_geoframe(router):
    edges = to_geoframe(router.network)
    assert edges.id.tolist() == router.network.edges.ids
    np.testing.assert_allclose(edges.to_crs(edges.estimate_utm_crs()).length, edges.length_m, rtol=0.01)
