"""A round's stops in plain words. Arrival windows are widened to whole minutes, and chances rounded down."""

from dataclasses import dataclass
from datetime import datetime
from math import ceil, floor

from app.schemas.advice import StopWords, TimetableWords
from app.services.wording.figures import word_certainty, word_chance, word_distance, word_duration
from planner.routing.query import RouteQuery
from planner.routing.results import Route


@dataclass(frozen=True)
class Timetable:
    headers: list[str]
    rows: list[tuple[int, str, str | None, str, str, str | None]]
    summary: str
    certainty: str  # of each arrival window


def timetable_of(query: RouteQuery, route: Route) -> Timetable:
    start, certainty = route.depart_at, word_certainty(query.eta_confidence)

    def clock(minutes: int) -> str:
        local = datetime.fromtimestamp(60 * minutes, start.tzinfo)
        return f"{local:%H:%M}" if local.date() == start.date() else f"{local:%a %H:%M}"

    def between(first: datetime | None, last: datetime | None) -> str:
        opens = first and clock(floor(first.timestamp() / 60))
        closes = last and clock(ceil(last.timestamp() / 60))
        return f"{opens}–{closes}" if opens and closes else f"from {opens}" if opens else f"by {closes}"

    def after(seconds: float) -> str:
        return clock(round((start.timestamp() + seconds) / 60))

    rows = [
        (
            number,
            stop.id or f"stop {stop.index + 1}",
            between(stop.earliest, stop.latest) if stop.earliest or stop.latest else None,
            after(stop.quantiles_s["0.5"]),
            between(stop.eta.from_, stop.eta.to),
            None if stop.on_time_probability is None else word_chance(stop.on_time_probability),
        )
        for number, stop in enumerate(route.stops, 1)
    ]
    usual_s, chance = route.quantiles_s["0.5"], route.every_window_probability
    length = "" if route.distance_m is None else f" and {word_distance(route.distance_m)}"
    summary = f"The round usually ends at {after(usual_s)}, after {word_duration(usual_s)}{length}."
    if chance is not None:
        summary += f" The chance of meeting every window is {word_chance(chance)}."
    return Timetable(
        ["", "Stop", "Window", "Usually", f"Arrives ({certainty})", "On time"], rows, summary, certainty
    )


def timetable_words(query: RouteQuery, route: Route) -> TimetableWords:
    timetable = timetable_of(query, route)
    stops = [
        StopWords(name=name, window=window, usual=usual, eta=eta, on_time=on_time)
        for _, name, window, usual, eta, on_time in timetable.rows
    ]
    return TimetableWords(summary=timetable.summary, certainty=timetable.certainty, stops=stops)
