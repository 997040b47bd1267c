"""Tables of readings: their times, layouts and faults."""

from pathlib import Path

import pytest

from planner.errors import InvalidInputError, TooLargeError
from planner.inference.models import build_model, read_model
from planner.inference.options import Layout
from planner.inference.tabular.records import read_readings

FILES = Path(__file__).parent / "files"
TRAFFIC = build_model(read_model(FILES / "traffic.json"))
DRY, WET, SLOW = ({"loop": a, "rain": b} for a, b in (("fast", "no"), ("fast", "yes"), ("slow", "yes")))
FAST_GAP_SLOW = [{"loop": "fast"}, {}, {"loop": "slow"}, {"loop": "slow"}]


@pytest.fixture
def read(tmp_path):
    def read(text, model=TRAFFIC, **layout):
        (tmp_path / "readings.csv").write_text(text)
        return read_readings(tmp_path / "readings.csv", model, Layout(**layout))

    return read


def test_rows_are_put_in_order_of_time():
    steps = read_readings(FILES / "newest-first.csv", TRAFFIC).steps
    assert steps == [DRY, DRY, WET, SLOW, SLOW, SLOW]
    assert TRAFFIC.track({"readings": steps}).posteriors["traffic"][-1]["jammed"] == pytest.approx(
        0.958, abs=5e-4
    )


def test_a_gap_is_steps_without_readings():
    readings = read_readings(FILES / "time-gap.csv", TRAFFIC)
    assert readings.steps == [DRY, DRY, WET, SLOW, *[{}] * 36, SLOW, SLOW]
    assert (readings.times[0], readings.times[-1]) == ("2027-03-15 08:00:00", "2027-03-15 14:50:00")
    assert "36 of the 42 steps" in readings.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "time,loop\n08:30,slow\n08:20,slow\n08:00,fast\n",
        "time,loop\n23:40,fast\n00:00,slow\n00:10,slow\n",
        "Date;Time;Loop\n15.03.2027;23:40;fast\n16.03.2027;00:10;slow\n16.03.2027;00:00;slow\n",
        "recorded,loop\n2027-03-15T08:30:04,slow\n2027-03-15T08:00:02,fast\n2027-03-15T08:19:57,slow\n",
        "time,loop\n2027-03-28T01:40+01:00,fast\n2027-03-28T03:00+02:00,slow\n2027-03-28T03:10+02:00,slow\n",
        "time,loop\n1804000200,fast\n1804002000,slow\n1804001400,slow\n",
        "time,loop\n0,fast\n1200,slow\n1800,slow\n",
        "step,loop\n4,slow\n1,fast\n3,slow\n",
        "time,sensor,value\n08:20,loop,slow\n08:00,loop,fast\n08:30,loop,slow\n",
        "id,loop\n1,fast\n2,\n3,slow\n4,slow\nExported by the city\n",
        "time,loop\n08:00,fast\n08:20,slow\n08:30,slow\n\nSource: loop detectors\n",
    ],
)
def test_each_way_of_writing_the_times_gives_the_same_steps(read, text):
    assert read(text).steps == FAST_GAP_SLOW


def test_numbers_fall_into_bands_and_are_averaged_within_a_step(read):
    document = TRAFFIC.definition.model_dump(exclude_unset=True)
    document["channels"][0] |= {"borders": [60]}
    model = build_model(document)
    text = "time;loop\n08:00;59,5\n08:20;60\n08:30;100\n08:32;30\n"
    assert read(text, model).steps == FAST_GAP_SLOW
    numbers = [{"loop": 59.5}, {}, {"loop": 60}, {"loop": "65"}]
    assert model.track({"readings": numbers}) == model.track({"readings": FAST_GAP_SLOW})


def test_a_misnamed_channel_is_refused_unless_the_columns_are_listed():
    with pytest.raises(InvalidInputError, match="'loop_1' is no variable"):
        read_readings(FILES / "misnamed-column.csv", TRAFFIC)
    assert read_readings(FILES / "misnamed-column.csv", TRAFFIC, Layout(columns=["rain"])).steps[0] == {
        "rain": "no"
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,d7,rain\n08:00,fast,no\n", "'d7' is no variable of the model, and 'loop' has no readings"),
        ("time,sensor,value\n08:00,loop 1,fast\n08:00,rain,no\n", "'loop 1' is no variable"),
        ("time,loop\n08:00,fast\n08:10,fast\nsoon,slow\n", "line 4: 'soon' is no time"),
        ("time,loop\n08:00,fast\n08:00,slow\n", "lines 2 and 3 give 'loop' two values"),
        ("time,loop\n03/04/2027 08:00,fast\n", "set date_order"),
        ("loop\nfast\nslow\nslwo\n", "line 4: 'slwo' is no state"),
        ("sequence,loop\na,fast\nb,slow\n", "2 sequences"),
        ("time,loop\n", "no rows"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


def test_a_mistyped_year_is_refused_by_its_line(read):
    with pytest.raises(TooLargeError, match="before line 3"):
        read("time,loop\n2027-03-15 08:00,fast\n2072-03-15 08:10,slow\n")
