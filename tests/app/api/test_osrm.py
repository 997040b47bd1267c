"""The OSRM endpoints, through routingpy's client where it can ask, and against the service's own API."""

import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polyline
import pytest
from routingpy import OSRM
from routingpy.exceptions import RouterApiError

from tests.support.builders import edge
from tests.support.live import live_service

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
        osrm.directions([PLACES[0], [0, 0]], "demo")


def test_legs_add_up_and_their_steps_join_the_waypoints(service):
    options = {"steps": "true", "geometries": "geojson", "overview": "false", "depart_at": EIGHT}
    reply = service.get(f"/route/v1/demo/{THREE}.json", params=options).json()
    (route,), stops = reply["routes"], [waypoint["location"] for waypoint in reply["waypoints"]]
    first_leg = own_route(service, PLACES)["stops"][0]
    assert "geometry" not in route
    assert route["legs"][0]["duration"] == pytest.approx(first_leg["mean_s"], abs=0.05)
    for figure in ("duration", "distance"):
        assert sum(leg[figure] for leg in route["legs"]) == pytest.approx(route[figure], abs=0.11)
    lines = [leg["steps"][0]["geometry"]["coordinates"] for leg in route["legs"]]
    assert [[line[0], line[-1]] for line in lines] == [stops[:2], stops[1:]]
    assert [step["maneuver"]["type"] for step in route["legs"][0]["steps"]] == ["depart", "arrive"]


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
        (f"route/v1/demo/{TWO}?bearings=0,20;", "InvalidOptions"),
        (f"route/v1/demo/{TWO}?exclude=toll", "InvalidOptions"),
        (f"route/v1/demo/{TWO}?radiuses=5", "InvalidOptions"),
        (f"table/v1/demo/{TWO}?sources=2", "InvalidOptions"),
        ("route/v1/demo/-30,40;200,40", "InvalidValue"),
        (f"route/v1/driving/{TWO}", "InvalidValue"),
        (f"route/v1/demo/{TWO}?radiuses=1;1000", "NoSegment"),
        ("table/v1/demo/-30,40;0,0", "NoSegment"),
        (f"route/v1/demo/{';'.join([TWO] * 14)}", "TooBig"),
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


def test_the_examples_in_the_docs_work(service, osrm):
    text = (Path(__file__).parents[3] / "docs/osrm.md").read_text()
    (address,) = re.findall(r"curl 'http://127.0.0.1:8000(.*)'", text)
    assert service.get(address).json()["code"] == "Ok"
    (code,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(code.replace("http://127.0.0.1:8000", osrm.client.base_url), names := {})
    assert names["table"].durations[0][1] == pytest.approx(names["route"].duration, abs=5)
