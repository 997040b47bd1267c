from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from planner import Router, feed, read_definition
from planner.errors import InvalidInputError
from planner.feeding.documents import Reading, read_documents
from planner.feeding.files import read_readings
from planner.fitting.options import IntakeOptions
from planner.graph.topology import Topology
from planner.readers.files import read_network
from tests.support.drives import ELL, START_S, STRAIGHT, as_csv, degrees, drive, edges_along, grid
from tests.support.observing import road

NOW = datetime.fromtimestamp(START_S, UTC) + timedelta(hours=1)


def from_text(tmp_path, topology, text, **given):
    (path := tmp_path / "sent.csv").write_text(text)
    return read_readings(topology, path, **{"now": NOW} | given)


def test_each_document_is_accepted_or_rejected_alone():
    def reading(edge_id=0, time="2027-03-02T09:30", **measure):
        return Reading(edge_id=edge_id, time=time, **measure or {"travel_time_s": 90})

    sent = [
        reading(),
        reading(1, "2027-03-02T08:00Z", speed_kph=30),
        reading("nowhere"),
        reading(time="2027-03-02T10:01"),  # within the skew of clocks
        reading(time="2027-03-02T10:05"),
        reading(speed_kph=900),
        reading(travel_time_s=-1),
        reading(time="2026-10-25T02:30"),
        reading(time="2026-10-25T02:30+01:00"),
    ]
    records, report = read_documents(road(2, timezone="Europe/Copenhagen"), sent, NOW)
    repeated_hour_s = datetime(2026, 10, 25, 1, 30, tzinfo=UTC).timestamp()
    assert records.tolist() == [
        (0, 90, repeated_hour_s, -1),
        (1, 120, START_S, -1),
        (0, 90, START_S + 1800, -1),
        (0, 90, START_S + 3660, -1),
    ]
    assert (report.accepted, report.unmatched, report.rejected) == (4, 1, 4)
    causes = {5: "future", 6: "speed_kph '900' gives an impossible", 7: "above 0", 8: "occurs twice"}
    assert [causes[fault.line] in fault.reason for fault in report.rejected_examples] == [True] * 4


def test_a_file_of_which_no_row_can_be_used_is_refused(tmp_path):
    topology = Topology(road())
    with pytest.raises(InvalidInputError, match=r"line 2: its time is in the future"):
        from_text(tmp_path, topology, "edge_id,time,speed_kph\n0,2027-03-03T08:00,30\n")
    assert from_text(tmp_path, topology, "edge_id,time,speed_kph\n").report.rows == 0


def test_osrm_speeds_are_stamped_and_a_zero_closes_the_road_until_the_next_file(tmp_path):
    nodes = "".join(f'<node id="{n}" lon="{n / 100}" lat="0"/>' for n in (1, 2))
    way = '<way id="7"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way>'
    (path := tmp_path / "map.osm").write_text(f'<osm version="0.6">{nodes}{way}</osm>')
    topology, options = Topology(read_network(path)), IntakeOptions(time="2027-03-02T08:00Z")
    taken = from_text(tmp_path, topology, "1,2,20\n2,1,0\n", options=options)
    [(edge, seconds, time_s, _)] = taken.readings.tolist()
    assert (topology.network.edges.ids[edge], time_s) == ("7:1-2", START_S)
    assert seconds == pytest.approx(1112 / 20 * 3.6, rel=0.01)
    assert from_text(tmp_path, topology, "1,2,20\n").readings["time_s"] == [NOW.timestamp()]

    router, trip = Router(topology.network), {"edges": ["7:2-1"], "depart_at": "2026-03-03T08:05Z"}
    for text, minutes in (("1,2,20\n", 3), ("2,1,0\n", 238), ("1,2,20\n", 3)):
        (path := tmp_path / "speeds.csv").write_text(text)
        router = feed(router, path, time="2026-03-03T08:00Z").router
        assert router.evaluate(trip).mean_s / 60 == pytest.approx(minutes, abs=1)


