from itertools import pairwise, product

import numpy as np
import pytest

from planner import Router, backtest, fit, read_definition
from planner.export import to_definition
from planner.fitting.estimation.atoms import Atoms
from planner.fitting.estimation.drift import edge_drift, shared_variance
from planner.fitting.estimation.partition import period_starts
from planner.readers.observations import readings
from tests.support.builders import edge, period, pmf
from tests.support.observing import MONDAY, crossing, moments, road, write, write_trips


@pytest.fixture
def file(tmp_path):
    return tmp_path / "readings.csv"


def noise(shape, deviation=0.1, seed=0):
    return np.exp(np.random.default_rng(seed).normal(0, deviation, shape))


def test_periods_are_the_best_of_all_partitions():
    random = np.random.default_rng(0)
    weights, values = random.uniform(0.5, 2, (20, 7)), random.normal(size=(20, 7))

    def cost(row, is_start):
        parts = [slice(*ends) for ends in pairwise([*np.flatnonzero(is_start), 7])]
        w, v = weights[row], values[row]
        return sum(0.5 + w[p] @ (v[p] - np.average(v[p], weights=w[p])) ** 2 for p in parts)

    for row, found in enumerate(period_starts(weights, weights * values, np.full(20, 0.5))):
        assert cost(row, found) == pytest.approx(
            min(cost(row, (1, *cuts)) for cuts in product((0, 1), repeat=6))
        )


def test_a_jam_of_a_quarter_hour_survives_on_its_own_road_and_days(file):
    time, day, hour = moments(28)
    is_jam = (hour >= 8.08) & (hour < 8.33) & (day % 7 < 5) & (np.arange(8)[:, None] == 0)
    seconds = np.where(is_jam, 300, 70) * noise(is_jam.shape)
    network, report = fit(
        road(8), write(file, edge_id=np.arange(8)[:, None], time=time, travel_time_s=seconds)
    )
    means = [crossing(network, clock).mean_s for clock in ("08:04", "08:05", "08:19", "08:20")]
    assert means == pytest.approx([70, 300, 300, 70], rel=0.06)
    assert crossing(network, "08:10", day=5).mean_s == pytest.approx(70, rel=0.06)
    assert crossing(network, "08:10", edges=["1"]).mean_s == pytest.approx(70, rel=0.06)
    assert (report.averaged, report.days, report.matched) == (True, 28, seconds.size)
    assert crossing(network).observed_share == 1
    assert network.edges.sample_size.tolist() == [len(time)] * 8


def test_rare_long_delays_keep_their_length_and_chance(file):
    time, _, _ = moments(28)
    seconds = np.where(np.random.default_rng(0).random(len(time)) < 0.07, 900, 60)
    route = crossing(fit(road(), write(file, edge_id=0, time=time, travel_time_s=seconds)).network)
    assert route.mean_s == pytest.approx(seconds.mean(), rel=0.05)
    assert [route.quantiles_s[level] for level in ("0.9", "0.95")] == pytest.approx([60, 900], rel=0.03)
    assert not [s for s in route.travel_time.seconds if 150 < s < 600]


def test_the_kinds_of_day_are_learned(file):
    time, day, hour = moments(42, every_min=15)
    seconds = np.where(np.isin(day % 7, (4, 5)) | (np.abs(hour - 8) > 1), 60, 120) * noise(len(time))
    network, report = fit(road(), write(file, edge_id=0, time=time, travel_time_s=seconds))
    assert report.kinds_of_day == [["mon", "tue", "wed", "thu", "sun"], ["fri", "sat"]]
    assert [crossing(network, "08:00", day).mean_s for day in (4, 6)] == pytest.approx([60, 120], rel=0.05)


def test_many_rows_of_one_day_are_less_sure_than_as_many_over_a_month(file):
    def spread(days):
        time, _, _ = moments(days, every_min=days)
        route = crossing(
            fit(road(), write(file, edge_id=0, time=time, travel_time_s=90 * noise(1440, 0.05))).network
        )
        assert route.mean_s == pytest.approx(90, rel=0.08)
        return route.sd_s

    assert spread(1) > 1.8 * spread(30)


def test_recent_weeks_weigh_more_and_drift_widens(file):
    time, day, _ = moments(112, every_min=30)
    seconds = (60 + day / 2) * noise(len(time), 0.02)
    network, report = fit(road(), write(file, edge_id=0, time=time, travel_time_s=seconds))
    assert crossing(network).mean_s > seconds.mean() + 12
    assert crossing(network).quantiles_s["0.95"] > seconds[-48:].mean()
    assert report.drift > 0.1


@pytest.mark.parametrize("weeks", [range(4), range(0, 16, 2)])
@pytest.mark.parametrize("step", [0.0, 0.03])
def test_drift_is_told_from_noise_in_few_or_alternate_weeks(weeks, step):
    random, levels = np.random.default_rng(0), np.full((20_000, 26), np.nan)
    walks = random.normal(0, step, levels.shape).cumsum(axis=1)
    levels[:, weeks] = (walks + random.normal(0, 0.03, levels.shape))[:, weeks]
    assert edge_drift(levels) == pytest.approx(step * 4**0.5, abs=0.012)


