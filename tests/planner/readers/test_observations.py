import csv
import gzip
import json
import re
from itertools import pairwise
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

from planner import Router, fit, read_definition, read_network
from planner.errors import InvalidInputError, TooLargeError
from planner.export import to_definition
from planner.readers import packing
from planner.readers.observations import uber
from tests.support.builders import edge
from tests.support.observing import crossing, moments, road, write


@pytest.fixture
def file(tmp_path):
    return tmp_path / "readings.csv"


@pytest.fixture
def zipped(tmp_path):
    def pack(tables, method=ZIP_DEFLATED):
        with ZipFile(tmp_path / "tables.zip", "w", method) as archive:
            for name, text in tables.items():
                archive.writestr(f"folder/{name}", text)
        return tmp_path / "tables.zip"

    return pack


def test_times_and_speeds_in_either_unit_give_one_result(file):
    time, _, _ = moments(14)
    seconds = np.resize([40.0, 120.0, 120.0, 40.0, 40.0], len(time))
    measures = {"travel_time_s": seconds, "speed_kph": 3600 / seconds, "speed_mph": 3600 / seconds / 1.609344}
    networks = [
        fit(road(), write(file, edge_id=0, time=time, **{name: measures[name]})).network for name in measures
    ]
    assert to_definition(networks[0]) == to_definition(networks[1]) == to_definition(networks[2])
    assert crossing(networks[1]).mean_s == pytest.approx(72, rel=0.02)


def test_times_with_an_offset_are_put_on_the_local_clock(file):
    time, _, hour = moments(14)
    seconds = np.where(hour // 1 == 13, 200, 60)
    write(file, edge_id=0, time=np.char.add(time.astype(str), "Z"), travel_time_s=seconds)
    network = fit(road(timezone="America/Bogota"), file).network
    assert [crossing(network, clock).mean_s for clock in ("08:30", "13:30")] == pytest.approx(
        [200, 60], rel=0.03
    )


def test_every_row_is_accounted_for_with_its_line(file):
    rows = ["0,2027-03-01 08:00,61", "x,2027-03-01 08:00,61", "", "0,soon,61", "0,2027-03-01 08:00,0"]
    rows += [",2027-03-01 08:00,61", "0,2027-03-01 08:00,61,5"]
    file.write_text("\n".join(["Link,time,travel_time_s", *rows]))
    report = fit(road(), file, columns={"edge_id": "link"}).report
    assert (report.rows, report.matched, report.unmatched, report.rejected) == (6, 1, 1, 4)
    assert [(fault.line, fault.reason) for fault in report.unmatched_examples] == [
        (3, "the network has no edge 'x'")
    ]
    assert [fault.line for fault in report.rejected_examples] == [5, 6, 7, 8]
    assert "'soon'" in report.rejected_examples[0].reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("edge_id,time,travel_time_s\nx,2027-03-01 08:00,61", "no row could be matched.*line 2.*no edge 'x'"),
        ("edge_id,time,travel_time_s\n", "no rows"),
        ("edge_id,time,speed_kph\nab,2027-03-01 08:00,61", "no length_m"),
        ("link,time,seconds\nab,2027-03-01 08:00,61", "edge_id.*header is link, time, seconds"),
        ("1,2,50", "OpenStreetMap nodes"),
    ],
)
def test_a_file_that_gives_nothing_is_an_error(file, text, message):
    file.write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        fit(read_definition({"edges": [edge("ab", 60)]}), file)


def test_npmrds_builds_its_network_and_keeps_local_times(shared, zipped):
    segments, readings = (
        shared(f"data/samples/npmrds-{part}.csv") for part in ("tmc-identification", "readings")
    )
    bare = read_network(segments)
    assert bare.settings.timezone == "America/Denver"
    assert bare.edges.length_m[0] == pytest.approx(2.04 * 1609.344)
    network, report = fit(bare, readings)
    assert (report.layout, report.averaged, report.rows) == ("npmrds", True, 31_928)
    with readings.open() as text:
        rows = [row for row in csv.DictReader(text) if row["tmc_code"] == "000-10002"]
    assert network.edges.sample_size[1] == len(rows)
    at_noon = [float(row["travel_time_seconds"]) for row in rows if "T12:" in row["measurement_tstamp"]]
    assert crossing(network, "12:30", edges=["000-10002"]).mean_s == pytest.approx(np.mean(at_noon), rel=0.15)
    download = zipped({"TMC_Identification.csv": segments.read_text(), "Readings.csv": readings.read_text()})
    assert to_definition(fit(read_network(download), download).network) == to_definition(network)


