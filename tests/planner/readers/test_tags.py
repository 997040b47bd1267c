"""What single ways, nodes and relations mean."""

from datetime import datetime

import pytest
from opening_hours import OpeningHours

from planner.readers.osm.access import turn_rules
from planner.readers.osm.quantities import parse_duration, parse_maxspeed, parse_size
from planner.readers.osm.tags import DIRECTIONS, read_node, read_way
from tests.support.maps import STREET

NO, VISITORS = {}, {"access": "destination"}
CARS, LORRIES = {"vehicles": ["car"]}, {"vehicles": ["truck"]}
MORNINGS = "Mo-Fr 07:00-09:00"


def over(**size):
    return {"over": size}


def plain(rules):
    return [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]


def rules_of(tags, direction="forward"):
    way = read_way(STREET | tags, direction)
    return way and plain(way.road.restrictions)


@pytest.mark.parametrize(
    ("text", "kph"),
    {"50": 50, "30 mph": 48.28, "none": 130, "walk": 7, "50;30": 30, "DE:urban": 50, "DE:zone30": 30,
     "GB:nsl_single": 96.6, "0": None, "signals": None, "": None}.items(),
)  # fmt: skip
def test_speed_limits(text, kph):
    assert parse_maxspeed(text) == pytest.approx(kph, abs=0.01)


@pytest.mark.parametrize(
    ("text", "metres"),
    {"3.5": 3.5, "3,5 m": 3.5, "350cm": 3.5, "12'6\"": 3.81, "12' 6''": 3.81, "12ft 6in": 3.81, "12’6”": 3.81,
     "14 ft": 4.267, "4;3.8": 3.8, "0": None, "low": None, "3 t": None, "9" * 400: None}.items(),
)  # fmt: skip
def test_lengths(text, metres):
    assert parse_size(text, "height_m") == pytest.approx(metres, abs=0.001)


@pytest.mark.parametrize(
    ("text", "tonnes"),
    {"7.5": 7.5, "7,5t": 7.5, "3500 kg": 3.5, "10 st": 9.072, "10,000 lbs": 4.536, "5 lt": 5.08}.items(),
)
def test_weights(text, tonnes):
    assert parse_size(text, "weight_t") == pytest.approx(tonnes, abs=0.001)


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "20": 1200,
        "01:30": 5400,
        "0:01:30": 90,
        "PT1H5M": 3900,
        "P1DT2H": 93_600,
        "P": None,
        "soon": None,
    }.items(),
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("tags", "speeds"),
    [
        ({"highway": "motorway", "maxspeed": "100"}, (100, None)),
        ({"highway": "motorway", "maxspeed": "100", "oneway": "no"}, (100, 100)),
        ({"junction": "roundabout"}, (28, None)),
        ({"oneway": "-1"}, (None, 28)),
        ({"maxspeed:forward": "20", "maxspeed": "30"}, (20, 30)),
        ({"access": "destination"}, (28, 28)),
        ({"highway": "service"}, (15, 15)),
        ({"highway": "primary", "surface": "gravel"}, (35, 35)),
        ({"highway": "primary", "zone:maxspeed": "DE:30", "maxspeed:advisory:backward": "20"}, (30, 20)),
    ],
)
def test_speeds_by_direction(tags, speeds):
    ways = [read_way(STREET | tags, direction) for direction in DIRECTIONS]
    assert tuple(way and way.speed_kph for way in ways) == speeds


