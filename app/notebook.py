"""For notebooks and scripts: the networks of the service's store, and batches as DataFrames.

The store is the one that the `BETIMES_*` variables name, as for the commands. See docs/guides/analyst.md.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import pandas
import zstandard
from pydantic import TypeAdapter

from app.jobs.chunks import JobContext, Row, answer_row, with_evidence
from app.schemas.jobs import RouteDefaults, TableOptions
from app.services.container import Services, open_services
from app.services.exports.jobs import EXPORTS
from app.services.jobs.inputs import Batch
from app.services.jobs.model_versions import FIELD, may_name_a_model
from app.services.tables.places import read_pairs
from app.services.tables.queries import read_queries
from app.settings import Settings
from planner import Network, Router
from planner.demo import DEMO_NAME
from planner.fields import parse
from planner.interop.frames import geoframe
from planner.interop.values import Frame, plain
from planner.network.definition import Settings as NetworkSettings

__all__ = ["batch", "open_network", "open_router", "save_network"]

_BLOCK_ROWS = 1000
_READING_OPTIONS = ("date_order", "decimal_mark")


def open_router(name: str) -> Router:
    """A stored network, ready for queries, with today's traffic as it is now.

    Args:
        name: Its id, or a name for its newest version. `demo` is always there.
    """
    with open_services(Settings()) as services:
        if name == DEMO_NAME:
            services.networks.ensure_demo()
        return services.networks.router(name)


def open_network(name: str) -> Network:
    """A stored network, to fit, test or export.

    Args:
        name: As for `open_router`.
    """
    return open_router(name).network


def save_network(network: Network, name: str | None = None) -> str:
    """Store a network, for the service and the commands to use, and return its id.

    Args:
        network: As from `read_network` or `fit`.
        name: By default, its own. A name that is in use gets a new version.
    """
    settings = parse(NetworkSettings, dict(network.settings) | {"name": name or network.settings.name})
    with open_services(Settings()) as services:
        summary = services.networks.add(replace(network, settings=settings))
    for note in summary.notes:
        warnings.warn(note, stacklevel=2)
    return summary.id


def batch(
    network: Router | Network | str,
    queries: Frame | Path | str,
    destinations: Frame | Path | str | None = None,
    *,
    geometry: bool = False,
    **defaults: Any,
) -> pandas.DataFrame:
    """Answer a table of route queries, as a job does. A row that fails has `error_code` and `error_detail`.

    Args:
        network: A router, a network, or the name of a stored one.
        queries: A DataFrame or a file, with the columns of docs/jobs.md. A DataFrame's index is kept.
        destinations: A table of places. `queries` then lists the origins, and each pair gets a row.
        geometry: Gives a GeoDataFrame, with each route's line.
        defaults: Fields for the rows that leave them out; also `columns`, `date_order` and `decimal_mark`.
    """
    router = open_router(network) if isinstance(network, str) else network
    router = Router(router) if isinstance(router, Network) else router
    reading = {name: defaults.pop(name) for name in _READING_OPTIONS if name in defaults}
    reading["columns"] = json.dumps(defaults.pop("columns", {}))
    parse(RouteDefaults, defaults := plain(defaults))
    options = parse(
        TableOptions, reading | {"network": "-", "defaults": TypeAdapter(dict).dump_json(defaults).decode()}
    )
    rows = (
        read_queries(queries, options) if destinations is None else read_pairs(queries, destinations, options)
    )
    file = b"".join(
        EXPORTS["geojson" if geometry else "parquet"].write(_answered(router, rows, not geometry))
    )
    for note in rows.notes:
        warnings.warn(note, stacklevel=2)

    if geometry:
        results = geoframe(
            [row["properties"] | {"geometry": row["geometry"]} for row in json.loads(file)["features"]]
        )
    else:
        results = pandas.read_parquet(BytesIO(file))
    departures = pandas.to_datetime(results["depart_at"], utc=True, format="ISO8601")
    results["depart_at"] = departures.dt.tz_convert(router.network.settings.timezone)
    if isinstance(queries, pandas.DataFrame) and destinations is None:
        results.index = queries.index
    return results


def _answered(router: Router, rows: Batch, figures_only: bool) -> Iterator[list[bytes]]:
    """On threads, since worker processes would run an unguarded script again."""
    context = JobContext("batch", rows.defaults, datetime.now(UTC).replace(microsecond=0), figures_only)
    with ExitStack() as stack, ThreadPoolExecutor(Settings().workers) as pool:
        store: Callable[[], Services] = cache(lambda: stack.enter_context(open_services(Settings())))

        def prepared(position: int, query: bytes) -> Row:
            if FIELD in rows.defaults or may_name_a_model(query):
                return with_evidence(store().models, router, context, Row(position, query))
            return Row(position, query)

        waiting = (prepared(*numbered) for numbered in enumerate(rows.queries))
        while block := list(islice(waiting, _BLOCK_ROWS)):
            answers = pool.map(partial(answer_row, router, context), block)
            yield [zstandard.decompress(answer.line) for answer in answers]
