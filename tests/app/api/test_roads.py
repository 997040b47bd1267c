"""What the page asks about roads and places."""

from itertools import product
from math import asinh, floor, pi, radians, tan

import numpy as np
import pytest

from app.schemas.roads import RoadsQuery
from app.services.networks import NetworkService
from app.services.roads import lines as road_service
from planner import Router, read_definition
from planner.demo import demo_city
from planner.traffic.by_hour import hourly_moments
from tests.app.jobs.support import wait_for
from tests.support.builders import edge, pmf
from tests.support.sketches import TWO_TOWNS, at

RUSH = [
    {"start": "00:00", "distribution": {"kind": "constant", "seconds": 50}},
    {"start": "08:00", "days": ["tue"], "distribution": pmf({100: 0.5, 300: 0.5})},
    {"start": "09:00", "distribution": {"kind": "constant", "seconds": 50}},
]
STREET = {
    "name": "street",
    "nodes": [{"id": "a"} | at(0, 0), {"id": "b"} | at(1000, 0)],
    "edges": [{"id": "ab", "from": "a", "to": "b", "periods": RUSH}, edge("ba", 60)],
}


def tile_of(lon, lat, zoom):
    return floor((lon + 180) / 360 * 2**zoom), floor((1 - asinh(tan(radians(lat))) / pi) / 2 * 2**zoom)


def ends(roads):
    points = np.cumsum(np.reshape(roads.moves, (-1, 2)), axis=0)
    return {
        tuple(map(tuple, line[[0, -1]]))
        for line in np.split(points, np.cumsum(roads.sizes)[:-1])
        if len(line)
    }


def test_the_tiles_together_hold_every_road_and_each_holds_few():
    router = Router(demo_city())
    west, south, east, north = router.network.bounds
    (left, top), (right, bottom) = tile_of(west, north, 15), tile_of(east, south, 15)
    tiles = [
        ends(road_service.packed_roads(router, RoadsQuery(tile=f"15/{x}/{y}")))
        for x, y in product(range(left, right + 1), range(top, bottom + 1))
    ]
    whole = ends(road_service.packed_roads(router, RoadsQuery()))
    assert set().union(*tiles) == whole
    assert max(map(len, tiles)) < len(whole) / 10


def test_a_crowded_zoom_has_only_the_larger_roads(monkeypatch):
    monkeypatch.setattr(road_service, "_MOST_IN_TILE", 500)
    router = Router(demo_city())
    far, near = (
        road_service.packed_roads(
            router, RoadsQuery(tile="{}/{}/{}".format(zoom, *tile_of(-30, 39.99, zoom)))
        )
        for zoom in (10, 15)
    )
    assert max(far.classes) < max(near.classes) == 3


def test_the_opening_view_leaves_out_stray_ways(city):
    west, _, east, _ = road_service.packed_roads(city("heidelberg.osm.pbf"), RoadsQuery(tile="0/0/0")).area
    assert 8.55 < west < 8.69 < east < 8.9


@pytest.mark.parametrize("query", ["tile=3/8/0", "tile=21/0/0", "tile=1/1", "measure=mood", "hour=168"])
def test_a_tile_or_an_hour_that_does_not_exist_is_refused(client, query):
    client.post("/v1/networks", json=STREET)
    assert query.partition("=")[0] in client.get(f"/v1/networks/street/roads?{query}").json()["detail"]


def test_a_road_has_the_figures_of_its_worse_direction_in_that_hour(client):
    def values(measure, hour):
        return client.get("/v1/networks/street/roads", params={"measure": measure, "hour": hour}).json()[
            "values"
        ]

    client.post("/v1/networks", json=STREET)
    assert [values("speed_kph", hour) for hour in (8, 32)] == [[60], [18]]
    assert [values("variation", hour) for hour in (8, 32)] == [[0], [0.5]]


def test_hourly_moments_are_those_of_an_exact_evaluation():
    router = Router(read_definition({"edges": [edge("ab", length_m=2000, speed_kph=50, signals=2)]}))
    route = router.evaluate({"edges": ["ab"], "depart_at": "2027-03-02T17:30"})
    mean_s, own, shared = (
        column.item() for column in hourly_moments(router.model, np.array([0]), np.array([41]))
    )
    assert (mean_s, (own + shared) ** 0.5) == pytest.approx((route.mean_s, route.sd_s), rel=0.01)


def test_a_fit_keeps_each_hour_s_observations_but_not_those_of_holidays(client):
    rows = "".join(
        f"ab,2027-03-{day:02}T17:{minute}:03,{seconds}\n"
        for day, seconds in ((1, 70), (8, 90), (15, 999))
        for minute in range(10, 40)
    )
    client.post("/v1/networks", json=STREET)
    files = {"file": f"edge_id,time,travel_time_s\n{rows}"}
    client.post("/v1/networks/street/fit", files=files, data={"holidays": "2027-03-15"}).raise_for_status()
    weeks = client.get("/v1/networks/street/roads/week", params=at(400, 20)).json()["directions"]
    seen = {
        week["edge_id"]: (week["observations"][17], week["observed_mean_s"][17], sum(week["observations"]))
        for week in weeks
    }
    assert seen == {"ab": (60, 80, 60), "ba": (0, None, 0)}
    assert client.get("/v1/networks/street/roads?measure=observations&hour=17").json()["values"] == [60]


def test_progress_is_told_while_a_fit_runs_and_then_forgotten(client, monkeypatch):
    def watched_fit(service, *arguments, progress, **options):
        def watch(stage, share):
            progress(stage, share)
            stages.append(client.get("/v1/progress/mine").json() == {"stage": stage, "share": share})

        return fit(service, *arguments, progress=watch, **options)

    fit, stages = NetworkService.fit, []
    monkeypatch.setattr(NetworkService, "fit", watched_fit)
    client.post("/v1/networks", json=STREET)
    files = {"file": "edge_id,time,travel_time_s\n" + "ab,2027-03-01T17:00:03,70\n" * 30}
    client.post("/v1/networks/street/fit?progress_id=mine", files=files).raise_for_status()
    assert set(stages) == {True}
    assert client.get("/v1/progress/mine").json()["stage"] == "idle"


def test_a_batch_table_may_name_its_places_and_an_unclear_one_fails_alone(client):
    client.post("/v1/networks", json=TWO_TOWNS)
    found = client.get("/v1/networks/towns/places", params={"text": "bahnhofstr"} | at(9000, 0)).json()
    assert (found["match"], found["exact"], found["places"][0]["area"]) == (None, 2, "Neustadt")
    table = f'id,from,to\nclear,romerstr 12a,"{found["places"][0]["label"]}"\nunclear,a,Bahnhofstraße\n'
    job = client.post("/v1/jobs/import", files={"file": table.encode()}, data={"network": "towns"}).json()[
        "id"
    ]
    wait_for(lambda: client.get(f"/v1/jobs/{job}").json()["done"] == 2)
    (failure,) = client.get(f"/v1/jobs/{job}/failures").json()["failures"]
    assert (failure["id"], failure["code"]) == ("unclear", "unknown_node")
    assert "Bahnhofstraße, Altdorf" in failure["detail"]
