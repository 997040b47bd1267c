"""The commands for today's traffic."""

import csv
import json
import re
from pathlib import Path

import pytest

from tests.app.api.test_models import ROAD, SENSED, SLOW_AT_EIGHT
from tests.app.commands.test_commands import betimes
from tests.app.traffic.support import TOWN, as_csv, readings

MANUAL = (Path(__file__).parents[3] / "docs/guides/live-feed.md").read_text()
NOON = "--depart-at 2026-03-03T12:00"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("BETIMES_WORKERS", "1")
    Path("town.json").write_text(json.dumps(TOWN))
    Path("slow.csv").write_text(as_csv(readings()))
    assert betimes("import town.json").exit_code == 0


def reply(words):
    result = betimes(f"{words} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def way(options=""):
    return "".join(reply(f"route town --from a --to c {NOON} {options}")["routes"][0]["nodes"])


def test_the_manual_goes_from_a_file_to_changed_advice():
    Path("jam.csv").write_text(re.search(r"```csv\n(.*?)```", MANUAL, re.DOTALL)[1])
    feeding, asking, *others = re.findall(r"^betimes (.*)$", MANUAL, re.MULTILINE)
    usual = reply(asking)["routes"]
    assert "Took 6 readings" in betimes(feeding).stdout
    assert "x12y15-x12y16" in set(usual[0]["edges"]) - set(reply(asking)["routes"][0]["edges"])
    assert reply(f"{asking} --no-live")["routes"] == usual
    for command in others[:2]:
        assert "20 km/h" in betimes(command).stdout


def test_every_question_uses_the_readings_unless_told_not_to():
    Path("places.csv").write_text("id\na\nc\n")
    Path("trips.csv").write_text("from,to\na,c\n")

    def means(option):
        return [
            reply(f"matrix town places.csv {NOON} {option}")["values_s"][0][1],
            reply(f"round town places.csv --to c {NOON} {option}")["routes"][0]["mean_s"],
            reply(f"batch town trips.csv {NOON} {option}")["result"]["routes"][0]["mean_s"],
        ]

    assert reply("readings town slow.csv")["accepted"] == 10
    assert means("--no-live") == pytest.approx([120] * 3, abs=0.5)
    assert min(means("")) > 135
    assert "Today's readings make" in betimes(f"route town --from b --to c {NOON}").stdout
    assert re.search(r"Stored readings +10,", betimes("traffic town").stdout)
    assert "Fitted 1 of 4 edges" in betimes("refit town").stdout
    assert betimes("refit town").exit_code == 2
    assert betimes("readings town --clear").exit_code == 0
    assert reply("traffic town")["stored_readings"] == 0


def test_incidents_by_edges_lines_and_areas():
    span = "--start 2026-03-03T11:00 --end 13:00"
    for place in ("--edge bc", "--line '0.01,0;0.017,0'", "--area '0.013,-0.001;0.014,-0.001;0.0135,0.0005'"):
        assert reply(f"incidents set town works {span} --closed {place}")["edges"] == ["bc"]
        assert (way(), way("--no-live")) == ("adc", "abc")
    assert "The route avoids the incident works." in betimes(f"route town --from a --to c {NOON}").stdout
    Path("trips.csv").write_text("from,to\na,c\n")
    [row] = csv.DictReader(betimes(f"batch town trips.csv {NOON}").stdout.splitlines())
    assert (row["traffic_version"], row["incidents"], row["avoided_incidents"]) == ("3", "", "works")
    assert betimes("incidents delete town works").exit_code == 0
    assert (way(), reply("incidents list town")["incidents"]) == ("abc", [])
    assert reply("incidents set town now --edge ab --speed-kph 10 --end 'mon 9am'")["speed_kph"] == 10
    for faulty in ("--closed", "--edge ab", "--edge zz --closed", "--line 1,x --closed", "--line 1 --closed"):
        assert betimes(f"incidents set town works {span} {faulty}").exit_code == 2


def test_commands_take_evidence():
    Path("road.json").write_text(json.dumps(ROAD))
    Path("sensed.json").write_text(json.dumps(SENSED))
    Path("places.csv").write_text("id\na\nb\n")
    assert betimes("import road.json").exit_code == betimes("models import sensed.json").exit_code == 0
    options = f"--depart-at 2027-03-02T08:00 --regimes-from '{json.dumps(SLOW_AT_EIGHT)}'"
    assert reply(f"route road --from a --to b {options}")["routes"][0]["mean_s"] == pytest.approx(1800)
    assert reply(f"matrix road places.csv {options}")["values_s"][0][1] == pytest.approx(1800)
    assert betimes("route road --from a --to b --regimes-from {").exit_code == 2
