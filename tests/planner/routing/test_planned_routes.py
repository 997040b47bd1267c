"""`evaluate` scores a reply's route as it was planned."""

import json

import pytest
from pydantic import TypeAdapter

from planner import Router
from planner.demo import demo_city
from planner.routing.results import Route

TRIP = {"origin": "x20y8", "destination": "x20y24", "depart_at": "2027-03-02T08:00"}


@pytest.mark.parametrize("as_json", [False, True])
def test_a_route_keeps_its_vehicle_unless_another_is_given(as_json):
    router = Router(demo_city())
    slow = router.route(TRIP, vehicle={"kind": "truck", "max_kph": 12}).routes[0]
    given = json.loads(TypeAdapter(Route).dump_json(slow)) if as_json else slow
    assert router.evaluate(route=given).mean_s == pytest.approx(slow.mean_s)
    assert router.evaluate(route=given, vehicle={"kind": "car"}).mean_s < slow.mean_s / 1.5
