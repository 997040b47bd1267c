"""What a release stored must open whole in every later one.

Each `tests/stores/VERSION.sqlite` has beside it the replies that its release gave. Later releases may add
fields to them.
"""

import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from app.settings import Settings

STORES = sorted((Path(__file__).parents[1] / "stores").glob("*.sqlite"))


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
    app = create_app(Settings(data_dir=tmp_path, database_url=None))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        for exchange in json.loads(store.with_suffix(".json").read_text(encoding="utf-8")):
            reply = client.request(exchange["method"], exchange["path"], json=exchange["body"])
            assert_holds(reply.raise_for_status().json(), exchange["reply"])
