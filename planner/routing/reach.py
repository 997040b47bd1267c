"""What can be reached from a place within a budget, with a given confidence."""

import numpy as np

from planner.arrays import Flags, Floats
from planner.kernels.graph.dijkstra import EDGE
from planner.kernels.search.one_to_many import QUANTILE, ROOT
from planner.routing.describe import caveats, describe_snap
from planner.routing.engine import Engine
from planner.routing.fanning import Fan, Tips
from planner.routing.outlines import outline_of, sample_edges
from planner.routing.places import Place, links_from
from planner.routing.query import ReachQuery
from planner.routing.results import Area, AreaProperties, Areas, MultiPolygon, ReachedEdge, ReachReply
from planner.routing.trip import surcharges_for

_INNER = "A real route reaches each edge with the confidence given; a better one may reach a little farther."
# A skewed time's low quantiles lie well below its mean, so the tree is grown past the budget.
_TREE_REACH = 4


def answer_reach(engine: Engine, query: ReachQuery) -> ReachReply:
    network, locator, step_s = engine.network, engine.locator, engine.model.step_s
    avoided = locator.avoided(query.avoid_edges)
    nearest = locator.place(query.origin, query.snap_radius_m, "origin", avoided)
    origin = locator.choices(
        query.snap_radius_m, avoided, query.origin, nearest, is_left=True, is_reached=False
    )[-1]
    horizon = int(max(query.budgets_s) // step_s)
    with engine.workspace() as workspace:
        departure = engine.departure(workspace, engine.instant(query.depart_at, "depart_at"), query)
        fan = Fan(departure, engine.graph, surcharges_for(avoided), query.confidence)
        fan.grow(links_from(engine.graph, origin), _TREE_REACH * (horizon + 1.0))
        tips = _every_edge(engine, fan, origin, avoided)
        steps = np.empty(0)
        if len(tips.edges):
            horizons = np.full(len(tips.edges), horizon, np.int32)
            steps = fan.follow(tips, horizons, prunes=True)[0][:, QUANTILE]
    edge_s = np.full(len(network.edges.ids), np.inf)
    np.minimum.at(edge_s, tips.edges, steps * step_s)
    reached = np.flatnonzero(np.isfinite(edge_s))
    reached = reached[np.argsort(edge_s[reached], kind="stable")]
    listed = zip(reached.tolist(), edge_s[reached].tolist(), strict=True) if query.with_edges else ()
    return ReachReply(
        edges=[ReachedEdge(network.edges.ids[edge], int(seconds)) for edge, seconds in listed],
        polygons=_areas(engine, query, origin, tips, edge_s, fan.leg_costs(tips) * step_s),
        snapped_origin=describe_snap(origin),
        notes=[*caveats(network, network.assumed_edge_count > 0), _INNER],
    )


def _every_edge(engine: Engine, fan: Fan, origin: Place, avoided: Flags) -> Tips:
    """The rest of the edges that the origin lies on, and every edge out of a vertex in the tree."""
    tails, edges = engine.graph.tails, engine.graph.leaving.arcs[:, EDGE]
    is_open = np.isfinite(fan.tree.distance[tails]) & (~avoided[edges] if len(avoided) else True)
    return Tips.of(
        np.r_[[ROOT] * len(origin.spots), tails[is_open]],
        np.r_[[spot.edge for spot in origin.spots], edges[is_open]],
        np.r_[[1 - spot.share for spot in origin.spots], np.ones(is_open.sum())],
    )


def _areas(
    engine: Engine, query: ReachQuery, origin: Place, tips: Tips, edge_s: Floats, costs_s: Floats
) -> Areas:
    """Times along an edge are interpolated, so that an outline can end part way along a long one."""
    edges = engine.network.edges
    node_s = np.full(len(engine.network.nodes.ids), np.inf)
    np.minimum.at(node_s, edges.head, edge_s)
    if origin.node is not None:
        node_s[origin.node] = 0.0
    # An edge that the origin lies on is entered, as it were, before the departure.
    start_s = np.where(tips.vertices == ROOT, costs_s * (1 - 1 / tips.shares), node_s[edges.tail[tips.edges]])
    drawn = np.isfinite(start_s) & (edges.geometry.sizes[tips.edges] > 0)
    estimate_s = np.maximum(start_s + costs_s / tips.shares, max(query.budgets_s) + 1)
    end_s = np.where(np.isfinite(edge_s[tips.edges]), edge_s[tips.edges], estimate_s)
    features = []
    if drawn.any():
        points, seconds, cell_m = sample_edges(
            edges.geometry.take(tips.edges[drawn]), start_s[drawn], end_s[drawn]
        )
        for budget_s in sorted(set(query.budgets_s), reverse=True):
            outline = MultiPolygon(
                "MultiPolygon", outline_of(points[(seconds >= 0) & (seconds <= budget_s)], cell_m)
            )
            features.append(Area("Feature", AreaProperties(budget_s, query.confidence), outline))
    return Areas("FeatureCollection", features)
