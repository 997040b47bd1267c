"""A small, valid file of each kind that users bring, and what the planner makes of it."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from planner import Router, learn_model, read_definition, read_network, reliability
from planner.export import to_definition
from planner.feeding.files import read_readings
from planner.inference.models import as_json, build_model, read_model
from planner.inference.tabular import records
from tests.support.drives import ELL, as_csv, as_gpx, drive, grid
from tests.support.maps import BAN, CROSSROADS, STREET, osm_xml

_NOW = datetime(2027, 3, 20, tzinfo=UTC)


class Sample(NamedTuple):
    text: str
    read: Callable[[Path], object]


@cache
def _town():
    """A grid whose nodes also have OpenStreetMap's ids: 1.2 is 112."""
    document = grid(side=4, timezone="Europe/Berlin")
    for edge in document["edges"]:
        edge["osm_nodes"] = [int("1" + edge[end].replace(".", "")) for end in ("from", "to")]
    return Router(read_definition(document))


def _network(path):
    return to_definition(read_network(path))


def _gmns(table):
    def read(path):
        with ZipFile(archive := path.with_suffix(".zip"), "w") as members:
            for name, text in _GMNS.items():
                members.writestr(f"{name}.csv", path.read_bytes() if name == table else text)
        return _network(archive)

    return Sample(_GMNS[table], read)


def _live(path):
    readings, report, *_ = read_readings(_town().topology, path, now=_NOW)
    rows = [(edge, round(seconds, 1), round(time_s)) for edge, seconds, time_s, _ in readings.tolist()]
    return sorted(rows), report.unmatched, report.rejected


def _reliability(path):
    report = reliability(_town().network, path, corridor=["0.0-1.0", "1.0-2.0"], min_coverage=0.4)
    return report.edges, report.corridor


def _model(path):
    return as_json(build_model(read_model(path)).definition)


def _tracked(path):
    model = build_model(_FHHMM)
    return model.track({"readings": records.read_readings(path, model).steps})


def _learned(path):
    return as_json(learn_model(path, factors=["2"], max_iterations=2, restarts=1).model.definition)


def _feature(name, points, **properties):
    geometry = {"type": "LineString", "coordinates": points}
    return {"type": "Feature", "properties": {"name": name} | properties, "geometry": geometry}


