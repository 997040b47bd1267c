"""Large networks are kept prepared in the cache, which must change no answer."""

from io import BytesIO

import pytest

from app.services import prepared
from app.services.prepared import forget_router, keep_router, open_router
from planner import Router
from planner.demo import demo_city
from planner.network.archive import save_network

TRIP = {"origin": "x20y8", "destination": "x20y24", "depart_at": "2027-03-02T08:00", "confidence": 0.9}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "_LEAST_EDGES", 0)
    monkeypatch.setattr(prepared.platformdirs, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "betimes" / "networks"


@pytest.fixture(scope="module")
def router():
    return Router(demo_city())


def stored(router):
    save_network(router.network, file := BytesIO())
    return file.getvalue()


def test_a_kept_network_answers_alike_without_the_store(cache, router):
    open_router("net_a", lambda: stored(router))
    again = open_router("net_a", pytest.fail)
    for fields in ({}, {"vehicle": {"kind": "truck", "max_kph": 20}}, {"steps": True}):
        assert again.route(TRIP | fields) == router.route(TRIP | fields)
    assert not again.topology.graph.head.flags.owndata


def test_other_code_prepares_it_again(cache, router, monkeypatch):
    keep_router("net_a", router)
    monkeypatch.setattr(prepared, "code_version", lambda: "later")
    open_router("net_a", lambda: stored(router))
    assert [path.name for path in cache.iterdir()] == ["net_a-later.prepared"]


def test_the_cache_is_bounded_and_forgets_what_is_deleted(cache, router, monkeypatch):
    monkeypatch.setattr(prepared, "_MOST_FILES", 2)
    for name in "abc":
        keep_router(f"net_{name}", router)
    forget_router("net_c")
    assert [path.name[:5] for path in cache.iterdir()] == ["net_b"]


def test_a_cache_that_cannot_be_written_only_warns(cache, router, caplog):
    cache.parent.write_text("a file is in the way")
    assert open_router("net_a", lambda: stored(router)).route(TRIP) == router.route(TRIP)
    assert "open slowly" in caplog.text
