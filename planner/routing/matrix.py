"""Travel times between many places.

Each origin's cells come from one tree of routes. To prove them, each cell is then searched.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from planner.arrays import Floats
from planner.cancel import start_timer
from planner.errors import TooLargeError
from planner.graph.places import Place, arcs_to, direct_arcs
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.one_to_many import KEPT, MEAN, QUANTILE
from planner.routing.context import QueryContext
from planner.routing.describe import caveats, describe_snap
from planner.routing.locating import Locator, nearest_first
from planner.routing.query import MatrixQuery
from planner.routing.results import MatrixReply
from planner.routing.route import quantile_or_mean
from planner.search.branch_and_bound import Search
from planner.search.one_to_many import Leaves, OneToMany

MAX_PROVEN_CELLS, MAX_CELLS, MAX_SIDE = 10_000, 100_000, 1000
_NOT_PROVEN = (
    "Each cell is the exact figure of a real route, so a safe promise, but a better route may exist."
)


def answer_matrix(context: QueryContext, query: MatrixQuery) -> MatrixReply:
    _check_size(query)
    timer, matrix = start_timer(query.time_limit_s), _Matrix(context, query)
    unproven = [matrix.fill_row(row, timer) for row in range(len(query.origins))]
    is_proven = query.prove and not any(unproven)
    return MatrixReply(
        values_s=_with_nulls(matrix.values_s),
        distances_m=_with_nulls(matrix.distances_m),
        proven=is_proven,
        snapped_origins=list(map(describe_snap, matrix.origins)),
        snapped_destinations=list(map(describe_snap, matrix.destinations)),
        notes=caveats(context.network, context.network.assumed_edge_count > 0)
        + [_NOT_PROVEN] * (not is_proven),
    )


def _check_size(query: MatrixQuery) -> None:
    rows, columns = len(query.origins), len(query.destinations)
    if max(rows, columns) > MAX_SIDE or rows * columns > (MAX_PROVEN_CELLS if query.prove else MAX_CELLS):
        raise TooLargeError(
            f"a matrix of {rows} × {columns} is too large to answer in line: it may have {MAX_SIDE:,} places "
            f"a side and {MAX_PROVEN_CELLS:,} cells, or {MAX_CELLS:,} with prove off; "
            "submit it as a batch job (/v1/jobs)"
        )


def _with_nulls(values: Floats) -> list[list[float | None]]:
    return np.where(np.isfinite(values), values.astype(object), None).tolist()  # type: ignore[call-overload]


class _Matrix:
    def __init__(self, context: QueryContext, query: MatrixQuery) -> None:
        self._context, self._query, self._graph = context, query, context.metric.graph
        self._scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query)
        self._locator = locator = Locator(context.metric.topology, query)
        self._tree = OneToMany(
            self._scenario, context.workspace, locator.surcharges, query.confidence, context.options
        )
        self._arcs_to, self._choices = cache(partial(arcs_to, self._graph)), cache(locator.choices)
        self.origins, self.destinations = (
            [locator.place(end, f"{field}[{i}]") for i, end in enumerate(ends)]
            for field, ends in (("origins", query.origins), ("destinations", query.destinations))
        )
        self.values_s = np.full((len(self.origins), len(self.destinations)), np.inf)
        self.distances_m = self.values_s.copy()

    def fill_row(self, row: int, timer: Floats) -> int:
        """Return the number of its cells that were to be proven and were not."""
        pairs = {column: (self.origins[row], end) for column, end in enumerate(self.destinations)}
        self._fill_cells(row, pairs)
        # As for a single route, points move off cut-off stubs only where no route joins the nearest places.
        others = {column: self._other_pairs(row, column) for column in self._empty_cells(row)}
        while trying := {
            column: others[column].pop(0) for column in self._empty_cells(row) if others[column]
        }:
            pairs |= trying
            for origin in dict.fromkeys(origin for origin, _ in trying.values()):
                self._fill_cells(row, {column: pair for column, pair in trying.items() if pair[0] == origin})
        filled = np.flatnonzero(np.isfinite(self.values_s[row])).tolist() if self._query.prove else []
        return sum(not self._prove(row, column, pairs[column], timer) for column in filled)

    def _empty_cells(self, row: int) -> list[int]:
        return np.flatnonzero(np.isinf(self.values_s[row])).tolist()

    def _other_pairs(self, row: int, column: int) -> list[tuple[Place, Place]]:
        origins = self._choices(self._query.origins[row], self.origins[row], True, False)
        destinations = self._choices(self._query.destinations[column], self.destinations[column], False, True)
        return nearest_first(origins, destinations)[1:]

    def _fill_cells(self, row: int, pairs: dict[int, tuple[Place, Place]]) -> None:
        """The pairs, by column, share their origin."""
        tree, origin = self._tree, next(iter(pairs.values()))[0]
        tree.grow(origin)
        last_arcs = [
            (column, tail, arc, share)
            for column, (_, end) in pairs.items()
            for tail, _, arc, share in (*direct_arcs(self._graph, origin, end), *self._arcs_to(end))
        ]
        columns, *fields = np.array(last_arcs).T
        lengths = tree.lengths(Leaves.of(*fields))
        by_length = np.argsort(lengths, kind="stable")
        chosen = by_length[np.unique(columns[by_length], return_index=True)[1]]
        chosen = chosen[np.isfinite(lengths[chosen])]
        # Later arrivals cannot change a quantile, so they are dropped unless it turns out to lie among them.
        horizons = 1.2 * lengths + 30 if self._query.confidence else 4 * lengths + 2048
        while len(chosen):
            leaves = Leaves.of(*(field[chosen] for field in fields))
            figures, distances_m = tree.follow(leaves, horizons[chosen].astype(np.int32))
            is_known = figures[:, KEPT] >= tree.level
            cells = row, columns[chosen][is_known].astype(int)
            self.values_s[cells] = (
                figures[is_known, QUANTILE if self._query.confidence else MEAN] * self._scenario.grid.step_s
            )
            self.distances_m[cells] = distances_m[is_known]
            chosen, horizons = chosen[~is_known], 2 * horizons

    def _prove(self, row: int, column: int, pair: Sequence[Place], timer: Floats) -> bool:
        context, objective = self._context, quantile_or_mean(self._query.confidence)
        if is_over(timer):
            return False
        search = Search.start(
            context.trip(self._scenario, pair, self._locator, timer), self._query.confidence
        )
        if not search:
            return False
        (best,), certificate = objective.solve(search, self._query.tolerance)
        if certificate.value is not None and (
            certificate.status == "proven" or certificate.value < self.values_s[row, column]
        ):
            self.values_s[row, column] = certificate.value
            self.distances_m[row, column] = context.metric.topology.lengths_m(*best.path.legs[0]).sum()
        return certificate.status == "proven"
