"""Map matching over HTTP and from the command line."""

import csv
import json
import shlex
from io import BytesIO, StringIO
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from distributed import Client
from matplotlib.image import imread
from typer.testing import CliRunner

from app.cli import cli
from app.errors import OverloadedError
from app.jobs.matching import matching_executor
from app.settings import Settings
from planner import match
from planner.matching import stream
from tests.support.cluster import Cluster
from tests.support.drives import (
    ELL,
    STRAIGHT,
    as_csv,
    as_points,
    degrees,
    drive,
    edges_along,
    grid,
    grid_router,
)
from tests.support.live import free_port

TABLE = as_csv({"=1+1": drive(ELL), "van": drive(STRAIGHT)})
PATHS = [edges_along(ELL), edges_along(STRAIGHT)]


@pytest.fixture
def town(client):
    assert client.post("/v1/networks", json=grid()).status_code == 201
    return client


def test_a_trace_is_matched(town):
    points = as_points(drive(ELL))
    reply = town.post("/v1/networks/grid/match", json={"points": points, "annotations": True}).json()
    assert [trip["edges"] for trip in reply["trips"]] == PATHS[:1]
    assert reply["trips"][0]["geometry"]["type"] == "LineString"
    assert [point["status"] for point in reply["points"]] == ["matched"] * len(points)
    refusal = town.post("/v1/networks/grid/match", json={"points": as_points(drive(ELL), west=9)})
    assert (refusal.status_code, refusal.json()["code"]) == (422, "off_network")


def test_an_upload_is_matched_in_every_format(town):
    def upload(table=TABLE, **fields):
        return town.post("/v1/networks/grid/match/import", files={"file": ("a.csv", table)}, data=fields)

    reply = upload().json()
    assert ([trip["edges"] for trip in reply["trips"]], reply["report"]["matched"]) == (PATHS, 46)
    features = upload(format="geojson").json()["features"]
    assert [feature["geometry"] for feature in features] == [trip["geometry"] for trip in reply["trips"]]
    rows = list(csv.DictReader(StringIO(upload(format="csv").text)))
    assert [(row["trip_id"], json.loads(row["edges"])) for row in rows] == [
        ("'=1+1", PATHS[0]),
        ("van", PATHS[1]),
    ]
    assert pyarrow.parquet.read_table(BytesIO(upload(format="parquet").content))["edges"].to_pylist() == PATHS
    assert upload(f"{TABLE}van,never,0,0", format="csv").headers["X-Rejected-Pings"] == "1"
    renamed = TABLE.replace("trip_id", "job")
    assert upload(renamed, columns='{"trip_id": "job"}').json() == reply
    assert upload("time,lon\n").status_code == 422


def osrm_match(client, rows, **options):
    places = ";".join(f"{lon:.7f},{lat:.7f}" for lon, lat in degrees(rows[:, :2]))
    times = ";".join(f"{at:.0f}" for at in rows[:, 2])
    return client.get(f"/match/v1/grid/{places}", params={"timestamps": times} | options).json()


def test_osrm_s_match_has_a_leg_between_each_two_pings_that_fit(town):
    rows = drive(ELL, noise_m=0, waits=[(300, 20, 0)])
    rows[10, 1] += 5000
    reply = osrm_match(town, rows, steps=True, annotations=True, geometries="geojson", overview="full")
    (matching,), points = reply["matchings"], reply["tracepoints"]
    assert [point and point["waypoint_index"] for point in points] == [*range(10), None, *range(10, 24)]
    assert [leg["duration"] for leg in matching["legs"]] == [5] * 9 + [10] + [5] * 13
    assert [leg["distance"] for leg in matching["legs"]] == [50] * 4 + [0] * 4 + [50, 100] + [50] * 13
    assert np.array(matching["geometry"]["coordinates"])[[0, -1]] == pytest.approx(
        degrees(rows[[0, -1], :2]), abs=1e-6
    )
    assert matching["confidence"] == 24 / 25
    assert "tracepoints" not in osrm_match(town, rows, skip_waypoints=True)


