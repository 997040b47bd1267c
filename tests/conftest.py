from functools import cache
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from app.settings import Settings
from planner import Router, read_network

SHARED = Path(__file__).parents[2] / "shared"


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


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "data", database_url=None)


@pytest.fixture
def client(settings):
    with TestClient(create_app(settings), base_url="http://127.0.0.1") as client:
        yield client
