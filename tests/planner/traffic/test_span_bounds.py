"""A span that shares the tables of its slots has the weights that weighing it whole gives."""

from datetime import UTC, datetime

import numpy as np
import pytest

from planner.demo import demo_city
from planner.graph.search_graph import SearchGraph
from planner.traffic import lower_bounds
from planner.traffic.model import build_model
from planner.traffic.workspace import Workspace


@pytest.mark.parametrize("few_profiles", [0, 10_000])
@pytest.mark.parametrize("lengths_s", [[2000], [500, 900, 1900, 2000, 4000, 9000]])
def test_joined_spans_equal_whole_ones(monkeypatch, few_profiles, lengths_s):
    monkeypatch.setattr(lower_bounds, "_FEW_PROFILES", few_profiles)
    model = build_model(network := demo_city())
    bounds, workspace = lower_bounds.LowerBounds(model), Workspace(model, SearchGraph(network))
    span = bounds.covering(workspace, datetime(2027, 3, 2, 8, 20, tzinfo=UTC), lengths_s)
    whole, _ = bounds.weigh(workspace, span.clock, span.lengths_s, model.whole_edges)
    assert (len(span.tables) > 1) == (not few_profiles)
    assert np.array_equal(span.at(np.arange(len(whole), dtype=np.int32)), whole)
    assert np.array_equal(span.by_regime(3), whole[:, :, 3].T)
    assert (whole[:, None] >= (1 - 1e-6) * span.ratios * whole[:, :, None] - 1e-12).all()