@pytest.mark.parametrize(
    ("tags", "rules"),
    [
        ({"access": "no", "motor_vehicle": "yes"}, []),
        ({"access": "private"}, None),
        ({"access": "no", "motor_vehicle": "unknown"}, None),
        ({"motor_vehicle": "agricultural"}, None),
        ({"motor_vehicle": "agricultural;destination"}, [VISITORS]),
        ({"motorcar": "no"}, None),
        ({"motorcar": "no", "hgv": "yes"}, [CARS]),
        ({"vehicle": "no", "motorcar": "yes"}, [LORRIES]),
        ({"hgv": "delivery"}, [LORRIES | VISITORS]),
        ({"oneway:hgv": "-1"}, [LORRIES]),
        ({"highway": "service", "service": "parking_aisle"}, [VISITORS]),
        ({"highway": "service", "service": "bus"}, None),
        ({"highway": "footway", "access": "yes"}, None),
        ({"highway": "track"}, None),
        ({"highway": "track", "access": "permissive"}, []),
        ({"hov:lanes": "designated|yes"}, []),
        ({"hov:lanes": "designated|designated"}, None),
        ({"route": "ferry", "foot": "yes"}, None),
        ({"route": "ferry", "opening_hours": "06:00-22:00"}, [{"unless": "06:00-22:00"}]),
        ({"maxheight": "default", "maxlength:backward": "9"}, []),
        (
            {"maxweight": "3.5", "maxweight:hgv": "7.5"},
            [CARS | over(weight_t=3.5), LORRIES | over(weight_t=7.5)],
        ),
        ({"maxaxleload": "6"}, [over(weight_t=12)]),
        (
            {"maxweight": "7.5", "maxweight:conditional": "none @ destination"},
            [over(weight_t=7.5) | VISITORS],
        ),
        (
            {"access:conditional": f"no @ ({MORNINGS} AND weight>7.5)"},
            [over(weight_t=7.5) | {"when": MORNINGS}],
        ),
        ({"access:conditional": f"no @ ({MORNINGS})", "motor_vehicle": "yes"}, []),
        ({"access": "no", "access:conditional": "yes @ (length<=9)"}, [over(length_m=9)]),
        ({"access:conditional": "no @ Mo - Fr 7-9"}, [{"when": "Mo-Fr 7:00-9:00"}]),
        ({"access:conditional": "no @ (07:00-09:00; 16:00-18:00)"}, [{"when": "07:00-09:00,16:00-18:00"}]),
        ({"access:conditional": "no @ snow"}, []),
        ({"access:conditional": "no @ winter"}, None),
        ({"access:conditional": "no @ 15.03. bis 15.09."}, None),
        ({"access": "no", "access:conditional": "yes @ 15.03. bis 15.09."}, None),
        ({"oneway": "reversible"}, None),
        (
            {"oneway": "reversible", "oneway:conditional": f"yes @ ({MORNINGS}); -1 @ (16:00-18:00)"},
            [{"unless": MORNINGS}, {"when": "16:00-18:00"}],
        ),
        (
            {"highway": "pedestrian", "vehicle:conditional": f"delivery @ ({MORNINGS})"},
            [{"unless": MORNINGS}, {"when": MORNINGS} | VISITORS],
        ),
    ],
)
def test_who_may_use_a_way(tags, rules):
    assert rules_of(tags) == rules


def test_a_road_that_two_clauses_open_is_open_under_either():
    tags = {"access": "no", "access:conditional": "yes @ (Sa 08:00-12:00; Su 09:00-10:00); yes @ 20:00-22:00"}
    hours = OpeningHours(rules_of(tags)[0]["unless"])
    times = ("06T09:00", "07T09:30", "06T21:00", "02T21:00", "02T09:00", "07T11:00")
    assert [hours.is_open(datetime.fromisoformat(f"2027-03-{time}")) for time in times] == [1, 1, 1, 1, 0, 0]


def test_a_long_run_of_clauses_closes_the_road():
    clauses = "; ".join(f"no @ (height>{n} AND {n}:00-{n}:30)" for n in range(1, 20))
    assert rules_of({"access:conditional": clauses}) is None


@pytest.mark.parametrize(
    ("tags", "rules"),
    [
        ({"barrier": "gate"}, []),
        ({"barrier": "gate", "access": "private"}, [NO]),
        ({"barrier": "gate", "opening_hours": MORNINGS}, [{"unless": MORNINGS}]),
        ({"barrier": "boulder"}, [NO]),
        ({"barrier": "bollard", "motor_vehicle": "yes"}, []),
        ({"barrier": "kerb", "highway": "crossing", "width": "2"}, []),
        ({"barrier": "height_restrictor"}, [LORRIES]),
        ({"maxwidth": "2.2"}, [over(width_m=2.2)]),
    ],
)
def test_who_may_pass_a_node(tags, rules):
    assert plain(read_node(tags).restrictions) == rules


@pytest.mark.parametrize(
    ("tags", "conditions"),
    [
        ({"restriction": "no_left_turn", "except": "bus"}, [NO]),
        ({"restriction": "no_left_turn", "except": "hgv"}, [CARS]),
        ({"restriction": "no_left_turn", "except": "motor_vehicle"}, []),
        ({"restriction": "no_left_turn", "type": "restriction:hgv"}, [LORRIES]),
        ({"restriction": "no_left_turn", "type": "restriction:bus"}, []),
        ({"restriction": "no_right_turn_on_red"}, []),
        ({"restriction:conditional": f"no_left_turn @ ({MORNINGS})"}, [{"when": MORNINGS}]),
        ({"restriction": "no_left_turn", "restriction:conditional": "none @ Su"}, [{"unless": "Su"}]),
        (
            {
                "restriction": "no_left_turn",
                "day_on": "Monday",
                "day_off": "Friday",
                "hour_on": "07:00",
                "hour_off": "09:00",
            },
            [{"when": MORNINGS}],
        ),
    ],
)
def test_whom_a_relation_binds(tags, conditions):
    assert plain(condition for _, condition in turn_rules({"type": "restriction"} | tags)) == conditions


def test_what_the_signs_say():
    tags = {"highway": "trunk", "ref": "B 3", "toll": "yes", "maxspeed:hgv": "40 mph"}
    tags |= {"destination": "Bonn; Köln", "destination:ref": "A 5", "destination:backward": "Basel"}
    forward, backward = (read_way(tags, direction).road for direction in DIRECTIONS)
    assert (forward.signpost, backward.signpost) == ("A 5: Bonn, Köln", "Basel")
    assert (forward.ref, forward.toll, forward.truck_kph) == ("B 3", True, pytest.approx(64.37, abs=0.01))
