"""What can be reached from a place within a budget, with a given confidence."""

import numpy as np

from planner.arrays import Flags, Floats
from planner.graph.access import Access
from planner.graph.places import Place
from planner.kernels.search.one_to_many import QUANTILE, ROOT
from planner.routing.context import QueryContext
from planner.routing.describe import caveats, describe_snap, moves
from planner.routing.isochrones import isochrone_around, sample_edges
from planner.routing.locating import Locator
from planner.routing.query import ReachQuery
from planner.routing.results import Area, AreaProperties, Areas, MultiPolygon, ReachedEdge, ReachReply
from planner.search.one_to_many import Leaves, OneToMany

_INNER = "A real route reaches each edge with the confidence given; a better one may reach a little farther."
# A skewed time's low quantiles lie well below its mean, so the tree is grown past the budget.
_TREE_REACH = 4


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
    edge_s = np.full(len(network.edges.ids), np.inf)
    if len(leaves.arcs):
        figures, _ = tree.follow(leaves, np.full(len(leaves.arcs), horizon, np.int32), prunes=True)
        np.minimum.at(edge_s, context.metric.graph.edge[leaves.arcs], figures[:, QUANTILE] * step_s)

    reached = np.flatnonzero(np.isfinite(edge_s))
    reached = reached[np.argsort(edge_s[reached], kind="stable")]
    listed = zip(reached.tolist(), edge_s[reached].tolist(), strict=True) if query.with_edges else ()
    return ReachReply(
        edges=[ReachedEdge(network.edges.ids[edge], int(seconds)) for edge, seconds in listed],
        polygons=_areas(context, query, origin, leaves, edge_s, tree.leaf_costs(leaves) * step_s),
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


def _areas(
    context: QueryContext, query: ReachQuery, origin: Place, leaves: Leaves, edge_s: Floats, costs_s: Floats
) -> Areas:
    """Times along an edge are interpolated, so that an isochrone can end part way along a long one."""
    edges, leaf_edges = context.network.edges, context.metric.graph.edge[leaves.arcs]
    node_s = np.full(len(context.network.nodes.ids), np.inf)
    np.minimum.at(node_s, edges.head, edge_s)
    if origin.node is not None:
        node_s[origin.node] = 0.0
    # An edge that the origin lies on is entered, as it were, before the departure.
    start_s = np.where(
        leaves.vertices == ROOT, costs_s * (1 - 1 / leaves.shares), node_s[edges.tail[leaf_edges]]
    )
    drawn = np.isfinite(start_s) & (edges.geometry.sizes[leaf_edges] > 0)
    estimate_s = np.maximum(start_s + costs_s / leaves.shares, max(query.budgets_s) + 1)
    end_s = np.where(np.isfinite(edge_s[leaf_edges]), edge_s[leaf_edges], estimate_s)
    features = []
    if drawn.any():
        points, seconds, cell_m = sample_edges(
            edges.geometry.take(leaf_edges[drawn]), start_s[drawn], end_s[drawn]
        )
        for budget_s in sorted(set(query.budgets_s), reverse=True):
            isochrone = MultiPolygon(
                "MultiPolygon", isochrone_around(points[(seconds >= 0) & (seconds <= budget_s)], cell_m)
            )
            features.append(Area("Feature", AreaProperties(budget_s, query.confidence), isochrone))
    return Areas("FeatureCollection", features)
