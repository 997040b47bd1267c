"""The commands for rounds and matrices, and closures."""

import json
import re
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from matplotlib.image import imread

from tests.app.commands.test_commands import betimes, folder  # noqa: F401
from tests.support.builders import edge

MANUAL = (Path(__file__).parents[3] / "docs/guides/fleet.md").read_text()
ROUND = "round harbour stops.csv --from a --to c"


def test_the_manual_s_round_prints_its_timetable_and_plots():
    Path("stops.csv").write_text(re.search(r"```csv\n(.*?)```", MANUAL, re.DOTALL)[1])
    command, shown = re.search(
        r"```sh\n(betimes round .*?)\n```\n\n```text\n(.*?)```", MANUAL, re.DOTALL
    ).groups()
    printed = betimes(shlex.join(shlex.split(command)[1:])).stdout
    assert " ".join(shown.split()) in " ".join(printed.split())
    assert imread("round.png").std() > 0.05


def test_a_spreadsheet_s_stops_are_read():
    Path("stops.csv").write_text(
        "ID;Node;Dwell s;dwell_sd_s;Earliest;Latest;Note\n007;b;90,5;30;23:30;00:30;x\n"
    )
    result = betimes(f"{ROUND} --date 2027-03-02 --json")
    [route] = json.loads(result.stdout)["routes"]
    [stop] = route["stops"]
    assert (stop["id"], stop["service"]["mean_s"], stop["latest"]) == (
        "007",
        90.5,
        "2027-03-03T00:30:00+00:00",
    )
    assert route["depart_at"] == "2027-03-03T00:25:00+00:00"
    assert "ignored: Note" in result.stderr


def test_windows_that_have_passed_today_are_tomorrow_s():
    Path("stops.csv").write_text("id,latest\nb,00:00\n")
    [stop] = json.loads(betimes(f"{ROUND} --json").stdout)["routes"][0]["stops"]
    assert 0 < (datetime.fromisoformat(stop["latest"]) - datetime.now(UTC)).total_seconds() <= 86_400


@pytest.mark.parametrize(
    ("table", "code", "fault"),
    [
        ("id,latest\nb,soon\n", 2, "line 2: latest: cannot read 'soon'"),
        ("id,dwell_s\nb,1\nb,-1\n", 2, "line 3: dwell_s"),
        ("id,lon,lat\nb,,\n", 2, "line 2: give lon and lat"),
        ("id,lon\nb,1\n", 2, "lacks the column lat"),
        ("id,lattest\nb,9:00\n", 2, "call it latest"),
        ("id,Service time\nb,5\n", 2, "call it dwell_s or dwell_min"),
        ("id,dwell_s,dwell_min\nb,300,5\n", 2, "keep one"),
        ("id,due\nb,09:00\n", 2, "call it earliest or latest"),
        ("id\n" + "b\n" * 202, 2, "may have 200 stops"),
        ("id,earliest,latest\nb,10:00,\nc,,09:00\n", 3, "via[1] ('c') is reached by 09:00"),
    ],
)
def test_faults_are_named(table, code, fault):
    Path("stops.csv").write_text(table)
    result = betimes(f"{ROUND} --date 2027-03-02")
    assert (result.exit_code, fault in result.stderr) == (code, True), result.stderr


def test_a_closure_is_waited_out():
    trip = "route harbour --from a --to c --depart-at 2027-03-02T08:00 --json --closure"
    assert json.loads(betimes(f"{trip} bc,08:00,8:30am").stdout)["routes"][0]["mean_s"] == pytest.approx(1920)
    assert "write EDGE,START,END" in betimes(f"{trip} bc,08:00").stderr


def test_a_matrix_is_printed_as_csv():
    Path("line.json").write_text(json.dumps({"edges": [edge("a=", 60), edge("=c", 30)]}))
    Path("places.csv").write_text("id\na\n=\nc\n")
    betimes("import line.json")
    assert betimes("matrix line places.csv").stdout == "id,a,'=,c\na,0.0,60.0,90.0\n'=,,0.0,30.0\nc,,,0.0\n"
    Path("ends.csv").write_text("id\nc\n")
    closed = "--destinations ends.csv --depart-at 08:00 --closure =c,08:00,08:10 --confidence 90% --json"
    assert json.loads(betimes(f"matrix line places.csv {closed}").stdout)["values_s"] == [[630], [630], [0]]


def test_a_stop_table_s_layout_can_be_said():
    Path("stops.csv").write_text("id,Minutes,Due\nb,5,02/03/2027 09:00\n")
    named = f"{ROUND} --json --column dwell_min=Minutes --column latest=Due"
    assert "date_order" in betimes(named).stderr
    [stop] = json.loads(betimes(f"{named} --date-order month_first").stdout)["routes"][0]["stops"]
    assert (stop["dwell_s"], stop["latest"]) == (300, "2027-02-03T09:00:00+00:00")


def test_tomorrow_is_one_day_however_often_it_is_said():
    Path("stops.csv").write_text("id,latest\na,23:00\nb,tomorrow 09:00\n")
    result = betimes("round harbour stops.csv --to c --date tomorrow --depart-at 'tomorrow 08:00' --json")
    [route] = json.loads(result.stdout)["routes"]
    assert datetime.fromisoformat(route["depart_at"]) - datetime.now(UTC) < timedelta(hours=33)
    assert route["depart_at"][:10] == route["stops"][0]["latest"][:10]
    assert "depot, whose window is not used" in result.stderr


def test_a_matrix_is_in_the_style_of_its_table_and_passes_over_no_time():
    Path("places.csv").write_text("Stop;opens\nb;08:00\nc;09:00\n")
    command = "matrix harbour places.csv --column id=Stop"
    assert "'opens' seems to hold times" in betimes(command).stderr
    result = betimes(f"{command} --depart-at 08:00")
    assert result.stdout == "\ufeffid;b;c\nb;0,0;120,0\nc;;0,0\n"
    assert "ignored: opens" in result.stderr
    assert betimes(f"{command} --depart-at 08:00 --plain-csv").stdout.startswith("id,b,c\nb,0.0,120.0\n")
