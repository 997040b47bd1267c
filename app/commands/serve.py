"""Run the service."""

import os
from typing import Annotated

import typer

from app.commands import console

commands = typer.Typer()

_DEMO_REQUEST = """
The demo city is synthetic. Try:

curl -s http://{host}:{port}/v1/networks/demo/route -H 'Content-Type: application/json' -d '{{
  "origin": "x20y8", "destination": "x20y24", "arrive_by": "2027-03-02T09:00", "confidence": 0.95}}'
"""


@commands.command()
def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback, set BETIMES_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.", min=0, max=65535)] = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Load a synthetic city named demo.")] = False,
    processes: Annotated[
        int,
        typer.Option(min=1, max=256, help="To answer on many cores. Each keeps its own networks in memory."),
    ] = 1,
) -> None:
    """Run the HTTP service."""
    from app.memory import share_one_heap

    share_one_heap()
    # Requests keep the cores busy, and BLAS threads that wait for each other then slow inference sixfold.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with console.faults_explained():
        from app import server
        from app.settings import is_loopback
        from planner.errors import InvalidInputError

        settings = console.read_settings()
        if not (settings.keys or is_loopback(host)):
            raise InvalidInputError(
                f"anyone who can reach {host or 'this machine'} could use the service; set BETIMES_API_KEY"
            )
        services = server.prepare(settings, demo)
    if demo:
        typer.echo(_DEMO_REQUEST.format(host=host, port=port))
    server.run(services, host, port, processes)
