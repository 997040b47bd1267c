import csv
import json
from datetime import datetime
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from tests.app.jobs.support import MORNING, TRIP, assert_problem, download, results, submit
from tests.support.sketches import COAST, at


def upload(client, content, **fields):
    return client.post("/v1/jobs/import", data={"network": "town"} | fields, files={"file": ("t", content)})


def parquet(**columns):
    pq.write_table(pa.table(columns), file := BytesIO())
    return file.getvalue()


def test_any_field_can_be_a_column_and_blank_cells_take_the_defaults(town):
    table = (
        "id,origin,origin_lon,origin_lat,destination,confidence,max_states,avoid_edges,Customer\n"
        "007,a,,,c,,,,Ann\n"
        '2,a,,,c,0.5,3,"[""ab""]",Bo\n'
        "3,shop,-8.595,41.1,c,,,,Cy\n"
        "4,a,,,c,high,,,Di\n"
        "5,a,,,c,0,9,,,Ed\n"
    )
    defaults = {"depart_at": MORNING, "confidence": 0.95}
    job = upload(town, table, defaults=json.dumps(defaults)).json()
    queries = [
        TRIP,
        TRIP | {"confidence": 0.5, "max_states": 3, "avoid_edges": ["ab"]},
        TRIP | {"origin": {"lon": -8.595, "lat": 41.1}},
    ]
    rows, expected = results(town, job), results(town, submit(town, queries, defaults=defaults))
    assert [row["result"] for row in rows[:3]] == [row["result"] for row in expected]
    assert (rows[0]["id"], rows[2]["origin_id"]) == ("007", "shop")
    assert rows[3]["error"]["detail"].startswith("confidence:")
    assert rows[4]["error"]["detail"].startswith("line 6: it has more cells")
    assert job["notes"] == ["These columns were ignored: Customer."]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffFrom Longitude;From Latitude;To;Depart At\r\n-8,595;41,1;c;22.03.2027 08:00\r\n",
        parquet(
            origin_lon=[-8.595],
            origin_lat=[41.1],
            destination_id=["c"],
            depart_at=[datetime.fromisoformat("2027-03-22T08:00")],
        ),
    ],
    ids=["spreadsheet", "parquet"],
)
def test_a_table_as_people_save_it(town, content):
    query = {"origin": {"lon": -8.595, "lat": 41.1}, "destination": "c", "depart_at": "2027-03-22T08:00"}
    single = town.post("/v1/networks/town/route", json=query).json()
    assert [row["result"] for row in results(town, upload(town, content).json())] == [single]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("origin,confidence\na,0.9\n", "destination_lon"),
        ("origin_lon,destination\n1,c\n", "origin_lat"),
        ("origin,destination,confidense\na,c,0.9\n", "call it confidence"),
        ("origin,from,destination\na,b,c\n", "keep one"),
        ("origin,destination,depart_at\na,c,02/03/2027 08:00\n", "date_order"),
        ("origin,destination\n", "no rows"),
        ("origin,destination,Abfahrt\na,c,02.03.2027 08:00\n", "'Abfahrt' seems to hold times"),
        ("origin,destination,wanted\na,c,8:30 am\n", "'wanted' seems to hold times"),
        ("origin,destination,unix_time\na,c,1803974400\n", "'unix_time' seems to hold times"),
        (
            parquet(origin=["a"], destination=["c"], tags=[[1]], start=[datetime.fromisoformat(MORNING)]),
            "'start' seems",
        ),
    ],
)
def test_a_table_that_cannot_be_understood_is_refused(idle, content, phrase):
    assert_problem(upload(idle, content), 422, "invalid_request", phrase)
    assert idle.get("/v1/jobs").json() == {"jobs": []}


def test_a_small_file_that_stands_for_a_vast_one_is_refused(idle):
    ids = pa.DictionaryArray.from_arrays([0] * 50_000, ["x" * 500_000])
    assert_problem(upload(idle, parquet(id=ids, origin=ids, destination=ids)), 413, "too_large", "256 MB")


def test_all_pairs_of_two_tables(town):
    files = {"origins": ("o", "id,lat,lon,jobs\nhome,41.1,-8.6,3\n"), "destinations": ("d", "id\nb\nc\n")}
    rows = results(town, town.post("/v1/jobs/import-pairs", data={"network": "town"}, files=files).json())
    means = {row["id"]: row["result"]["routes"][0]["mean_s"] for row in rows}
    assert means == pytest.approx({"home:b": 84, "home:c": 204})


def test_a_confidence_may_be_a_percentage(town):
    job = upload(town, "from;to;confidence\na;c;0,9\na;c;90%\na;c;90,00 %\na;c;95%\n").json()
    assert [row["result"]["certificate"]["value"] for row in results(town, job)] == [180, 180, 180, 250]


