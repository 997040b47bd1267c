"""What can be reached from a place within a budget, with a given confidence."""

from dataclasses import astuple, replace

import numpy as np

from planner.arrays import Flags, Floats
from planner.graph.access import Access
from planner.graph.places import Place
from planner.kernels.search.one_to_many import QUANTILE, ROOT
from planner.routing.context import QueryContext
from planner.routing.describe import caveats, describe_snap, moves
from planner.routing.locating import Locator
from planner.routing.query import ReachQuery
from planner.routing.reached_areas import areas_of
from planner.routing.results import ReachedEdge, ReachReply
from planner.search.one_to_many import Leaves, OneToMany

_INNER = "A real route reaches each edge with the confidence given; a better one may reach a little farther."
# A skewed time's low quantiles lie well below its mean, so the tree is grown past the budget.
_TREE_REACH = 4
_ENTRY_SHARE = 1e-6


def answer_reach(context: QueryContext, query: ReachQuery) -> ReachReply:
    network, step_s, locator = (
        context.network,
        context.metric.model.step_s,
        Locator(context.metric.access, query),
    )
    nearest = locator.place(query.origin, "origin", is_origin=True)
    origin = locator.choices(query.origin, nearest, is_left=True, is_reached=False)[-1]
    horizon = int(max(query.budgets_s) // step_s)
    scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query)

    tree = OneToMany(scenario, context.workspace, locator.surcharges, query.confidence, context.options)
    tree.grow(origin, _TREE_REACH * (horizon + 1.0))
    leaves = _every_arc(context.metric.access, tree, origin, locator.allowed)
    edge_s, times_s = np.full(len(network.edges.ids), np.inf), np.full((len(network.edges.ids), 2), np.inf)
    if len(leaves.arcs):
        edges, steps = context.metric.graph.edge[leaves.arcs], _follow(tree, leaves, horizon)
        edge_s[edges], times_s[edges] = steps[:, 1] * step_s, _extended(steps, tree, leaves, horizon) * step_s

    reached = np.flatnonzero(np.isfinite(edge_s))
    reached = reached[np.argsort(edge_s[reached], kind="stable")]
    listed = zip(reached.tolist(), edge_s[reached].tolist(), strict=True) if query.with_edges else ()
    return ReachReply(
        edges=[ReachedEdge(network.edges.ids[edge], int(seconds)) for edge, seconds in listed],
        polygons=areas_of(context.metric.access, query, origin, times_s),
        snapped_origin=describe_snap(origin),
        notes=[*caveats(network, network.assumed_edge_count > 0), _INNER, *moves([("origin", origin)])],
    )


def _every_arc(access: Access, tree: OneToMany, origin: Place, allowed: Flags) -> Leaves:
    """The best way to the end of each edge that the origin lies on, or that the tree leads to."""
    graph, ahead = access.graph, [point for point in origin.on_edges if point.share < 1]
    arcs = np.flatnonzero(tree.reaches(graph.tail) & access.is_open & allowed[graph.edge])
    leaves = Leaves.of(
        np.r_[[ROOT] * len(ahead), graph.tail[arcs]],
        np.r_[[graph.first_arc[point.edge] for point in ahead], arcs],
        np.r_[[1 - point.share for point in ahead], np.ones(len(arcs))],
    )
    edges = graph.edge[leaves.arcs]
    return leaves.take(tree.shortest(leaves, edges, access.pockets.of_edge[edges])[0])


def _follow(tree: OneToMany, leaves: Leaves, horizon: int) -> Floats:
    """The step at which each leaf's edge is entered, after the turn onto it, and that at which it is left."""
    entries = replace(leaves, shares=np.full(len(leaves.arcs), _ENTRY_SHARE))
    both = Leaves(*map(np.concatenate, zip(astuple(entries), astuple(leaves), strict=True)))
    figures, _ = tree.follow(both, np.full(len(both.arcs), horizon, np.int32), prunes=True)
    return figures[:, QUANTILE].reshape(2, -1).T


def _extended(steps: Floats, tree: OneToMany, leaves: Leaves, horizon: int) -> Floats:
    """For whole edges, so that an area can end part way along one.

    An edge that the origin lies on is entered, as it were, before the departure.
    """
    entry, costs = steps[:, 0], tree.leaf_costs(leaves)
    end = np.where(np.isfinite(steps[:, 1]), steps[:, 1], np.maximum(entry + costs, horizon + 1))
    return np.column_stack([entry - np.where(leaves.shares < 1, end, 0) * (1 / leaves.shares - 1), end])
