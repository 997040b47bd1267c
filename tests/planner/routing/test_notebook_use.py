"""Queries from what a notebook has at hand, and replies as tables and pictures."""

import numpy as np
import pandas as pd
import pytest
from shapely import Point

from planner import Router
from planner.demo import demo_city
from planner.errors import InvalidInputError
from planner.routing.query import RouteQuery

MORNING = "2027-03-02T08:00"
TRIP = {"origin": "x20y8", "destination": {"lon": -30.0, "lat": 40.013}, "depart_at": MORNING}


@pytest.fixture(scope="module")
def router():
    return Router(demo_city())


def test_keywords_numpy_and_pandas_ask_the_same_as_plain_values(router):
    expected = router.route(TRIP | {"confidence": 0.9, "max_routes": 2, "steps": True})
    options = {"confidence": np.float32(0.9), "max_routes": np.int64(2), "steps": np.True_}
    typed = {"origin": np.str_("x20y8"), "destination": Point(-30, 40.013)}
    assert router.route(**typed, depart_at=np.datetime64(MORNING, "ns"), **options) == expected
    assert router.route(RouteQuery(**TRIP, confidence=0.5), **options) == expected
    row = pd.Series(typed | {"depart_at": pd.Timestamp(MORNING), "arrive_by": pd.NaT})
    assert router.route(row, **options) == expected


def test_places_may_be_an_array_or_a_frame(router):
    places = pd.DataFrame({"lon": [-30.0, -30.0], "lat": [39.99, 40.01]})
    reply = router.matrix(origins=np.array(["x3y4"]), destinations=places, depart_at=MORNING)
    assert reply == router.matrix(
        {"origins": ["x3y4"], "destinations": places.to_dict("records"), "depart_at": MORNING}
    )


def test_a_misspelt_keyword_is_refused(router):
    with pytest.raises(InvalidInputError, match="confidense: unknown field"):
        router.route(**TRIP, confidense=0.9)