def test_all_pairs_keep_each_place_s_heading(client):
    client.post("/v1/networks", json=COAST)
    places = {"origins": [at(400, 0), at(400, 0, heading=270)], "destinations": ["c"]}
    listed = client.post("/v1/jobs", json={"network": "coast"} | places).json()
    origins = "lon,lat,heading\n{lon},0,\n{lon},0,270\n".format(**at(400, 0))
    files = {"origins": ("o", origins), "destinations": ("d", "id\nc\n")}
    for job in (listed, client.post("/v1/jobs/import-pairs", data={"network": "coast"}, files=files).json()):
        assert [round(row["result"]["routes"][0]["distance_m"]) for row in results(client, job)] == [
            1100,
            1900,
        ]


def test_usual_titles_are_understood_and_others_can_be_named(town):
    query = TRIP | {"origin": {"lon": -8.595, "lat": 41.1}, "arrive_by": "2027-03-02T08:04"}
    single = town.post("/v1/networks/town/route", json=query).json()
    cells = "\nhome,-8.595,41.1,c,2027-03-02 08:00,2027-03-02 08:04,5551234567"
    for header, columns in (
        ("origin,lon_origin,lat_origin,destination,departure_time,deadline,phone", {}),
        (
            "origin,X,Y,to,Abfahrt,arrival,deadline",
            {"origin_lon": "X", "origin_lat": "Y", "depart_at": "abfahrt", "arrive_by": "arrival"},
        ),
    ):
        (row,) = results(town, upload(town, header + cells, columns=json.dumps(columns)).json())
        assert (row["origin_id"], row["result"]) == ("home", single)


def test_a_row_without_its_time_or_its_places_fails_and_is_not_lost(town):
    table = f"origin,destination,depart_at,customer\na,c,{MORNING},Ann\na,c,,Bo\n,,,Cy\n,,,\n"
    answered, untimed, bare = results(town, upload(town, table).json())
    assert "result" in answered and "error" in bare
    assert untimed["error"]["detail"].startswith("line 3: it has no time")
    filled_in = results(town, upload(town, table, defaults=json.dumps({"depart_at": MORNING})).json())
    assert filled_in[1]["result"] == answered["result"]


def test_results_are_in_the_style_of_their_table(town):
    job = upload(town, "id;from;to;confidence\nTür;a;c;0,9\n007;a;c;0,9\n=1+1;a;c;\n".encode("cp1252")).json()
    results(town, job)
    saved = download(town, job, "csv").content
    first, *_ = csv.DictReader(saved.decode("utf-8-sig").splitlines(), delimiter=";")
    assert (saved[:3], first["id"], first["value"]) == ("\ufeff".encode(), "Tür", "180,0")
    plain = town.get(f"/v1/jobs/{job['id']}/results?format=csv&plain_csv=true").text
    assert next(csv.DictReader(plain.splitlines()))["value"] == "180.0"
    workbook = CalamineWorkbook.from_filelike(BytesIO(download(town, job, "xlsx").content))
    header, *rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == ["Tür", "007", "=1+1"]
    assert rows[0][header.index("value")] == 180 and isinstance(rows[0][header.index("depart_at")], datetime)


def test_the_shared_faulty_tables(client, shared):
    client.post(
        "/v1/networks",
        content=shared("cases/faults/files/batch-other-headers/town.json").read_bytes(),
        headers={"Content-Type": "application/json"},
    )

    def sent(case):
        return upload(client, shared(f"cases/faults/files/batch-{case}/trips.csv").read_bytes())

    (timed,), (placed,) = (
        results(client, sent(case).json()) for case in ("time-column-ignored", "other-headers")
    )
    assert timed["result"]["objective"] == "on_time"
    assert timed["result"]["routes"][0]["depart_at"].startswith(MORNING)
    assert placed["result"]["routes"][0]["edges"] == ["ab", "bc"]
    assert_problem(sent("stray-quote"), 422, "invalid_request", "line 3 opens a quote")
    rows = results(client, sent("one-mistyped-date").json())
    assert [row["id"] for row in rows if row["error"]["detail"].startswith("arrive_by")] == ["Café 7"]


def test_all_pairs_pass_over_no_column_in_silence(idle):
    def sent(**fields):
        files = {"origins": ("o", "id,depart_at\na,2027-03-02 08:00\n"), "destinations": ("d", "id\nc\n")}
        return idle.post("/v1/jobs/import-pairs", data={"network": "town"} | fields, files=files)

    assert_problem(sent(), 422, "invalid_request", "origins: the column 'depart_at' seems to hold times")
    job = sent(defaults=json.dumps({"depart_at": MORNING})).json()
    assert job["notes"] == ["These columns of origins were ignored: depart_at."]
