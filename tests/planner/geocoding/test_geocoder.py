"""Places are found by name, however it is written, and never by a guess."""

from io import BytesIO

import pytest

from planner import Router, read_definition, read_network
from planner.errors import InvalidInputError, UnknownNodeError
from planner.export import to_definition
from planner.network.archive import load_network, save_network
from tests.support.sketches import TWO_TOWNS, at

MAP = """<osm version="0.6">
<node id="1" lon="9.5" lat="47.1"/><node id="2" lon="9.51" lat="47.1"/>
<node id="3" lon="9.505" lat="47.102"><tag k="place" v="village"/><tag k="name" v="Oberau"/></node>
<node id="4" lon="9.502" lat="47.1002"/><node id="5" lon="9.5022" lat="47.1002"/>
<node id="6" lon="9.5022" lat="47.1004"/><node id="7" lon="9.502" lat="47.1004"/>
<node id="8" lon="9.508" lat="47.1003"><tag k="shop" v="bakery"/><tag k="name" v="Bäckerei Frick"/>
  <tag k="addr:street" v="Dorfstrasse"/><tag k="addr:housenumber" v="20;22"/></node>
<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/><tag k="name" v="Dorfstrasse"/></way>
<way id="2"><nd ref="4"/><nd ref="5"/><nd ref="6"/><nd ref="7"/><nd ref="4"/><tag k="building" v="yes"/>
  <tag k="addr:street" v="Dorfstrasse"/><tag k="addr:housenumber" v="3 a"/></way>
<way id="3"><nd ref="98"/><nd ref="99"/><tag k="leisure" v="park"/><tag k="name" v="Off the map"/></way>
</osm>"""


@pytest.fixture(scope="module")
def towns():
    return Router(read_definition(TWO_TOWNS))


def labels(router, text, **options):
    return [place.label for place in router.geocoder.search(text, **options).places]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        *(
            (text, "Römerstraße, Altdorf")
            for text in ("römerstraße", "Romerstrasse", "Römerstr.", "ROEMER STR")
        ),
        *((text, "Saint Mary's Avenue, Neustadt") for text in ("St Marys Ave", "st. mary’s av, neustadt")),
        *(
            (text, "Bahnhofstraße, Neustadt")
            for text in ("bahnhofstr neustadt", "Bahnhofstr., 69117 Neustadt")
        ),
        *((text, "Römerstraße 12a, Altdorf") for text in ("Römerstr. 12 A", "12a Römerstraße, Altdorf")),
        ("altdorf", "Altdorf"),
    ],
)
def test_case_accents_abbreviations_and_order_do_not_matter(towns, text, label):
    assert towns.geocoder.locate(text, "origin").label == label


def test_a_name_in_two_towns_is_offered_nearest_first_and_never_chosen(towns):
    both = ["Bahnhofstraße, Neustadt", "Bahnhofstraße, Altdorf"]
    assert labels(towns, "Bahnhofstraße", near=tuple(at(9000, 0).values())) == both
    assert labels(towns, "Bahnhofstraße", near=(0, 0)) == both[::-1]
    with pytest.raises(UnknownNodeError, match=r"destination: 2 places .* 'Bahnhofstraße, Neustadt'"):
        towns.route({"origin": "a", "destination": "Bahnhofstraße"})


@pytest.mark.parametrize("text", ["römers", "Romerstrase", "Römerstraße 99", "Römerstraße, Neustadt"])
def test_a_near_miss_is_offered_and_not_taken(towns, text):
    with pytest.raises(UnknownNodeError, match="did you mean 'Römerstraße, Altdorf'"):
        towns.geocoder.locate(text, "origin")


@pytest.mark.parametrize("text", ["", " ,.", "12", "\x00", "zzz " * 60])
def test_text_that_names_nothing_finds_nothing(towns, text):
    assert labels(towns, text) == []


def test_every_query_takes_names_and_says_what_it_took_them_for(towns):
    stop = {"at": "Saint Mary's Avenue, Neustadt", "dwell_s": 60}
    reply = towns.route({"origin": "romerstr 12a", "via": [stop], "destination": "a"})
    assert reply.routes[0].geometry.coordinates[0] == pytest.approx(list(at(500, 100).values()))
    assert "origin is taken to be Römerstraße 12a, Altdorf." in reply.notes
    assert "Saint Mary's Avenue" in reply.routes[0].streets
    assert towns.matrix({"origins": ["Römerstr. 12a"], "destinations": ["a"]}).values_s == [
        [pytest.approx(60)]
    ]


def test_a_map_s_places_are_read_stored_and_exported(tmp_path):
    (tmp_path / "map.osm").write_text(MAP, encoding="utf-8")
    network, file = read_network(tmp_path / "map.osm"), BytesIO()
    save_network(network, file)
    for copy in (load_network(BytesIO(file.getvalue())), read_definition(to_definition(network))):
        router = Router(copy)
        house = router.geocoder.locate("dorfstr 3a", "origin")
        assert (house.label, house.lon, house.lat) == ("Dorfstrasse 3 a, Oberau", 9.5021, 47.1003)
        assert labels(router, "Dorfstraße 22") == ["Dorfstrasse 22, Oberau"]
        assert labels(router, "frick") == ["Bäckerei Frick, Oberau"]
        assert labels(router, "off the map") == []


def test_a_crowd_of_places_with_one_name_is_one_place():
    stalls = [at(number % 100, number // 100, name="Market") for number in range(3000)]
    assert labels(Router(read_definition(TWO_TOWNS | {"places": stalls})), "market") == ["Market"]


def test_an_address_needs_its_number():
    with pytest.raises(InvalidInputError, match=r"places\[0\].*house_number"):
        read_definition(TWO_TOWNS | {"places": [at(0, 0, name="Mill Lane", kind="address")]})


def test_on_a_real_map_each_label_finds_its_own_place(city):
    router = city("heidelberg.osm.pbf")
    for name in sorted(set(router.network.edges.names))[::12]:
        for place in router.geocoder.search(name, limit=20).places:
            assert router.geocoder.locate(place.label, "origin") == place
    assert "Bahnhofstraße, Heidelberg" in labels(router, "bahnhofstrasse")
