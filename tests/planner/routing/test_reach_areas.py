"""An area holds its start and the roads that are reached, and no others."""

import pytest
import shapely

from planner import Router, read_definition
from tests.support.reach_check import excesses_s
from tests.support.sketches import at, sketch, street

# A lane runs 30 m from the main road, but is joined only to its far end.
BESIDE = sketch(
    {"a": (0, 0), "b": (3000, 0), "c": (3000, 30), "d": (200, 30)},
    street("ab", highway="primary"),
    street("bcd"),
)


def area(origin, budget_s):
    reply = Router(read_definition(BESIDE)).reach({"origin": origin, "budgets_s": [budget_s]})
    shape = shapely.geometry.shape(vars(reply.polygons.features[0].geometry))
    return lambda east, north: shape.contains(shapely.Point(*at(east, north).values()))


def test_a_lane_beside_a_road_is_left_out_until_it_is_reached():
    holds = area("a", 100)
    assert [holds(*point) for point in [(600, 0), (980, 0), (1020, 0), (600, 30)]] == [
        True,
        True,
        False,
        False,
    ]
    holds = area("a", 403)
    assert [holds(*point) for point in [(2030, 30), (1970, 30), (1970, 0)]] == [True, False, True]


@pytest.mark.parametrize("budget_s", [0, 20])
def test_a_start_far_from_its_road_is_inside(budget_s):
    holds = area(at(1000, -600), budget_s)
    assert [holds(*point) for point in [(1000, -600), (1000, 0), (1300, 0)]] == [True, True, False]
    assert holds(850, 0) == holds(1150, 0) == bool(budget_s)


def test_a_street_beside_heidelberg_s_main_road_is_outside(city):
    query = {"origin": {"lon": 8.6763, "lat": 49.40798}, "depart_at": "2027-03-02T17:30", "confidence": 0.9}
    (area,) = city("heidelberg.osm.pbf").reach(query | {"budgets_s": [300]}).polygons.features
    assert not shapely.geometry.shape(vars(area.geometry)).contains(shapely.Point(8.65416, 49.41102))


@pytest.mark.parametrize(
    ("file", "lon", "lat"), [("heidelberg.osm.pbf", 8.6763, 49.40798), ("columbus.osm.pbf", -83.0, 39.97)]
)
def test_route_agrees_on_the_side_streets_just_inside(city, file, lon, lat):
    query = {"origin": {"lon": lon, "lat": lat}, "depart_at": "2027-03-02T17:30", "confidence": 0.9}
    excess_s = excesses_s(city(file), query | {"budgets_s": [300, 600, 900]}, count=50)
    assert len(excess_s) > 100
    assert (excess_s > 30).mean() < 0.03
    assert (excess_s > -60).mean() > 0.25  # so the areas are not merely small
