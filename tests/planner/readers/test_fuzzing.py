"""Whatever is done to a file, it is read or refused with one of the planner's own errors."""

import gzip
import random
from contextlib import suppress
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pytest

from planner.errors import PlannerError
from tests.support.damage import damaged
from tests.support.samples import SAMPLES


def outcomes(read, path, contents):
    for content in contents:
        path.write_bytes(content)
        with suppress(PlannerError):
            read(path)
            yield "read"
            continue
        yield "refused"


@pytest.mark.filterwarnings("ignore:No key type", "ignore:.*encountered in from_wkt")
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text(tmp_path, name):
    text, read = SAMPLES[name]
    contents = [text.encode(), *(damaged(text.encode(), random.Random(seed)) for seed in range(40)), b""]
    found = list(outcomes(read, tmp_path / name, contents))
    assert (found[0], found[-1]) == ("read", "refused")


def zipped(content):
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("readings.csv", content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, zipped, lambda text: pd.read_csv(BytesIO(text)).to_parquet()]
)
def test_damaged_containers(tmp_path, pack):
    text, read = SAMPLES["readings.csv"]
    whole, rng = pack(text.encode()), random.Random(0)
    places = (rng.randrange(len(whole)) for _ in range(150))
    contents = [whole, *(whole[:at] + rng.randbytes(1) + whole[at + 1 :] for at in places)]
    found = list(outcomes(read, tmp_path / "readings", contents))
    assert found[0] == "read"
    assert "refused" in found


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("wet.bif", "\n", "\r"),
        ("wet.bif", "borders = ", "borders\N{NO-BREAK SPACE}= "),
        ("town_net.tntp", "<END", "\n" * 200_000 + "~\n<END"),
        ("roads.geojson", "B 3", "B\\u0000 3"),
        ("examples.csv", "40:00,slow", "40:00,ｓｌｏｗ"),
    ],
    ids=["old line ends", "no-break space", "many blank lines", "null", "full width"],
)
def test_harmless_changes_make_no_difference(tmp_path, name, old, new):
    (text, read), path, results = SAMPLES[name], tmp_path / name, []
    assert old in text
    for content in (text, text.replace(old, new)):
        path.write_bytes(content.encode())
        results.append(read(path))
    assert results[0] == results[1]


def test_a_table_with_no_known_column_has_no_rows(tmp_path):
    (path := tmp_path / "config.csv").write_text("version,id_type\n0.96\n1,integer\n")
    assert SAMPLES["config.csv"].read(path)["edges"][0]["length_m"] == 750


def test_one_word_does_not_turn_a_column_of_measures_into_names(tmp_path):
    text, read = SAMPLES["examples.csv"]
    (path := tmp_path / "examples.csv").write_text(text.replace("820", "#DIV/0!"))
    with pytest.raises(PlannerError, match="line 5: '#DIV/0!' is no state of 'flow'; give a number"):
        read(path)
