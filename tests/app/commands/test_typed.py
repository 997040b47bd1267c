from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from app.commands.typed import read_confidence, read_incident_times, read_times
from app.services.clock_times import read_span
from planner.errors import InvalidInputError

ZONE = ZoneInfo("America/New_York")
NOW = datetime(2027, 3, 2, 13, 30, tzinfo=UTC).astimezone(ZONE)  # Tuesday, 08:30


def times(depart_at, arrive_by):
    return [
        instant.isoformat(timespec="minutes") for instant in read_times(depart_at, arrive_by, NOW).values()
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(
            (nine, "2027-03-02T09:00")
            for nine in ("09:00", "9:00", "9", "9am", " 9 A.M. ", "9.00", "9h00", "tue 9")
        ),
        ("08:00", "2027-03-03T08:00"),
        ("today 08:00", "2027-03-02T08:00"),
        ("Tuesday 8:00", "2027-03-09T08:00"),
        ("5:30pm", "2027-03-02T17:30"),
        ("12am", "2027-03-03T00:00"),
        ("tomorrow at noon", "2027-03-03T12:00"),
        ("2027-06-01 9am", "2027-06-01T09:00"),
        ("2027-06-01T09:00z", "2027-06-01T09:00+00:00"),
        ("now", "2027-03-02T08:30-05:00"),
    ],
)
def test_a_time_is_its_next_occurrence_on_the_networks_clock(typed, meant):
    assert times(None, typed) == [meant]


@pytest.mark.parametrize(
    "typed", ["", "25:00", "13pm", "9:5", "soon 9", "2027-03-02", "02/03/2027 9:00", "0001-01-01 9"]
)
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(InvalidInputError, match="--arrive-by"):
        times(None, typed)


def test_two_times_fall_on_the_days_that_suit_each_other():
    assert times("08:00", "09:00") == ["2027-03-03T08:00", "2027-03-03T09:00"]
    assert times("23:30", "00:15") == ["2027-03-02T23:30", "2027-03-03T00:15"]
    assert times("08:00", "fri 09:00") == ["2027-03-05T08:00", "2027-03-05T09:00"]
    assert times("08:00", "2027-06-01T09:00") == ["2027-06-01T08:00", "2027-06-01T09:00"]
    assert times("2027-06-01T08:00", "9am") == ["2027-06-01T08:00", "2027-06-01T09:00"]


def test_a_confidence_is_a_share_or_a_percentage():
    assert [read_confidence(text) for text in ("0.95", "95%", "95", "99.9 %", "1", "1%")] == [
        *(0.95, 0.95, 0.95),
        *(0.999, 1, 0.01),
    ]
    for text in ("0", "101", "nan", "sure"):
        with pytest.raises(InvalidInputError, match="--confidence"):
            read_confidence(text)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["tomorrow 08:00", "tomorrow 16:00"], ["2027-03-03T08:00", "2027-03-03T16:00"]),
        (["today 22:00", "tomorrow 05:00"], ["2027-03-02T22:00", "2027-03-03T05:00"]),
        (["Now", "16:00"], ["2027-03-02T08:30-05:00", "2027-03-02T16:00"]),
        (["22:00", "05:00"], ["2027-03-05T22:00", "2027-03-06T05:00"]),
        (["2027-03-06T02:00Z", "23:00"], ["2027-03-06T02:00+00:00", "2027-03-05T23:00"]),
    ],
)
def test_a_span_on_another_day_still_counts_today_from_now(typed, meant):
    span = read_span(typed, date(2027, 3, 5), NOW, ["start", "end"])
    assert [instant.isoformat(timespec="minutes") for instant in span] == meant


@pytest.mark.parametrize(
    ("start", "end", "meant"),
    [
        ("07:00", "16:00", ["03-02 07:00", "03-02 16:00"]),
        ("06:00", "08:00", ["03-03 06:00", "03-03 08:00"]),
        (None, "08:00", ["03-02 08:30", "03-03 08:00"]),
        ("06:00", "today 08:00", ["03-02 06:00", "03-02 08:00"]),
    ],
)
def test_an_incident_that_would_be_over_is_tomorrow_s(start, end, meant):
    assert [f"{instant:%m-%d %H:%M}" for instant in read_incident_times(start, end, NOW).values()] == meant
