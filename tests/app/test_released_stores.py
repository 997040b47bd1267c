"""What a release stored must open whole in every later one.

Each `tests/stores/VERSION.sqlite` has beside it the replies that its release gave. Later releases may add
fields to them. `tests/stores/write.py` writes both.
"""

import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from app.settings import Settings
from tests.app.jobs.support import finished

STORES = sorted((Path(__file__).parents[1] / "stores").glob("*.sqlite"))


def serving(folder, **settings):
    """Nothing expires, however old the store is."""
    app = create_app(Settings(data_dir=folder, database_url=None, retention_days=36_500, **settings))
    return TestClient(app, base_url="http://127.0.0.1")


def exchange(client, method, path, body):
    reply = client.request(method, path, json=body).raise_for_status().json()
    if path.endswith("/resume"):
        finished(client, reply)
    return reply


def assert_holds(found, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for found_item, expected_item in zip(found, expected, strict=True):
            assert_holds(found_item, expected_item)
    else:
        assert found == pytest.approx(expected)


def test_there_is_a_store():
    assert STORES


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.stem)
def test_a_released_store_gives_the_same_replies(store, tmp_path):
    shutil.copy(store, tmp_path / "betimes.sqlite")
    with serving(tmp_path) as client:
        for recorded in json.loads(store.with_suffix(".json").read_text(encoding="utf-8")):
            reply = exchange(client, recorded["method"], recorded["path"], recorded["body"])
            assert_holds(reply, recorded["reply"])
