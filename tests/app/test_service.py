"""The service as a whole: its database and its process."""

import os
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.services.container import open_services
from app.settings import Settings
from app.storage.tables import metadata
from planner.errors import PlannerError
from tests.support.builders import edge
from tests.support.live import live_service

_OPEN_SERVICES = "from app.services.container import *; open_services(Settings())"
TRIP = {"origin": "x20y8", "destination": "x20y24", "depart_at": "2027-03-02T08:00"}


def test_the_migrations_give_the_tables(settings):
    with open_services(settings) as services, services.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_later_release_is_refused(settings):
    with open_services(settings) as services, services.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PlannerError, match="later release"), open_services(settings):
        pass


def test_services_can_start_together_on_a_new_database(settings, tmp_path):
    command = [sys.executable, "-c", _OPEN_SERVICES]
    environment = os.environ | {
        "BETIMES_DATA_DIR": str(tmp_path),
        "BETIMES_DATABASE_URL": settings.database_url or "",
    }
    assert [process.wait() for process in [subprocess.Popen(command, env=environment) for _ in range(2)]] == [
        0,
        0,
    ]


def test_networks_survive_a_kill(tmp_path):
    with live_service(tmp_path, "--demo") as (client, _):
        client.post("/v1/networks", json={"edges": [edge("ab", 5)]})
        before = client.get("/v1/networks").json(), client.post("/v1/networks/demo/route", json=TRIP).json()
    with live_service(tmp_path, "--demo") as (client, _):
        after = client.get("/v1/networks").json(), client.post("/v1/networks/demo/route", json=TRIP).json()
    assert after == before
    assert len(before[0]["networks"]) == 2
    assert "synthetic" in before[1]["notes"][0]


def test_a_damaged_database_is_named_and_left_as_it_is(tmp_path):
    (path := tmp_path / "betimes.sqlite").write_text(notes := "someone's notes\n" * 100)
    with pytest.raises(PlannerError, match=r"not a database.*BETIMES_DATA_DIR"):
        open_services(Settings(data_dir=tmp_path))
    assert path.read_text() == notes


def test_the_service_starts_without_the_libraries_for_frames_and_pictures():
    code = "import sys, app.cli, app.main; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"geopandas", "matplotlib", "pandas", "pyproj"} & set(imported)
