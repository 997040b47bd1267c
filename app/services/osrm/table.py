"""OSRM's table service, as a matrix query."""

from functools import partial

from app.schemas.osrm.options import MatrixOptions
from app.schemas.osrm.replies import OsrmTable
from app.services.osrm.places import far_notes, read_places
from planner import Router
from planner.routing.query import MatrixQuery

_CELLS_PROVEN = 100


def answer_table(router: Router, coordinates: str, options: MatrixOptions) -> OsrmTable:
    places = read_places(coordinates, options)
    rows, columns = (
        places.choose(options.sources, "sources"),
        places.choose(options.destinations, "destinations"),
    )
    query = places.query(
        MatrixQuery,
        origins=[places.points[row] for row in rows],
        destinations=[places.points[column] for column in columns],
        prove=len(rows) * len(columns) <= _CELLS_PROVEN if options.prove is None else options.prove,
    )
    reply, waypoint = router.matrix(query), partial(places.waypoint, router)
    sources = list(map(waypoint, rows, reply.snapped_origins))
    destinations = list(map(waypoint, columns, reply.snapped_destinations))
    return OsrmTable(
        durations=_in_tenths(reply.values_s) if "duration" in options.annotations else None,
        distances=_in_tenths(reply.distances_m) if "distance" in options.annotations else None,
        sources=None if options.skip_waypoints else sources,
        destinations=None if options.skip_waypoints else destinations,
        proven=reply.proven,
        traffic_version=reply.traffic_version,
        notes=reply.notes + far_notes(dict(zip(rows + columns, sources + destinations, strict=True))),
    )


def _in_tenths(cells: list[list[float | None]]) -> list[list[float | None]]:
    return [[cell and round(cell, 1) for cell in row] for row in cells]
