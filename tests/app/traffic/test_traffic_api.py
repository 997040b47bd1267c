from datetime import UTC, datetime, timedelta

import pytest

from tests.app.jobs.support import assert_problem
from tests.app.traffic.support import (
    DAY,
    NOON,
    TOWN,
    TRIP,
    URL,
    as_csv,
    close,
    figures,
    readings,
    route,
    send,
    way,
)
from tests.support.drives import STRAIGHT, drive, edges_along, grid
from tests.support.drives import as_csv as pings_csv
from tests.support.live import samples

A_YEAR_S = 365 * 86_400


def test_readings_change_the_advice_of_every_question(town):
    def means(live):
        def ask(question, **fields):
            reply = town.post(f"{URL}/{question}", json=fields | {"live": live}).raise_for_status().json()
            assert reply["traffic_version"] == version or not live
            return reply

        at, places = {"depart_at": TRIP["depart_at"]}, "0,0;0.018,0"
        span = {
            "origin": "a",
            "destination": "c",
            "depart_from": at["depart_at"],
            "depart_until": at["depart_at"],
        }
        osrm = {"params": at | {"live": str(live).lower()}}
        return [
            ask("route", **TRIP)["routes"][0]["mean_s"],
            ask("evaluate", edges=["ab", "bc"], **at)["mean_s"],
            ask("matrix", origins=["a"], destinations=["c"], **at)["values_s"][0][0],
            ask("departures", **span)["departures"][0]["mean_s"],
            ask("policy", **TRIP, arrive_by="2026-03-03T13:00")["fixed_route"]["mean_s"],
            max(edge["quantile_s"] for edge in ask("reach", origin="a", budgets_s=[900], **at)["edges"]),
            town.get(f"/route/v1/town/{places}", **osrm).json()["routes"][0]["duration"],
            town.get(f"/table/v1/town/{places}", **osrm).json()["durations"][0][1],
        ]

    version = 0
    before = means(True)
    assert way(town) == "abc"
    version = send(town, readings())["traffic_version"]
    assert (version, way(town), way(town, live=False)) == (1, "adc", "abc")
    assert all(now > then + 10 for now, then in zip(means(True), before, strict=True))
    assert means(False) == before


def test_bad_readings_are_reported_and_change_nothing(town):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    reply = send(
        town, readings("zz", count=1) + readings(seconds=1, count=1) + readings(until=tomorrow, count=1)
    )
    assert (reply["accepted"], reply["unmatched"], reply["rejected"], reply["traffic_version"]) == (
        0,
        1,
        2,
        0,
    )
    assert "future" in reply["rejected_examples"][1]["reason"]
    lacking = {"readings": [{"edge_id": "ab", "time": "2026-03-03T12:00"}]}
    assert_problem(
        town.post(f"{URL}/readings", json=lacking), 422, "invalid_request", "readings[0]", "speed_kph"
    )
    assert_problem(town.post("/v1/networks/none/readings", json={"readings": []}), 404, "not_found")


def test_a_file_is_the_same_as_documents_and_a_retry_changes_nothing(town):
    reply = town.post(f"{URL}/readings/import", files={"file": as_csv(readings())}).json()
    assert (reply["accepted"], reply["traffic_version"], way(town)) == (10, 1, "adc")
    again = send(town, readings())
    assert (again["traffic_version"], again["readings"]["repeated"]) == (1, 10)
    overlapping = send(town, readings(count=12))["readings"]
    assert (overlapping["used"], overlapping["repeated"]) == (2, 10)


def test_the_status_the_metrics_and_the_slow_roads(town):
    assert town.get(f"{URL}/traffic").json()["feed_age_s"] is None
    now = datetime.now(UTC).replace(microsecond=0)
    send(town, readings(until=now))
    send(town, readings("ab", 60, until=now - timedelta(hours=1)))  # late
    status = town.get(f"{URL}/traffic").json()
    assert (status["traffic_version"], status["stored_readings"], status["retention_days"]) == (2, 20, 30)
    assert 60 <= status["feed_age_s"] <= samples(town, "betimes_feed_age_seconds", network="town") < 600
    slowest = town.get(f"{URL}/traffic/roads").json()["features"][0]
    assert (slowest["properties"]["edge_id"], slowest["geometry"]["coordinates"]) == (
        "bc",
        [[0.009, 0], [0.018, 0]],
    )
    assert 1.5 < slowest["properties"]["factor"] <= 4.2
    assert town.get(f"{URL}/traffic/roads", params={"at": "2099-01-01T12:00"}).json()["features"] == []


def test_an_incident_is_put_replaced_listed_and_deleted(town):
    drawn = {"type": "LineString", "coordinates": [[0.0095, 0], [0.017, 0]]}
    put = town.put(f"{URL}/incidents/works", json=DAY | {"geometry": drawn, "closed": True}).json()
    assert (put["edges"], put["start"], way(town)) == (["bc"], "2026-03-03T06:00:00+01:00", "adc")
    assert way(town, depart_at="2026-03-03T22:00") == "abc"

    slow = DAY | {"edges": ["bc"], "speed_kph": 50, "description": "<b>one lane</b>"}
    for _ in range(2):
        put = town.put(f"{URL}/incidents/works", json=slow).json()
        assert (put["traffic_version"], route(town)["traffic_version"]) == (2, 2)
    assert figures(town)["mean_s"] == pytest.approx(60 + 72, abs=0.5)
    assert (
        town.get(f"{URL}/incidents").json()["incidents"]
        == [put]
        == [town.get(f"{URL}/incidents/works").json()]
    )
    assert town.get(f"{URL}/incidents", params={"ends_after": DAY["end"]}).json()["incidents"] == []

    assert town.delete(f"{URL}/incidents/works").status_code == 204
    assert_problem(town.delete(f"{URL}/incidents/works"), 404, "not_found", "works")
    assert (figures(town)["mean_s"], figures(town)["traffic_version"]) == (pytest.approx(120, abs=0.5), 3)