_GEOJSON = {
    "type": "FeatureCollection",
    "crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}},
    "features": [
        _feature("Mühlweg", [[8.6, 49.4], [8.601, 49.4], [8.602, 49.401]], highway="primary", ref="B 3"),
        _feature("Kai", [[8.601, 49.4], [8.601, 49.403]], highway="service", oneway="yes", maxheight="3.5"),
    ],
}
_EDGES = """id,from,to,name,length_m,speed_kph,travel_time_s,sd_s,oneway,geometry
007,a,b,Mühlweg,1200.5,50,,,no,"LINESTRING (8.6 49.4, 8.61 49.405)"
008,b,c,Kai,80,,14.5,3,yes,"LINESTRING (8.61 49.405, 8.611 49.405)"
"""
_TNTP = """<NUMBER OF ZONES> 1
<FIRST THRU NODE> 2
<NUMBER OF LINKS> 3
<END OF METADATA>

~ init_node term_node capacity Length (km) free_flow_time b power speed toll ;
1\t2\t900\t0.5\t0\t0.15\t4\t0\t0\t;
2\t3\t900\t2.5\t3\t0.15\t4\t0\t25\t;
3\t1\t900\t1\t1.5\t0.15\t4\t0\t0\t;
"""
_GMNS = {
    "config": "dataset_name,long_length,speed,crs\ntown,km,kph,4326\n",
    "node": "node_id,x_coord,y_coord,ctrl_type\n1,8.6,49.4,\n2,8.61,49.4,signal\n3,8.61,49.41,\n",
    "link": "link_id,from_node_id,to_node_id,directed,length,free_speed,lanes,allowed_uses,geometry\n"
    'a,1,2,false,0.75,50,2,auto,"LINESTRING (8.6 49.4, 8.61 49.4)"\nb,2,3,true,1.15,70,1,,\n',
    "link_tod": "link_id,time_day,free_speed,lanes\na,01111100_0700_0900,22.5,2\nb,11111111_2200_0500,,0\n",
}
_SEGMENTS = """tmc,road,direction,start_latitude,start_longitude,end_latitude,end_longitude,miles
110+01,I-95,NORTH,38.9,-77.1,38.91,-77.1,0.7
110+02,I-95,NORTH,38.91,-77.1,38.93,-77.1,1.4
"""
_RULES = {
    "maxspeed": "30 mph",
    "maxweight:conditional": "7.5 @ (Mo-Fr 07:00-09:00; Sa 10:00-12:00); none @ delivery",
    "access:conditional": "no @ (22:00-06:00 AND weight>3.5); destination @ (Nov 01-Mar 31)",
    "oneway:conditional": "-1 @ (sunrise-12:00)",
}
_MAP = osm_xml(
    CROSSROADS | {15: ([8, 9], STREET | _RULES), 16: ([9, 6], {"route": "ferry", "duration": "00:20"})},
    {3: {"barrier": "gate", "opening_hours": "Mo-Sa 06:00-22:00"}, 7: {"place": "town", "name": "Baixa"}},
    [({"restriction": "no_right_turn", "day_on": "Monday", "hour_on": "7:00", "hour_off": "9:00"}, BAN)],
)
_GRAPHML = """<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="c" for="graph" attr.name="crs" attr.type="string"/>
<key id="x" for="node" attr.name="x" attr.type="string"/>
<key id="y" for="node" attr.name="y" attr.type="string"/>
<key id="h" for="edge" attr.name="highway" attr.type="string"/>
<key id="n" for="edge" attr.name="name" attr.type="string"/>
<key id="l" for="edge" attr.name="length" attr.type="string"/>
<key id="g" for="edge" attr.name="geometry" attr.type="string"/>
<graph edgedefault="directed"><data key="c">epsg:4326</data>
<node id="1"><data key="x">8.6</data><data key="y">49.4</data></node>
<node id="2"><data key="x">8.61</data><data key="y">49.4</data></node>
<edge source="1" target="2" id="0"><data key="h">['primary', 'secondary']</data><data key="l">730.5</data>
<data key="n">Mühlweg</data><data key="g">LINESTRING (8.6 49.4, 8.605 49.401, 8.61 49.4)</data></edge>
<edge source="2" target="1" id="0"><data key="h">residential</data><data key="l">724</data></edge>
</graph></graphml>
"""
_READINGS = """edge_id,time,travel_time_s,speed_kph,trip_id
0.0-1.0,2027-03-15 08:00:00,21.5,,van
1.0-2.0,2027-03-15 08:00:22,,32.5,van
0.0-1.0,2027-03-16 17:45:00,1200.25,,bus
"""
_UBER = """year,month,day,hour,osm_way_id,osm_start_node_id,osm_end_node_id,speed_kph_mean,speed_kph_stddev
2027,3,15,8,1,100,110,31.5,4.25
2027,3,15,9,1,110,120,28.25,6.5
"""
_TRIP_ENDS = """origin_lon,origin_lat,destination_lon,destination_lat,time,travel_time_s
0.0005,0.0,0.0049,0.0054,2027-03-15 08:00:00,180.5
0.0054,0.0009,0.0,0.0045,2027-03-16 17:45:00,240
"""
_BIF = """network wet { }
variable rain { type discrete [ 2 ] { não, sim }; property borders = 0.5; }
variable jam { type discrete [ 2 ] { "no jam", (0,5] }; } // in minutes
probability ( rain ) { table 0.8, 0.2; }
probability ( jam | rain ) { (não) 0.9, 0.1; default 0.4, 0.6; }
"""
_XMLBIF = """<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3"><NETWORK><NAME>wet</NAME>
<VARIABLE TYPE="nature"><NAME>rain</NAME><OUTCOME>não</OUTCOME><OUTCOME>sim</OUTCOME></VARIABLE>
<VARIABLE><NAME>jam</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>jam</FOR><GIVEN>rain</GIVEN><TABLE>0.9 0.1 0.4 0.6</TABLE></DEFINITION></NETWORK></BIF>
"""
_FHHMM = {
    "kind": "fhhmm",
    "name": "Brücke",
    "step_s": 600,
    "factors": [{"name": "traffic", "states": ["free", "jammed"]}],
    "links": [{"from": "traffic", "to": "traffic", "dynamic": True, "table": [[0.9, 0.1], [0.2, 0.8]]}],
    "channels": [
        {
            "name": "loop",
            "states": ["fast", "slow"],
            "links": [{"from": "traffic", "table": [[0.9, 0.1], [0.2, 0.8]]}],
        },
        {
            "name": "flow",
            "states": ["low", "high"],
            "borders": [900],
            "links": [{"from": "traffic", "table": [[0.7, 0.3], [0.4, 0.6]]}],
        },
    ],
}
_STEPS = """time,loop,flow
2027-03-15 08:00:00,fast,450.5
2027-03-15 08:10:00,,1200.25
2027-03-15 08:30:00,slow,1350
2027-03-15 08:40:00,slow,820
"""
_LONG_STEPS = """time,channel,value
2027-03-15 08:00:00,loop,fast
2027-03-15 08:00:00,flow,450.5
2027-03-15 08:10:00,flow,1200.25
2027-03-15 08:20:00,loop,slow
"""
_DRIVES = {"007": drive(ELL, every_s=20)}

SAMPLES = {  # by the file's name
    "roads.geojson": Sample(json.dumps(_GEOJSON, ensure_ascii=False), _network),
    "edges.csv": Sample(_EDGES, _network),
    "town_net.tntp": Sample(_TNTP, _network),
    **{f"{table}.csv": _gmns(table) for table in _GMNS},
    "segments.csv": Sample(_SEGMENTS, _network),
    "map.osm": Sample(_MAP.decode().replace(">3.5", "&gt;3.5"), _network),
    "graph.graphml": Sample(_GRAPHML, _network),
    "readings.csv": Sample(_READINGS, _live),
    "history.csv": Sample(_READINGS, _reliability),
    "uber.csv": Sample(_UBER, _live),
    "speeds.csv": Sample("100,110,25\n110,120,37.5\n120,121,0\n", _live),
    "ends.csv": Sample(_TRIP_ENDS, _live),
    "pings.csv": Sample(as_csv(_DRIVES), _live),
    "track.gpx": Sample(as_gpx(_DRIVES), _live),
    "wet.bif": Sample(_BIF, _model),
    "wet.xml": Sample(_XMLBIF, _model),
    "fhhmm.json": Sample(json.dumps(_FHHMM, ensure_ascii=False), _model),
    "steps.csv": Sample(_STEPS, _tracked),
    "long.csv": Sample(_LONG_STEPS, _tracked),
    "examples.csv": Sample(_STEPS, _learned),
}
