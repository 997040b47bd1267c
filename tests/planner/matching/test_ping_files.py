"""Files of pings: their formats, their faults, and the stream of trips."""

import gzip
from functools import partial
from zipfile import ZipFile

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

from planner import match
from planner.errors import InvalidInputError, TooLargeError
from planner.matching import stream
from planner.matching.reports import MatchReport
from planner.matching.trips import End, Trips
from planner.readers.pings import store
from planner.readers.pings.reader import holds_pings
from planner.readers.tables import csv_files
from tests.support.drives import ELL, STRAIGHT, as_csv, as_gpx, drive, edges_along, grid_router, random_walk

DRIVES = {"007": drive(ELL), "van 2": drive(STRAIGHT)}
PATHS = [edges_along(ELL), edges_along(STRAIGHT)]


@pytest.fixture(scope="module")
def town():
    return grid_router(timezone="Europe/Lisbon")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="pings.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def test_every_format_gives_the_same_trips(town, saved, tmp_path):
    table, gpx = saved(as_csv(DRIVES)), as_gpx(DRIVES)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(table), tmp_path / "pings.parquet")
    with ZipFile(tmp_path / "pings.zip", "w") as archive:
        archive.write(table, "pings.csv")
    renamed = as_csv(DRIVES).replace("trip_id,time,lon,lat", "Trip ID,Timestamp,Longitude,Latitude")
    files = [table, tmp_path / "pings.parquet", tmp_path / "pings.zip", saved(renamed, "renamed.csv")]
    files += [saved(gpx, "a.gpx"), saved(gzip.compress(gpx.encode()), "b"), saved(gpx.encode("utf-16"), "c")]
    for file in files:
        trips = match(town, file).trips
        assert [(trip.edges, trip.duration_s) for trip in trips] == list(zip(PATHS, [100, 120], strict=True))
        assert holds_pings(file)
    assert [trip.trip_id for trip in match(town, table).trips] == list(DRIVES)
    assert [trip.trip_id for trip in match(town, files[4]).trips] == ["a.gpx 1 007", "a.gpx 2 van 2"]


def test_a_table_that_names_its_roads_is_not_pings(saved):
    assert not holds_pings(saved("edge_id,time,lon,lat,speed_kph\nab,2027-03-02T08:00,1,2,30\n"))
    assert not holds_pings(saved("link,time,lon,lat\nab,2027-03-02T08:00,1,2\n"), {"edge_id": "link"})
    assert holds_pings(saved("time,x,y\n2027-03-02T08:00,1,2\n"), {"lon": "x", "lat": "y"})


def test_row_order_batches_and_cores_make_no_difference(town, saved, monkeypatch):
    rng = np.random.default_rng(3)
    drives = {n: drive(random_walk(rng, 10), 10, 3 + n, [(700, 20 * n, 0)], seed=n) for n in range(20)}
    header, *rows = as_csv(drives, "vehicle_id").splitlines()
    expected = match(town, saved("\n".join([header, *rows])))
    assert expected.report.cuts["stop"] >= 10

    monkeypatch.setattr(csv_files, "_BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(store, "_BLOCK_PINGS", 100)
    monkeypatch.setattr(stream, "_BATCH_PINGS", 90)
    parts = np.array_split(rng.permutation(rows), 2)
    files = [saved("\n".join([header, *part]), f"{number}.csv") for number, part in enumerate(parts)]
    shares = []
    reply = match(town, files, lambda *told: shares.append(told), partial(stream.on_threads, threads=3))
    assert sorted(reply.trips, key=lambda trip: int(trip.vehicle_id)) == expected.trips
    assert reply.report.matched == expected.report.matched
    matching = [share for stage, share in shares if stage == "matching"]
    assert len(matching) > 5 and matching == sorted(matching) and matching[-1] == 1


def test_the_arrays_say_how_each_trip_begins_and_ends(town, saved):
    table = as_csv({"whole": drive(ELL), "cut": drive(STRAIGHT, waits=[(700, 300, 0)])})
    for column, outer in (("trip_id", End.GIVEN), ("vehicle_id", End.OPEN)):
        (trips,) = stream.match_pings(town.topology, saved(table.replace("trip_id", column)), MatchReport())
        assert trips.trace.tolist() == [0, 1, 1]
        assert (trips.start.tolist(), trips.end.tolist()) == (
            [outer, outer, End.STOP],
            [outer, End.STOP, outer],
        )
    mixed = Trips.join([trips.take(np.array([2])), trips.take(np.array([1, 0]))])
    assert mixed.across(mixed.along(np.full(len(mixed.edge), 200.0))) == pytest.approx(
        [600, 600, 1000], abs=20
    )


def test_bad_rows_are_counted_and_named(town, saved):
    bad = [
        "007,yesterday,0,0",
        "007,2027-03-02T09:00Z,0,91",
        ",2027-03-02T09:00Z,0,0",
        "007,2027-10-31T01:30,0,0",
    ]
    report = match(town, saved(as_csv(DRIVES) + "\n".join(bad))).report
    assert (report.pings, report.matched, report.rejected["unreadable"]) == (50, 46, 4)
    assert [fault.line for fault in report.examples] == [48, 49, 50, 51]
    for fault, words in zip(report.examples, ["'yesterday'", "'91'", "neither", "occurs twice"], strict=True):
        assert words in fault.reason


def test_a_table_s_bare_times_are_local_and_those_of_gpx_are_utc(town, saved):
    def in_summer(text):
        return text.replace("2027-03-02", "2027-07-02").replace("+00:00", "")

    for text, hour in ((as_csv(DRIVES), "08"), (as_gpx(DRIVES), "09")):
        departure = match(town, saved(in_summer(text))).trips[0].depart_at
        assert departure.isoformat() == f"2027-07-02T{hour}:00:00+01:00"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("trip_id,time,lon\n1,2027-03-02T08:00,0\n", "time, lon and lat"),
        ("trip_id,time,lon,lat\n", "no trip could be matched"),
        ("trip_id,time,lon,lat\n1,2027-03-02T08:00,50,50\n", "1 off_map; the map spans"),
        (as_gpx(DRIVES)[:-30], "not valid GPX"),
        ('<gpx><wpt lat="0" lon="0"/></gpx>', "no track points"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "entities"),
        (gzip.compress(as_gpx(DRIVES).encode())[:-40], "damaged"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "gzip",
)
def test_a_file_that_gives_no_trip_is_refused(town, saved, content, words):
    with pytest.raises(InvalidInputError, match=words):
        match(town, saved(content))


def test_a_zip_file_may_hold_gpx_files(town, tmp_path):
    with ZipFile(path := tmp_path / "tracks.zip", "w") as archive:
        for number, (name, pings) in enumerate(DRIVES.items()):
            archive.writestr(f"tracks/{number}.GPX", as_gpx({name: pings}))
    assert [trip.edges for trip in match(town, path).trips] == PATHS


@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_TRACES", "1 trips"), ("MAX_TRACE_PINGS", "has over 1 pings")]
)
def test_too_many_traces_or_too_long_a_one_is_refused(town, saved, monkeypatch, limit, words):
    monkeypatch.setattr(store, limit, 1)
    with pytest.raises(TooLargeError, match=words):
        match(town, saved(as_csv(DRIVES)))


def test_an_endless_tag_is_refused_before_it_fills_memory(town, saved):
    with pytest.raises(InvalidInputError, match="over 16 MB long"):
        match(town, saved(gzip.compress(b'<gpx><trk name="' + b"x" * (30 << 20), 1)))
