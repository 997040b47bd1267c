"""Learning, storing and exporting models from the command line."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.app import test_manual

FILES = Path(__file__).parents[2] / "planner/inference/files"


def betimes(words):
    return CliRunner().invoke(cli, shlex.split(words), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Slow for two hours in every eight."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "data"))
    times = np.datetime64("2027-03-01T00:00") + np.arange(960) * 10
    speeds = np.where(np.arange(960) % 48 < 12, 25, 80) + np.random.default_rng(0).normal(0, 8, (2, 960))
    rows = (f"{time},{north:.1f},{south:.1f}\n" for time, north, south in zip(times, *speeds, strict=True))
    Path("loops.csv").write_text("time,north,south\n" + "".join(rows))


def test_one_command_learns_what_the_api_learns(client):
    run = betimes("learn loops.csv --time-limit-s 600 --time-column time")
    assert re.search(r"hidden +s1 +2[45]\.\d%", run.stdout)
    assert betimes(run.stdout.partition("Try: betimes ")[2]).stdout.count("2027-03-0") == 960
    assert betimes("models export loops loops.json").exit_code == 0
    reply = client.post(
        "/v1/models/learn-from-file",
        data={"time_limit_s": "600"},
        files={"file": ("loops.csv", Path("loops.csv").read_bytes())},
    )
    assert reply.json()["variables"]["hidden"] == ["s1", "s2"]
    assert client.get("/v1/models/loops/export").json() == json.loads(Path("loops.json").read_text())


def test_a_learned_network_answers_the_same_from_each_export():
    assert betimes("learn loops.csv --kind bayesian_network --bands 2").exit_code == 0
    expected = json.loads(betimes("infer loops -e north=21.5 --json").stdout)["posteriors"]["south"]
    assert next(iter(expected.values())) > 0.95
    for file in ("loops.bif", "loops.xmlbif", "loops.json"):
        assert betimes(f"models export loops {file}").exit_code == 0
        assert betimes(f"models import {file} --name again").exit_code == 0
        found = json.loads(betimes("infer again -e north=21.5 --json").stdout)["posteriors"]["south"]
        assert found == pytest.approx(expected)
        assert "north" in betimes("models show again").stdout
        assert betimes("models delete again").exit_code == 0
    assert betimes("models").stdout.count("bayesian_network") == 1
    assert betimes("models export loops loops.txt").exit_code == 2


def test_a_given_structure_is_learned_and_what_was_assumed_is_said():
    model, table = FILES / "traffic.json", FILES / "time-gap.csv"
    run = betimes(f"learn {table} --structure {model} --json")
    assert (json.loads(run.stdout)["name"], json.loads(run.stdout)["learning"]["examples"]) == ("traffic", 42)
    assert "36 of the 42 steps" in betimes(f"infer {model} --readings {table}").stderr
    assert "'loop_1'" in betimes(f"infer {model} --readings {FILES / 'misnamed-column.csv'}").stderr


def test_the_manuals_examples_of_learning_work():
    commands = re.findall(r"^betimes (.*)", test_manual.MANUAL, re.MULTILINE)
    assert [betimes(words).exit_code for words in commands] == [0] * 4
    code, printed = re.search(r"```python\n(.*?)```", test_manual.MANUAL, re.DOTALL)[1], []
    exec(code, {"print": printed.append})
    assert printed[0]["s1"] > 0.9


def test_superstates_can_be_named():
    run = betimes(f"infer {FILES / 'thirds.bif'} --method bounds --abstract 'w=dry|damp,wet' --json")
    bounds = json.loads(run.stdout)["bounds"]["j"]
    assert (bounds["cdf_lower"][0], bounds["cdf_upper"][0]) == pytest.approx((1.9 / 3, 2.3 / 3))
