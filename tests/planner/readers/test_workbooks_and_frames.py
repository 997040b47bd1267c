"""A workbook or a DataFrame gives what the same table gives as CSV."""

import re
from datetime import datetime, timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from planner import backtest, fit, match
from planner.demo import demo_city
from planner.errors import InvalidInputError, PlannerError
from planner.export import to_definition
from planner.readers.tables.table import Table
from tests.support.observing import MONDAY, road, write_trips

COLUMNS = ["id", "time", "seconds"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def read(source):
    [rows] = Table(source, COLUMNS).batches()
    return rows.lines.tolist(), rows.text("id"), rows.instants("time").iso(), rows.numbers("seconds").tolist()


def test_a_workbook_s_cells_keep_their_meaning_and_its_rows_their_numbers(tmp_path):
    rows = [
        [],
        [None, "March\nreadings"],
        [None, "Id", "Time", "Seconds"],
        [None, "007", MONDAY, 1.234],
        [],
        [None, 12, MONDAY + timedelta(hours=8, milliseconds=-3), 1234],
        [None, 'a,"b', "2027-03-01 09:00", "#N/A"],
    ]
    lines, ids, times, seconds = read(workbook(tmp_path / "upload", Notes=[["See the id"]], Data=rows))
    assert (lines, ids) == ([4, 6, 7], ["007", "12", 'a,"b'])
    assert times == ["2027-03-01T00:00:00", "2027-03-01T08:00:00", "2027-03-01T09:00:00"]
    np.testing.assert_equal(seconds, [1.234, 1234, np.nan])


def test_two_sheets_of_the_same_kind_are_not_chosen_between(tmp_path):
    rows = [COLUMNS, ["a", MONDAY, 1]]
    with pytest.raises(InvalidInputError, match="'March' and 'April' have the same columns"):
        read(workbook(tmp_path / "t.xlsx", March=rows, April=rows))


@pytest.mark.parametrize("stray", ["Z1000000", "XFD1048576"])
def test_a_sheet_that_spans_too_many_cells_is_refused(tmp_path, stray):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[stray] = "id", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(PlannerError, match=r"20,000,000 cells|Cell limit"):
        read(tmp_path / "t.xlsx")


def edited(path, change):
    with ZipFile(path) as old, ZipFile(path.with_name("edited"), "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
    return path.with_name("edited")


def test_a_workbook_cannot_bring_in_another_file(tmp_path):
    (tmp_path / "private").write_text("leaked")
    entity = f'<!DOCTYPE w [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'.encode()
    path = workbook(tmp_path / "t.xlsx", Data=[COLUMNS, [1, MONDAY, 5]])

    def cite(xml):
        xml, count = re.subn(rb'<c r="A2".*?</c>', b'<c r="A2" t="inlineStr"><is><t>&x;</t></is></c>', xml)
        assert count
        return entity + xml[xml.index(b"<worksheet") :]

    with pytest.raises(InvalidInputError, match="cannot be read") as refusal:
        read(edited(path, cite))
    assert "leaked" not in str(refusal.value)


def test_a_frame_may_have_an_index_durations_and_mixed_cells():
    times = pd.DatetimeIndex(["2027-03-01 08:00", "2027-03-01 09:00", None], name="time", tz="Europe/Berlin")
    columns = {"id": ["007", 2**53 + 1, None], "seconds": pd.to_timedelta([1.5, 90, 1], "s"), 0: object()}
    assert read(pd.DataFrame(columns, index=times)) == (
        [1, 2, 3],
        ["007", "9007199254740993", None],
        ["2027-03-01T07:00:00+00:00", "2027-03-01T08:00:00+00:00", None],
        [1.5, 90, 1],
    )


@pytest.mark.parametrize("kind", ["pandas", "categories", "arrow", "halves", "xlsx"])
def test_a_fit_is_the_same_from_any_kind_of_table(tmp_path, kind):
    path = write_trips(tmp_path / "trips.csv", 3, 200, 0.3, seed=1)
    frame = pd.read_csv(path, parse_dates=["time"])
    frame.to_excel(tmp_path / "trips.xlsx")
    source = {
        "pandas": frame,
        "categories": frame.astype({"edge_id": "category", "trip_id": "Int64"}),
        "arrow": pa.table(frame),
        "halves": [frame[:300], frame[300:]],
        "xlsx": tmp_path / "trips.xlsx",
    }[kind]
    fitted = fit(road(3), source).network
    assert to_definition(fitted) == to_definition(fit(road(3), path).network)
    assert backtest(fitted, source, max_journeys=20).scores == backtest(fitted, path, max_journeys=20).scores


def test_pings_are_matched_from_a_frame_or_a_projected_geoframe():
    city, start = demo_city(), datetime.fromisoformat("2027-03-02T08:00")
    points = [
        {"lon": -30.0, "lat": 39.99 + i / 1000, "time": start + timedelta(seconds=15 * i)} for i in range(6)
    ]
    frame, [expected] = pd.DataFrame(points), match(city, points).trips
    placed = gpd.GeoDataFrame(frame[["time"]], geometry=gpd.points_from_xy(frame.lon, frame.lat), crs=4326)
    for pings in (frame, placed.to_crs(3857)):
        assert [trip.edges for trip in match(city, pings, stop_s=np.int64(200)).trips] == [expected.edges]


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_duration_in_parquet_is_read_in_seconds(tmp_path, unit):
    frame = pd.DataFrame({"travel_time_s": pd.to_timedelta([5, 90], "s").as_unit(unit)})
    frame.to_parquet(path := tmp_path / "times.parquet")
    assert next(Table(path, frame.columns).batches()).numbers("travel_time_s").tolist() == [5, 90]
