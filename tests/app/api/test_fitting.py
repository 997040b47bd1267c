import json

import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.support.builders import chain
from tests.support.cities import City
from tests.support.observing import write_trips


@pytest.fixture
def parent(client):
    document = {"name": "road", "edges": chain(5, length_m=1000, speed_kph=60)}
    return client.post("/v1/networks", json=document).json()["id"]


@pytest.fixture
def trips(tmp_path):
    return write_trips(tmp_path / "trips.csv", 5, 200, 0.3, seed=0)


def test_fit_and_back_test(client, parent, trips):
    reply = client.post("/v1/networks/road/fit", files={"file": trips.read_bytes()})
    assert reply.status_code == 201
    summary = reply.json()
    assert (summary["parent_id"], summary["fit"]["matched"], summary["assumed_edge_count"]) == (
        parent,
        1000,
        0,
    )
    assert 0.15 < summary["correlation"] < 0.45
    assert client.get("/v1/networks/road").json() == summary

    exported = client.get("/v1/networks/road/export").json()
    again = client.post("/v1/networks", json=exported).json()["id"]
    assert client.get(f"/v1/networks/{again}/export").json() == exported

    report = client.post(
        "/v1/networks/road/backtest", files={"file": trips.read_bytes()}, data={"max_journeys": 50}
    )
    assert [score["model"] for score in report.json()["scores"]] == ["network", "independent", "mean"]
    assert report.json()["journeys"] == 50
    assert "<svg" in report.json()["plot_svg"]


def test_several_files_with_their_own_column_names(client, parent):
    files = [
        ("file", (f"{day}.csv", f"link;time;travel_time_s\n0;0{day}/03/2027 8:01;61,5")) for day in (1, 2)
    ]
    form = {"columns": '{"edge_id": "link"}', "name": "fitted"}
    refusal = client.post("/v1/networks/road/fit", files=files, data=form)
    assert refusal.status_code == 422
    assert "date_order" in refusal.json()["detail"]
    summary = client.post(
        "/v1/networks/road/fit", files=files, data=form | {"date_order": "day_first"}
    ).json()
    assert (summary["name"], summary["fit"]["last_day"], summary["fit"]["days"]) == (
        "fitted",
        "2027-03-02",
        2,
    )


@pytest.mark.parametrize("action", ["fit", "backtest"])
@pytest.mark.parametrize(
    ("content", "form"),
    [
        (b"", {}),
        (bytes(range(256)), {}),
        (b"PK\x03\x04", {}),
        (b"edge_id", {"columns": "{"}),
        (b"x", {"nam": "x"}),
    ],
)
def test_bad_uploads_are_refused_and_store_nothing(client, parent, action, content, form):
    reply = client.post(f"/v1/networks/road/{action}", files={"file": ("a.csv", content)}, data=form)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_request")
    assert len(client.get("/v1/networks").json()["networks"]) == 1


def test_the_commands(settings, parent, trips, tmp_path):
    def run(*words):
        return CliRunner().invoke(
            cli,
            list(map(str, words)),
            env={"BETIMES_DATA_DIR": str(settings.data_dir), "BETIMES_DATABASE_URL": settings.database_url},
        )

    assert "Fitted 5 of 5 edges" in run("fit", "road", trips, "--name", "fitted").output
    assert "Planning on the mean" in run("backtest", "fitted", trips, "--plot", tmp_path / "plot.png").output
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(run("backtest", "fitted", trips, "--json").stdout)["journeys"] == 200
    failure = run("fit", "road", trips, "--column", "edge_id=link")
    assert (failure.exit_code, "'link'" in failure.output) == (2, True)


def test_pings_are_fitted_and_tested_and_the_fit_is_carried_to_a_new_map(client, tmp_path):
    city = City(2, side=8, name="town")
    pings = {"file": city.write_pings(tmp_path / "pings.csv", city.trips(city.rounds(0.6), 60)).read_bytes()}
    town = {"file": ("town.json", json.dumps(city.definition))}
    assert client.post("/v1/networks/import", files=town).json()["notes"] == []
    fitted = client.post(
        "/v1/networks/town/fit", files=pings, data={"holidays": "2027-03-02", "stop_s": 300}
    ).json()
    assert (fitted["fit"]["matching"]["trips"], fitted["fit"]["holidays"]) == (60, ["2027-03-02"])
    report = client.post("/v1/networks/town/backtest", files=pings).json()
    assert report["recommended"] == report["scores"][0]
    assert report["driven"]["journeys"] > 50

    assert f"carry_from {fitted['id']}" in client.post("/v1/networks/import", files=town).json()["notes"][0]
    carried = client.post("/v1/networks/import", files=town, data={"carry_from": fitted["id"]}).json()
    assert (carried["parent_id"], carried["carried"]["observed_edges"]) == (
        fitted["id"],
        fitted["fit"]["fitted_edges"],
    )
    assert client.post("/v1/networks/import", files=town, data={"carry_from": "nowhere"}).status_code == 404


@pytest.mark.slow
def test_three_commands_go_from_a_map_and_pings_to_a_back_test(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(cli, list(map(str, arguments)), env={"BETIMES_DATA_DIR": str(tmp_path)})
        assert result.exit_code == 0, result.output
        return result.output

    city = City(2, side=8)
    (town := tmp_path / "town.json").write_text(json.dumps(city.definition))
    pings = city.write_pings(tmp_path / "pings.csv", city.trips(city.rounds(0.6), 60))
    run("import", town)
    assert "similar and nearby" in run("fit", "town", pings, "--holidays", "none")
    assert "Routes as driven" in run("backtest", "town", pings)
    assert "Carried the times of 224 edges" in run("import", town, "--carry-from", "town")
