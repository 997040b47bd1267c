"""Import, list, export and delete networks."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands import console, outputs
from app.commands.console import AsJson, NetworkName
from app.commands.reading import Columns, DecimalMark, reading_options
from app.commands.trips import stored

if TYPE_CHECKING:
    from app.schemas.networks import NetworkSummary
    from planner import Network

commands = typer.Typer()
networks = typer.Typer()
commands.add_typer(networks, name="networks")


@commands.command("import")
def import_network(
    file: Annotated[
        Path, console.input_file("OpenStreetMap, GraphML, a GIS layer, a table, GMNS, TNTP or JSON.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the file's name without its endings.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Default: the zone of the map's centre.")] = None,
    correlation: Annotated[float | None, typer.Option(help="Between edges' times, 0 to 0.95.")] = None,
    step_s: Annotated[int | None, typer.Option(help="The time grid, in seconds.")] = None,
    carry_from: Annotated[str | None, typer.Option(help="A fitted network whose times it inherits.")] = None,
    column: Columns = None,
    layer: Annotated[str | None, typer.Option(help="Of a GeoPackage or zip file that has several.")] = None,
    crs: Annotated[str | None, typer.Option(help="Such as EPSG:27700. Default: the file's own.")] = None,
    length_unit: Annotated[str | None, typer.Option(help="m, km, mi or ft, for a bare length.")] = None,
    speed_unit: Annotated[str | None, typer.Option(help="kph or mph, for GMNS.")] = None,
    time_unit: Annotated[str | None, typer.Option(help="s, min or h, for TNTP.")] = None,
    decimal_mark: DecimalMark = None,
    as_json: AsJson = False,
) -> None:
    """Store a road network from a file."""
    from app.schemas.networks import FileOptions
    from planner.fields import parse

    with console.services(as_json) as services:
        fields = {"name": name, "timezone": timezone, "correlation": correlation, "step_s": step_s}
        fields |= {"carry_from": carry_from, "columns": json.dumps(reading_options(column)["columns"])}
        fields |= {"layer": layer, "crs": crs, "length_unit": length_unit, "time_unit": time_unit}
        fields |= {"speed_unit": speed_unit, "decimal_mark": decimal_mark}
        with console.progress_bar(f"Reading {file.name}"):
            summary = services.networks.import_file(file, file.name, parse(FileOptions, fields))
        if as_json:
            return console.print_json(summary)
        _print_summary(summary)
        if ends := _sample_ends(services.networks.network(summary.id)):
            trip = [summary.name or summary.id, "--from", ends[0], "--to", ends[1]]
            console.say("")
            console.say(f"Try: betimes route {shlex.join(trip)} --arrive-by 09:00 --plot route.png")
        return None


@networks.callback(invoke_without_command=True)
def list_networks(context: typer.Context, as_json: AsJson = False) -> None:
    """List the stored networks, or show, export or delete one."""
    if context.invoked_subcommand:
        return
    from app.schemas.networks import NetworkList

    with console.services(as_json) as services:
        summaries = services.networks.summaries()
    if as_json:
        console.print_json(NetworkList(networks=summaries))
    elif summaries:
        console.print_table(
            ["Name", "Id", "Edges", "Time zone", "Created"],
            [(n.name, n.id, f"{n.edge_count:,}", n.timezone, n.created_at.date()) for n in summaries],
        )
    else:
        console.say("No network is stored yet. Add one with: betimes import city.osm.pbf")


@networks.command()
def show(network: NetworkName, as_json: AsJson = False) -> None:
    """Describe a network."""
    with console.services(as_json) as services:
        (console.print_json if as_json else _print_summary)(
            services.networks.summary(stored(services, network))
        )


@networks.command()
def export(
    network: NetworkName, file: Annotated[Path, typer.Argument(help="The JSON file to write.")]
) -> None:
    """Write a network in the JSON form, which can be imported again."""
    from planner.export import json_chunks

    with console.services() as services, outputs.output_file(file) as output, console.progress_bar("Writing"):
        output.writelines(json_chunks(services.networks.network(stored(services, network))))


@networks.command()
def delete(network: NetworkName) -> None:
    """Delete one version of a network."""
    with console.services() as services:
        network_id = services.networks.resolve(network)
        services.networks.remove(network_id)
    console.say(f"Deleted {network_id}.")


def _print_summary(summary: "NetworkSummary") -> None:
    console.print_fields(
        {
            "Name": summary.name,
            "Id": summary.id,
            "Nodes": f"{summary.node_count:,}",
            "Edges": f"{summary.edge_count:,}, of which {summary.assumed_edge_count:,} have assumed times",
            "Turn restrictions": f"{summary.turn_restriction_count:,}, stated or inferred",
            "Connected": (joined := summary.connectivity)
            and f"{joined.pair_share:.0%} of the pairs of nodes. Parts: {joined.parts:,}",
            "Time zone": summary.timezone,
            "West, south, east, north": summary.bbox and ", ".join(f"{side:.4f}" for side in summary.bbox),
            "Data": summary.attribution,
        }
    )
    if carried := summary.carried:
        console.say(
            f"Carried the times of {carried.carried_edges:,} edges ({carried.observed_edges:,} observed). "
            f"New roads: {carried.inferred_edges:,}. Observed roads that are gone: {carried.lost_edges:,}."
        )
    for note in summary.notes:
        console.say(note)


def _sample_ends(network: "Network") -> list[str]:
    """Two junctions on either side of the centre, as LON,LAT."""
    import numpy as np

    points = network.nodes.points[~np.isnan(network.nodes.points[:, 0])]
    if len(points) < 2:
        return []
    middle = points[np.argsort(points[:, 0])[len(points) // 5 : len(points) - len(points) // 5]]
    return [f"{lon:.5f},{lat:.5f}" for lon, lat in middle[[0, -1]]]
