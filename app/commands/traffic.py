"""Feed readings, state incidents, and see how today's traffic stands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.commands import console, fitting, reading
from app.commands.console import AsJson, NetworkName, say
from app.commands.trips import stored

if TYPE_CHECKING:
    from app.schemas.traffic import IncidentReply

commands = typer.Typer()
incidents = typer.Typer(no_args_is_help=True, help="Close roads, or set their speed, for a span of time.")
commands.add_typer(incidents, name="incidents")

_IncidentId = Annotated[str, typer.Argument(metavar="ID", help="Your own name for it.")]


@commands.command()
def readings(
    network: NetworkName,
    files: Annotated[
        list[Path] | None, console.input_file("In any layout that fit reads: times, speeds or pings.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(help="When an OSRM file's speeds held: 2027-03-02T08:00. Default: now.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete all stored readings instead.")] = False,
    column: reading.Columns = None,
    date_order: reading.DateOrder = None,
    decimal_mark: reading.DecimalMark = None,
    stop_s: reading.StopSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Tell a network what was just observed. Later queries use it."""
    from app.jobs.matching import matching_executor

    if clear == bool(files):
        raise typer.BadParameter("give either files or --clear", param_hint="FILES")
    options = reading.reading_options(
        column, date_order=date_order, decimal_mark=decimal_mark, stop_s=stop_s, time=time
    )
    with console.services(as_json) as services:
        if not files:
            services.traffic.clear_readings(network)
            console.remark("Deleted the readings.")
            return
        with reading.stage_progress("Reading") as progress:
            how = {"progress": progress, "executor": matching_executor(services.settings)}
            reply = services.traffic.import_readings(
                stored(services, network), list(files), options, False, **how
            )
        services.traffic.expire()
    if as_json:
        console.print_json(reply)
        return
    say(f"Took {reply.accepted:,} readings. The traffic is at version {reply.traffic_version}.")
    if reply.readings.used < reply.accepted:
        unused = "{repeated:,} were repeats, {implausible:,} implausible and {too_late:,} too late."
        say("Of those, " + unused.format(**vars(reply.readings)))
    reading.say_rows(reply)


@commands.command()
def refit(
    network: NetworkName,
    name: fitting.NewName = None,
    holidays: fitting.Holidays = None,
    as_json: AsJson = False,
) -> None:
    """Fit a network to the stored readings that its fit does not hold yet."""
    from app.jobs.matching import matching_executor
    from app.schemas.fitting import holiday_options
    from app.services.traffic import refitting

    with console.services(as_json) as services, reading.stage_progress("Fitting") as progress:
        options = holiday_options(holidays) | {"executor": matching_executor(services.settings)}
        summary = refitting.refit(services, network, name=name, progress=progress, **options)
    fitting.print_fit(summary, as_json)


@commands.command()
def traffic(network: NetworkName, as_json: AsJson = False) -> None:
    """Show the feed's age, and how often recent promises have held."""
    from app.services.wording.figures import word_age

    with console.services(as_json) as services:
        report = services.traffic.report(stored(services, network))
    if as_json:
        console.print_json(report)
        return
    age = None if report.feed_age_s is None else f"{word_age(report.feed_age_s)} ago"
    console.print_fields(
        {
            "Version": report.traffic_version,
            "Newest reading": age or "none",
            "Stored readings": f"{report.stored_readings:,}, each kept for {report.retention_days:g} days",
            "Incidents": report.incidents,
            "Recent journeys scored": f"{report.scored_journeys:,}",
            **{
                f"Promised {float(level):.0%}": f"held {share:.1%}"
                for level, share in report.coverage.items()
            },
        }
    )


@incidents.command("set")
def set_incident(
    network: NetworkName,
    incident_id: _IncidentId,
    end: Annotated[str, typer.Option(metavar="TIME", help="Such as 16:00 or 2027-03-02T16:00.")],
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Default: now.")] = None,
    edge: Annotated[list[str] | None, typer.Option(help="An edge's id. May be repeated.")] = None,
    line: Annotated[
        str | None, typer.Option(metavar="POINTS", help="LON,LAT;LON,LAT… in the direction of travel.")
    ] = None,
    area: Annotated[str | None, typer.Option(metavar="POINTS", help="LON,LAT;LON,LAT… round it.")] = None,
    closed: Annotated[bool, typer.Option("--closed", help="No vehicle may enter.")] = False,
    speed_kph: Annotated[float | None, typer.Option(help="In place of --closed.")] = None,
    description: Annotated[str | None, typer.Option(help="For people to read.")] = None,
    as_json: AsJson = False,
) -> None:
    """State an incident, or replace the one with this id."""
    from datetime import datetime

    from app.commands.typed import read_incident_times
    from planner.fields import parse
    from planner.live.incidents import Incident

    if sum(map(bool, (edge, line, area))) != 1:
        raise typer.BadParameter("give one of --edge, --line and --area")
    if closed == (speed_kph is not None):
        raise typer.BadParameter("give either --closed or --speed-kph")
    with console.services(as_json) as services:
        now = datetime.now(services.networks.zone(stored(services, network)))
        times = read_incident_times(start, end, now)
        fields = console.given(edges=edge or None, geometry=_drawing(line, area), speed_kph=speed_kph)
        incident = parse(Incident, fields | times | {"closed": closed, "description": description})
        reply = services.incidents.put(network, incident_id, incident)
        services.traffic.expire()
    if reply.end <= now:
        console.remark("This incident is already over.", "yellow")
    if as_json:
        console.print_json(reply)
    else:
        _print_incidents([reply])


@incidents.command("list")
def list_incidents(network: NetworkName, as_json: AsJson = False) -> None:
    """List past, present and future incidents."""
    with console.services(as_json) as services:
        listed = services.incidents.listed(stored(services, network))
    if as_json:
        console.print_json(listed)
    elif listed.incidents:
        _print_incidents(listed.incidents)
    else:
        say("There are no incidents.")


@incidents.command("delete")
def delete_incident(network: NetworkName, incident_id: _IncidentId) -> None:
    """Delete an incident."""
    with console.services() as services:
        services.incidents.remove(network, incident_id)
    console.remark(f"Deleted {incident_id}.")


def _drawing(line: str | None, area: str | None) -> dict[str, Any] | None:
    if not (text := line or area):
        return None
    try:
        points = [[float(number) for number in point.split(",")] for point in text.split(";")]
    except ValueError:
        raise typer.BadParameter("write LON,LAT;LON,LAT", param_hint="--line" if line else "--area") from None
    if line:
        return {"type": "LineString", "coordinates": points}
    return {"type": "Polygon", "coordinates": [[*points, points[0]]]}


def _print_incidents(listed: "list[IncidentReply]") -> None:
    rows = (
        (
            one.id,
            f"{one.start:%Y-%m-%d %H:%M}",
            f"{one.end:%Y-%m-%d %H:%M}",
            "closed" if one.closed else f"{one.speed_kph:g} km/h",
            len(one.edges),
            one.description,
        )
        for one in listed
    )
    console.print_table(["Incident", "From", "Until", "Roads", "Edges", "Description"], rows)
