from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from tests.app.traffic.support import TOWN


@pytest.fixture
def town(client):
    client.post("/v1/networks", json=TOWN).raise_for_status()
    return client


@pytest.fixture
def another(settings):
    """Start one more service on the same database."""
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(
            TestClient(create_app(settings.model_copy(update=changes)), base_url="http://127.0.0.1")
        )
