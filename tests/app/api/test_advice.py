"""Answers in plain words, and the roads that they are drawn on."""

from itertools import accumulate

import pytest

from tests.support.builders import edge, pmf

FERRY = {
    "name": "n",
    "timezone": "Europe/Lisbon",
    "edges": [edge("ab", pmf({90: 0.9, 330: 0.09996, 4000: 0.00004}))],
}
EIGHT, NINE = "2997-07-01T08:00", "2997-07-01T09:00"


def advice(client, **query):
    return client.post("/v1/networks/n/advice", json={"origin": "a", "destination": "b"} | query).json()


def test_each_objective_has_a_headline_that_rounds_to_the_safe_side(client):
    client.post("/v1/networks", json=FERRY)
    for query, words in [
        ({"arrive_by": NINE}, "Leave by 08:54 to arrive by 09:00 with 95% certainty"),
        (
            {"arrive_by": "2997-07-01T23:02Z"},
            "Leave by 23:56 to arrive by 00:02 on Sunday with 95% certainty",
        ),
        ({"depart_at": EIGHT, "confidence": 0.9}, "Leave at 08:00 to arrive by 08:02 with 90% certainty"),
        (
            {"depart_at": EIGHT, "arrive_by": NINE},
            "Leave at 08:00 and the chance of arriving by 09:00 is 99.9%",
        ),
        ({"depart_at": EIGHT}, "Leave at 08:00 to arrive at about 08:02, on average"),
        (
            {"depart_at": EIGHT, "objective": "cvar", "confidence": 0.8},
            "Leave at 08:00: the slowest 20% of trips take 3 min 31 s on average",
        ),
        ({"depart_at": EIGHT, "objective": "frontier"}, "Leave at 08:00: one route is worth considering"),
    ]:
        assert advice(client, **query)["headline"] == words


def test_it_says_what_the_times_rest_on_and_when_the_advice_comes_too_late(client):
    edges = [edge("ax", 10, length_m=250, sample_size=40), edge("xb", length_m=750, speed_kph=50)]
    client.post("/v1/networks", json={"name": "n", "edges": edges})
    basis = advice(client)["routes"][0]["basis"]
    assert basis == "Times on this route are 25% observed and 75% assumed from road class and speed."
    assert "has passed" in advice(client, arrive_by="2020-01-01T09:00")["day"]
    assert "has passed" not in advice(client, arrive_by=NINE)["day"]


def test_a_stopped_search_is_not_called_proven(client):
    client.post(
        "/v1/networks", json={"name": "n", "edges": [edge("ab", pmf({1: 0.5, 99: 0.5})), edge("ab2", 60)]}
    )
    query = {"depart_at": EIGHT, "objective": "frontier"}
    assert advice(client, **query)["proof"].startswith("Proven")
    assert advice(client, **query, max_routes=1)["proof"].startswith("Not proven")


def test_routes_with_the_same_main_streets_are_told_apart(client):
    edges = [edge("ax", 60, length_m=900, name="High Road"), edge("yb", 60, length_m=800, name="Low Road")]
    for number, name in enumerate(["Mill Lane", "Pond Lane", None, None]):
        edges.append(
            edge(
                f"xy{number}", pmf({100 - 20 * number: 0.9, 200 + 90 * number: 0.1}), length_m=400, name=name
            )
        )
    client.post("/v1/networks", json={"name": "n", "edges": edges}).raise_for_status()
    routes = advice(client, depart_at=EIGHT, objective="frontier")["routes"]
    labels = {route["via"] for route in routes}
    assert len(labels) == len(routes) == 4
    assert all(label.startswith("High Road, Low Road") for label in labels)
    assert any(label.endswith(" Lane") for label in labels)


def test_a_risky_stretch_is_cut_to_the_part_that_is_driven(client):
    nodes = [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.01, "lat": 0}]
    client.post("/v1/networks", json=FERRY | {"nodes": nodes})
    (stretch,) = advice(client, origin={"lon": 0.004, "lat": 0})["routes"][0]["risky_stretches"]
    assert stretch["geometry"]["coordinates"] == [pytest.approx([0.004, 0]), [0.01, 0]]


def test_the_two_directions_of_a_road_are_one_line_and_a_parallel_road_is_another(client):
    nodes = [{"id": "a", "lon": -8.6, "lat": 41.1}, {"id": "b", "lon": -8.59, "lat": 41.1}, {"id": "c"}]
    bend = [[-8.6, 41.1], [-8.595, 41.102], [-8.59, 41.1]]
    edges = [edge("ab", 5), edge("ba", 5), edge("bc", 5)]
    edges.append(edge("ab2", 5, geometry={"type": "LineString", "coordinates": bend}))
    client.post("/v1/networks", json={"name": "n", "nodes": nodes, "edges": edges})
    roads = client.get("/v1/networks/n/roads").json()
    east, north = (accumulate(roads["moves"][axis::2]) for axis in (0, 1))
    points = [
        [x / roads["units_per_degree"], y / roads["units_per_degree"]]
        for x, y in zip(east, north, strict=True)
    ]
    assert roads["sizes"] == [2, 3]
    assert points == [bend[0], bend[2], *bend]
    assert roads["area"] == pytest.approx([-8.6, 41.1, -8.59, 41.102])


def test_a_network_without_coordinates_has_no_roads_to_draw(client):
    client.post("/v1/networks", json=FERRY)
    roads = client.get("/v1/networks/n/roads").json()
    assert (roads["sizes"], roads["moves"], roads["area"]) == ([], [], None)
