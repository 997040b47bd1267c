"""Reliability reports over HTTP and from the command line."""

import csv
import json
from io import BytesIO, StringIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from tests.app.commands.test_commands import betimes
from tests.support.observing import moments

URL = "/v1/networks/line/reliability"
LINE = {
    "name": "line",
    "nodes": [{"id": node, "lon": 10 + i / 100, "lat": 50} for i, node in enumerate("abc")],
    "edges": [
        {"id": "ab", "from": "a", "to": "b", "length_m": 700, "speed_kph": 50, "name": "=SUM(A1) $\\x{$"},
        {"id": "b,c", "from": "b", "to": "c", "length_m": 700, "speed_kph": 50},
    ],
}


@pytest.fixture(scope="module")
def readings():
    """In the second week, `ab` takes twice as long in the last quarter of each hour."""
    time, day, hour = moments(14, every_min=15)
    slowed = np.where((day >= 7) & (hour % 1 == 0.75), 120, 60)
    parts = [{"edge_id": "ab", "travel_time_s": slowed}, {"edge_id": "b,c", "travel_time_s": 50}]
    return pd.concat(pd.DataFrame(part | {"time": time}) for part in parts)


@pytest.fixture
def ask(client, readings):
    client.post("/v1/networks", json=LINE).raise_for_status()
    return lambda **fields: client.post(URL, files={"file": ("r.csv", readings.to_csv())}, data=fields)


def test_the_reply_rates_edges_a_corridor_and_a_change(ask):
    report = ask(after_from="2027-03-08", corridor='["ab", "b,c"]').json()
    assert [(e["edge_id"], e["lottr"], e["tttr"]) for e in report["edges"]] == [("ab", 1, 2), ("b,c", 1, 1)]
    assert "geometry" not in report["edges"][0]
    assert [edge["lottr_change"] for edge in report["changes"]] == [1, 0]
    assert (report["before"]["reliable_share"], report["after"]["reliable_share"]) == (1, 0.5)
    assert report["corridor_changes"][0]["planning_time_index_after"] == round(170 / 110, 3)


def test_tables_and_maps_hold_the_same_figures(ask):
    rows = list(csv.DictReader(StringIO(ask(format="csv", first_day="2027-03-08").text)))
    assert [(row["edge_id"], row["am_peak_p80_s"]) for row in rows] == [("ab", "120"), ("b,c", "50")]
    assert rows[0]["name"].startswith("'=SUM")
    [changed, _] = ask(format="geojson", table="changes", after_from="2027-03-08").json()["features"]
    assert changed["geometry"]["coordinates"] == [[10, 50], [10.01, 50]]
    assert changed["properties"]["lottr_after"] == 2

    def has_red(**fields):
        pixels = imread(BytesIO(ask(format="png", **fields).content))[:900, :, :3]  # above the legend
        return np.isclose(pixels, np.array([0xC5, 0x1B, 0x1F]) / 255, atol=0.01).all(axis=2).any()

    assert has_red(first_day="2027-03-08", corridor='["ab"]')
    assert not has_red(last_day="2027-03-07")


@pytest.mark.parametrize(
    "fields",
    [{"table": "corridor"}, {"table": "changes"}, {"corridor": "[ab"}, {"after_from": "soon"}],
    ids=str,
)
def test_a_fault_names_its_field(ask, fields):
    reply = ask(**fields)
    assert reply.status_code == 422
    assert next(iter(fields)) in reply.json()["detail"]


def test_the_command_gives_what_the_service_does(ask, readings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "own"))
    (tmp_path / "line.json").write_text(json.dumps(LINE))
    readings.to_excel("r.xlsx")
    betimes("import line.json")
    command, asked = "reliability line r.xlsx --after-from 2027-03-08", {"after_from": "2027-03-08"}
    asked["corridor"] = ["ab", "b,c"]
    assert json.loads(betimes(f"{command} --corridor ab --corridor b,c --json").stdout) == ask(**asked).json()
    shown = betimes(f"{command} --from a --to c -o out.csv --table corridor_changes --plot map.svg").stdout
    assert (tmp_path / "out.csv").read_bytes() == ask(**asked, format="csv", table="corridor_changes").content
    assert "Change in LOTTR" in (tmp_path / "map.svg").read_text()
    assert "The corridor takes 110 s in free flow." in shown