@pytest.mark.parametrize(
    ("days", "of_days", "of_weeks", "expected"), [(700, 0.2, 0, 0), (700, 0.1, 0.2, 0.2), (4, 0.2, 0, 0.1)]
)
def test_few_days_and_drifting_weeks_leave_the_level_unsure(days, of_days, of_weeks, expected):
    random, day = np.random.default_rng(0), np.repeat(np.arange(days), 50)

    def scores():
        shared = random.normal(0, of_days**0.5, days)[day] + random.normal(0, of_weeks**0.5, days)[day // 7]
        return shared + random.normal(0, 0.8, len(day))

    a_monday = 20_878
    found = np.mean([shared_variance(scores(), a_monday + day) for _ in range(4000 // days)])
    assert found == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("factor", [0.8, 1.25])
def test_a_stretch_scales_the_deviation_and_keeps_the_mean(factor):
    times = 60 * np.sort(noise((2, 500), np.array([[0.05], [0.6]])))
    atoms = Atoms(np.array([0, 500, 1000]), times.ravel(), np.full(1000, 1 / 500))
    stretched = atoms.stretched(factor).values.reshape(2, -1)
    assert stretched.mean(axis=1) == pytest.approx(times.mean(axis=1))
    assert stretched.std(axis=1) == pytest.approx(factor * times.std(axis=1), rel=0.02)


def test_promises_hold_in_a_rush_hour_that_is_more_correlated_than_the_day(file):
    def trips(seed):
        random = np.random.default_rng(seed)
        hour = random.choice([8, 11, 13, 15], (4000, 1))
        correlation, typical_s = np.where(hour == 8, 0.5, 0.2), np.where(hour == 8, 120, 60)
        shared, own = random.normal(size=(4000, 1)), random.normal(size=(4000, 8))
        seconds = typical_s * np.exp(0.25 * (correlation**0.5 * shared + (1 - correlation) ** 0.5 * own))
        start_s = random.choice(np.r_[0:5, 7:12, 14:19], (4000, 1)) * 86_400 + hour * 3600 + 61
        return hour[:, 0], start_s + seconds.cumsum(axis=1) - seconds, seconds

    _, entry_s, seconds = trips(seed=1)
    time, trip = np.datetime64(MONDAY, "s") + entry_s.astype(int), np.arange(4000)[:, None]
    write(file, edge_id=np.arange(8), time=time, travel_time_s=seconds, trip_id=trip)
    network = fit(road(8), file).network
    hour, _, seconds = trips(seed=2)
    for start in (8, 13):
        promised_s = crossing(network, f"{start:02}:01", edges="01234567").quantiles_s["0.9"]
        assert (seconds[hour == start].sum(axis=1) <= promised_s).mean() == pytest.approx(0.9, abs=0.025)


def test_a_refit_remembers_and_counts_no_day_twice(file):
    def fitted(network, first_day, typical_s):
        time, _, hour = moments(28, every_min=15, first_day=first_day)
        seen = (hour < 12) | (first_day == 0)
        seconds = typical_s * np.where(hour >= 18, 2, 1) * noise(len(time), 0.03)
        return fit(network, write(file, edge_id=0, time=time[seen], travel_time_s=seconds[seen])).network

    first = fitted(road(), 0, 100)
    second = fitted(first, 28, 120)
    assert 110 < crossing(second, "09:00").mean_s < 118
    assert crossing(second, "20:00").mean_s == pytest.approx(200, rel=0.05)
    assert second.edges.sample_size[0] == 28 * (96 + 48)
    assert to_definition(fitted(first, 0, 100)) == to_definition(first)


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, 0.45])
def test_promises_come_true_on_other_trips(file, correlation):
    network, report = fit(road(12), write_trips(file, 12, 3000, correlation, seed=1))
    assert network.correlation == pytest.approx(correlation, abs=0.05)
    assert (report.correlation_source, report.averaged) == ("trips", False)
    own, independent, mean = backtest(network, write_trips(file, 12, 1500, correlation, seed=2)).scores
    for promise in own.promises[-4:-1]:
        assert promise.met == pytest.approx(promise.confidence, abs=0.025)
        assert promise.met_low < promise.met < promise.met_high < promise.met_low + 0.08
    assert mean.promises[-3].met == pytest.approx(0.53, abs=0.07)
    if correlation:
        assert independent.promises[-3].met < 0.83
        assert own.pinball_loss_s < independent.pinball_loss_s < mean.pinball_loss_s


@pytest.mark.slow
def test_without_trips_the_correlation_comes_from_readings_along_routes(file):
    time, _, _ = moments(28)
    shared = np.repeat(noise(len(time) // 24, 0.2 * 0.4**0.5, seed=1), 24)
    seconds = 60 * shared * noise((15, len(time)), 0.2 * 0.6**0.5)
    network, report = fit(
        road(15), write(file, edge_id=np.arange(15)[:, None], time=time, travel_time_s=seconds)
    )
    assert report.correlation_source == "routes"
    assert network.correlation == pytest.approx(0.4, abs=0.08)
    tested = backtest(network, file, max_journeys=200)
    assert (tested.journey_source, tested.journeys) == ("routes", 200)
    assert "flatter" in tested.notes[-1]


def test_a_back_test_counts_as_by_hand(file):
    network = read_definition({"edges": [edge("ab", pmf({60: 0.85, 100: 0.15})), edge("bc", 40)]})
    time, _, _ = moments(4, every_min=1440)
    times, seconds = time[:, None] + [0, 60], [[50, 40], [60, 40], [90, 40], [120, 40]]
    write(file, edge_id=["ab", "bc"], time=times, travel_time_s=seconds, trip_id="daily")
    own, _, mean = backtest(network, file).scores
    eighty, ninety = own.promises[-4:-2]
    assert (eighty.met, ninety.met, eighty.mean_promise_s, mean.promises[0].mean_promise_s) == (
        0.5,
        0.75,
        100,
        106,
    )
    assert eighty.pinball_loss_s == pytest.approx((0.2 * 10 + 0.8 * 30 + 0.8 * 60) / 4)


def test_unobserved_edges_keep_their_model(file):
    peak = [period("00:00", 30), period("11:00", {"kind": "gamma", "mean_s": 90, "sd_s": 20})]
    roads = [edge("ab", 10), edge("bc", 500), edge("cd", peak), edge("de", length_m=3000, speed_kph=50)]
    parent = read_definition({"edges": roads})
    time, _, _ = moments(14)
    seconds = 60 * noise((2, len(time)))
    network = fit(parent, write(file, edge_id=[["ab"], ["bc"]], time=time, travel_time_s=seconds)).network
    assert network.correlation < 0.1
    for name in ("cd", "de"):
        before, after = (crossing(version, edges=[name]) for version in (parent, network))
        assert (after.mean_s, after.sd_s) == pytest.approx((before.mean_s, before.sd_s), rel=1e-3)
        assert after.observed_share == 0
    assert crossing(network, edges=["ab", "bc"]).mean_s == pytest.approx(120, rel=0.03)


def test_named_regimes_stay_while_unobserved_edges_need_them(file):
    regimes = [{"name": "dry", "probability": 0.8}, {"name": "storm", "probability": 0.2}]
    stormy = [period("00:00", 60), period("00:00", 160, regime="storm")]
    parent = read_definition({"edges": [edge("ab", stormy), edge("bc", stormy)], "regimes": regimes})
    time, _, _ = moments(3)
    network, report = fit(parent, write(file, edge_id="ab", time=time, travel_time_s=70))
    assert crossing(network, edges=["bc"]).mean_s == pytest.approx(80)
    assert "named regimes" in report.notes[-1]
    assert fit(parent, write(file, edge_id=[["ab"], ["bc"]], time=time, travel_time_s=70)).network.correlation


def test_a_fit_exports_unchanged_whatever_the_size_of_chunks(file, monkeypatch):
    network = fit(road(6), write_trips(file, 6, 400, 0.3, seed=0)).network
    exported = to_definition(network)
    again = read_definition(exported)
    assert to_definition(again) == exported
    query = {"origin": 0, "destination": 6, "depart_at": "2027-03-02T08:00", "confidence": 0.9}
    assert Router(again).route(query) == Router(network).route(query)
    monkeypatch.setattr(readings, "_CHUNK_ROWS", 500)
    edges = list("012345")
    chunked, whole = (crossing(version, edges=edges) for version in (fit(road(6), file).network, network))
    assert (chunked.mean_s, chunked.sd_s) == pytest.approx((whole.mean_s, whole.sd_s), rel=1e-4)


def test_a_single_reading_moves_an_edge_part_of_the_way(file):
    network, report = fit(road(), write(file, edge_id=[0], time="2027-03-01 12:01:17", travel_time_s=200))
    assert 100 < crossing(network).mean_s < 210
    assert crossing(network).sd_s > 20
    assert (network.correlation, report.correlation_source) == (0.2, "default")


def test_holidays_do_not_shorten_an_ordinary_rush_hour(file):
    time, day, hour = moments(28)
    is_rush = (day % 7 < 5) & (np.abs(hour - 8) < 1) & ~np.isin(day, (4, 14, 15))
    seconds = np.where(is_rush, 120, 60) * noise(len(time))
    network, report = fit(road(), write(file, edge_id=0, time=time, travel_time_s=seconds))
    assert [holiday.day for holiday in report.holidays] == [5, 15, 16]
    assert crossing(network, "08:00").mean_s == pytest.approx(120, rel=0.02)
