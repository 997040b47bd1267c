"""A wheel works outside the checkout, from a folder that it cannot change."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.app.commands.test_commands import write_street_grid
from tests.app.jobs.support import results, submit
from tests.support.live import live_service

CHECKOUT = Path(__file__).parents[2]
TRIP = {"origin": 1, "destination": 64, "arrive_by": "2027-03-02T09:00"}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps"], check=True)


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def pings():
    """Forty drives up the grid's first street."""
    rows = (
        f"{trip},2027-03-{1 + trip % 5:02}T{8 + trip // 5:02}:{minute:02},7.41,{43.7255 + 0.003 * minute}"
        for trip in range(40)
        for minute in range(10)
    )
    return "\n".join(["trip_id,time,lon,lat", *rows])


@pytest.mark.slow
def test_an_installed_wheel_imports_a_map_fits_pings_routes_and_serves_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = tmp_path / "site"
    pip("wheel", CHECKOUT)
    pip("install", "--target", site, *tmp_path.glob("*.whl"))
    for path in (installed := listing(site)):
        path.chmod(path.stat().st_mode & ~0o222)
    environment = {"PYTHONPATH": str(site), "BETIMES_WORKERS": "1"}
    finding = [sys.executable, "-c", "import app, planner; print(app.__file__, planner.__file__)"]
    assert subprocess.check_output(finding, env=os.environ | environment, text=True).count(str(site)) == 2
    subprocess.run([site / "bin/betimes", "--help"], env=os.environ | environment, check=True)

    write_street_grid("grid.osm.pbf")
    with live_service(tmp_path / "data", **environment) as (client, _):
        upload = {"file": ("grid.osm.pbf", Path("grid.osm.pbf").read_bytes())}
        client.post("/v1/networks/import", files=upload).raise_for_status()
        fitted = client.post("/v1/networks/grid/fit", files={"file": pings()}).raise_for_status().json()
        assert fitted["fit"]["fitted_edges"] >= 5
        reply = client.post("/v1/networks/grid/route", json=TRIP).json()
        assert reply["certificate"]["status"] == "proven"
        assert results(client, submit(client, [TRIP], "grid"))[0]["result"] == reply
        links = re.findall(r'"(static/[^"]+)"', client.get("/").text + client.get("/docs").text)
        assert len(links) > 5
        assert {client.get(f"/{link}").status_code for link in links} == {200}
    assert listing(site) == installed  # root may write in spite of the modes
