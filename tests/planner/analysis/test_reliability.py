"""Reliability reports, against the regulation's text and trips driven one at a time."""

import csv
from datetime import date, datetime, timedelta
from statistics import mean

import numpy as np
import pandas as pd
import pytest

from planner import read_definition, read_network, reliability
from planner.errors import InvalidInputError
from planner.readers.observations import readings
from tests.support import regulation
from tests.support.observing import MONDAY, road


def assert_follows_the_regulation(report, rows):
    expected = regulation.metrics(rows)
    assert {edge.edge_id for edge in report.edges} == set(expected)
    for edge in report.edges:
        for measure, by_period in expected[edge.edge_id].items():
            assert {p.period: getattr(p, measure) for p in edge.periods if getattr(p, measure)} == by_period
            assert getattr(edge, measure) == max(by_period.values(), default=None)


def table(rows):
    return pd.DataFrame(rows, columns=["edge_id", "time", "travel_time_s"])


def random_rows(seed, count, days=21, first=MONDAY):
    random = np.random.default_rng(seed)
    columns = (
        random.integers(3, size=count),
        random.integers(days * 86_400, size=count),
        random.gamma(2, 20, count),
    )
    return [
        (str(edge), first + timedelta(seconds=int(at_s)), f"{30 + seconds:.1f}")
        for edge, at_s, seconds in zip(*columns, strict=True)
    ]


