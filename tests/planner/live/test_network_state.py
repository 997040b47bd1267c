"""The network's hidden state, on a simulated ring whose links all share spells of slow traffic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import CategoricalHMM

from planner import Router, feed, fit
from planner.errors import InvalidInputError
from planner.network.network_state import bands_of
from tests.planner.backtesting.test_replay import LINKS, RING, START, readings


@pytest.fixture(scope="module")
def network():
    rows = readings(1, 0, 14, memory=0)
    is_slow = np.repeat(np.random.default_rng(0).random(14 * 8) < 0.3, 36)
    rows["travel_time_s"] *= np.tile(np.where(is_slow, 1.4, 1), LINKS)
    return fit(RING, rows).network


def test_the_filter_agrees_with_hmmlearn(network):
    state, excess = network.settings.network_state, np.full((40, 4), np.nan)
    excess[:, 0] = np.random.default_rng(1).normal(0, 0.15, 40)
    peer = CategoricalHMM(len(state.usual))
    tables = ([np.dot(state.usual, state.moves)], state.moves, np.transpose(state.emissions[0]))
    (peer.startprob_,), peer.transmat_, peer.emissionprob_ = (t / np.sum(t, 1, keepdims=True) for t in tables)
    expected = peer.predict_proba(bands_of(excess[:, :1], state.borders))[-1]
    assert state.filtered(excess)[-1] == pytest.approx(expected, abs=1e-4)


def test_slow_readings_make_slow_regimes_likelier_until_they_are_old(network):
    state = network.settings.network_state
    slow = state.filtered(np.full((8, 4), [0.3, np.nan, np.nan, np.nan]))[-1]
    shifts = np.where(slow > state.usual, 1.0, -1.0).tolist()
    settings = network.settings.model_copy(
        update={"network_state": state.model_copy(update={"shifts": shifts})}
    )
    rows = readings(2, 14, 1, memory=0).assign(travel_time_s=90)
    router = feed(Router(replace(network, settings=settings)), rows).router

    def ratio(hours):
        trip = {"edges": list(map(str, range(12))), "depart_at": START + pd.Timedelta(days=15, hours=hours)}
        return router.evaluate(trip, live_regimes=True).mean_s / router.evaluate(trip).mean_s

    assert ratio(0) > 1.02
    assert ratio(72) == pytest.approx(1, abs=1e-3)


def test_a_network_without_a_model_of_its_state_says_so():
    with pytest.raises(InvalidInputError, match="live_regimes: the network has no model"):
        Router(RING).evaluate(edges=["0"], live_regimes=True)
