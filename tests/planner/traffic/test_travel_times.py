"""Distributions on the grid, correlation, the assumed model and the local clock."""

import os
import time

import numpy as np
import pytest
from scipy import stats

from planner.errors import InvalidInputError, TooLargeError
from tests.support.builders import chain, constant, edge, period, pmf, router_for
from tests.support.oracle import read_cdf

MORNING = "2027-03-02T08:00"
CONTINUOUS = [
    ({"kind": "lognormal", "mean_s": 150, "sd_s": 40}, stats.lognorm(0.262099, scale=144.935247)),
    ({"kind": "gamma", "mean_s": 50, "sd_s": 20, "min_s": 10}, stats.gamma(4, loc=10, scale=10)),
    ({"kind": "gamma", "mean_s": 4, "sd_s": 8}, stats.gamma(0.25, scale=16)),
    ({"kind": "cdf", "seconds": [7, 33], "probabilities": [0, 1], "interpolate": True}, stats.uniform(7, 26)),
]


def whole_chain(count, depart_at=MORNING, settings=None, **fields):
    router = router_for(*chain(count, **fields), **settings or {})
    return router.evaluate({"edges": list(range(count)), "depart_at": depart_at})


def mean_at(router, depart_at):
    return router.route({"origin": "a", "destination": "b", "depart_at": depart_at}).routes[0].mean_s


@pytest.mark.parametrize(("distribution", "law"), CONTINUOUS)
@pytest.mark.parametrize("settings", [{"step_s": 1}, {"step_s": 5}, {"step_s": 5, "correlation": 0.6}])
def test_a_continuous_time_is_split_between_grid_points(distribution, law, settings):
    route, step_s = whole_chain(1, settings=settings, distribution=distribution), settings["step_s"]
    assert route.mean_s == pytest.approx(law.mean(), rel=1e-5)
    for seconds in route.travel_time.seconds[:40:3]:
        # Splitting each value makes the CDF at a grid point the mean of the true one over the next step.
        expected = law.cdf(seconds + step_s * (np.arange(20_000) + 0.5) / 20_000).mean()
        assert read_cdf(route.travel_time, seconds) == pytest.approx(expected, abs=2e-5)


def test_the_first_probability_of_a_straight_cdf_is_an_atom():
    distribution = {"kind": "cdf", "seconds": [10, 20], "probabilities": [0.5, 1], "interpolate": True}
    assert whole_chain(1, distribution=distribution).mean_s == pytest.approx(12.5)


def test_rounding_keeps_the_mean():
    assert whole_chain(100, distribution=constant(1.4)).mean_s == pytest.approx(140)


def test_rounding_is_not_correlated():
    route = whole_chain(100, settings={"correlation": 0.9}, distribution=constant(1.5))
    assert route.sd_s == pytest.approx(5)


@pytest.mark.parametrize("correlation", [0.1, 0.3, 0.8])
def test_regimes_keep_each_edge_and_spread_a_route_as_a_copula_does(correlation):
    settings, times = {"correlation": correlation}, pmf({20: 0.5, 30: 0.3, 60: 0.15, 200: 0.05})
    assert whole_chain(1, settings=settings, distribution=times).travel_time.cdf == pytest.approx(
        [0.5, 0.8, 0.95, 1], abs=1e-9
    )
    rng = np.random.default_rng(0)
    scores = correlation**0.5 * rng.normal(size=(100_000, 1)) + (1 - correlation) ** 0.5 * rng.normal(
        size=(100_000, 12)
    )
    trips = np.array([20, 30, 60, 200])[np.searchsorted([0.5, 0.8, 0.95], stats.norm.cdf(scores))].sum(axis=1)
    route = whole_chain(12, settings=settings, distribution=times)
    assert route.sd_s == pytest.approx(trips.std(), rel=0.06)
    assert np.mean(trips <= route.quantiles_s["0.9"]) == pytest.approx(0.9, abs=0.015)


def test_regime_probabilities_replace_the_network_s():
    regimes = [{"name": "dry", "probability": 0.8}, {"name": "storm", "probability": 0.2}]
    router = router_for(
        edge("ab", [period("00:00", 100), period("00:00", 300, regime="storm")]), regimes=regimes
    )
    assert mean_at(router, MORNING) == pytest.approx(140)
    assert router.evaluate({"edges": ["ab"], "regime_probabilities": {"storm": 1}}).mean_s == 300


def test_an_assumed_road_s_spread_does_not_depend_on_how_it_is_cut():
    routes = [whole_chain(count, length_m=6000 / count, speed_kph=50) for count in (1, 10, 300)]
    for route in routes[1:]:
        assert (route.mean_s, route.sd_s) == pytest.approx((routes[0].mean_s, routes[0].sd_s), rel=0.04)
        assert route.assumed_share == 1


