"""Reading and writing BIF and XMLBIF."""

import bz2
import gzip
import lzma
import random
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import zstandard

from planner.errors import InvalidInputError, PlannerError, TooLargeError
from planner.inference.models import build_model, export_model, read_model
from tests.support.models import agree, binary, network, random_variables, values

HEAD = """
network "wet roads" { property "a; {note}" ; }
// The weather.
variable rain { type discrete [ 2 ] { no, yes }; property position = (1, 2) ; }
variable "day"{type discrete[2]{"work day" "off"};}  /* commas are optional */
variable jam { type discrete [ 2 ] { <5 min, >=5 min }; }
probability ( rain ) { table 0.8, 0.2; }
probability ( "day" ) { table 7e-1 .3; }
"""
ROWS = 'probability ( jam | rain, day ) { (yes, off) 0.6, 0.4; (no, "work day") 0.7, 0.3; %s }'
JAM = [[0.7, 0.3], [0.9, 0.1], [0.2, 0.8], [0.6, 0.4]]
XML = """<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> <!ATTLIST VARIABLE TYPE (nature|decision) "nature"> ]>
<BIF VERSION="0.3"><NETWORK><NAME>wet roads</NAME>
<VARIABLE><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE><NAME>day</NAME><OUTCOME>work day</OUTCOME><OUTCOME>off</OUTCOME></VARIABLE>
<VARIABLE><NAME> jam </NAME><OUTCOME>&lt;5 min</OUTCOME><OUTCOME>>=5 min</OUTCOME></VARIABLE>
<DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>day</FOR><TABLE>0.7 0.3</TABLE></DEFINITION>
<DEFINITION><FOR>jam</FOR><GIVEN>rain</GIVEN><GIVEN>day</GIVEN>
<TABLE>0.7 0.3 0.9 0.1
0.2 0.8 0.6 0.4</TABLE></DEFINITION></NETWORK></BIF>"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "model").write_bytes(text.encode(encoding))
        return read_model(tmp_path / "model")

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEAD + ROWS % "(no, off) 0.9, 0.1; (yes, work day) 0.2 0.8;",
        HEAD + ROWS % "default 0.9, 0.1; (yes, work day) 0.2, 0.8;",
        HEAD + 'probability ( "jam" "rain" "day" ) { table 0.7 0.9 0.2 0.6 0.3 0.1 0.8 0.4 ; }',
        XML,
    ],
)
def test_each_way_of_writing_a_network_gives_the_same(read, text):
    for definition in (read(text), read(text.replace("\n", "\r\n"), "utf-8-sig"), read(text, "utf-16")):
        rain, day, jam = definition.variables
        assert (definition.name, rain.table, day.states) == ("wet roads", [[0.8, 0.2]], ["work day", "off"])
        assert (jam.states, jam.parents, jam.table) == (["<5 min", ">=5 min"], ["rain", "day"], JAM)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "declares no variable"),
        ("id,name\n1,a", "not valid BIF"),
        (HEAD, "variable 'jam': table is missing"),
        (HEAD + ROWS[:-5], "ends inside a block"),
        (HEAD + ROWS % "", "'jam' has 2 of its 4 rows"),
        (HEAD + ROWS % "(yes, off) 0.5, 0.5;", r"\(yes, off\) is given twice"),
        (HEAD + ROWS % "(maybe, off) 0.5, 0.5;", "no state is called 'maybe'"),
        (HEAD + ROWS % "default 0,5 0,5;", "has 4 numbers, not 2"),
        (HEAD + ROWS % "default 0.5 0.6;", "variable 'jam': table: row 1 sums to 1.1"),
        (HEAD + ROWS % "default 0.495 0.5;", "row 1 sums to 0.995"),
        ("% made by hand\nnet\n{\n}\nnode rain { }", "Hugin NET format"),
        ('<?xml version="1.0"?>\n<smile version="1.0"></smile>', "GeNIe XDSL format"),
        ("// ~->[DNET-1]->~\nbnet roads {", "Netica DNE format"),
        ("BAYES\n2\n2 2", "UAI format"),
        (HEAD + ROWS % "default nan 0.6;", "finite"),
        (XML.replace("<!ELEMENT", '<!ENTITY a "aaaa"> <!ELEMENT'), "entities"),
        (XML.replace("<VARIABLE>", '<VARIABLE TYPE="decision">'), "only chance variables"),
        (XML[:-3], "not valid XML"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InvalidInputError, match=message):
        build_model(read(text))


@pytest.mark.parametrize("text", [HEAD + ROWS % "default 0.9, 0.1;", XML])
def test_a_damaged_file_gives_a_clear_error_or_a_usable_model(read, text):
    whole, accepted = re.findall(r"\w+|\W", text), 0
    for seed in range(500):
        rng, pieces = random.Random(seed), whole.copy()
        for _ in range(rng.randint(1, 2)):
            pieces[rng.randrange(len(pieces))] = rng.choice([rng.choice(whole), "", "1e999", "-1", "\0"])
        with suppress(PlannerError):
            accepted += bool(build_model(read("".join(pieces))).infer({}).posteriors)
    assert 0 < accepted < 500


def test_a_default_row_cannot_buy_a_huge_table(read):
    names = [f"v{number}" for number in range(40)]
    variables = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    with pytest.raises(TooLargeError, match="'v0'"):
        read(f"{variables} probability ({' '.join(names)}) {{ default 0.5 0.5; }}")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_files_are_read_as_pgmpy_reads_and_writes_them(shared, tmp_path):
    path, formats = shared("data/bif/asia.bif"), pytest.importorskip("pgmpy.readwrite")
    peer = formats.BIFReader(str(path)).get_model()
    (tmp_path / "model.xml").write_text(str(formats.XMLBIFWriter(peer)))
    for definition in (read_model(path), read_model(tmp_path / "model.xml")):
        assert len(definition.variables) == 8
        for variable in definition.variables:
            table = peer.get_cpds(variable.name)
            assert [variable.name, *variable.parents] == table.variables
            assert np.transpose(variable.table) == pytest.approx(table.get_values())


@pytest.mark.parametrize(
    ("name", "chance"), [("intervals", 0.31), ("intervals-pgmpy", 0.25), ("thirds", 0.3)]
)
def test_interval_states_and_rounded_rows_are_read(name, chance):
    model = build_model(read_model(Path(__file__).parent / f"files/{name}.bif"))
    assert model.infer({}).posteriors["j"]["yes"] == pytest.approx(chance)


def test_compressed_files_and_other_encodings_are_read(read, tmp_path):
    text, path = (HEAD + ROWS % "default 0.9, 0.1;").replace("rain", "chuva_é"), tmp_path / "packed"
    expected = read(text)
    assert read(text, "cp1252") == expected
    japanese = XML.replace('"1.0"?>', '"1.0" encoding="Shift_JIS"?>').replace("rain", "雨")
    assert read(japanese, "shift_jis").variables[0].name == "雨"
    for module in (gzip, bz2, lzma, zstandard):
        path.write_bytes(packed := module.compress(text.encode()))
        assert read_model(path) == expected
        path.write_bytes(packed[:-20])
        with pytest.raises(InvalidInputError):
            read_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.bif", text)
    assert read_model(path) == expected


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("file_format", "reader"), [("bif", "BIFReader"), ("xmlbif", "XMLBIFReader")])
def test_pgmpy_reads_what_is_exported(file_format, reader):
    variables = random_variables(np.random.default_rng(0), 6, is_signed=True)
    text = export_model(network(*variables), file_format).decode()
    peer = getattr(pytest.importorskip("pgmpy.readwrite"), reader)(string=text).get_model()
    for variable in variables:
        table = peer.get_cpds(variable["name"])
        assert table.variables == [variable["name"], *variable["parents"]]
        assert table.get_values() == pytest.approx(np.transpose(variable["table"]))


@pytest.mark.parametrize("file_format", ["bif", "xmlbif"])
def test_an_export_keeps_odd_names_borders_and_links(read, file_format):
    speed = binary("speed; km/h {a|b}") | {"states": ["(0, 30]", "// more"], "borders": [30.5]}
    links = [{"from": speed["name"], "to": "<jam>", "table": agree(0.7)}]
    model = build_model({"kind": "flattened", "variables": [speed, binary("<jam>")], "links": links})
    again = build_model(read(export_model(model, file_format).decode()))
    assert values(again.infer({"evidence": {speed["name"]: 31}}).posteriors["<jam>"]) == pytest.approx(
        [0.3, 0.7]
    )
