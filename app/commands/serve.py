"""Run the service."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from app.settings import Settings

commands = typer.Typer()
_log = logging.getLogger(__name__)
_SHUTDOWN_GRACE_S = 15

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
    with _without_collecting():
        import uvicorn

        from app.logs import start_logging
        from app.main import create_app
        from planner.routing.router import load_kernels

        settings = _checked_settings(host)
        start_logging(settings)
        _log.info("Loading the search. The first start compiles it, which takes about a minute.")
        load_kernels()
        app = create_app(settings, with_demo=demo)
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


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Start-up makes lasting objects, and looking for garbage among them only delays it."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _checked_settings(host: str) -> "Settings":
    """Find what is wrong with the settings now, and tell of it in a line."""
    from pydantic import ValidationError

    from app.services.container import open_services
    from app.settings import Settings, is_loopback
    from planner.errors import PlannerError

    try:
        settings = Settings()
        if settings.api_key or is_loopback(host):
            with open_services(settings):
                return settings
        fault = f"anyone who can reach {host or 'this machine'} could use the service; set BETIMES_API_KEY"
    except ValidationError as error:
        fault = "; ".join(f"BETIMES_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
    except (PlannerError, OSError) as error:
        fault = str(error)
    typer.echo(f"Error: {fault}", err=True)
    raise typer.Exit(1)