def test_assumed_roads_have_peaks_signals_and_rare_jams():
    road = {"length_m": 1000, "speed_kph": 50}
    night, peak = (whole_chain(5, when, **road) for when in ("2027-03-02T03:00", MORNING))
    assert 360 < night.mean_s < peak.mean_s < whole_chain(5, signals=1, **road).mean_s
    assert whole_chain(5, "2027-03-07T08:00", **road).mean_s < peak.mean_s
    assert 1e-4 < 1 - read_cdf(peak.travel_time, peak.mean_s + 600) < 0.02


def test_stated_edges_stay_independent_beside_assumed_ones():
    router = router_for(
        *chain(4, distribution=pmf({0: 0.5, 10: 0.5})), edge("ab", length_m=100, speed_kph=50)
    )
    assert router.evaluate({"edges": [0, 1, 2, 3]}).sd_s == pytest.approx(10)


def test_a_period_with_days_wins_and_holds_until_the_next_start():
    router = router_for(
        edge("ab", [period("08:00", 1), period("08:00", 2, days=["sun"]), period("22:00", 3, days=["fri"])])
    )
    starts = [
        "2027-03-05T21:59",
        "2027-03-05T22:00",
        "2027-03-06T07:59",
        "2027-03-07T08:00",
        "2027-03-08T07:59",
    ]
    assert [mean_at(router, start) for start in starts] == [1, 3, 3, 2, 2]


@pytest.mark.parametrize(
    ("depart_at", "second_edge_s"),
    [
        ("2027-03-28T02:50", 40),
        ("2027-03-21T02:50", 30),
        ("2027-10-31T03:50+03:00", 30),
        ("2027-10-31T03:50+02:00", 40),
    ],
)
def test_periods_follow_the_clock_when_it_changes(depart_at, second_edge_s):
    periods = [period("00:00", 20), period("03:00", 30), period("04:00", 40)]
    router = router_for(edge("ax", 1200), edge("xb", periods), timezone="Europe/Helsinki")
    assert mean_at(router, depart_at) == 1200 + second_edge_s


@pytest.mark.parametrize(
    ("depart_at", "hours"), [("2027-03-20T22:00", 8), ("2027-03-27T22:00", 7), ("2027-10-30T22:00", 9)]
)
def test_a_night_ferry_arrives_by_the_clock(depart_at, hours):
    ferry = {"kind": "arrival_cdf", "times": ["06:00"], "probabilities": [1], "timetabled": True}
    router = router_for(
        edge("ab", [period("12:00", ferry), period("23:00", 9e4)]), timezone="Europe/Helsinki"
    )
    assert mean_at(router, depart_at) == hours * 3600


def test_a_timetabled_arrival_may_not_precede_its_period_s_end():
    ferry = {"kind": "arrival_cdf", "times": ["08:30"], "probabilities": [1], "timetabled": True}
    with pytest.raises(InvalidInputError, match=r"'ab'.*08:30"):
        router_for(edge("ab", [period("08:00", ferry), period("09:00", 60)]))


@pytest.mark.parametrize("server_zone", ["UTC", "Asia/Kathmandu"])
def test_one_instant_has_one_answer(server_zone):
    router = router_for(
        edge("ab", [period("00:00", 1), period("08:00", 2), period("08:01", 3)]), timezone="America/New_York"
    )
    spellings = ["2027-03-02T13:00Z", "2027-03-02T08:00:00", "2027-03-02 22:00+09:00"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "TZ", server_zone)
        time.tzset()
        routes = [router.evaluate({"edges": ["ab"], "depart_at": spelling}) for spelling in spellings]
    time.tzset()
    assert {(route.mean_s, route.depart_at.isoformat()) for route in routes} == {
        (2, "2027-03-02T08:00:00-05:00")
    }


def test_the_consistency_report_measures_overtaking():
    slower, faster = (
        [period("00:00", 100), period("08:00", 101)],
        [period("00:00", pmf({60: 0.7, 600: 0.3})), period("08:00", 60)],
    )
    assert router_for(edge("ab", slower), edge("bc", 5)).consistency().consistent
    report = router_for(edge("ab", slower), edge("bc", faster)).consistency()
    assert (report.inconsistent_edges, report.worst_edges) == (1, ["bc"])
    assert (report.max_probability_gap, report.max_time_gained_s) == pytest.approx((0.3, 0.3 * 539))


def test_a_trip_past_the_horizon_is_refused_and_harms_nothing():
    router = router_for(*chain(5, distribution=pmf({1: 0.5, 600_000: 0.5})))
    with pytest.raises(TooLargeError, match="step_s"):
        router.route({"origin": 0, "destination": 5})
    assert router.evaluate({"edges": [0]}).travel_time.seconds == [1, 600_000]


def test_a_deadline_years_away_is_certain():
    router = router_for(edge("ab", pmf({1: 0.5, 9: 0.5})), edge("ab2", 6))
    reply = router.route(
        {"origin": "a", "destination": "b", "depart_at": MORNING, "arrive_by": "2037-01-01T00:00"}
    )
    assert (reply.routes[0].edges, reply.certificate.value) == (["ab"], 1)
