"""The OSRM endpoints, through routingpy's client where it can ask, and against the service's own API."""

import json
import re
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polyline
import pytest
from routingpy import OSRM
from routingpy.exceptions import RouterApiError

from tests.support.builders import edge
from tests.support.live import live_service
from tests.support.maps import POINTS, STREET, osm_xml
from tests.support.sketches import COAST, at

PLACES = [[-30.0003, 39.9871], [-29.9996, 40.0135], [-30.0204, 40.0088]]
TWO, THREE = (";".join(f"{lon},{lat}" for lon, lat in places) for places in (PLACES[:2], PLACES))
EIGHT = "2027-03-02T08:00"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with live_service(tmp_path_factory.mktemp("osrm"), "--demo", BETIMES_LOG_LEVEL="error") as (client, _):
        yield client


@pytest.fixture
def osrm(service, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return OSRM(str(service.base_url).rstrip("/"), timeout=300)


def own_route(service, places, **query):
    origin, *via, destination = ({"lon": lon, "lat": lat} for lon, lat in places)
    query |= {"origin": origin, "via": via, "destination": destination, "depart_at": EIGHT}
    return service.post("/v1/networks/demo/route", json=query).json()["routes"][0]


@pytest.mark.parametrize(("geometries", "degrees"), [(None, 1e-5), ("polyline6", 1e-6), ("geojson", 1e-6)])
def test_routingpy_gets_the_route_of_least_mean(service, osrm, geometries, degrees):
    found = osrm.directions(PLACES[:2], "demo", geometries=geometries, overview="full", depart_at=EIGHT)
    route = own_route(service, PLACES[:2])
    assert (found.duration, found.distance) == pytest.approx((route["mean_s"], route["distance_m"]), abs=1)
    np.testing.assert_allclose(found.geometry, route["geometry"]["coordinates"], rtol=0, atol=degrees)


def test_with_a_confidence_the_route_shuns_the_lift_bridge(service, osrm):
    found = osrm.directions(PLACES[:2], "demo", alternatives=True, depart_at=EIGHT, confidence=0.95)
    safe, quick = own_route(service, PLACES[:2], confidence=0.95), own_route(service, PLACES[:2])
    assert ("Lift Bridge" in safe["streets"], "Lift Bridge" in quick["streets"]) == (False, True)
    assert found[0].duration == safe["quantiles_s"]["0.95"] < found[1].duration


@pytest.mark.parametrize("promise", [{}, {"confidence": 0.9}])
def test_routingpy_gets_a_matrix_whose_cells_are_the_routes(osrm, promise):
    matrix = osrm.matrix(PLACES, "demo", sources=[0, 2], depart_at=EIGHT, **promise)
    for row, origin in enumerate(PLACES[::2]):
        routes = [osrm.directions([origin, end], "demo", depart_at=EIGHT, **promise) for end in PLACES]
        assert matrix.durations[row] == pytest.approx([route.duration for route in routes], abs=6)
        assert matrix.distances[row] == pytest.approx([route.distance for route in routes], rel=0.05)
    assert (len(matrix.raw["sources"]), len(matrix.raw["destinations"]), matrix.raw["proven"]) == (2, 3, True)


def test_routingpy_raises_its_own_error(osrm):
    with pytest.raises(RouterApiError, match="NoSegment"):
        osrm.directions([PLACES[0], [0, 0]], "demo", radiuses=[1000, 1000])


def test_legs_add_up_and_their_steps_join_the_waypoints(service):
    options = {"steps": "true", "geometries": "geojson", "overview": "false", "depart_at": EIGHT}
    reply = service.get(f"/route/v1/demo/{THREE}.json", params=options).json()
    (route,), stops = reply["routes"], [waypoint["location"] for waypoint in reply["waypoints"]]
    first_leg = own_route(service, PLACES)["stops"][0]
    assert "geometry" not in route
    assert route["legs"][0]["duration"] == pytest.approx(first_leg["mean_s"], abs=0.05)
    for figure in ("duration", "distance"):
        assert sum(leg[figure] for leg in route["legs"]) == pytest.approx(route[figure], abs=0.11)
    for leg, ends in zip(route["legs"], pairwise(stops), strict=True):
        lines = [step["geometry"]["coordinates"] for step in leg["steps"]]
        assert (lines[0][0], lines[-1][-1]) == ends
        assert all(line[-1] == onward[0] for line, onward in pairwise(lines))
        for figure in ("duration", "distance"):
            assert sum(step[figure] for step in leg["steps"]) == pytest.approx(leg[figure])
    told = [step["maneuver"]["instruction"] for leg in route["legs"] for step in leg["steps"]]
    assert told == [step["instruction"] for step in own_route(service, PLACES, steps=True)["steps"]]


@pytest.mark.parametrize("promise", [{}, {"confidence": 0.95}])
def test_annotations_cover_the_full_line_and_add_up(service, promise):
    options = {
        "annotations": "true",
        "geometries": "geojson",
        "overview": "full",
        "depart_at": EIGHT,
    } | promise
    (route,) = service.get(f"/route/v1/demo/{THREE};{THREE.split(';')[2]}", params=options).json()["routes"]
    assert (
        sum(len(leg["annotation"]["speed"]) for leg in route["legs"])
        == len(route["geometry"]["coordinates"]) - 1
    )
    for leg in route["legs"]:
        assert len(leg["annotation"]["nodes"]) == len(leg["annotation"]["duration"]) + 1
        for figure in ("duration", "distance"):
            assert sum(leg["annotation"][figure]) == pytest.approx(leg[figure], abs=0.11)


def test_a_map_s_intersections_nodes_and_nearest_roads(service):
    ways = {
        10: ([4, 5, 6], STREET | {"name": "High Street", "ref": "N 6"}),
        11: ([2, 5], STREET | {"oneway": "yes"}),
        12: ([5, 8, 9], STREET | {"name": "Mill Lane"}),
    }
    service.post("/v1/networks/import", data={"name": "map"}, files={"file": ("map.osm", osm_xml(ways))})
    start, end = (
        ",".join(map(str, np.average([POINTS[a], POINTS[b]], 0, [3, 1]))) for a, b in ((4, 5), (9, 8))
    )
    reply = service.get(f"/route/v1/map/{start};{end}?steps=true&annotations=nodes").json()
    (leg,) = reply["routes"][0]["legs"]
    depart, turn, _ = leg["steps"]
    assert leg["annotation"] == {"nodes": [4, 5, 8, 9]}
    assert [waypoint["name"] for waypoint in reply["waypoints"]] == ["High Street", "Mill Lane"]
    assert (depart["ref"], leg["summary"]) == ("N 6", "High Street, Mill Lane")
    assert turn["intersections"] == [
        {
            "location": [-9.13885, 38.7191],
            "bearings": [0, 90, 180, 270],
            "entry": [False, True, True, False],
            "in": 3,
            "out": 2,
        }
    ]
    assert [turn["maneuver"][key] for key in ("type", "modifier", "bearing_before", "bearing_after")] == [
        "turn",
        "right",
        90,
        180,
    ]
    first, second = service.get(f"/nearest/v1/map/{end}?number=2").json()["waypoints"]
    assert (first["name"], sorted(first["nodes"]), first["distance"]) == ("Mill Lane", [8, 9], 0)
    assert (second["name"], second["distance"]) == ("High Street", pytest.approx(100, abs=1))
    assert service.get(f"/nearest/v1/map/{start}?bearings=270,10").json()["waypoints"][0]["nodes"] == [5, 4]


@pytest.fixture(scope="module")
def coast(service):
    """Ask for a service on the coast, between places in metres, by GET or with `json` by POST."""
    service.post("/v1/networks", json=COAST).raise_for_status()

    def ask(name, *places, json=None, **options):
        points = [list(at(*place).values()) for place in places]
        if json is not None:
            return service.post(f"/{name}/v1/coast", json={"coordinates": points} | json).json()
        return service.get(
            f"/{name}/v1/coast/{';'.join(f'{x},{y}' for x, y in points)}", params=options
        ).json()

    return ask


@pytest.mark.parametrize(
    ("options", "posted", "metres"),
    [
        ({}, {}, 1200),
        ({"exclude": "toll,ferry"}, {"exclude": ["toll", "ferry"]}, 2200),
        ({"vehicle": "truck"}, {"vehicle": "truck"}, 2200),
        ({"vehicle": "truck", "height_m": 3}, {"vehicle": "truck", "height_m": 3}, 1200),
        ({"bearings": "270,20;"}, {"bearings": [[270, 20], None]}, 2000),
        ({"bearings": "270,180;90,0"}, {"bearings": [[270, 180], [90, 0]]}, 1200),
        ({"approaches": ";curb"}, {"approaches": [None, "curb"]}, 2000),
    ],
)
def test_options_change_the_route_and_the_table_by_get_and_by_post(coast, options, posted, metres):
    places = (400, 0), (1600, 10)
    route, table = (
        coast("route", *places, **options),
        coast("table", *places, annotations="distance", **options),
    )
    assert route["routes"][0]["distance"] == table["distances"][0][1] == pytest.approx(metres, abs=1)
    assert coast("route", *places, json=posted | {"steps": False, "alternatives": 0}) == route
    assert coast("table", *places, json=posted | {"annotations": ["distance"]}) == table


def test_continue_straight_forbids_turning_round_at_a_stop(coast):
    places = (100, 0), (400, 0), (200, 0)
    turning, straight = (
        coast("route", *places, continue_straight=value)["routes"][0] for value in ("false", "true")
    )
    assert turning["distance"] == pytest.approx(500, abs=1)
    assert straight["distance"] > 600


def test_a_place_that_was_moved_or_is_far_off_is_shown(coast):
    route, table = (coast(name, (400, 0), (250, 60)) for name in ("route", "table"))
    for reply, waypoint in ((route, route["waypoints"][1]), (table, table["destinations"][1])):
        assert (waypoint["name"], round(waypoint["distance"]), round(waypoint["moved_m"])) == (
            "West Road",
            60,
            60,
        )
        assert any("60 m" in note for note in reply["notes"])
    far = coast("route", (400, 0), (-500_000, 0))
    assert far["notes"] == ["Coordinate 1 is 500.0 km from the road that it was placed on."]


@pytest.mark.parametrize("ending", ["", ".json", "?annotations=distance&sources=0"])
def test_a_polyline_s_question_marks_need_no_escape(service, ending):
    encoded = polyline.encode([[-30, 39.99], [-30, 40.01], [-30, 40.01]], geojson=True)
    assert encoded.count("?") == 3
    connection = HTTPConnection("127.0.0.1", service.base_url.port)
    connection.request("GET", f"/table/v1/demo/polyline({encoded}){ending}")
    reply = json.load(connection.getresponse())
    connection.close()
    assert [round(place["location"][1], 2) for place in reply["destinations"]] == [39.99, 40.01, 40.01]
    assert ("distances" in reply, len(reply["sources"])) == ((True, 1) if "?" in ending else (False, 3))


def test_a_polyline_names_the_same_places_and_a_simplified_line_keeps_its_ends(service):
    encoded = quote(f"polyline({polyline.encode(PLACES[:2], geojson=True)})")
    short, plain, full = (
        service.get(f"/route/v1/demo/{places}?depart_at={EIGHT}{more}").json()["routes"][0]
        for places, more in ((encoded, ""), (TWO, ""), (TWO, "&overview=full"))
    )
    simple, whole = polyline.decode(short["geometry"]), polyline.decode(full["geometry"])
    assert short == plain
    assert len(simple) < len(whole)
    assert (simple[0], simple[-1]) == (whole[0], whole[-1])


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("route/v1/demo/1,2;three", "InvalidQuery"),
        ("route/v1/demo/polyline(_p~iF)", "InvalidQuery"),
        (f"route/v1/demo/{TWO}?geometries=wkt", "InvalidQuery"),
        (f"route/v1/demo/{TWO}?confidance=0.9", "InvalidQuery"),
        (f"route/v1/demo/{TWO}?confidence=95", "InvalidQuery"),
        ("route/v1/demo/-30,40", "InvalidOptions"),
        (f"route/v1/demo/{TWO}?bearings=0,20", "InvalidOptions"),
        (f"route/v1/demo/{TWO}?bearings=0;0", "InvalidQuery"),
        (f"route/v1/demo/{TWO}?bearings=400,20;", "InvalidOptions"),
        (f"route/v1/demo/{TWO}?approaches=opposite;", "InvalidOptions"),
        (f"route/v1/demo/{TWO}?annotations=colour", "InvalidQuery"),
        (f"nearest/v1/demo/{TWO}", "InvalidOptions"),
        ("nearest/v1/demo/0,0?radiuses=100", "NoSegment"),
        (f"route/v1/demo/{TWO}?exclude=hills", "InvalidValue"),
        (f"route/v1/demo/{TWO}?radiuses=5", "InvalidOptions"),
        (f"table/v1/demo/{TWO}?sources=2", "InvalidOptions"),
        ("route/v1/demo/-30,40;200,40", "InvalidValue"),
        (f"route/v1/driving/{TWO}", "InvalidValue"),
        (f"route/v1/demo/{TWO}?radiuses=1;1000", "NoSegment"),
        ("table/v1/demo/-30,40;0,0?radiuses=;1000", "NoSegment"),
        (f"route/v1/demo/{';'.join([TWO] * 102)}", "TooBig"),
    ],
)
def test_faults_have_osrm_codes(service, address, code):
    reply = service.get(f"/{address}")
    assert (reply.status_code, reply.json()["code"]) == (400, code)


