"""Run the service."""

import gc
import logging
from typing import Annotated

import typer

from app.commands import console

commands = typer.Typer()
_log = logging.getLogger(__name__)
_SHUTDOWN_GRACE_S = 15
_USUAL_GC_THRESHOLD = gc.get_threshold()[0]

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
) -> None:
    """Run the HTTP service."""
    from app.memory import share_one_heap

    share_one_heap()
    with console.faults_explained():
        import uvicorn

        from app.logs import start_logging
        from app.main import create_app
        from app.services.container import open_services
        from app.settings import is_loopback
        from planner.errors import InvalidInputError
        from planner.routing.router import load_kernels

        settings = console.read_settings()
        if not (settings.keys or is_loopback(host)):
            raise InvalidInputError(
                f"anyone who can reach {host or 'this machine'} could use the service; set BETIMES_API_KEY"
            )
        services = open_services(settings)
        start_logging(settings)
        _log.info("Loading the search. The first start compiles it, which takes about a minute.")
        load_kernels()
        app = create_app(services, with_demo=demo)
    gc.freeze()  # all that start-up made is here to stay
    gc.set_threshold(_USUAL_GC_THRESHOLD)
    if demo:
        typer.echo(_DEMO_REQUEST.format(host=host, port=port))
    uvicorn.run(
        app,
        host=host,
        port=port,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_S,
    )