def test_npmrds_segments_join_and_z_is_not_utc(file, tmp_path):
    segments = tmp_path / "TMC_Identification.csv"
    segments.write_text(
        "tmc,road,direction,miles,road_order,timezone_name\nb,I-1,N,1,2,\na,I-1,N,1,1,America/Denver"
    )
    time, _, hour = moments(14, every_min=15)
    stamps, seconds = np.char.add(time.astype(str), "Z"), np.where(hour // 1 == 8, 200, 60)
    write(file, tmc_code=[["a"], ["b"]], measurement_tstamp=stamps, travel_time_seconds=seconds)
    network = fit(read_network(segments), file).network
    assert crossing(network, "08:10", edges="ab").mean_s == pytest.approx(400, rel=0.03)


def street(**fields):
    """One way of five nodes, both ways, with a junction in its middle."""
    chains = {"ab": [1, 2, 3], "bc": [3, 4, 5], "cb": [5, 4, 3], "ba": [3, 2, 1]}
    roads = [edge(name, length_m=1000, speed_kph=60, osm_way=9, osm_nodes=chains[name]) for name in chains]
    return read_definition({"edges": roads} | fields)


def test_uber_hours_span_edges_and_keep_their_spread(file):
    time, _, hour = moments(28, every_min=60)
    stamps, mph = np.char.add(time.astype(str), ".000Z"), np.where(hour == 13, 15, 30)
    segment = {"osm_way_id": 9, "osm_start_node_id": 1, "osm_end_node_id": 5}
    write(file, utc_timestamp=stamps, **segment, speed_mph_mean=mph, speed_mph_stddev=mph / 5)
    network, report = fit(street(timezone="America/Bogota"), file, holidays=[])
    assert (report.layout, network.edges.sample_size.tolist()) == ("uber_movement", [672, 672, 0, 0])
    peak, noon = (crossing(network, clock, edges=["bc"]) for clock in ("08:40", "12:00"))
    # The mean of 1/speed exceeds 1/mean by the speeds' squared variation.
    assert (peak.mean_s, noon.mean_s) == pytest.approx(np.array([2, 1]) * 74.56 * 1.04, rel=0.05)
    assert noon.sd_s / noon.mean_s == pytest.approx(0.2, abs=0.03)


def test_uber_quarters_hold_on_every_day(file):
    hour, segment = np.arange(24), {"osm_way_id": 9, "osm_start_node_id": 5, "osm_end_node_id": 3}
    speeds = {"speed_kph_mean": np.where(hour == 8, 20, 40), "speed_kph_stddev": 2}
    network = fit(street(), write(file, year=2019, quarter=2, hour_of_day=hour, **segment, **speeds)).network
    means = [crossing(network, clock, day=2, edges=["cb"]).mean_s for clock in ("08:30", "12:00")]
    assert means == pytest.approx([180, 90], rel=0.06)


def test_osrm_speeds_average_times_and_close_roads(file):
    file.write_text("1,2,20\n4,3,0,1.5\n1,3,50\n")
    network, report = fit(street(turn_restrictions=[{"edges": ["ab", "ba"]}, {"edges": ["bc", "cb"]}]), file)
    assert dict(zip(network.edges.ids, network.edges.speed_kph, strict=True)) == {
        "ab": 30,
        "bc": 60,
        "ba": 60,
    }
    assert to_definition(network)["turn_restrictions"] == [{"edges": ["ab", "ba"]}]
    assert (report.matched, report.unmatched_examples[0].line) == (2, 3)


def test_osrm_speeds_join_a_real_map(shared, city, file):
    monaco = city("monaco.osm.gz").network
    with pytest.raises(InvalidInputError, match="7 unmatched"):
        fit(monaco, shared("data/samples/osrm-speeds.csv"))
    longest = monaco.edges.osm_nodes.sizes.argmax()
    file.write_text("".join(f"{a},{b},7\n" for a, b in pairwise(monaco.edges.osm_nodes[longest])))
    speeds = fit(monaco, file).network.edges.speed_kph
    assert speeds[longest] == pytest.approx(7)
    assert np.count_nonzero(speeds != monaco.edges.speed_kph) == 1


@pytest.mark.parametrize(
    ("name", "edges", "zone", "feet"),
    [("freeway-interchange", 12, "America/New_York", 2193.04), ("lima", 6095, "America/New_York", 277)],
)
def test_published_gmns_networks(shared, zipped, name, edges, zone, feet):
    network = read_network(
        zipped({path.name: path.read_bytes() for path in shared(f"data/gmns/{name}").iterdir()})
    )
    assert (len(network.edges.ids), network.settings.timezone) == (edges, zone)
    assert network.edges.length_m[0] == pytest.approx(feet * 0.3048, rel=1e-4)
    starts = network.edges.geometry.values[network.edges.geometry.first[:-1]]
    assert np.median(np.abs(starts - network.nodes.points[network.edges.tail])) < 1e-4


GMNS = {
    "config.csv": "long_length,speed\nkm,kph",
    "node.csv": "node_id,x_coord,y_coord\na,0,0\nb,0.009,0\nc,0.018,0\nd,0.009,0.009",
    "link.csv": "link_id,from_node_id,to_node_id,directed,length,free_speed,allowed_uses\n"
    "ab,a,b,1,1,60,\nbc,b,c,false,1,60,auto\nbd,b,d,1,1,60,\nad,a,d,1,1.4,5,walk",
    "movement.csv": "node_id,ib_link_id,ob_link_id\nb,ab,bc",
    "link_tod.csv": "link_id,time_day,timeday_id,free_speed\nab,01111100_1500_1900,,30\nab,,night,20",
    "time_set_definitions.csv": "timeday_id,sunday,start_time,end_time\nnight,1,23:00,1:00",
}


def test_gmns_speeds_by_time_of_day_and_movements(zipped):
    network = read_network(zipped(GMNS))
    assert network.edges.ids == ["ab", "bc", "bc:reverse", "bd"]
    moments_asked = [("14:59", 4), ("15:00", 4), ("19:00", 4), ("15:00", 6), ("23:30", 6), ("00:30", 0)]
    means = np.array([crossing(network, *moment, edges=["ab"]).mean_s for moment in moments_asked])
    assert means / means[0] == pytest.approx([1, 2, 1, 1, 3, 3], rel=0.06)
    route = Router(network).route({"origin": "a", "destination": "d"}).routes[0]
    assert route.edges == ["ab", "bc", "bc:reverse", "bd"]


def test_gmns_uses_may_be_typed_in_full_width(zipped):
    links = GMNS["link.csv"].replace("auto", "\uff21\uff35\uff34\uff2f")
    assert "bc" in read_network(zipped(GMNS | {"link.csv": links})).edges.ids


@pytest.mark.parametrize(
    ("table", "old", "new", "message"),
    [
        ("link.csv", "bd,b,d", "bd,b,z", "link.csv, line 4: node.csv has no node 'z'"),
        ("link.csv", "1,60,auto", "1,fast,auto", "line 3: free_speed 'fast'"),
        ("node.csv", "0.018", "1523373", "crs"),
        ("config.csv", "kph", "knots", "speed must name the unit"),
        ("link.csv", "false", "both", "line 3: directed 'both' is not true or false"),
        ("link.csv", "bd,b,d", "ab,b,d", "line 4: the link_id 'ab' is also in link.csv, line 2"),
        ("movement.csv", "ab,bc", "ab,cb", "movement.csv, line 2: link.csv has no link 'cb'"),
        ("link_tod.csv", "ab,,", "ba,,", "link_tod.csv, line 3: link.csv has no link 'ba'"),
        (
            "config.csv",
            "speed\nkm,kph",
            "speed,crs\nkm,kph,+proj=longlat +nadgrids=/etc/x",
            "give an EPSG code",
        ),
        ("link_tod.csv", "_1500_1900", "", "link_tod.csv, line 2"),
    ],
)
def test_a_faulty_gmns_table_is_named(zipped, table, old, new, message):
    with pytest.raises(InvalidInputError, match=message):
        read_network(zipped(GMNS | {table: GMNS[table].replace(old, new)}))


def test_gmns_shapes_cannot_nest_or_be_multiplied(zipped):
    def drawn(shape, links):
        rows = "".join(f"\n{link},a,b,g" for link in range(links))
        tables = {
            "link.csv": f"link_id,from_node_id,to_node_id,geometry_id{rows}",
            "node.csv": GMNS["node.csv"],
        }
        return read_network(zipped(tables | {"geometry.csv": f'geometry_id,geometry\ng,"{shape}"'}))

    assert drawn("LINESTRING (0 0, 0.004 0.001, 0.009 0)", 1).edges.geometry.sizes.tolist() == [3]
    nested = "GEOMETRYCOLLECTION(" * 100_000 + "POINT(0 0)" + ")" * 100_000
    assert drawn(nested, 1).edges.geometry.sizes.tolist() == [2]
    with pytest.raises(TooLargeError, match="share this shape"):
        drawn(f"LINESTRING ({'0 0,' * 1000} 0 0)", 9)


def test_readings_of_over_ten_years_are_refused(file):
    time, _, _ = moments(4000, every_min=1440)
    with pytest.raises(TooLargeError, match="3,660 days"):
        fit(road(), write(file, edge_id=0, time=time, travel_time_s=60))


def test_ids_that_pandas_saved_as_decimals_still_match(zipped, file):
    def numbered(ending):
        tables = {name: re.sub(r"\bab\b", "12", text) for name, text in GMNS.items()}
        tables |= {
            name: tables[name].replace("12,", f"12{ending},") for name in ("movement.csv", "link_tod.csv")
        }
        return read_network(zipped(tables))

    assert to_definition(numbered(".0")) == to_definition(numbered(""))
    file.write_text("edge_id,time,travel_time_s\n12.0,2027-03-01 08:00,61")
    assert fit(numbered(""), file).report.matched == 1


def test_a_segment_list_gives_its_newest_year_and_no_total(tmp_path):
    rows = ["tmc,miles,active_start_date", "a,2,1/1/2021 0:00", "a,1,12/31/2019 0:00", "Total,3,"]
    (segments := tmp_path / "segments.csv").write_text("\n".join(rows))
    assert read_network(segments).edges.length_m == pytest.approx([2 * 1609.344])


def test_osrm_speeds_may_have_a_title_and_a_bad_first_row(file):
    file.write_text("Speeds for Monday\n1;2;n/a\n4;5;2,0E+01\n")
    report = fit(street(), file).report
    assert (report.matched, report.unmatched, report.rejected_examples[0].line) == (1, 0, 2)


def test_uber_rows_are_taken_in_parts_and_need_a_real_date(file, monkeypatch):
    segment = {"osm_way_id": 9, "osm_start_node_id": 1, "osm_end_node_id": 5}
    write(file, year=2019, month=2, day=np.arange(1, 31), hour=8, **segment, speed_kph_mean=40)
    monkeypatch.setattr(uber, "_LINKS_AT_ONCE", 10)
    network, report = fit(street(), file)
    assert (report.rejected, network.edges.sample_size.tolist()) == (2, [28, 28, 0, 0])


def test_small_bombs_cannot_be_added_up_or_nested(file, zipped, monkeypatch):
    monkeypatch.setattr(packing, "_ALWAYS_ALLOWED_BYTES", 1 << 20)
    text = b"edge_id,time,travel_time_s\n" + b"0,2027-03-01 08:00,61\n" * 40_000
    file.write_bytes(gzip.compress(text))
    with pytest.raises(TooLargeError, match="200 times"):
        fit(road(), [file] * 10)
    with pytest.raises(TooLargeError, match="packed twice"):
        fit(road(), zipped({"readings.csv": file.read_bytes() * 100}))
    with pytest.raises(InvalidInputError, match="deflate"):
        fit(road(), zipped({"readings.csv": text[:1000]}, ZIP_BZIP2))


def test_uber_segments_of_one_edge_add_their_times(file):
    time, _, _ = moments(14, every_min=60)
    segments = {"osm_way_id": 9, "osm_start_node_id": [[1], [2]], "osm_end_node_id": [[2], [3]]}
    network = fit(street(), write(file, utc_timestamp=time, **segments, speed_kph_mean=[[20], [60]])).network
    route = crossing(network, edges=["ab"])
    assert [route.quantiles_s[level] for level in ("0.5", "0.9")] == [120, 120]


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/observations.md").read_text()
    table, code = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("csv", "python"))
    monkeypatch.chdir(tmp_path)
    Path("march.csv").write_text(table)
    Path("april.csv").write_text(table.replace("-03-", "-04-"))
    Path("town.json").write_text(json.dumps(to_definition(street())))
    names = {}
    exec(code, names)
    assert (names["report"].matched, names["tested"].journeys) == (3, 2)


