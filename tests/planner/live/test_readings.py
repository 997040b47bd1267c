"""What readings do to a forecast, and what they must not do."""

from datetime import datetime

import numpy as np
import pytest

from planner import Router, read_definition
from planner.live import history
from planner.live.state import Counts, LiveState
from planner.traffic.incidents import EdgeIncident
from tests.support.random_networks import at
from tests.support.readings import records

HOUR, DAY = 3600, 86_400


@pytest.fixture(scope="module")
def weekly():
    """A main road from a to d, its way back, a slower bypass, and a road far away."""
    roads = {"ab": 100, "bc": 100, "cd": 100, "ba": 100, "ad": 400, "xy": 100}
    edges = [
        {"id": road, "from": road[0], "to": road[1], "length_m": 1000}
        | {"distribution": {"kind": "gamma", "mean_s": mean_s, "sd_s": mean_s / 10}}
        for road, mean_s in roads.items()
    ]
    return Router(read_definition({"edges": edges}))


def fed(router, rows):
    return router.updated(records(router.network, rows))


def jam(edge="ab", seconds=300, minutes=30):
    return [(edge, at(-60 * minute), seconds) for minute in range(1, minutes)]


def mean_s(router, edge, after_s=0, **fields):
    return router.evaluate(edges=[edge], depart_at=at(after_s), **fields).mean_s


def test_a_jam_changes_the_advice_of_the_next_version_only(weekly):
    trip, live = {"origin": "a", "destination": "d", "depart_at": at(0)}, fed(weekly, jam())
    replies = [weekly.route(trip), live.route(trip), live.route(trip, live=False)]
    assert [reply.routes[0].edges for reply in replies] == [["ab", "bc", "cd"], ["ad"], ["ab", "bc", "cd"]]
    assert [reply.traffic_version for reply in replies] == [0, 1, 0]
    shares = [live.evaluate(edges=[edge], depart_at=at(0)).live_share for edge in ("ab", "bc")]
    assert shares[0] > 0.8
    assert shares[1] == 0


def test_a_jam_reaches_the_next_road_but_not_the_way_back_or_far_ones(weekly):
    live = fed(weekly, jam())
    assert 250 < mean_s(live, "ab") <= 300
    assert 110 < mean_s(live, "bc") < 170
    assert [mean_s(live, edge) for edge in ("ba", "xy")] == pytest.approx([100, 100])


def test_a_feed_that_stops_fades_to_the_weekly_model(weekly):
    live = fed(weekly, jam())
    means = [mean_s(live, "ab", after_s) for after_s in (0, HOUR / 2, 3 * HOUR, DAY, 30 * DAY)]
    assert means == sorted(set(means), reverse=True)
    assert means[3] < 110
    assert means[4] == mean_s(weekly, "ab")


def test_days_of_roadworks_carry_into_tomorrow(weekly):
    live = fed(weekly, [("ab", at(-second), 150) for second in range(300, 4 * DAY, 300)])
    assert 125 < mean_s(live, "ab", DAY) < 150


def test_a_trip_in_the_past_meets_only_the_readings_made_by_then(weekly):
    morning, both = fed(weekly, jam()), fed(weekly, [*jam(), ("ab", at(HOUR), 50), ("ab", at(9 * HOUR), 500)])
    assert mean_s(both, "ab") == pytest.approx(mean_s(morning, "ab"), rel=0.011)
    assert mean_s(both, "ab", -HOUR) == pytest.approx(100)


def test_advice_to_leave_before_the_newest_reading_agrees_with_evaluate(weekly):
    live = fed(weekly, [("xy", at(-600), 400), ("xy", at(10), 60)])
    (route,) = live.route(origin="x", destination="y", arrive_by=at(20)).routes
    assert route.mean_s > 150
    assert live.evaluate(edges=["xy"], depart_at=route.depart_at).mean_s == route.mean_s


def test_late_repeated_and_absurd_readings_do_no_harm(weekly):
    rows = jam(minutes=20)
    messy = fed(fed(fed(weekly, rows[:9]), [*rows, ("ab", at(-5), 50_000), ("bc", at(-5), 0.5)]), rows[:2])
    assert [mean_s(messy, edge) for edge in ("ab", "bc")] == [
        mean_s(fed(weekly, rows), e) for e in ("ab", "bc")
    ]
    assert messy.traffic_status().readings == Counts(used=19, repeated=11, implausible=2)


def test_old_readings_give_up_their_memory_but_not_their_weight(weekly, monkeypatch):
    expected_s = mean_s(fed(weekly, jam(minutes=120)), "ab")
    monkeypatch.setattr(history, "KEPT_READINGS", 20)
    live = fed(fed(weekly, jam(minutes=120)), jam(minutes=120)[-5:])
    assert sum(map(len, live.live.history.kept.values())) <= 20
    assert mean_s(live, "ab") == expected_s
    assert live.traffic_status().readings.too_late == 5


def test_a_stored_state_goes_on_as_the_original_does(weekly):
    original = fed(weekly, jam(minutes=200))
    restored = weekly.with_live(LiveState.from_bytes(original.live.to_bytes()))
    later = [("ab", at(60 * minute), 140) for minute in range(70)]
    assert fed(restored, later).traffic_status() == fed(original, later).traffic_status()
    assert mean_s(fed(restored, later), "ab", 2 * HOUR) == mean_s(fed(original, later), "ab", 2 * HOUR)


def test_a_reply_names_the_incidents_that_it_meets_and_avoids(weekly):
    def incident(name, edge, start_s, speed_kph):
        span = (datetime.fromisoformat(at(second)) for second in (start_s, start_s + HOUR))
        return EdgeIncident(name, np.array([weekly.network.edges.numbers[edge]], np.int32), *span, speed_kph)

    incidents = [
        ("crash", "bc", 0, None),
        ("works", "ad", 0, 6),
        ("tonight", "ad", DAY, None),
        ("far", "xy", 0, 5),
    ]
    live = weekly.updated(incidents=[incident(*row) for row in incidents])
    reply = live.route(origin="a", destination="d", depart_at=at(0))
    (route,) = reply.routes
    assert (route.incidents, reply.avoided_incidents) == (["works"], ["crash"])
    assert (route.mean_s, route.sd_s) == pytest.approx((600, 0), abs=1e-3)
