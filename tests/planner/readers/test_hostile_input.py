"""Damaged files get a clear error or a usable network, and small inputs cannot buy much work."""

import gzip
import json
import random
from contextlib import suppress

import osmnx
import pytest

from planner import Router, read_definition, read_network
from planner.errors import InvalidInputError, PlannerError, TooLargeError
from planner.export import to_networkx
from tests.support.builders import chain, edge
from tests.support.maps import BAN, CROSSROADS, osm_xml
from tests.support.random_networks import random_network

ODD_VALUES = [None, True, 0, -1, 1e-300, 604_800, 1e18, 2**70, "", "0", "24:00", "\x00", [], [0], [[]], {}]
ODD_TEXTS = ["", "0", "-1", "1e999", "nan", "9" * 30, "yes", "[1, 2]", "{", "5", "POINT (1 2)", "&#233;"]
MAP = osm_xml(CROSSROADS, relations=[({"restriction": "no_right_turn"}, BAN)])


def places_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places_in(item)


def use(read, source):
    """Any exception but the planner's own fails the test. Say whether the network was accepted."""
    with suppress(PlannerError):
        router = Router(read(source))
        router.consistency()
        nodes = router.network.nodes.ids
        with suppress(PlannerError):
            router.route({"origin": nodes[0], "destination": nodes[-1], "time_limit_s": 0.05})
        return True
    return False


def test_damaged_json(tmp_path):
    accepted = 0
    for seed in range(250):
        rng, document = random.Random(seed), json.loads(json.dumps(random_network(seed)))
        document["edges"] += [
            edge("xy", {"kind": "gamma", "mean_s": 50, "sd_s": 20, "min_s": 10}),
            edge("yx", length_m=120, speed_kph=30, signals=1),
        ]
        container, key = rng.choice(list(places_in(rng.choice([document, document["edges"][-2:]]))))
        container[key] = rng.choice(ODD_VALUES)
        (tmp_path / "network.json").write_text(json.dumps(document))
        accepted += use(read_network, tmp_path / "network.json")
    assert 0 < accepted < 250


@pytest.mark.parametrize(("ending", "separator"), [("osm", '"'), ("graphml", ">")])
def test_damaged_maps(tmp_path, ending, separator):
    path = tmp_path / "map.osm"
    path.write_bytes(MAP)
    if ending == "graphml":
        osmnx.save_graphml(to_networkx(read_network(path)), path := path.with_suffix(".graphml"))
    whole, accepted = path.read_text().split(separator), 0
    for seed in range(120):
        rng, pieces = random.Random(seed), whole.copy()
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice(ODD_TEXTS) + "".join(pieces[at].partition("<")[1:])
        path.write_text(separator.join(pieces))
        accepted += use(read_network, path)
    assert 0 < accepted < 120


def test_a_compression_bomb_is_refused(tmp_path):
    (path := tmp_path / "map.osm.gz").write_bytes(gzip.compress(b" " * (1 << 20)) * 2000)
    with pytest.raises(TooLargeError, match="unpacks"):
        read_network(path)


@pytest.mark.parametrize("ending", ["osm", "graphml"])
def test_xml_entities_do_not_multiply(tmp_path, ending):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    (path := tmp_path / f"map.{ending}").write_text(
        f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]><osm>&e10;</osm>'
    )
    with pytest.raises(InvalidInputError, match=r"entit|amplification"):
        read_network(path)


def test_many_wide_distributions_are_refused():
    edges = [
        link
        | {
            "distribution": {
                "kind": "cdf",
                "seconds": [link["id"], 6e5],
                "probabilities": [0, 1],
                "interpolate": True,
            }
        }
        for link in chain(300)
    ]
    with pytest.raises(TooLargeError, match="step_s"):
        Router(read_definition({"edges": edges, "correlation": 0.5}))


def test_a_junction_with_millions_of_turns_is_refused():
    edges = [edge(ends, 1) | {"id": f"{ends}{number}"} for ends in ("ab", "bc") for number in range(3500)]
    with pytest.raises(TooLargeError, match="turn_restrictions"):
        Router(read_definition({"edges": edges, "turn_restrictions": [{"edges": ["ab0", "bc0"]}]}))


@pytest.mark.parametrize("crs", ["+proj=longlat +nadgrids={}", "+init={}:1", 'GEOGCS["a",EXTENSION["{}"]]'])
def test_a_graph_s_crs_cannot_name_a_file(tmp_path, crs):
    (path := tmp_path / "map.osm").write_bytes(MAP)
    (tmp_path / "projections").write_text("<1> +proj=longlat +datum=WGS84 <>")
    graph = to_networkx(read_network(path))
    graph.graph["crs"] = crs.format(tmp_path / "projections")
    osmnx.save_graphml(graph, path := path.with_suffix(".graphml"))
    with pytest.raises(InvalidInputError, match="EPSG code"):
        read_network(path)
