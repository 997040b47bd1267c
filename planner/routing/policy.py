"""An adaptive policy: the next edge by node and clock time, to be on time for a deadline."""

from collections.abc import Iterator

import numpy as np

from planner.arrays import Floats, Ints
from planner.errors import TooLargeError
from planner.kernels.search.corridor import OPEN_END, SINK, SOURCE, Corridor
from planner.kernels.search.policy import NO_ARC, Cells, choose_arcs, follow_choices, lay_out_cells
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.routing.cancel import start_timer
from planner.routing.departure import Candidate, Departure
from planner.routing.describe import caveats, describe_route
from planner.routing.engine import Engine
from planner.routing.lanes import OutOfTimeError
from planner.routing.narrowing import Narrowing
from planner.routing.places import Place
from planner.routing.planning import Ask, solve
from planner.routing.query import Journey, PolicyQuery
from planner.routing.results import Choice, PolicyReply, Rule
from planner.routing.search import FixedBar, Search, on_time_goal

_MAX_CHANCES = 4e7
# The corridor loses at most this much of the optimum.
_CORRIDOR_LOSS = 1e-4
# In its fastest regime a correlated trip could go almost anywhere, so its policy keeps to the edges of
# routes whose chance may be within this much of the best.
_NEAR_BEST = 0.01
_LEAST_GAIN, _NEGLIGIBLE = 1e-8, 1e-12
_NOT_OPTIMAL = (
    "The driver does not see the regime, so the policy is evaluated exactly but may not be optimal."
)


def answer_policy(engine: Engine, query: PolicyQuery) -> PolicyReply:
    timer, arrive_by = start_timer(query.time_limit_s), engine.instant(query.arrive_by, "arrive_by")
    journey = Journey(**{field: value for field, value in query if field in Journey.model_fields})
    with engine.workspace() as workspace:
        departure = engine.departure(workspace, engine.instant(query.depart_at, "depart_at"), query)
        deadline = min(engine.deadline(departure, arrive_by) or 0, MAX_TRIP_STEPS)
        ask = Ask("on_time", arrive_by)
        places, search = engine.begin(journey, departure, timer, ask.likely_confidence)
        (fixed,), certificate = solve(search, ask)
        route = describe_route(engine.network, fixed, places, arrive_by)
        fixed_chance, is_correlated = fixed.chance(deadline), np.count_nonzero(departure.probabilities) > 1
        chance, rules = 0.0, list[Rule]()
        if fixed_chance < 1 - _LEAST_GAIN:
            promising = _near_best(search, deadline, fixed) if is_correlated else search
            chance, rules = _adapt(engine, promising, deadline)
    if chance < fixed_chance + _LEAST_GAIN:
        chance, rules = fixed_chance, list(_fixed_rules(engine, fixed, places[0]))
    notes = caveats(engine.network, route.assumed_share > 0) + [_NOT_OPTIMAL] * bool(is_correlated)
    return PolicyReply(chance, chance - fixed_chance, rules, route, certificate, notes)


def _near_best(search: Search, deadline: int, fixed: Candidate) -> Search:
    bar = fixed.chance(deadline) - _NEAR_BEST
    prospect = search.survey(on_time_goal(deadline), FixedBar(bar, _NEAR_BEST / 10))[1] if bar > 0 else None
    if prospect is None:
        return search
    edges = np.zeros(len(search.trip.departure.model.edge_profile), np.bool_)
    edges[prospect.corridor.arcs["edge"][prospect.utilities.is_useful]] = True
    return search.confined_to(edges)


def _adapt(engine: Engine, search: Search, deadline: int) -> tuple[float, list[Rule]]:
    trip, departure = search.trip, search.trip.departure
    too_large = TooLargeError(
        "the policy is too large to find in line; ask for a shorter trip or a nearer deadline, "
        "raise time_limit_s, or plan fixed routes as a batch job (/v1/jobs)"
    )
    try:
        narrowed = Narrowing(trip, search.scouting, on_time_goal(deadline), _CORRIDOR_LOSS, 0.0).cut(
            keeps_loops=True
        )
    except OutOfTimeError:
        raise too_large from None
    corridor, regimes, count = narrowed.corridor, len(trip.probabilities), len(narrowed.corridor.to_sink)
    first, last, base = np.empty((3, count), np.int64)
    cells = Cells(first, last, base, np.empty((count, regimes, 2), np.int64))
    size = lay_out_cells(narrowed.potentials, trip.probabilities, deadline, cells) + 1
    if size * regimes > _MAX_CHANCES:
        raise too_large
    corridor.to_sink[SOURCE] = corridor.to_sink.max() + 1
    order = np.argsort(corridor.to_sink, kind="stable").astype(np.int32)
    order, chances, choices = order[order != SINK], np.zeros((size, regimes)), np.full(size, NO_ARC, np.int32)
    if not choose_arcs(
        departure.traffic,
        corridor,
        narrowed.potentials,
        trip.probabilities,
        cells,
        order,
        chances,
        choices,
        trip.timer,
    ):
        raise too_large
    chances[:] = 0.0
    visits = follow_choices(
        departure.traffic, corridor.arcs, trip.probabilities, cells, order, choices, chances
    )
    rules = (
        _rule(engine, departure, corridor, cells, vertex, choices, visits) for vertex in order[::-1].tolist()
    )
    return min(float(visits[_cells_of(cells, SINK)].sum()), 1.0), [rule for rule in rules if rule]


def _cells_of(cells: Cells, vertex: int) -> slice:
    first = cells.base[vertex] + cells.first[vertex]
    return slice(first, first + max(cells.last[vertex] - cells.first[vertex] + 1, 0))


def _rule(
    engine: Engine,
    departure: Departure,
    corridor: Corridor,
    cells: Cells,
    vertex: int,
    choices: Ints,
    visits: Floats,
) -> Rule | None:
    """The choices at the steps at which a vehicle can really be at a vertex."""
    own = _cells_of(cells, vertex)
    used = np.flatnonzero(visits[own] > _NEGLIGIBLE)
    if not len(used):
        return None
    arcs = choices[own][used]
    changes = np.flatnonzero(np.diff(arcs, prepend=NO_ARC))
    steps, taken = (cells.first[vertex] + used[changes]).tolist(), corridor.arcs[arcs[changes]]
    return _named_rule(
        engine, departure, int(taken["origin"][0]), list(zip(steps, taken["edge"].tolist(), strict=True))
    )


def _fixed_rules(engine: Engine, fixed: Candidate, origin: Place) -> Iterator[Rule]:
    graph = engine.graph
    vertex = OPEN_END if origin.node is None else int(graph.node_vertex[origin.node])
    for edge in fixed.path.edges.tolist():
        yield _named_rule(engine, fixed.departure, vertex, [(0, edge)])
        vertex = int(graph.edge_vertex[edge]) if vertex == OPEN_END else graph.after(vertex, edge)


def _named_rule(engine: Engine, departure: Departure, vertex: int, choices: list[tuple[int, int]]) -> Rule:
    edges = engine.network.edges
    return Rule(
        node=None if vertex == OPEN_END else engine.network.nodes.ids[edges.tail[choices[0][1]]],
        approach=[edges.ids[edge] for edge in engine.graph.approach_of.get(vertex, ())],
        choices=[
            Choice(departure.local_time(step), step * engine.model.step_s, edges.ids[edge])
            for step, edge in choices
        ],
    )