def test_a_column_for_each_edge_reads_as_a_row_for_each_reading(file, tmp_path):
    network = read_definition(
        {
            "edges": [
                {"id": name, "from": 0, "to": name, "length_m": 900, "speed_kph": 50} for name in (101, 102)
            ]
        }
    )
    time, _, hour = moments(7, every_min=60)
    speeds = np.array([30 + hour % 5, 20.5 + hour % 3])
    long = fit(network, write(file, edge_id=[[101], [102]], time=time, speed_mph=speeds))
    rows = "".join(
        f"\n{at};{first};{second};".replace(".", ",") for at, first, second in zip(time, *speeds, strict=True)
    )
    (wide := tmp_path / "wide.csv").write_text(f";101;102;103{rows}55")
    with pytest.raises(InvalidInputError, match=r"a column for each edge.*speed_mph=\*"):
        fit(network, wide)
    fitted, report = fit(network, wide, columns={"speed_mph": "*"})
    assert (report.matched, report.unmatched, report.rejected) == (speeds.size, 1, 0)
    assert to_definition(fitted) == to_definition(long.network)


def test_a_wide_table_without_times_is_not_taken_for_osrm_speeds(shared):
    town, table = (
        shared(f"cases/faults/files/wide-speed-table/{name}") for name in ("town.json", "wide.csv")
    )
    for columns in ({}, {"speed_mph": "*"}):
        with pytest.raises(InvalidInputError, match=r"a column for each edge.*time"):
            fit(read_network(town), table, columns=columns)