@pytest.fixture(scope="module")
def town():
    return Topology(read_definition(grid()))


def times_by_edge(topology, records):
    return {topology.network.edges.ids[edge]: seconds for edge, seconds, *_ in records.tolist()}


def test_pings_give_each_edge_its_time_and_a_queue_falls_on_its_own(tmp_path, town):
    rows = drive(STRAIGHT, every_s=10, noise_m=1, waits=[(620, 100, 160)])
    taken = from_text(tmp_path, town, as_csv({"van": rows}, "vehicle_id"))
    times, edges = times_by_edge(town, taken.readings), edges_along(STRAIGHT)
    assert times[edges[1]] == pytest.approx(20, abs=2)
    assert times[edges[3]] > 80
    assert sum(times[edge] for edge in edges[1:-1]) == pytest.approx(5 * 20 + 100 - 16, abs=4)
    entered = dict(zip(times, taken.readings["time_s"] - START_S, strict=True))
    assert entered[edges[2]] == pytest.approx(30, abs=2)
    assert len(set(taken.readings["trip"])) == 1


def test_turn_delays_are_not_put_on_the_edges(tmp_path):
    before, after = edges_along(ELL)[2:4]
    delayed = Topology(read_definition(grid(turn_delays=[{"edges": [before, after], "seconds": 30}])))
    rows = drive(ELL, every_s=200, noise_m=0, waits=[(590, 30, 0)])
    rows = np.insert(rows, 1, [500, 0, 40], axis=0)
    times = times_by_edge(delayed, from_text(tmp_path, delayed, as_csv({"van": rows}, "vehicle_id")).readings)
    assert times[after] == pytest.approx(20, abs=1)


def test_a_trace_continues_across_uploads_and_repeats_add_nothing(tmp_path, town):
    rows, earlier, times = drive(STRAIGHT, every_s=30, noise_m=1), [], []
    for sent in (rows[:1], rows[1:2], rows[1:2], rows[:3], rows[3:]):
        pings = pa.concat_tables(earlier) if earlier else None
        taken = from_text(tmp_path, town, as_csv({"van": sent}, "vehicle_id"), earlier_pings=pings)
        assert (taken.report.matched, taken.report.rejected) == (len(sent), 0)
        earlier.append(taken.recorded)
        times.append(times_by_edge(town, taken.readings))
    assert [bool(some) for some in times] == [False, True, False, True, True]
    assert {edge for some in times for edge in some} >= set(edges_along(STRAIGHT)[1:-1])
    assert [seconds for some in times for seconds in some.values()] == pytest.approx(
        [20] * sum(map(len, times)), abs=1
    )
    assert sum(map(len, earlier)) == len(rows)


def test_pings_from_the_future_are_rejected(tmp_path, town):
    text, start = as_csv({"van": drive(STRAIGHT, every_s=30)}), datetime.fromtimestamp(START_S, UTC)
    taken = from_text(tmp_path, town, text, now=start - timedelta(seconds=50))
    assert (taken.report.matched, taken.report.rejected) == (3, 2)
    assert taken.readings["time_s"].max() < START_S + 60
    with pytest.raises(InvalidInputError, match="future"):
        from_text(tmp_path, town, text, now=start - timedelta(hours=1))


def test_a_trip_known_by_its_ends_is_shared_along_the_fastest_route(tmp_path, town):
    ends = ",".join(map(str, degrees([[0, 1000], [800, 1000]]).ravel()))
    header = "origin_lon,origin_lat,destination_lon,destination_lat,time,travel_time_s"
    taken = from_text(tmp_path, town, f"{header}\n{ends},2027-03-02T08:00,400\n{ends},2027-03-02T08:59,400\n")
    assert times_by_edge(town, taken.readings) == pytest.approx(
        dict.fromkeys(edges_along(STRAIGHT)[:4], 100), abs=1
    )
    assert (taken.report.matched, taken.report.rejected, len(taken.recorded)) == (1, 1, 1)
