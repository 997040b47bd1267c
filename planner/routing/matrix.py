"""Travel times between many places.

Each origin's cells come from one tree of routes. To prove them, each cell is then searched.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from planner.arrays import Floats
from planner.cancel import start_timer
from planner.errors import TooLargeError
from planner.graph.places import Place, arcs_to, direct_arcs
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.one_to_many import KEPT, MEAN, QUANTILE
from planner.routing.context import QueryContext
from planner.routing.describe import caveats, describe_snap, moves
from planner.routing.locating import Locator, nearest_first
from planner.routing.query import MatrixQuery
from planner.routing.results import MatrixReply
from planner.routing.route import quantile_or_mean
from planner.search.branch_and_bound import Search
from planner.search.one_to_many import Leaves, OneToMany

MAX_PROVEN_CELLS, MAX_CELLS, MAX_SIDE = 10_000, 100_000, 1000
_Pair = tuple[Place, Place]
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
        + [_NOT_PROVEN] * (not is_proven)
        + moves((f"origins[{i}]", place) for i, place in enumerate(matrix.origins))
        + moves((f"destinations[{i}]", place) for i, place in enumerate(matrix.destinations)),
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
    """`origins` and `destinations` are the places that some cell has moved to, or else the nearest."""

    def __init__(self, context: QueryContext, query: MatrixQuery) -> None:
        self._context, self._query, self._graph = context, query, context.metric.graph
        self._scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query)
        self._locator = locator = Locator(context.metric.access, query, self._scenario)
        self._tree = OneToMany(
            self._scenario, context.workspace, locator.surcharges, query.confidence, context.options
        )
        self._arcs_to = cache(partial(arcs_to, self._graph, context.metric.access.is_open))
        self._choices, self._pocket_at = cache(locator.choices), cache(context.metric.access.pockets.at)
        self._nearest_origins, self._nearest_destinations = (
            [locator.place(end, f"{field}[{i}]", field == "origins") for i, end in enumerate(ends)]
            for field, ends in (("origins", query.origins), ("destinations", query.destinations))
        )
        self.origins, self.destinations = self._nearest_origins.copy(), self._nearest_destinations.copy()
        self.values_s = np.full((len(self.origins), len(self.destinations)), np.inf)
        self.distances_m = self.values_s.copy()

    def fill_row(self, row: int, timer: Floats) -> int:
        """Return the number of its cells that were to be proven and were not."""
        pairs: dict[int, _Pair] = {}
        # As for a single route, points move only where no route joins the nearest places.
        for longest_wait in self._context.longest_waits(self._scenario):
            untried = {column: self._pairs(row, column) for column in self._empty_cells(row)}
            while trying := {
                column: pair for column in self._empty_cells(row) if (pair := next(untried[column], None))
            }:
                pairs |= trying
                for origin in dict.fromkeys(origin for origin, _ in trying.values()):
                    ends = {column: end for column, (start, end) in trying.items() if start == origin}
                    self._fill_cells(row, origin, ends, longest_wait)
        filled = np.flatnonzero(np.isfinite(self.values_s[row])).tolist()
        for column in filled:
            origin, destination = pairs[column]
            self.origins[row] = origin if origin.moved_m else self.origins[row]
            self.destinations[column] = destination if destination.moved_m else self.destinations[column]
        return sum(
            not self._prove(row, column, pairs[column], timer) for column in filled if self._query.prove
        )

    def _empty_cells(self, row: int) -> list[int]:
        return np.flatnonzero(np.isinf(self.values_s[row])).tolist()

    def _pairs(self, row: int, column: int) -> Iterator[_Pair]:
        origin, destination = self._nearest_origins[row], self._nearest_destinations[column]
        yield origin, destination
        origins = self._choices(self._query.origins[row], origin, True, False)
        destinations = self._choices(self._query.destinations[column], destination, False, True)
        yield from nearest_first(origins, destinations)[1:]

    def _fill_cells(
        self, row: int, origin: Place, destinations: dict[int, Place], longest_wait: float
    ) -> None:
        tree, confidence = self._tree, self._query.confidence
        tree.grow(origin, longest_wait=longest_wait)
        last_arcs = [
            (column, self._pocket_at(end), tail, arc, share)
            for column, end in destinations.items()
            for tail, _, arc, share in (*direct_arcs(self._graph, origin, end), *self._arcs_to(end))
        ]
        columns, pockets, *fields = np.array(last_arcs).T
        leaves = Leaves.of(*fields)
        chosen, lengths = tree.shortest(leaves, columns, pockets)
        # Later arrivals cannot change a quantile, so they are dropped unless it turns out to lie among them.
        horizons = 1.2 * lengths + 30 if confidence else 4 * lengths + 2048
        while len(chosen):
            figures, distances_m = tree.follow(leaves.take(chosen), horizons.astype(np.int32))
            is_known = figures[:, KEPT] >= tree.level
            cells = row, columns[chosen][is_known].astype(int)
            self.values_s[cells] = (
                figures[is_known, QUANTILE if confidence else MEAN] * self._scenario.grid.step_s
            )
            self.distances_m[cells] = distances_m[is_known]
            chosen, horizons = chosen[~is_known], 2 * horizons[~is_known]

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