@pytest.mark.parametrize(("seed", "count"), [(0, 7), (1, 60), (2, 900), (3, 15_000)])
def test_irregular_readings_follow_the_regulation(seed, count, monkeypatch):
    monkeypatch.setattr(readings, "_CHUNK_ROWS", 100)
    monkeypatch.setattr(readings, "_MAX_CHUNK_ROWS", 200)  # past which a fit would take a sample
    rows = random_rows(seed, count)
    halves = [table(rows[: count // 2]), table(rows[count // 2 :])]
    assert_follows_the_regulation(reliability(road(3), halves), rows)


def test_npmrds_files_follow_the_regulation(shared):
    network = read_network(shared("data/samples/npmrds-tmc-identification.csv"))
    with (path := shared("data/samples/npmrds-readings.csv")).open() as file:
        rows = [
            (tmc, datetime.fromisoformat(at[:19]), seconds) for tmc, at, seconds in list(csv.reader(file))[1:]
        ]
    report = reliability(network, path)
    assert (report.matched, len(report.edges)) == (len(rows), 10)
    assert_follows_the_regulation(report, rows)


def test_real_readings_in_utc_follow_the_regulation_by_the_local_clock(shared):
    network = read_network(shared("data/aarhus/network.json"))
    chosen = [("edge_id", "in", network.edges.ids[::90])]
    frame = pd.read_parquet(shared("data/aarhus/observations.parquet"), filters=chosen)
    local = frame.time.dt.tz_convert("Europe/Copenhagen")
    report = reliability(network, frame)
    assert report.matched == len(frame) > 50_000
    assert_follows_the_regulation(
        report, zip(frame.edge_id, local, frame.travel_time_s.astype(str), strict=True)
    )


def test_a_worked_example_with_halves_and_the_threshold():
    def mornings(edge, times):
        return [(edge, MONDAY + timedelta(hours=6, minutes=15 * i), s) for i, s in enumerate(times)]

    edges = [
        {"id": name, "from": "a", "to": "b", "length_m": m, "speed_kph": 50}
        for name, m in (("x", 3000), ("y", 1000))
    ]
    # Of five, the ranks are 3, 4 and 5. 199.5 s is 200 s, and 201 / 200 is 1.01.
    rows = mornings("x", [150, 160, 199.5, 201, 400]) + mornings("y", [90, 95, 100, 150, 300])
    report = reliability(read_definition({"edges": edges}), table(rows))
    assert [(e.lottr, e.tttr, e.is_reliable) for e in report.edges] == [(1.01, 2, True), (1.5, 3, False)]
    assert (report.reliable_share, report.tttr_index) == (0.75, 2.25)
    assert "fewer than 20 means" in report.notes[0]


def full_grid(seed, days=14, every_min=15):
    random = np.random.default_rng(seed)
    times = [MONDAY + timedelta(minutes=minute) for minute in range(0, days * 1440, every_min)]
    return {(str(edge), time): round(400 + random.gamma(2, 150)) for edge in range(3) for time in times}


@pytest.mark.parametrize("every_min", [15, 60])
def test_a_corridor_s_trips_meet_each_edge_when_they_get_there(every_min):
    grid, hours = full_grid(4, every_min=every_min), {}
    for start in sorted({time for _, time in grid}):
        now = start
        for edge in "012":
            key = (edge, now.replace(minute=now.minute // every_min * every_min, second=0))
            now = now + timedelta(seconds=grid[key]) if key in grid else None
            if not now:
                break
        else:
            days = "weekends" if start.weekday() > 4 else "weekdays"
            hours.setdefault((days, start.hour), []).append((now - start).total_seconds())
    rows = table([(*key, seconds) for key, seconds in grid.items()])
    report = reliability(road(3), rows, corridor=["0", "1", "2"], min_coverage=1)
    free_flow_s = sum(
        regulation.percentile([grid[key] for key in grid if key[0] == edge], 15) for edge in "012"
    )
    assert (report.free_flow_s, len(report.corridor)) == (free_flow_s, 48)
    for hour in report.corridor:
        trips = hours[hour.days, hour.hour]
        p95_s = regulation.percentile(trips, 95)
        assert (hour.count, hour.p95_s) == (len(trips), p95_s)
        assert hour.planning_time_index == pytest.approx(p95_s / free_flow_s, abs=6e-4)
        assert hour.buffer_index == pytest.approx((p95_s - mean(trips)) / mean(trips), abs=6e-4)


def test_a_missing_edge_is_as_slow_as_the_rest_of_its_trip():
    usual = [(str(edge), MONDAY + timedelta(hours=hour), 60) for edge in range(5) for hour in (1, 2, 3)]
    jam = [(str(edge), MONDAY + timedelta(hours=8), 120) for edge in range(4)]
    thin = [(str(edge), MONDAY + timedelta(hours=9), 120) for edge in range(3)]
    report = reliability(road(5), table(usual + jam + thin), corridor=np.arange(5), free_flow_s=200)
    assert {hour.hour: hour.planning_time_index for hour in report.corridor} == {1: 1.5, 2: 1.5, 3: 1.5, 8: 3}
    assert "1 of 4 trips" in report.notes[-1]


def test_before_and_after_equal_reports_of_their_own_days():
    rows, days = random_rows(5, 9000), {"before_until": "2027-03-07", "after_from": date(2027, 3, 15)}
    report = reliability(road(3), table(rows), corridor=["0"], **days)
    assert_follows_the_regulation(report.before, [row for row in rows if row[1].day <= 7])
    assert_follows_the_regulation(report.after, [row for row in rows if row[1].day >= 15])
    alone = reliability(
        road(3), table(rows), corridor=["0"], first_day="2027-03-15", free_flow_s=report.free_flow_s
    )
    assert (alone.edges, alone.corridor, alone.days) == (report.after.edges, report.after.corridor, 7)
    for change, old, new in zip(report.changes, report.before.edges, report.after.edges, strict=True):
        assert change.lottr_change == pytest.approx(new.lottr - old.lottr)
    change, old, new = report.corridor_changes[8], report.before.corridor[8], report.after.corridor[8]
    assert change.buffer_index_change == pytest.approx(new.buffer_index - old.buffer_index)


def test_a_period_that_was_observed_on_one_side_only_is_no_change():
    def day(number, hour, times):
        return [("0", MONDAY + timedelta(number, hours=hour, minutes=15 * i), s) for i, s in enumerate(times)]

    rows = day(0, 7, [60, 66]) + day(1, 7, [60, 66]) + day(1, 17, [60, 200])
    report = reliability(road(), table(rows), after_from="2027-03-02")
    assert report.after.edges[0].lottr == 3.33
    assert (report.changes[0].lottr_change, report.changes[0].mean_s_change) == (0, 0)


def test_uber_s_means_are_used_without_their_deviations():
    edge = {"from": 1, "to": 2, "length_m": 1000, "speed_kph": 50, "osm_way": 9, "osm_nodes": [1, 2]}
    ids = {"osm_way_id": 9, "osm_start_node_id": 1, "osm_end_node_id": 2, "year": 2027}
    speeds = pd.DataFrame(ids | {"speed_kph_mean": [36, 36, 18, 36], "speed_kph_stddev": 15})
    network = read_definition({"edges": [edge]})
    report = reliability(network, speeds.assign(month=3, day=1, hour=[6, 7, 8, 9]))
    assert (report.edges[0].periods[0].p50_s, report.edges[0].lottr) == (100, 2)
    assert "60 minutes apart" in report.notes[-1]
    with pytest.raises(InvalidInputError, match="hourly file"):
        reliability(network, speeds.assign(quarter=1, hour_of_day=8))


def test_pings_give_the_times_that_were_driven():
    nodes = [{"id": i, "lon": 10, "lat": 50 + i / 100} for i in range(4)]
    edges = [{"id": f"e{i}", "from": i, "to": i + 1, "length_m": 1112, "speed_kph": 50} for i in range(3)]
    network = read_definition({"nodes": nodes, "edges": edges, "timezone": "Asia/Tokyo"})
    pings = [
        (day, MONDAY + timedelta(day, hours=7, seconds=at_s), 10, 50 + at_s / edge_s / 100)
        for day, edge_s in enumerate([100, 100, 100, 160, 200])
        for at_s in range(10, 3 * edge_s, 20)
    ]
    report = reliability(network, pd.DataFrame(pings, columns=["trip_id", "time", "lon", "lat"]))
    [middle] = [edge for edge in report.edges if edge.edge_id == "e1"]
    assert [period.period for period in middle.periods] == ["am_peak"]
    assert (middle.lottr, middle.tttr) == pytest.approx((1.6, 2), abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corridor": ["0", "x"]}, r"corridor\[1\]: the network has no edge 'x'"),
        ({"corridor": ["0", "1", "2"]}, "lower min_coverage"),
        ({"after_from": "2028-01-01"}, "no observations from 2028-01-01; its days are from 2027-03-01"),
        ({"before_until": "2027-03-02"}, "give a later day as after_from"),
        ({"after_from": 20270302}, "after_from"),
    ],
)
def test_a_question_that_the_data_cannot_answer_is_refused(options, message):
    with pytest.raises(InvalidInputError, match=message):
        reliability(road(3), table([("0", MONDAY, 60)]), **options)
