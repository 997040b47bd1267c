import pandas as pd
import pytest

from planner import Router, feed, read_definition
from planner.errors import InvalidInputError
from tests.app.traffic.support import DAY, TOWN, TRIP, readings


def way(router):
    return "".join(router.route(TRIP).routes[0].nodes)


def test_each_feed_gives_a_new_router_and_leaves_the_old():
    weekly = Router(read_definition(TOWN))
    slow, report = feed(weekly, readings())
    assert (report.accepted, slow.traffic_version, way(slow), way(weekly)) == (10, 1, "adc", "abc")
    assert feed(weekly, pd.DataFrame(readings())).router.route(TRIP) == slow.route(TRIP)

    closed = feed(
        slow, incidents={name: DAY | {"edges": [name], "closed": True} for name in ("ad", "dc")}
    ).router
    half_open = feed(closed, incidents={"ad": None}).router
    assert [way(closed), way(half_open), way(feed(half_open, incidents={"dc": None}).router)] == [
        "abc",
        "abc",
        "adc",
    ]
    with pytest.raises(InvalidInputError, match="incident 'ad': there is none"):
        feed(half_open, incidents={"ad": None})