def test_the_wrong_way_down_a_one_way_road_is_no_route_and_a_null_cell(service):
    nodes = [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.1, "lat": 0}]
    service.post("/v1/networks", json={"name": "one", "nodes": nodes, "edges": [edge("ab", 60)]})
    assert service.get("/route/v1/one/0.1,0;0,0").json()["code"] == "NoRoute"
    assert service.get("/table/v1/one/0.1,0;0,0").json()["durations"] == [[0, None], [60, 0]]


def test_the_nearest_place_may_be_a_node_with_an_edge_that_is_not_drawn(service):
    nodes = [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.1, "lat": 0}]
    service.post(
        "/v1/networks", json={"name": "part", "nodes": nodes, "edges": [edge("az", 5), edge("ab", 60)]}
    )
    (waypoint,) = service.get("/nearest/v1/part/0,0").json()["waypoints"]
    assert (waypoint["location"], waypoint["nodes"]) == ([0, 0], [0, 0])


def test_the_examples_in_the_docs_work(service, osrm):
    text = (Path(__file__).parents[3] / "docs/osrm.md").read_text()
    (address,) = re.findall(r"curl 'http://127.0.0.1:8000(.*)'", text)
    assert service.get(address).json()["code"] == "Ok"
    (code,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(code.replace("http://127.0.0.1:8000", osrm.client.base_url), names := {})
    assert names["table"].durations[0][1] == pytest.approx(names["route"].duration, abs=5)
