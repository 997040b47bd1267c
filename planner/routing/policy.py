"""An adaptive policy: the next edge by node and clock time, to be on time for a deadline."""

import numpy as np

from planner.cancel import start_timer
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.routing.context import QueryContext, check_deadline
from planner.routing.describe import caveats, describe_route, moves
from planner.routing.query import Journey, PolicyQuery
from planner.routing.results import Choice, PolicyReply, Rule
from planner.search.objectives.on_time import OnTime
from planner.search.policy import Choices, find_policy, near_best
from planner.traffic.scenario import Scenario

_LEAST_GAIN = 1e-8
_NOT_OPTIMAL = (
    "The driver does not see the regime, so the policy is evaluated exactly but may not be optimal."
)


def answer_policy(context: QueryContext, query: PolicyQuery) -> PolicyReply:
    timer, arrive_by = start_timer(query.time_limit_s), context.instant(query.arrive_by, "arrive_by")
    journey = Journey(
        **{
            field: value
            for field, value in query
            if field in Journey.model_fields.keys() & query.model_fields_set
        }
    )
    scenario, objective = (
        context.scenario(context.instant(query.depart_at, "depart_at"), query),
        OnTime(arrive_by),
    )
    check_deadline(scenario.grid, arrive_by)
    deadline = min(scenario.grid.step_by(arrive_by), MAX_TRIP_STEPS)

    places, search = context.start_search(journey, scenario, timer, objective)
    (fixed,), certificate = objective.solve(search)
    route = describe_route(context, fixed, places, arrive_by)
    fixed_chance, is_correlated = fixed.chance(deadline), np.count_nonzero(scenario.probabilities) > 1
    chance, by_vertex = 0.0, list[Choices]()
    if fixed_chance < 1 - _LEAST_GAIN:
        chance, by_vertex = find_policy(
            near_best(search, deadline, fixed) if is_correlated else search, deadline
        )
    if chance < fixed_chance + _LEAST_GAIN:
        chance, by_vertex = fixed_chance, [[(0, arc)] for arc in fixed.path.arcs.tolist()]

    rules = [_rule(scenario, choices) for choices in by_vertex]
    if rules and places[0].node is None:
        rules[0] = Rule(None, [], rules[0].choices)
    elif chance > fixed_chance and any(point.share == 1 for point in places[0].on_edges):
        del rules[0]  # it names the edge that the vehicle has come to the end of
    notes = caveats(context.network, route.assumed_share > 0) + [_NOT_OPTIMAL] * bool(is_correlated)
    notes += moves(zip(journey.ends, places, strict=True))
    return PolicyReply(chance, chance - fixed_chance, rules, route, certificate, notes)


def _rule(scenario: Scenario, choices: Choices) -> Rule:
    graph, network, grid = scenario.metric.graph, scenario.metric.topology.network, scenario.grid
    ids, some_arc = network.edges.ids, choices[0][1]
    return Rule(
        node=network.nodes.ids[network.edges.tail[graph.edge[some_arc]]],
        approach=[ids[edge] for edge in graph.approach_of(graph.tail[some_arc])],
        choices=[
            Choice(grid.local_time(step), step * grid.step_s, ids[graph.edge[arc]]) for step, arc in choices
        ],
    )
