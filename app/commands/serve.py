"""Run the service."""

from typing import Annotated

import typer

commands = typer.Typer()

_DEMO_REQUEST = """
The demo city is synthetic. Try:

curl -s http://{host}:{port}/v1/networks/demo/route -H 'Content-Type: application/json' -d '{{
  "origin": "x20y8", "destination": "x20y24", "depart_at": "2027-03-02T08:00", "confidence": 0.95}}'
"""


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.")] = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Load a synthetic city named demo.")] = False,
) -> None:
    """Run the HTTP service."""
    import uvicorn

    from app.main import create_app
    from planner.routing.router import load_kernels

    typer.echo("Loading the search. The first start compiles it, which takes about a minute.", err=True)
    load_kernels()
    if demo:
        typer.echo(_DEMO_REQUEST.format(host=host, port=port))
    uvicorn.run(create_app(with_demo=demo), host=host, port=port)
