"""Requests generated from the OpenAPI document meet no server error and no reply outside it."""

import subprocess

import pytest

from app.api.examples import REQUEST_EXAMPLES
from tests.support.live import BETIMES, free_port, live_service

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Requests are aimed at things that exist, or they would end at a 404.
CONFIG = """
[parameters]
"path.network" = "demo"
"body.network" = "demo"
"body.origin" = "x20y8"
"body.destination" = "x20y24"
"path.model" = "weather"
"path.coordinates" = "-30.0,39.99;-30.0,40.01"
"path.incident_id" = "works"
"path.job_id" = "{job_id}"
"""


@pytest.mark.slow
def test_schemathesis_finds_nothing(tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}"
    maps = {"BETIMES_OVERPASS_URL": nowhere, "BETIMES_NOMINATIM_URL": nowhere}
    with live_service(tmp_path, "--demo", BETIMES_LOG_LEVEL="error", **maps) as (client, _):
        client.post("/v1/models", json=REQUEST_EXAMPLES["create_model"]).raise_for_status()
        client.put(
            "/v1/networks/demo/incidents/works", json=REQUEST_EXAMPLES["put_incident"]
        ).raise_for_status()
        client.post("/v1/networks/demo/readings", json=REQUEST_EXAMPLES["add_readings"]).raise_for_status()
        job_id = client.post("/v1/jobs", json=REQUEST_EXAMPLES["create_job"]).json()["id"]
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(job_id=job_id))
        command = [BETIMES.with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        command += ["--checks", CHECKS, "--seed", "1", "--max-examples", "20", "--request-timeout", "120"]
        command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        deleting = ["--include-method", "DELETE"]  # last, so that the others find their things
        for choice in (
            ["--exclude-method", "DELETE", "--exclude-operation-id", "download_network"],
            deleting,
        ):
            run = subprocess.run(command + choice, cwd=tmp_path, capture_output=True, text=True)
            assert run.returncode == 0, run.stdout
