"""Stored networks and batches from Python, the example notebook, and the guide's examples."""

import json
from pathlib import Path

import geopandas as gpd
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from app.errors import NotFoundError
from app.notebook import batch, open_network, open_router, save_network
from planner import read_definition
from planner.errors import InvalidInputError
from planner.export import to_definition
from tests.app.api.test_models import WEATHER
from tests.app.commands.test_commands import HARBOUR, betimes
from tests.app.jobs.support import results
from tests.test_docs import blocks

ROOT = Path(__file__).parents[2]
MORNING = "2027-03-02T08:00"


@pytest.fixture(autouse=True)
def store(settings, monkeypatch):
    """That of the `client`."""
    monkeypatch.setenv("BETIMES_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("BETIMES_DATABASE_URL", settings.database_url or "")


def test_a_saved_network_opens_by_name_here_and_in_the_commands():
    network = read_definition(HARBOUR)
    network_id = save_network(network, "harbour")
    assert to_definition(open_network("harbour")) == to_definition(network) | {"name": "harbour"}
    assert json.loads(betimes("networks show harbour --json").stdout)["id"] == network_id
    with pytest.raises(NotFoundError, match="'harbor'"):
        open_network("harbor")


def test_a_batch_answers_as_single_queries_do_and_a_bad_row_fails_alone():
    router = open_router("demo")
    columns = {
        "origin": ["x20y8", "nowhere at all", "x3y4"],
        "via": [None, None, [{"at": "x5y5", "dwell_s": np.int64(60)}]],
        "depart_at": pd.to_datetime([None, None, "2027-03-02 17:00"]),
        "driver": "anyone",
    }
    defaults = {"destination": "x20y24", "depart_at": np.datetime64(MORNING), "confidence": np.float64(0.9)}
    queries = pd.DataFrame(columns, index=[30, 10, 20])
    with pytest.warns(UserWarning, match="ignored: driver"):
        answers = batch("demo", queries, **defaults)
    assert answers.error_code.notna().to_dict() == {30: False, 10: True, 20: False}
    for label in (30, 20):
        [route] = router.route(defaults | queries.loc[label].drop("driver").dropna().to_dict()).routes
        assert (answers.p90_s[label], answers.depart_at[label]) == (route.quantiles_s["0.9"], route.depart_at)
    with pytest.raises(InvalidInputError, match="confidense: unknown field"):
        batch(router, queries, confidense=0.9)


def test_points_give_lines_in_rows_or_in_pairs():
    router = open_router("demo")
    places = gpd.GeoSeries.from_xy([-30.0, -30.0], [39.99, 40.01], crs=4326).to_crs(3857)
    trips = gpd.GeoDataFrame({"origin": places, "destination": places.values[::-1]}, geometry="origin")
    lines = batch(router, trips, geometry=True, depart_at=MORNING)
    assert [line.coords[0][1] for line in lines.geometry] == pytest.approx([39.99, 40.01], abs=1e-3)
    named = gpd.GeoDataFrame({"id": ["south", "north"]}, geometry=places)
    pairs = batch(router.network, named, named, depart_at=MORNING).set_index("id")
    assert pairs.mean_s[["south:north", "north:south"]].tolist() == lines.mean_s.tolist()


def test_a_batch_takes_evidence_and_a_job_takes_a_workbook(client, tmp_path):
    periods = [
        {"start": "00:00", "distribution": {"kind": "constant", "seconds": seconds}, "regime": name}
        for name, seconds in (("no", 100), ("yes", 200))
    ]
    regimes = [{"name": "no", "probability": 0.5}, {"name": "yes", "probability": 0.5}]
    road = read_definition({"regimes": regimes, "edges": [{"from": "a", "to": "b", "periods": periods}]})
    save_network(road, "road")
    model = client.post("/v1/models", json=WEATHER).json()["id"]
    evidence = [json.dumps({"model": name, "variable": "rain"}) for name in (model, "absent")]
    queries = pd.DataFrame({"origin": "a", "destination": "b", "regimes_from": evidence})
    answers = batch("road", queries)
    assert (answers.mean_s[0], answers.error_code[1]) == (pytest.approx(120), "not_found")

    queries.to_excel(tmp_path / "trips.xlsx", index=False)
    upload = {"file": (tmp_path / "trips.xlsx").read_bytes()}
    job = client.post("/v1/jobs/import", files=upload, data={"network": "road"}).json()
    assert results(client, job)[0]["result"]["routes"][0]["mean_s"] == answers.mean_s[0]


def test_the_guide_s_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("docs/guides/analyst.md", "python"):
        exec(block, names)
    assert len(names["results"]) == 2


@pytest.mark.slow
def test_the_example_notebook_runs_and_draws(monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)  # so that the kernel imports this checkout
    notebook = NotebookClient(
        nbformat.read(ROOT / "examples/analysis.ipynb", 4),
        timeout=900,
        resources={"metadata": {"path": ROOT}},
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert outputs[-1].data["text/plain"].count("proven") == 2
