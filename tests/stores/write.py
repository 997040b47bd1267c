"""Write a release's store, with every kind of thing that is stored, and record the replies that it gives.

python -m tests.stores.write VERSION
"""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from planner.units import DAY_S
from tests.app.api.test_models import SENSED, WEATHER
from tests.app.jobs.support import finished, submit
from tests.app.test_released_stores import exchange, serving
from tests.support.cities import City

URL = "/v1/networks/town"
NOON = "2026-03-03T12:00"
TRIP = {"origin": "0,0", "destination": "0,3", "depart_at": NOON}
SPAN = {"start": "2026-03-03T06:00", "end": "2026-03-03T22:00"}
FIGURES = ("mean_s", "sd_s", "quantiles_s", "live_share", "observed_share", "incidents", "traffic_version")
JOB = ("status", "total", "done", "failed", "traffic_version", "notes")


def fill(client, folder):
    """Returns the id of a job that has succeeded."""

    def upload(path, file, **fields):
        return client.post(path, files={"file": file}, data=fields).raise_for_status().json()

    def observed(write, count, first_day):
        return write(folder / "observed.csv", city.trips(routes, count, first_day)).read_bytes()

    def slow(edges, clock):
        readings = [{"edge_id": edge, "time": f"2026-03-03T{clock}", "travel_time_s": 70} for edge in edges]
        client.post(f"{URL}/readings", json={"readings": readings}).raise_for_status()

    city = City(1.5, side=4, name="town", timezone="Europe/Lisbon")
    routes = city.rounds(0.8)
    client.post("/v1/networks", json=city.definition).raise_for_status()
    upload(f"{URL}/fit", observed(city.write_pings, 150, first_day=-420))
    for model in (WEATHER, SENSED):
        client.post("/v1/models", json=model).raise_for_status()

    # These readings expire, so that only the checkpoint has them.
    slow([0, 1, 2], "11:40")
    client.app_state["services"].traffic.expire(time.time() + 40_000 * DAY_S)
    for write in (city.write_pings, city.write_ends):
        upload(f"{URL}/readings/import", observed(write, 30, first_day=-390))
    slow([1], "11:50")
    area = [[0.005, -0.001], [0.006, -0.001], [0.006, 0.006], [0.005, 0.006], [0.005, -0.001]]
    for name, incident in {
        "works": {"edges": [14], "closed": True, "description": "Résumé"},
        "market": {"geometry": {"type": "Polygon", "coordinates": [area]}, "speed_kph": 10},
    }.items():
        client.put(f"{URL}/incidents/{name}", json=SPAN | incident).raise_for_status()

    table = f"id;from;to;depart_at;confidence\nTür;0,0;0,3;{NOON};0,9\nlost;0,0;nowhere;{NOON};\n"
    done = finished(client, upload("/v1/jobs/import", table, network="town"))
    return done["id"]


def cancelled_job(client):
    """It keeps the traffic that it was submitted with, which then changes."""
    job = submit(client, [TRIP | {"destination": "3,0"}])
    client.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    readings = [{"edge_id": 0, "time": "2026-03-03T11:58", "travel_time_s": 110}]
    client.post(f"{URL}/readings", json={"readings": readings}).raise_for_status()
    return job["id"]


def requests(done, cancelled):
    """Each with the fields of its reply to keep. A search's counters and bounds may change."""
    evaluated = {"edges": [0, 1, 2], "depart_at": NOON}
    return [
        ("GET", "/v1/networks", None, None),
        ("GET", f"{URL}/export", None, None),
        ("GET", f"{URL}/roads/week?lon=0.001&lat=0", None, None),
        ("POST", f"{URL}/evaluate", evaluated, FIGURES),
        ("POST", f"{URL}/evaluate", evaluated | {"live": False}, FIGURES),
        ("POST", f"{URL}/evaluate", evaluated | {"edges": [14]}, FIGURES),
        ("GET", f"{URL}/incidents", None, None),
        (
            "GET",
            f"{URL}/traffic",
            None,
            ("traffic_version", "newest_reading", "stored_readings", "incidents"),
        ),
        ("POST", "/v1/models/weather/infer", {"evidence": {"jam": "slow"}}, ("posteriors",)),
        ("POST", "/v1/models/sensed/track", {"readings": [{"loop": "slow"}]}, ("posteriors",)),
        ("GET", f"/v1/jobs/{done}", None, JOB),
        ("GET", f"/v1/jobs/{done}/results?format=geojson", None, None),
        ("GET", f"/v1/jobs/{done}/failures", None, None),
        ("POST", f"/v1/jobs/{cancelled}/resume", None, ("traffic_version",)),
        (
            "GET",
            f"/v1/jobs/{cancelled}/results",
            None,
            {"result": {"routes": FIGURES[:2], "traffic_version": None}},
        ),
        ("POST", f"{URL}/refit", {}, {"fitted_traffic_version": None, "fit": ("layout", "rows", "matched")}),
    ]


def kept(reply, fields):
    if isinstance(reply, list):
        return [kept(item, fields) for item in reply]
    if fields is None:
        return reply
    return {name: kept(reply[name], fields[name] if isinstance(fields, dict) else None) for name in fields}


def main(version):
    store = Path(__file__).with_name(f"{version}.sqlite")
    if store.exists():
        raise SystemExit(f"{store} exists, and a released store is never written again")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with serving(folder) as client:
            done = fill(client, folder)
        with serving(folder, jobs_at_once=0) as client:
            cancelled = cancelled_job(client)
        with closing(sqlite3.connect(folder / "betimes.sqlite")) as database:
            database.execute("VACUUM INTO ?", [str(folder / store.name)])
        with serving(folder) as client:
            exchanges = [
                {
                    "method": method,
                    "path": path,
                    "body": body,
                    "reply": kept(exchange(client, method, path, body), fields),
                }
                for method, path, body, fields in requests(done, cancelled)
            ]
        shutil.copy(folder / store.name, store)
    lines = ",\n".join(map(json.dumps, exchanges))
    store.with_suffix(".json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
