"""What the commands that plan trips share."""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.commands.console import given, print_table, say

if TYPE_CHECKING:
    from app.schemas.advice import Advice
    from app.services.container import Services


DepartAt = Annotated[
    str | None, typer.Option("--depart-at", "--leave-at", metavar="TIME", help="Such as 08:00. Default: now.")
]
ArriveBy = Annotated[
    str | None, typer.Option(metavar="TIME", help="Such as 09:00, 5:30pm, 'mon 9am' or 2027-03-02T09:00.")
]
Confidence = Annotated[str | None, typer.Option(metavar="SHARE", help="Such as 0.9 or 90%. Default: 95%.")]
Objective = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="mean, on_time, quantile, cvar, leave_by or frontier. Default: as the times imply.",
    ),
]
TimeLimit = Annotated[float | None, typer.Option(help="For each search. Default: 10.")]
Avoid = Annotated[
    list[str] | None,
    typer.Option(metavar="ROADS", help="toll, ferry, motorway or an edge's id. May be repeated."),
]
Closures = Annotated[
    list[str] | None,
    typer.Option("--closure", metavar="EDGE,START,END", help="Such as 'ab,08:00,16:00'. May be repeated."),
]
Steps = Annotated[bool, typer.Option("--steps", help="Add turn-by-turn instructions.")]
Live = Annotated[bool, typer.Option(help="Whether to use today's readings and incidents.")]
LiveRegimes = Annotated[
    bool, typer.Option("--live-regimes", help="Weigh the regimes by the network's state today.")
]
RegimesFrom = Annotated[
    str | None,
    typer.Option(metavar="JSON", help='Evidence for a stored model: {"model", "variable", "evidence"}.'),
]


def _of_vehicle(description: str) -> Any:
    return typer.Option(help=description, rich_help_panel="Vehicle")


VehicleKind = Annotated[Literal["car", "truck"] | None, _of_vehicle("Default: car.")]
Size = Annotated[float | None, _of_vehicle("Keeps off roads whose limit is lower.")]
MaxSpeed = Annotated[float | None, _of_vehicle("Its top speed.")]


def driving_fields(
    kind: str | None,
    height_m: float | None,
    width_m: float | None,
    length_m: float | None,
    weight_t: float | None,
    max_kph: float | None,
    steps: bool,
) -> dict[str, Any]:
    sizes = given(height_m=height_m, width_m=width_m, length_m=length_m, weight_t=weight_t)
    return given(vehicle=given(kind=kind, max_kph=max_kph) | sizes or None, steps=steps or None)


def traffic_fields(live: bool, live_regimes: bool, regimes_from: str | None) -> dict[str, Any]:
    try:
        evidence = None if regimes_from is None else json.loads(regimes_from)
    except ValueError as error:
        raise typer.BadParameter(f"it is not JSON: {error}", param_hint="--regimes-from") from None
    return given(live=None if live else False, live_regimes=live_regimes or None, regimes_from=evidence)


def stored(services: "Services", network: str) -> str:
    """The demo city is made when it is first asked for."""
    from planner.demo import DEMO_NAME

    if network == DEMO_NAME:
        services.networks.ensure_demo()
    return network


def print_headline(advice: "Advice") -> None:
    say(advice.headline, "bold")
    say(advice.day, "dim")
    for note in advice.notes:
        say(note, "yellow")
    say("")


def print_proof(advice: "Advice") -> None:
    """With what the times rest on, and any instructions."""
    say(advice.proof, "green" if advice.result.certificate.status == "proven" else "yellow")
    say(advice.routes[0].basis)
    for route in advice.routes:
        if route.steps:
            say("")
            rows = [(step.instruction, step.distance or "", step.duration or "") for step in route.steps]
            print_table([f"Via {route.via}", "For", "About"], rows)
