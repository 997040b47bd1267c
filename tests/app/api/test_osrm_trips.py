"""OSRM's trip service, long routes, and VROOM as a client."""

from itertools import permutations

import numpy as np
import polyline
import pytest
import vroom

from tests.app.api.test_osrm import EIGHT, service  # noqa: F401

PLACES = [[-30.0, 39.995], [-30.02, 40.01], [-30.001, 40.0], [-29.98, 39.99], [-30.012, 40.004]]


def ask(service, kind, places, **options):  # noqa: F811
    return service.post(f"/{kind}/v1/demo", json={"coordinates": places, "depart_at": EIGHT} | options)


def scattered(count):
    return (
        np.random.default_rng(count).uniform([-30.03, 39.98], [-29.97, 40.02], (count, 2)).round(6).tolist()
    )


@pytest.mark.parametrize(
    ("roundtrip", "source", "destination"),
    [
        (True, "any", "any"),
        (True, "first", "last"),
        (True, "any", "last"),
        (False, "first", "last"),
        (False, "first", "any"),
        (False, "any", "last"),
    ],
)
def test_a_trip_is_as_quick_as_any_order(service, roundtrip, source, destination):  # noqa: F811
    reply = ask(service, "trip", PLACES, roundtrip=roundtrip, source=source, destination=destination).json()
    order = np.argsort([waypoint["waypoint_index"] for waypoint in reply["waypoints"]]).tolist()
    starts_first = source == "first" or destination == "any"
    allowed = [
        list(each)
        for each in permutations(range(5))
        if (each[0] == 0 or not starts_first) and (each[-1] == 4 or destination == "any")
    ]
    durations = np.array(ask(service, "table", PLACES).json()["durations"])

    def length(visits):
        visits = visits + visits[:1] * roundtrip
        return durations[visits[:-1], visits[1:]].sum()

    assert order in allowed
    assert length(order) <= 1.02 * min(map(length, allowed))
    [trip] = reply["trips"]
    assert (len(trip["legs"]), trip["duration"]) == (4 + roundtrip, pytest.approx(length(order), rel=0.05))
    assert np.allclose([waypoint["location"] for waypoint in reply["waypoints"]], PLACES, rtol=0, atol=0.002)


def test_a_route_may_have_two_hundred_stops(service):  # noqa: F811
    places = [[-30.0, round(39.98 + 0.0002 * number, 4)] for number in range(202)]
    [whole], [direct] = (ask(service, "route", each).json()["routes"] for each in (places, places[::201]))
    assert len(whole["legs"]) == 201
    assert whole["duration"] == pytest.approx(direct["duration"], rel=0.05)  # the stops are on the way


def test_faulty_trips_get_osrm_s_codes(service):  # noqa: F811
    assert service.get("/trip/v1/demo/-30,40;-30,40.01?roundtrip=false").json()["code"] == "NotImplemented"
    assert ask(service, "trip", scattered(202)).json()["code"] == "TooBig"
    assert ask(service, "route", scattered(203)).json()["code"] == "TooBig"


@pytest.mark.slow
def test_vroom_plans_a_hundred_jobs_with_geometry(service):  # noqa: F811
    depot, *jobs = (vroom.Location(coords=place) for place in scattered(101))
    problem = vroom.Input(servers={"demo": f"127.0.0.1:{service.base_url.port}"}, geometry=True)
    problem.add_vehicle(vroom.Vehicle(1, start=depot, end=depot, profile="demo"))
    problem.add_job([vroom.Job(number, place) for number, place in enumerate(jobs)])
    solution = problem.solve(exploration_level=1, nb_threads=1).to_dict()
    [route] = solution["routes"]
    assert (solution["unassigned"], len(route["steps"])) == ([], 102)
    line = np.array(polyline.decode(route["geometry"], geojson=True))
    assert max(np.abs(line - step["location"]).max(axis=1).min() for step in route["steps"]) < 0.003
