import os
import secrets
from functools import cache
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import NullPool, create_engine

from app.main import create_app
from app.settings import Settings
from planner import Router, read_network
from tests.support.postgres import running_postgres

SHARED = Path(__file__).parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Store in PostgreSQL and not in SQLite.")
    parser.addoption("--forbid-skips", action="store_true", help="Fail a test that would be skipped.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test`, and run by `make test-slow`")
    # A developer's own settings must not aim the tests at real data.
    for name in [name for name in os.environ if name.startswith("BETIMES_")]:
        del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _failed_if_skipped(report, config):
    if report.skipped and config.getoption("forbid_skips"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[-1]}, and skips are forbidden"
    return report


@pytest.fixture(scope="session")
def shared():
    """Find a file of the real data, which is kept beside the checkout, or skip the test."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"the real data is absent: ../shared/{name}")
        return SHARED / name

    return find


@pytest.fixture(scope="session")
def city(shared):
    """A router for a real map, by its file's name."""
    return cache(lambda name: Router(read_network(shared(f"data/osm/{name}"))))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def database_url(request):
    """None, which means SQLite, or under `--postgres` a new PostgreSQL database."""
    if not request.config.getoption("postgres"):
        return None
    server, name = request.getfixturevalue("postgres"), f"test_{secrets.token_hex(8)}"
    with create_engine(
        server.url(), isolation_level="AUTOCOMMIT", poolclass=NullPool
    ).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return server.url(name)


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings(data_dir=tmp_path / "data", database_url=database_url, workers=2)


@pytest.fixture
def client(settings):
    with TestClient(create_app(settings), base_url="http://127.0.0.1") as client:
        yield client
