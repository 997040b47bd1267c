"""Fits and replays of a simulated ring, whose links wander about their usual times."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from planner import Router, backtest, fit, read_definition
from planner.backtesting.replay import Replay
from planner.live.readings import LIVE_READING

LINKS, START = 24, pd.Timestamp("2026-03-02")
RING = read_definition(
    {"edges": [{"from": i, "to": (i + 1) % LINKS, "length_m": 600, "speed_kph": 50} for i in range(LINKS)]}
)


def readings(seed, first_day, days, memory, noise=0.05):
    """`memory` is how much of a link's state is left after five minutes."""
    random, times = (
        np.random.default_rng(seed),
        pd.date_range(START + timedelta(first_day), periods=288 * days, freq="5min"),
    )
    state = lfilter([0.25 * np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=(LINKS, len(times))))
    seconds = 60 * np.exp(state + random.normal(0, noise, state.shape))
    edge = np.repeat(np.arange(LINKS).astype(str), len(times))
    return pd.DataFrame({"edge_id": edge, "time": np.tile(times, LINKS), "travel_time_s": seconds.ravel()})


def met(score):
    return [promise.met for promise in score.promises if promise.confidence in (0.8, 0.9, 0.95)]


def after_a_slow_reading(network):
    time = START.tz_localize("UTC") + timedelta(days=8, hours=12)
    live = Router(network).updated(np.array([(0, 120, time.timestamp(), -1)], LIVE_READING))
    trip = {"edges": ["0"], "depart_at": time + timedelta(minutes=5)}
    return live.evaluate(trip).mean_s / live.evaluate(trip, live=False).mean_s


@pytest.fixture(scope="module")
def persistent():
    return fit(RING, readings(1, 0, 7, memory=0.97)).network


@pytest.mark.slow
def test_readings_cut_the_loss_and_promises_correct_themselves_when_traffic_gets_noisier(persistent):
    report = backtest(persistent, readings(2, 7, 7, memory=0.97, noise=0.11), replay=True, max_journeys=1500)
    live, weekly, _ = report.scores
    assert live.pinball_loss_s < 0.75 * weekly.pinball_loss_s
    assert met(live) == pytest.approx([0.8, 0.9, 0.95], abs=0.05)


def test_a_fit_learns_that_readings_without_memory_foretell_nothing(persistent):
    assert after_a_slow_reading(persistent) > 1.6
    assert after_a_slow_reading(fit(RING, readings(1, 0, 7, memory=0)).network) < 1.1


def test_no_later_reading_leaks_into_a_replay(persistent):
    """Where readings have no memory, only one from the future could lower the loss."""
    live, weekly, _ = backtest(persistent, readings(3, 7, 1, memory=0), replay=True, max_journeys=200).scores
    assert live.pinball_loss_s > weekly.pinball_loss_s


@pytest.mark.parametrize(
    ("layout", "is_averaged", "known_s"),
    [("plain", True, 300), ("plain", False, 71), ("pings", False, 271), ("trip_ends", False, 371)],
)
def test_a_reading_is_fed_only_once_it_could_be_known(layout, is_averaged, known_s):
    start_s = int(START.timestamp())
    rows = np.array([(0, 70, start_s, 7), (1, 70, start_s + 300, 7)], LIVE_READING)
    replay = Replay(Router(RING), rows, layout, is_averaged)
    assert replay.until(start_s + known_s - 1).traffic_status().readings.used == 0
    assert replay.until(start_s + known_s).traffic_status().readings.used > 0


def test_a_refit_learns_the_dynamics_from_real_readings_only(persistent):
    """Its stand-ins for the earlier week are drawn independently, and would teach that jams do not last."""
    refitted = fit(persistent, readings(4, 7, 2, memory=0.97)).network
    assert after_a_slow_reading(refitted) == pytest.approx(after_a_slow_reading(persistent), abs=0.1)