def test_osrm_s_match_takes_waypoints_gaps_and_posts(town):
    rows = drive(ELL)
    reply = osrm_match(town, rows, waypoints=f"0;{len(rows) - 1}", steps=True)
    (leg,) = reply["matchings"][0]["legs"]
    assert [step["maneuver"]["type"] for step in leg["steps"]] == ["depart", "turn", "arrive"]
    body = {
        "coordinates": degrees(rows[:, :2]).round(7).tolist(),
        "timestamps": rows[:, 2].astype(int).tolist(),
    }
    assert (
        town.post("/match/v1/grid", json=body | {"waypoints": [0, len(rows) - 1], "steps": True}).json()
        == reply
    )
    assert osrm_match(town, rows, timestamps="")["matchings"][0]["duration"] == pytest.approx(90, abs=2)
    stopping = drive(STRAIGHT, waits=[(700, 300, 0)])
    assert [len(osrm_match(town, stopping, gaps=gaps)["matchings"]) for gaps in ("split", "ignore")] == [2, 1]


def test_osrm_s_match_fails_with_osrm_s_codes(town):
    rows = drive(ELL)[:3]
    assert osrm_match(town, rows + 9000)["code"] == "NoMatch"
    assert osrm_match(town, rows * [1, 0, 1] + [0, 1.2e7, 0])["code"] == "InvalidValue"
    assert osrm_match(town, rows, timestamps="1;x;3")["code"] == "InvalidQuery"
    for wrong in ({"timestamps": "1;2"}, {"exclude": "toll"}, {"waypoints": "0;3"}):
        assert osrm_match(town, rows, **wrong)["code"] == "InvalidOptions"


def test_the_command_saves_and_draws_its_trips(tmp_path, monkeypatch):
    def betimes(words):
        return CliRunner().invoke(cli, shlex.split(words), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "data"))
    Path("grid.json").write_text(json.dumps(grid()))
    Path("pings.csv").write_text(TABLE)
    betimes("import grid.json")
    assert "46 matched" in betimes("match grid pings.csv -o trips.geojson --plot trips.png").stdout
    features = json.loads(Path("trips.geojson").read_text())["features"]
    assert [feature["properties"]["edges"] for feature in features] == PATHS
    teal = (abs(imread("trips.png")[..., :3] * 255 - [0x0B, 0x6E, 0x6E]) < 2).all(axis=2)
    assert teal.sum() > 1000
    assert [
        trip["edges"] for trip in json.loads(betimes("match grid pings.csv --json").stdout)["trips"]
    ] == PATHS
    Path("renamed.csv").write_text(TABLE.replace("lon,lat", "x,y"))
    assert "46 matched" in betimes("match grid renamed.csv --column lon=x --column lat=y").stdout
    for mistake in ("-o pings.csv", "--plot a.bmp", "--stop-s 0"):
        assert betimes(f"match grid pings.csv {mistake}").exit_code == 2
    assert Path("pings.csv").read_text() == TABLE


@pytest.mark.slow
def test_a_cluster_gives_the_same_trips(tmp_path, monkeypatch):
    router, file = grid_router(), tmp_path / "pings.csv"
    file.write_text(as_csv({seed: drive(ELL, seed=seed) for seed in range(10)}))
    monkeypatch.setattr(stream, "_BATCH_PINGS", 40)
    expected = match(router, file)
    monkeypatch.setattr(stream, "match_batch", None)  # so nothing can be matched in this process
    with Cluster(tmp_path) as cluster:
        cluster.start_scheduler()
        cluster.start_worker()
        with Client(cluster.address, timeout=120, set_as_default=False):
            assert (
                match(router, file, executor=matching_executor(Settings(scheduler=cluster.address)))
                == expected
            )
    with pytest.raises(OverloadedError, match="BETIMES_SCHEDULER"):
        match(router, file, executor=matching_executor(Settings(scheduler=f"tcp://127.0.0.1:{free_port()}")))
