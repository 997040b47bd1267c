import gzip
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from planner.errors import InvalidInputError, TooLargeError
from planner.readers import packing
from planner.readers.tables import csv_files
from planner.readers.tables.table import Table

KNOWN = ["edge_id", "time", "travel_time_s"]
CLEAN = "edge_id,time,travel_time_s\n007,2027-03-02 08:05:00,1234.5\nSøvej,2027-03-14 17:30:00,60\n"
EXPECTED = [("007", "2027-03-02T08:05:00", 1234.5), ("Søvej", "2027-03-14T17:30:00", 60.0)]


@pytest.fixture
def table(tmp_path):
    def write(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(path, KNOWN, **options)

    return write


def read(table):
    return [
        row
        for rows in table.batches()
        for row in zip(
            rows.text("edge_id"),
            rows.instants("time").iso(),
            rows.numbers("travel_time_s").tolist(),
            strict=True,
        )
    ]


def dated(first, second):
    return CLEAN.replace("2027-03-02 08:05:00", first).replace("2027-03-14 17:30:00", second)


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "titles": CLEAN.replace("edge_id,time,travel_time_s", "Edge ID, TIME ,Travel time (s)"),
    "title above": "Travel times, by time\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace(".5\n", ".5,,\n"),
    "day first": dated("02.03.2027 8:05", "14.03.2027 17:30"),
    "month first": dated("3/2/27 8:05 AM", "3/14/27 5:30:00 PM"),
    "month names": dated("2-Mar-2027 08:05", '"Sunday, March 14, 2027 5:30 pm"'),
    "compact": dated("20270302T080500", "202703141730"),
    "serial days": dated("46448.33680556", "46460.72916667"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(table, way):
    assert read(table(SAVED[way])) == EXPECTED


def test_one_instant_in_any_spelling_is_one_local_time(table):
    spellings = ["2027-07-01T06:00Z", "2027-07-01 01:00:00 -0500", "1814421600", "2027-07-01 08:00"]
    (rows,) = table("time\n" + "\n".join(spellings)).batches()
    local_s = rows.instants("time").local_s(ZoneInfo("Europe/Copenhagen"))
    assert local_s.tolist() == [datetime(2027, 7, 1, 8, tzinfo=UTC).timestamp()] * 4


@pytest.mark.parametrize("text", ["2027-02-30 08:00", "2027-03-02", "27-03-02 08:00", "08:00", "32400", "x"])
def test_what_is_no_instant_is_unreadable(table, text):
    (rows,) = table(f"time\n{text}\n").batches()
    assert rows.instants("time").iso() == [None]


def test_an_ambiguous_column_is_refused_until_an_option_settles_it(table):
    dates = dated("02/03/2027 08:05", "04/03/2027 17:30")
    with pytest.raises(InvalidInputError, match=r"02/03/2027.*date_order"):
        read(table(dates))
    assert read(table(dates, date_order="day_first"))[0] == EXPECTED[0]
    numbers = CLEAN.replace("1234.5", '"1,234"')
    with pytest.raises(InvalidInputError, match=r"1,234.*decimal_mark"):
        read(table(numbers))
    assert read(table(numbers, decimal_mark="point"))[0][2] == 1234


def test_lines_and_spellings_hold_across_batches(table, monkeypatch):
    monkeypatch.setattr(csv_files, "_BLOCK_CHARACTERS", 10)
    text = 'Title\nedge_id,time\n"a\nb",02/03/2027 08:05\n\nshort\nc,14/03/2027 09:00,extra\n'
    batches = list(table(text).batches())
    assert len(batches) > 1
    assert np.concatenate([rows.lines for rows in batches]).tolist() == [3, 5, 6]
    assert np.concatenate([rows.is_overlong for rows in batches]).tolist() == [False, False, True]
    assert [row[:2] for row in read(table(text))][:2] == [("a\nb", "2027-03-02T08:05:00"), ("short", None)]


def test_parquet_ids_are_text_and_columns_can_be_mapped(tmp_path):
    times = pa.array([datetime(2027, 3, 2, 8, tzinfo=UTC), None])
    columns = {"Link": [12_345_678_901.0, None], "time": times, "travel_time_s": [60, 61], "other": [1, 2]}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "table")
    table = Table(tmp_path / "table", KNOWN, {"edge_id": "link"})
    assert read(table) == [("12345678901", "2027-03-02T08:00:00+00:00", 60), (None, None, 61)]
    assert (table.unknown_columns, table.progress) == (["other"], 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 and no more", "damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
        (CLEAN.replace("1234.5", '"1234.5'), "line 2 opens a quote"),
        ("edge_id,time,Time\n", "two columns"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(table, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(table(content))


@pytest.mark.parametrize("name", ["Гибо Велити", "短喉汇爸", "Tür", "São"])
def test_short_utf8_is_not_taken_for_another_encoding(table, name):
    text = f"edge_id,time,travel_time_s\n{name},,\N{MINUS SIGN}8.61\ndepot 2,,1\n"
    assert read(table(text))[0] == (name, None, -8.61)


def test_a_compression_bomb_is_refused(table, monkeypatch):
    monkeypatch.setattr(packing, "_ALWAYS_ALLOWED_BYTES", 1000)
    with pytest.raises(TooLargeError, match="unpacks"):
        read(table(gzip.compress(b"edge_id\n" + b"aaaaaaa\n" * 500_000)))


def column_of(table, title, cells, delimiter=";"):
    (rows,) = table(
        "\n".join(f"{edge}{delimiter}{cell}" for edge, cell in [("edge_id", title), *enumerate(cells)])
    ).batches()
    return rows


def test_one_odd_date_cannot_turn_the_others_round(table):
    usual = 19 * ["06.03.2027 08:00"]
    rows = column_of(table, "time", [*usual, "06.30.2027 08:00"])
    assert rows.instants("time").iso() == [*19 * ["2027-03-06T08:00:00"], None]
    slashed = [text.replace(".", "/") for text in usual]
    with pytest.raises(InvalidInputError, match="date_order"):
        column_of(table, "time", [*slashed, "06/30/2027 08:00"]).instants("time")
    settled = column_of(table, "time", [*slashed, *4 * ["14/03/2027 08:00"], "06/30/2027 08:00"])
    assert settled.instants("time").iso()[::23] == ["2027-03-06T08:00:00", None]


def test_one_odd_number_cannot_make_the_others_thousands(table):
    numbers = column_of(table, "travel_time_s", [*10 * ["49,405"], "49.4"]).numbers("travel_time_s")
    assert numbers[0] == 49.405 and np.isnan(numbers[-1])


def test_a_stray_quote_is_told_from_a_cell_of_two_lines(table):
    text = 'edge_id,time,note\na,x,"two\nlines, of text"\nb,x,{}Gate 2\nc,x,none\nd,x,Pipe 5"\ne,x,\n'
    assert [row[0] for row in read(table(text.format("")))] == list("abcde")
    with pytest.raises(InvalidInputError, match="line 3 opens a quote that takes in the rows below"):
        read(table(text.format('"')))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp1252"])
def test_the_encoding_is_found_wherever_the_first_piece_ends(table, monkeypatch, encoding):
    mark = "\ufeff" * (encoding == "utf-16-be")
    content = (mark + "edge_id,time,travel_time_s\n" + "üé€,,1\n" * 20).encode(encoding)
    for size in range(100, 120, 2):
        monkeypatch.setattr(csv_files, "_HEAD_BYTES", size)
        assert read(table(content)) == [("üé€", None, 1)] * 20
