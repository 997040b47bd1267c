"""The commands, with no server running."""

import csv
import json
import re
import shlex
import signal
import subprocess
import sys
from itertools import product
from pathlib import Path

import osmium
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from app.cli import cli
from app.jobs import runner
from app.services.container import open_services
from app.settings import Settings
from tests.app.api.test_models import JAM, RAIN, SENSED, WEATHER
from tests.app.jobs.support import wait_for
from tests.support.builders import edge, pmf
from tests.support.live import BETIMES
from tests.support.sketches import COAST, TWO_TOWNS, at

MANUAL = (Path(__file__).parents[3] / "docs/cli.md").read_text()
GUIDE = (Path(__file__).parents[3] / "docs/guides/trip.md").read_text()
NAME = "[red]$\\frac{$ \x1b[2J"
HARBOUR = {"edges": [edge("ab", pmf({60: 0.9, 300: 0.1})) | {"name": NAME}, edge("bc", 120)]}
TRIP = "route harbour --from a --to c"


def betimes(words):
    return CliRunner().invoke(cli, shlex.split(words), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("BETIMES_WORKERS", "1")
    Path("harbour.json").write_text(json.dumps(HARBOUR))
    Path("vans.csv").write_text("id,from,to\nvan,a,c\nlost,c,a\n")
    assert betimes("import harbour.json").exit_code == 0


def write_street_grid(path):
    """Streets where Monaco is, so that the manual's coordinates lie among them."""
    with osmium.SimpleWriter(path) as writer:
        for x, y in product(range(8), repeat=2):
            place = (7.41 + 0.004 * x, 43.725 + 0.004 * y)
            writer.add_node(osmium.osm.mutable.Node(id=1 + 8 * x + y, location=place))
        lines = [range(1 + 8 * i, 9 + 8 * i) for i in range(8)] + [range(1 + i, 65, 8) for i in range(8)]
        for number, nodes in enumerate(lines, 1):
            writer.add_way(
                osmium.osm.mutable.Way(id=number, nodes=list(nodes), tags={"highway": "residential"})
            )


@pytest.mark.slow
def test_the_manuals_three_commands_lead_from_a_map_to_a_plotted_leave_by_answer():
    write_street_grid("monaco.osm.pbf")
    lines = re.search(r"```sh\n(betimes import .*?)```", GUIDE, re.DOTALL)[1].splitlines()
    runs = [
        subprocess.run([BETIMES, *shlex.split(line)[1:]], capture_output=True, text=True) for line in lines
    ]
    assert [run.returncode for run in runs] == [0, 0, 0], runs
    assert "Europe/Monaco" in runs[1].stdout
    assert re.match(r"Leave by 08:\d\d to arrive by 09:00 with 95% certainty\n", runs[2].stdout)
    picture = imread("route.png")[..., :3]
    is_route_colour = (abs(picture - [11 / 255, 110 / 255, 110 / 255]) < 0.01).all(axis=2)
    middle = picture.shape[1] // 2
    assert is_route_colour[:, :middle].sum() > 1000 < is_route_colour[:, middle:].sum()
    assert betimes(re.search("Try: betimes (.*) --plot", runs[0].stdout)[1]).exit_code == 0


def test_the_manuals_batches_and_models_are_answered():
    Path("trips.csv").write_text("origin,destination\nx20y8,x20y24\n")
    for name, lat in (("depots", 39.99), ("shops", 40.01)):
        Path(f"{name}.csv").write_text(f"id,lon,lat\n{name},-30,{lat}\n")
    Path("weather.bif").write_text(
        "variable rain { type discrete [2] {no, yes}; } variable jam { type discrete [2] {no, yes}; }"
        "probability (rain) { table 0.8, 0.2; } probability (jam | rain) { (no) 0.9, 0.1; (yes) 0.4, 0.6; }"
    )
    Path("sensors.json").write_text(json.dumps(SENSED))
    Path("loops.csv").write_text("loop\nslow\nfast\n")
    runs = [betimes(words) for words in re.findall(r"^betimes ((?:batch|infer) .*)", MANUAL, re.MULTILINE)]
    assert [run.exit_code for run in runs] == [0] * 4
    assert [run.stderr for run in runs[:2]] == ["Answered 1 of 1 rows.\n"] * 2
    assert re.search("yes +0.6000", runs[2].stdout)


def on_the_coast(words, *places):
    """Run a command on that network. Each `{}` is a place, which is given in metres."""
    Path("coast.json").write_text(json.dumps(COAST))
    betimes("import coast.json")
    return betimes(words.format(*("{lon:.7f},{lat:.7f}".format(**at(*place)) for place in places)))


@pytest.mark.parametrize(
    ("options", "kilometres"),
    [
        ("", 1.2),
        ("--avoid ferry,toll", 2.2),
        ("--avoid bc", 2.2),
        ("--vehicle truck", 2.2),
        ("--vehicle truck --height-m 3", 1.2),
        ("--heading 270", 2.0),
        ("--side kerb", 2.0),
    ],
)
def test_a_route_follows_the_vehicle_and_its_places(options, kilometres):
    run = on_the_coast(f"route coast --from {{}} --to {{}} {options}", (400, 0), (1600, 10))
    assert f" {kilometres} km" in run.stdout


@pytest.mark.parametrize(
    ("options", "phrase"), [("--avoid tolls", "give toll, ferry"), ("--heading 90", "LON,LAT")]
)
def test_an_option_that_cannot_apply_is_refused(options, phrase):
    run = betimes(f"{TRIP} {options}")
    assert (run.exit_code, phrase in run.stderr) == (2, True)


def test_the_text_has_the_steps_and_a_place_that_was_moved():
    run = on_the_coast("route coast --from {} --to {} --steps", (600, 500), (250, 60))
    assert re.search(r"The destination.* 60 m", run.stdout)
    assert re.search(r"Stop 1.* 60 m", on_the_coast("route coast --from q --via {} --to d", (250, 60)).stdout)
    assert re.search(r"turn right onto West Road +250 m +25 s", run.stdout)
    (example,) = re.findall(r"^betimes (route demo .*)", MANUAL, re.MULTILINE)
    assert "Arrive at your destination" in betimes(example).stdout


def test_a_batch_s_rows_may_differ_from_its_vehicle_and_show_steps_and_moves():
    west, east, lane = ("{lon},{lat}".format(**at(*place)) for place in ((400, 0), (1600, 10), (250, 60)))
    Path("fleet.csv").write_text(
        "from_lon,from_lat,to_lon,to_lat,from_heading,to_side,vehicle,vehicle_height_m,avoid,vehicle_id\n"
        + "".join(
            f"{west},{east},{row},7\n"
            for row in (",,,,", ",,,3,", ",,Car,,", ",,car,,Toll;ferry", "270,,car,,", ",Kerb,car,,")
        )
        + f"{west},{lane},,,,,,7\n{west},{east},,,bus,,,7\n"
    )
    run = on_the_coast("batch coast fleet.csv --vehicle truck --height-m 3.8 --steps")
    *rows, moved, bus = csv.DictReader(run.stdout.splitlines())
    assert [round(float(row["distance_m"])) for row in rows] == [2200, 1200, 1200, 2200, 2000, 2000]
    assert rows[0]["steps"].startswith(
        "Head east on West Road (100 m) | Turn left onto Hill Road (2.0 km) | "
    )
    assert (rows[0]["destination_moved_m"], round(float(moved["destination_moved_m"]))) == ("", 60)
    assert re.search(r"destination.* 60 m", moved["notes"])
    assert bus["error_detail"].startswith("vehicle.kind")


def test_json_is_what_the_api_gives(client):
    reply = json.loads(betimes(f"{TRIP} --arrive-by '2027-03-02 9am' --confidence 90% --json").stdout)
    client.post("/v1/networks", json=HARBOUR | {"name": "twin"})
    query = {"origin": "a", "destination": "c", "arrive_by": "2027-03-02T09:00", "confidence": 0.9}
    assert reply == client.post("/v1/networks/twin/route", json=query).json()
    assert reply["routes"][0]["depart_at"] == "2027-03-02T08:57:00+00:00"


def test_names_stay_text_in_the_terminal_and_the_plot():
    shown = betimes(f"{TRIP} --arrive-by 09:00 --plot chances.svg").stdout
    assert "[red]$\\frac{$ \\x1b[2J" in shown
    assert "\x1b" not in shown + Path("chances.svg").read_text()


@pytest.mark.parametrize(
    ("words", "exit_code", "message"),
    [
        ("route harbour --from c --to a", 3, "no route leads"),
        ("route harbour --from a --to moon", 2, "'moon'"),
        ("route atlantis --from a --to c", 2, "'atlantis'"),
        (f"{TRIP} --arrive-by teatime", 2, "--arrive-by"),
        (f"{TRIP} --objective scenic", 2, "objective"),
        (f"{TRIP} --plot route.bmp", 2, "--plot"),
        (f"{TRIP} --plot absent/route.png", 2, "cannot write"),
        ("import vans.csv", 2, "it lacks a column speed_kph"),
        ("import harbour.json --timezone Mars", 2, "timezone"),
        ("batch harbour harbour.json", 2, "origin"),
        ("batch harbour vans.csv -o vans.csv", 2, "replace the input"),
    ],
)
def test_a_fault_is_one_line_and_an_exit_code(words, exit_code, message):
    result = betimes(f"{words} --json")
    assert (result.exit_code, result.stderr) == (exit_code, f"Error: {json.loads(result.stdout)['detail']}\n")
    assert message in result.stderr


def test_a_failed_command_leaves_an_older_file_alone():
    Path("route.png").write_text("yesterday's")
    assert betimes("route harbour --from c --to a --plot route.png").exit_code == 3
    assert Path("route.png").read_text() == "yesterday's"
    assert not list(Path().glob(".*"))


def test_a_network_is_exported_deleted_and_imported_again():
    for words in ("networks export harbour copy.json", "networks delete harbour"):
        assert betimes(words).exit_code == 0
    assert json.loads(betimes("networks --json").stdout) == {"networks": []}
    betimes("import copy.json")
    assert json.loads(betimes("networks show harbour --json").stdout)["edge_count"] == 2


def test_a_batch_answers_each_row_and_leaves_no_job_behind():
    result = betimes("batch harbour vans.csv --arrive-by '2027-03-02 09:00' -o out.csv")
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [(row["id"], row["depart_at"], row["error_code"]) for row in rows] == [
        ("van", "2027-03-02T08:53:00+00:00", ""),
        ("lost", "", "no_route"),
    ]
    assert (result.exit_code, result.stderr) == (
        0,
        "Answered 1 of 2 rows; 1 failed, and their rows say why.\n",
    )
    with open_services(Settings()) as services:
        assert services.jobs.newest() == []


def test_an_interrupted_batch_spares_older_results_and_can_be_resumed(monkeypatch):
    def interrupted(services, job_id):
        yield services.jobs.get(job_id)
        raise KeyboardInterrupt

    Path("out.csv").write_text("yesterday's")
    with monkeypatch.context() as patch:
        patch.setattr(runner, "run_job", interrupted)
        stopped = betimes("batch harbour vans.csv -o out.csv")
    assert stopped.exit_code == 130
    assert (Path("out.csv").read_text(), Path("out-partial.csv").read_text()[:3]) == ("yesterday's", "id,")
    (job,) = json.loads(betimes("jobs --json").stdout)["jobs"]
    assert (job["name"], job["status"]) == ("vans.csv", "cancelled")
    assert job["id"] in betimes("jobs").stdout and "vans.csv" in betimes(f"jobs show {job['id']}").stdout
    assert betimes(re.search("betimes (jobs resume .*)", stopped.stderr)[1]).exit_code == 0
    assert [row["id"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())] == ["van", "lost"]
    assert betimes(f"jobs results {job['id']}").stdout == Path("out.csv").read_text()
    assert betimes(f"jobs delete {job['id']}").exit_code == 0
    assert "No job" in betimes("jobs").stdout


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_batch_that_is_ended_leaves_no_draft_and_frees_its_network(ending):
    Path("many.csv").write_text("from,to\n" + 200_000 * "a,c\n")
    with subprocess.Popen([BETIMES, "batch", "harbour", "many.csv", "-o", "out.csv"]) as batch:
        try:
            with open_services(Settings()) as services:
                (job,) = wait_for(lambda: [job for job in services.jobs.newest() if job.done], 600)
        finally:
            batch.send_signal(ending)
    assert not list(Path().glob(".betimes*")) and not Path("out.csv").exists()
    if ending == signal.SIGKILL:
        assert "jobs cancel" in betimes("networks delete harbour").stderr
        assert "cancelled" in betimes(f"jobs cancel {job.id}").stdout
    else:
        assert len(Path("out-partial.csv").read_text().splitlines()) > job.done
    assert "keeps figures and no lines" in betimes(f"jobs resume {job.id} -o out.geojson").stderr
    assert betimes("networks delete harbour").exit_code == 0
    assert "network has been deleted" in betimes(f"jobs resume {job.id}").stderr


def test_infer_applies_bayes_rule():
    Path("weather.json").write_text(json.dumps(WEATHER))
    (dry, wet), ((_, jam_if_dry), (_, jam_if_wet)) = RAIN["table"][0], JAM["table"]
    expected = wet * jam_if_wet / (wet * jam_if_wet + dry * jam_if_dry)
    reply = json.loads(betimes("infer weather.json -e jam=slow --json").stdout)
    assert reply["posteriors"]["rain"]["yes"] == pytest.approx(expected)
    assert re.search(rf"yes +{expected:.4f}", betimes("infer weather.json -e jam=slow -q rain").stdout)
    assert f"{1 - expected:.4f}" in betimes("infer weather.json -e jam=slow --method bounds").stdout
    for faulty in ("-e jam", "-e jam=slow -e jam=free", "-e jam=maybe", "--task smooth"):
        assert betimes(f"infer weather.json {faulty}").exit_code == 2


def test_infer_tracks_a_table_of_readings_as_the_api_does(client):
    client.post("/v1/models", json=SENSED)
    Path("loops.csv").write_text("loop\nslow\nfast\n")
    query = {"readings": [{"loop": "slow"}, {"loop": "fast"}], "task": "smooth"}
    reply = client.post("/v1/models/sensed/track", json=query).json()
    Path("sensed.json").write_text(json.dumps(SENSED))
    command = "infer sensed.json --readings loops.csv --task smooth"
    assert json.loads(betimes(f"{command} --json").stdout) == reply
    assert f"{reply['posteriors']['jam'][1]['slow']:.4f}" in betimes(command).stdout


def test_help_imports_nothing_slow():
    code = "import sys, app.cli; print(*{'numpy', 'pydantic', 'fastapi', 'sqlalchemy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_places_are_found_by_name_and_an_unclear_one_is_refused():
    Path("towns.json").write_text(json.dumps(TWO_TOWNS))
    betimes("import towns.json")
    assert "Bahnhofstraße, Neustadt" in betimes("places towns bahnhofs").stdout
    assert "Long Road" in betimes("route towns --from 'romerstr 12a' --to 'bahnhofstr neustadt'").stdout
    unclear = betimes("route towns --from a --to Bahnhofstraße")
    assert unclear.exit_code == 2
    assert "2 places" in unclear.stderr