@pytest.mark.parametrize(
    ("fields", "code", "phrase"),
    [
        ({"edges": ["zz"]}, "invalid_request", "'zz'"),
        ({"edges": ["ab"], "end": DAY["start"]}, "invalid_request", "after start"),
        ({"edges": ["ab"], "start": "2025-10-26T02:30"}, "invalid_request", "occurs twice"),
        (
            {"geometry": {"type": "LineString", "coordinates": [[0.017, 0], [0.01, 0]]}},
            "off_network",
            "direction",
        ),
    ],
)
def test_a_faulty_incident_is_refused(town, fields, code, phrase):
    assert_problem(town.put(f"{URL}/incidents/x", json=DAY | {"closed": True} | fields), 422, code, phrase)
    assert route(town)["traffic_version"] == 0


def test_an_incident_s_id_may_hold_a_slash(town):
    assert close(town, "roads.example/42", "bc")["id"] == "roads.example/42"
    assert town.delete(f"{URL}/incidents/roads.example%2F42").status_code == 204
    assert_problem(
        town.put(f"{URL}/incidents/", json=DAY | {"edges": ["bc"], "closed": True}), 422, "invalid_request"
    )


def test_a_new_map_inherits_by_ids_and_drawings(town):
    send(town, readings() + readings("ab", 60))
    drawn = {"type": "LineString", "coordinates": [[0, 0], [0.009, 0.005]]}
    town.put(f"{URL}/incidents/works", json=DAY | {"geometry": drawn, "speed_kph": 45})
    close(town, "gone", "ab")
    ab, bc, ad, dc = TOWN["edges"]
    town.post("/v1/networks", json=TOWN | {"edges": [dc, ad | {"id": "new"}, bc, ab | {"id": "other"}]})
    assert (way(town), route(town)["traffic_version"]) == ("adc", 3)
    assert {one["id"]: one["edges"] for one in town.get(f"{URL}/incidents").json()["incidents"]} == {
        "works": ["new"],
        "gone": [],
    }


def test_traffic_goes_with_the_last_network_that_it_belongs_to(town):
    unnamed = [town.post("/v1/networks", json=TOWN | {"name": None}).json()["id"] for _ in range(2)]
    urls = [f"/v1/networks/{network_id}" for network_id in unnamed]
    send(town, readings(), urls[0])
    assert [way(town, url) for url in (*urls, URL)] == ["adc", "abc", "abc"]
    send(town, readings())
    town.post("/v1/networks", json=TOWN)
    town.delete(URL)
    assert way(town) == "adc"
    town.delete(URL)
    town.post("/v1/networks", json=TOWN)
    assert (way(town), route(town)["traffic_version"], way(town, urls[0])) == ("abc", 0, "adc")


def test_deleting_the_readings_keeps_the_incidents(town, another):
    other = another()
    send(town, readings())
    close(town, "works", "dc")
    assert figures(other)["mean_s"] > 150
    assert town.delete(f"{URL}/readings").status_code == 204
    for client in (town, other, another()):
        assert (figures(client)["mean_s"], figures(client)["traffic_version"]) == (
            pytest.approx(120, abs=0.5),
            3,
        )
        assert route(client, origin="d")["routes"][0]["mean_s"] > 3600


def test_a_refit_takes_each_stored_reading_once(town):
    def refit(**body):
        return town.post(f"{URL}/refit", json=body or None)

    assert_problem(refit(), 422, "invalid_request", "no stored readings")
    send(town, readings(count=100))
    send(town, readings(count=100, until=NOON + timedelta(minutes=20)))  # overlaps the first
    fitted = refit().json()
    assert (fitted["name"], fitted["fit"]["matched"], fitted["fitted_traffic_version"]) == ("town", 120, 2)
    assert (way(town, live=False), route(town)["traffic_version"]) == ("adc", 2)
    assert_problem(refit(), 422, "invalid_request", "does not hold already")

    town.post(f"{URL}/fit", files={"file": as_csv(readings("ab", 60))}).raise_for_status()
    send(town, readings(count=7, until=NOON + timedelta(days=1)))
    renamed = refit(name="other").json()
    assert (renamed["fit"]["matched"], renamed["fitted_traffic_version"]) == (7, 0)


def test_pings_sent_one_by_one_slow_their_roads_and_are_refitted_as_pings(client):
    client.post("/v1/networks", json=grid())
    url, edges = "/v1/networks/grid", edges_along(STRAIGHT)
    rows = drive(STRAIGHT, every_s=20, noise_m=1) * [1, 1, 4] - [0, 0, A_YEAR_S]
    for ping in rows:
        text = pings_csv({"van": ping[None]}, "vehicle_id")
        client.post(f"{url}/readings/import", files={"file": text}).raise_for_status()
    slow = client.get(f"{url}/traffic/roads", params={"at": "2026-03-02T08:08", "min_factor": 1.05}).json()
    assert {road["properties"]["edge_id"] for road in slow["features"]} >= set(edges[1:-1])
    report = client.post(f"{url}/refit").raise_for_status().json()["fit"]
    assert (report["layout"], report["matched"]) == ("pings", len(rows))


def test_advice_that_goes_round_a_jam_says_that_it_allows_for_today(town):
    def basis(**fields):
        return town.post(f"{URL}/advice", json=TRIP | fields).json()["routes"][0]["basis"]

    assert "oday" not in basis()
    close(town, "works", "ab")
    assert "today's traffic" in basis() and "oday" not in basis(live=False)
