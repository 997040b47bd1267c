"""What the commands that plan trips share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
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


def stored(services: "Services", network: str) -> str:
    """The demo city is made when it is first asked for."""
    from planner.demo import DEMO_NAME

    if network == DEMO_NAME:
        services.networks.ensure_demo()
    return network


def kind_of(path: Path, kinds: tuple[str, ...], option: str) -> Any:
    from planner.errors import InvalidInputError

    if (kind := path.suffix.lower().lstrip(".")) not in kinds:
        raise InvalidInputError(f"{option}: the name must end in one of .{', .'.join(kinds)}")
    return kind
