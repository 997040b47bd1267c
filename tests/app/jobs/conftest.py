import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from tests.app.jobs.support import TOWN


@pytest.fixture
def town(client):
    client.post("/v1/networks", json=TOWN)
    return client


@pytest.fixture
def idle(settings):
    """A service that takes jobs and runs none."""
    app = create_app(settings.model_copy(update={"jobs_at_once": 0}))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        client.post("/v1/networks", json=TOWN)
        yield client
