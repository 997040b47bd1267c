"""Score a route or a tour that the caller gives."""

from collections.abc import Sequence

import numpy as np

from planner.errors import InvalidInputError
from planner.graph.directions import with_directed_stops
from planner.graph.paths import Leg, Path
from planner.graph.places import Place
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.time.aggregation import EQUAL_WIDTH, MOST_PROBABLE, POSITIONAL
from planner.routing.context import QueryContext, check_deadline, with_restarts
from planner.routing.describe import describe_route, step_cdf
from planner.routing.guiding import with_detail
from planner.routing.locating import edge_numbers
from planner.routing.query import EvaluateQuery
from planner.routing.results import CdfBounds, EvaluatedRoute
from planner.traffic.evaluation import bound_path, evaluate_path

_METHODS = {"positional": POSITIONAL, "most_probable": MOST_PROBABLE, "equal_width": EQUAL_WIDTH}


def answer_evaluation(context: QueryContext, query: EvaluateQuery) -> EvaluatedRoute:
    path, places = _read_path(context, query)
    workspace = context.workspace
    arrive_by = query.arrive_by and context.instant(query.arrive_by, "arrive_by")
    scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query, query.stops, "stops")
    scenario = with_restarts(scenario, places)
    check_deadline(scenario.grid, arrive_by)

    candidate, bounds = evaluate_path(scenario, workspace, path), None
    route = describe_route(candidate, workspace, places, arrive_by)
    route = with_detail(route, query, candidate, workspace, places)
    if query.max_states:
        cdfs = bound_path(scenario, workspace, path, query.max_states, _METHODS[query.grouping])
        bounds = CdfBounds(*(step_cdf(cdf, scenario.grid.step_s) for cdf in cdfs))
    return EvaluatedRoute(**vars(route), bounds=bounds)


def _read_path(context: QueryContext, query: EvaluateQuery) -> tuple[Path, Sequence[Place]]:
    """The path over the query's edges, if each can be driven after those before it, and its places."""
    access, table, ids = context.metric.access, context.network.edges, query.edges
    edges, stops_after = (
        edge_numbers(context.network, ids, "edges"),
        [stop.after_edges for stop in query.stops],
    )
    nodes = np.concatenate([table.tail[edges[:1]], table.head[edges]]).tolist() or [None]
    places = [Place(nodes[position]) for position in (0, *stops_after, -1)]
    keeps_direction = context.keeps_direction(query.turn_at_stops)
    if keeps_direction and ids:
        places = with_directed_stops(access, places, access.open_edges)

    graph, arcs = access.graph, list[int]()
    for position, edge in enumerate(edges.tolist()):
        if not access.open_edges[edge]:
            raise InvalidInputError(
                f"edges[{position}]: {ids[position]!r} is closed to this vehicle, or is avoided"
            )
        if position == 0 or (position in stops_after and not keeps_direction):
            arc = graph.first_arc[edge]
        else:  # a stop forgets all but the last edge
            arc = graph.next_arc(
                graph.first_arc[edges[position - 1]] if position in stops_after else arcs[-1], edge
            )
        is_joined = position == 0 or table.head[edges[position - 1]] == table.tail[edge]
        if not is_joined or arc == NO_ARC or not access.is_open[arc]:
            fault = "a turn restriction forbids it" if is_joined else "they do not meet"
            raise InvalidInputError(
                f"edges[{position}]: {ids[position]!r} cannot follow {ids[position - 1]!r}: {fault}"
            )
        arcs.append(arc)
    legs = np.split(np.array(arcs, np.int32), stops_after)
    return Path(tuple(Leg(leg, np.ones(len(leg))) for leg in legs)), places
