"""Plan a vehicle's round of stops."""

from collections.abc import Callable
from datetime import date as Day
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.commands import console, reading, trips
from app.commands.console import AsJson, NetworkName
from app.commands.planning import planning

if TYPE_CHECKING:
    from app.schemas.advice import Advice
    from app.services.tables.stops import StopTable
    from app.services.wording.timetables import Timetable
    from planner import Router

commands = typer.Typer()
_DEPOT_WINDOW = (
    "The first row is the depot, whose window is not used. "
    "Give --depart-at or --arrive-by for its hours, or --from to make it a stop."
)


def _place(name: str, default: str) -> Any:
    return typer.Option(name, metavar="PLACE", help=f"LON,LAT, a name or a node's id. Default: {default}.")


@commands.command("round")
def plan_round(
    network: NetworkName,
    file: Annotated[Path, console.input_file("Stops: id, lon, lat, dwell_s, dwell_sd_s, earliest, latest.")],
    origin: Annotated[str | None, _place("--from", "the first row, which is then no stop")] = None,
    destination: Annotated[str | None, _place("--to", "where the round began")] = None,
    depart_at: Annotated[
        str | None,
        typer.Option(
            "--depart-at", "--leave-at", metavar="TIME", help="Default: as late as the windows allow."
        ),
    ] = None,
    arrive_by: trips.ArriveBy = None,
    date: Annotated[
        str | None, typer.Option(metavar="DAY", help="Of times without one: 2027-03-02, tomorrow or mon.")
    ] = None,
    confidence: trips.Confidence = None,
    optimize_order: Annotated[
        bool, typer.Option("--optimize-order", help="Choose the safest order, and then the quickest.")
    ] = False,
    dwell_s: Annotated[float | None, typer.Option(help="For stops that give none.")] = None,
    eta_confidence: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Of arriving between the times shown. Default: 90%.")
    ] = None,
    live: trips.Live = True,
    live_regimes: trips.LiveRegimes = False,
    regimes_from: trips.RegimesFrom = None,
    avoid: trips.Avoid = None,
    closures: trips.Closures = None,
    steps: trips.Steps = False,
    vehicle: trips.VehicleKind = None,
    height_m: trips.Size = None,
    width_m: trips.Size = None,
    length_m: trips.Size = None,
    weight_t: trips.Size = None,
    max_kph: trips.MaxSpeed = None,
    time_limit_s: trips.TimeLimit = None,
    column: reading.Columns = None,
    date_order: reading.DateOrder = None,
    decimal_mark: reading.DecimalMark = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the map and timetable to a PNG, SVG or PDF.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give a round of stops its timetable, and say when to leave."""
    from app.commands.typed import read_closures, read_confidence
    from app.schemas.tables import TableLayout
    from app.services.tables.stops import read_stops
    from app.services.wording.timetables import timetable_of
    from planner.fields import parse

    with planning(network, plot, as_json) as plan:
        router, now = plan.router, datetime.now(plan.router.model.zone)
        layout = parse(TableLayout, reading.layout_fields(column, date_order, decimal_mark))
        stops_on = partial(read_stops, file, layout, now=now, dwell_s=dwell_s)
        fields, day = _read_round(router, stops_on, (origin, destination), (depart_at, arrive_by), date, now)
        fields |= console.given(
            confidence=confidence and read_confidence(confidence),
            eta_confidence=eta_confidence and read_confidence(eta_confidence, "--eta-confidence"),
            closures=read_closures(closures or [], day, now) or None,
            optimize_order=optimize_order,
            time_limit_s=time_limit_s,
        )
        fields |= trips.traffic_fields(live, live_regimes, regimes_from)
        fields |= trips.driving_fields(vehicle, height_m, width_m, length_m, weight_t, max_kph, steps)
        query, advice = plan.advise(fields, avoid)
        timetable = timetable_of(query, advice.result.routes[0])
        if as_json:
            console.print_json(advice.result)
        else:
            _print_round(advice, timetable)
        if plot:
            from app.commands.plots.round import plot_round

            plan.save_plot(partial(plot_round, router.network, advice, timetable))


def _read_round(
    router: "Router",
    stops_on: Callable[[Day], "StopTable"],
    ends: tuple[str | None, str | None],
    times: tuple[str | None, str | None],
    typed_day: str | None,
    now: datetime,
) -> tuple[dict[str, Any], Day]:
    """The places and times of the query, and the day that times without a date are on."""
    from app.commands.typed import day_of, read_day, read_place, read_times
    from planner.network.zones import to_utc

    start = None if typed_day is None else read_day(typed_day, now)
    instants = read_times(*times, now, start)
    day = start.date() if start else day_of(instants, now)
    visits, notes = stops_on(day)
    if not (start or instants) and any(
        at.latest and to_utc(at.latest, router.model.zone, "latest") < now for at in visits
    ):
        visits, notes = stops_on(day := day + timedelta(days=1))
    if start and not instants and not any(visit.latest for visit in visits):
        raise typer.BadParameter(
            "with no `latest` in the file, give --depart-at or --arrive-by too", param_hint="--date"
        )
    for note in notes:
        console.remark(note, "dim")

    origin, destination = (end and read_place(end, router.network) for end in ends)
    if not origin:
        origin = (depot := visits.pop(0)).at
        if depot.earliest or depot.latest:
            console.remark(_DEPOT_WINDOW, "yellow")
    return {"origin": origin, "via": visits, "destination": destination or origin} | instants, day


def _print_round(advice: "Advice", timetable: "Timetable") -> None:
    trips.print_headline(advice)
    console.print_table(timetable.headers, timetable.rows)
    console.say("")
    console.say(timetable.summary, "bold")
    trips.print_proof(advice)
