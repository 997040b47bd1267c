"""Answer one route query."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.commands import console, trips
from app.commands.console import AsJson, NetworkName
from app.commands.planning import planning
from app.commands.trips import ArriveBy, Confidence, DepartAt, Objective, TimeLimit, stored

if TYPE_CHECKING:
    from app.schemas.advice import Advice

commands = typer.Typer()


@commands.command()
def route(
    network: NetworkName,
    origin: Annotated[str, typer.Option("--from", metavar="PLACE", help="LON,LAT, a name or a node's id.")],
    destination: Annotated[
        str, typer.Option("--to", metavar="PLACE", help="LON,LAT, a name or a node's id.")
    ],
    depart_at: DepartAt = None,
    arrive_by: ArriveBy = None,
    confidence: Confidence = None,
    objective: Objective = None,
    via: Annotated[list[str] | None, typer.Option(metavar="PLACE", help="A stop. May be repeated.")] = None,
    heading: Annotated[
        float | None,
        typer.Option(metavar="DEGREES", help="At the origin, of a vehicle under way. 90 is east."),
    ] = None,
    side: Annotated[
        Literal["kerb", "either"] | None,
        typer.Option(help="On which the stops and the destination must lie."),
    ] = None,
    live: trips.Live = True,
    live_regimes: trips.LiveRegimes = False,
    regimes_from: trips.RegimesFrom = None,
    avoid: trips.Avoid = None,
    closures: trips.Closures = None,
    optimize_order: Annotated[bool, typer.Option("--optimize-order", help="Of the stops.")] = False,
    steps: trips.Steps = False,
    vehicle: trips.VehicleKind = None,
    height_m: trips.Size = None,
    width_m: trips.Size = None,
    length_m: trips.Size = None,
    weight_t: trips.Size = None,
    max_kph: trips.MaxSpeed = None,
    max_routes: Annotated[int | None, typer.Option(help="More than 1 adds alternatives.")] = None,
    max_states: Annotated[int | None, typer.Option(help="A cap on each label's superstates.")] = None,
    tolerance: Annotated[float | None, typer.Option(help="How near the best a proof must come.")] = None,
    time_limit_s: TimeLimit = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the map and chances to a PNG, SVG or PDF.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find which way to go, and when to leave."""
    from app.commands.typed import read_place, read_timed_fields
    from planner.network.zones import to_utc

    with planning(network, plot, as_json) as plan:
        router = plan.router
        fields = console.given(
            origin=read_place(origin, router.network, heading=heading),
            destination=read_place(destination, router.network, side=side),
            via=[read_place(stop, router.network, side=side) for stop in via or ()],
            objective=objective,
            optimize_order=optimize_order,
            max_routes=max_routes,
            max_states=max_states,
            tolerance=tolerance,
            time_limit_s=time_limit_s,
        )
        fields |= trips.traffic_fields(live, live_regimes, regimes_from)
        fields |= trips.driving_fields(vehicle, height_m, width_m, length_m, weight_t, max_kph, steps)
        fields |= read_timed_fields(depart_at, arrive_by, confidence, closures or [], router.model.zone)
        query, advice = plan.advise(fields, avoid)
        if as_json:
            console.print_json(advice.result)
        else:
            _print_advice(advice)
        if plot:
            from app.commands.plots.route import plot_advice

            deadline = query.arrive_by and to_utc(query.arrive_by, router.model.zone, "arrive_by")
            plan.save_plot(partial(plot_advice, router.network, advice, deadline))


@commands.command()
def places(
    network: NetworkName,
    text: Annotated[str, typer.Argument(help="A street, an address or a place, and perhaps its locality.")],
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    as_json: AsJson = False,
) -> None:
    """Find places by name. Any label that it prints will do as an end or a stop."""
    from planner.errors import UnknownNodeError

    with console.services(as_json) as services:
        reply = services.networks.router(stored(services, network)).geocoder.search(text, limit=limit)
        if as_json:
            return console.print_json(reply)
        if not reply.places:
            raise UnknownNodeError(f"no place is called {text!r:.80}, or anything like it")
        rows = [(place.label, place.kind, place.lon, place.lat) for place in reply.places]
        return console.print_table(["Label", "Kind", "Lon", "Lat"], rows)


def _print_advice(advice: "Advice") -> None:
    trips.print_headline(advice)
    console.print_table(
        ["Via", "Leave", "Usually", f"{advice.certainty} within", "On time", "Distance"],
        [(r.via, r.leave, r.usual, r.at_worst, r.on_time, r.distance) for r in advice.routes],
    )
    console.say("")
    trips.print_proof(advice)
