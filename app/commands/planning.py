"""What `route` and `round` do alike: load the network, ask for advice, and save a plot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from app.commands import console, outputs, trips

if TYPE_CHECKING:
    from app.schemas.advice import Advice
    from app.schemas.routes import RouteRequest
    from app.services.container import Services

FIRST_RUN = "the first run compiles for about two minutes"


class Planning:
    def __init__(self, services: "Services", network: str, plot: Path | None) -> None:
        self._services, self._plot = services, plot
        if plot:  # so that a faulty name is found before the search
            self._kind = outputs.kind_of(plot, outputs.PICTURE_KINDS, "--plot")
            outputs.check_writable(plot)
        with console.progress_bar(f"Loading {network} ({FIRST_RUN})"):
            self.router = services.networks.router(trips.stored(services, network))

    def advise(self, fields: dict[str, Any], avoid: list[str] | None) -> tuple["RouteRequest", "Advice"]:
        from app.commands.typed import read_avoided
        from app.schemas.routes import RouteRequest
        from app.services.routes import answer_route
        from app.services.wording.advice import advise
        from planner.fields import parse

        network = self.router.network
        query = parse(RouteRequest, fields | read_avoided(avoid or [], network))
        with console.progress_bar(f"Searching ({FIRST_RUN})"):
            return query, advise(network, query, answer_route(self._services.models, self.router, query))

    def save_plot(self, draw: Callable[[BinaryIO, Any], None]) -> None:
        """`draw` takes the file and its kind."""
        if self._plot:
            with outputs.output_file(self._plot) as picture:
                draw(picture, self._kind)
            console.remark(f"Drew {self._plot}.", "dim")


@contextmanager
def planning(network: str, plot: Path | None, as_json: bool) -> Iterator[Planning]:
    with console.services(as_json) as services:
        yield Planning(services, network, plot)
