import numpy as np
import pytest

from planner import read_definition
from planner.errors import InvalidInputError, OffNetworkError
from planner.fields import parse
from planner.live.incidents import Incident, IncidentLocator
from tests.support.builders import edge
from tests.support.drives import ELL, degrees, edges_along, grid

SPAN = {"start": "2027-03-02T08:00", "end": "2027-03-02T09:00"}


def located(network, **fields):
    incident = parse(Incident, SPAN | ({} if "speed_kph" in fields else {"closed": True}) | fields)
    (locator := IncidentLocator(network)).check(incident)
    return [network.edges.ids[number] for number in locator.locate("works", incident).edges]


def line(*metres, west=0.0):
    return {"type": "LineString", "coordinates": degrees(metres, west).tolist()}


@pytest.mark.parametrize("west", [0.0, 179.997])
def test_a_line_takes_the_roads_that_it_runs_along_in_its_direction(west):
    town = read_definition(grid(west=west))
    # Drawn by hand: off the middle, and a little past both ends.
    drawn = line([-15, 8], [610, -9], [592, 620], west=west)
    assert located(town, geometry=drawn) == edges_along(ELL)
    drawn["coordinates"].reverse()
    assert located(town, geometry=drawn) == edges_along(ELL[::-1])
    assert located(town, geometry=line([90, 203], [98, 203], west=west)) == ["0.1-1.1"]


def test_a_line_leaves_the_road_beside_the_one_that_it_is_on():
    places = {"a": [0, 0], "b": [300, 0], "c": [0, 14], "d": [300, 14]}
    nodes = [{"id": name, "lon": degrees(at)[0], "lat": degrees(at)[1]} for name, at in places.items()]
    edges = [edge("ab", 30), edge("ab", 40, id="twin"), edge("cd", 60), edge("ba", 30)]
    roads = read_definition({"nodes": nodes, "edges": edges})
    assert located(roads, geometry=line([0, 3], [300, 3])) == ["ab", "twin"]
    for astray in (line([150, -80], [150, 80]), line([0, 60], [300, 60]), line([9000, 0], [9100, 0])):
        with pytest.raises(OffNetworkError, match="no road runs along"):
            located(roads, geometry=astray)
    with pytest.raises(OffNetworkError):
        located(roads, geometry=line([100, 0], [100, 0]))


def test_an_area_takes_both_directions_and_not_the_roads_that_only_touch_it():
    def area(*corners):
        return {"type": "Polygon", "coordinates": [degrees([*corners, corners[0]]).tolist()]}

    town = read_definition(grid())
    square = area([200, 150], [400, 150], [400, 250], [200, 250])
    assert sorted(located(town, geometry=square)) == ["1.1-2.1", "2.1-1.1"]
    bow_tie = area([250, 150], [350, 250], [350, 150], [250, 250])
    assert sorted(located(town, geometry=bow_tie)) == ["1.1-2.1", "2.1-1.1"]
    for unmapped in (town, read_definition({"edges": [edge("ab", 30)]})):
        with pytest.raises(OffNetworkError, match="holds no road"):
            located(unmapped, geometry=area([20, 20], [90, 20], [90, 90]))


def test_the_line_of_a_real_route_gives_back_its_edges(city):
    router, random = city("heidelberg.osm.pbf"), np.random.default_rng(0)
    edges, missed_m, added_m, total_m = router.network.edges, 0, 0, 0
    for ends in random.uniform([8.66, 49.39], [8.70, 49.42], (10, 2, 2)).tolist():
        origin, destination = ({"lon": lon, "lat": lat} for lon, lat in ends)
        route = router.route(
            {"origin": origin, "destination": destination, "depart_at": SPAN["start"]}
        ).routes[0]
        found = set(located(router.network, geometry=vars(route.geometry)))
        missed_m += sum(edges.length_m[edges.numbers[e]] for e in set(route.edges[1:-1]) - found)
        added_m += sum(edges.length_m[edges.numbers[e]] for e in found - set(route.edges))
        total_m += route.distance_m
    assert missed_m + added_m < 0.002 * total_m


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "either edges or geometry"),
        ({"edges": ["ab"], "closed": False}, "or speed_kph"),
        ({"edges": ["ab", "zz"]}, "no edge 'zz'"),
        ({"edges": ["ab"], "speed_kph": 10}, "'ab' has no length_m"),
        ({"geometry": {"type": "LineString", "coordinates": [[0, 100], [0, 0]]}}, "then a latitude"),
    ],
)
def test_faults_are_named(fields, message):
    with pytest.raises(InvalidInputError, match=message):
        located(read_definition({"edges": [edge("ab", 30)]}), **fields)
