"""Travel times between many places.

Each origin's cells come from one tree of routes. To prove them, each cell is then searched.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.cancel import start_timer
from planner.errors import TooLargeError
from planner.graph.places import Place, VirtualArc, arcs_to, direct_arcs
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.one_to_many import KEPT, MEAN, QUANTILE
from planner.routing.context import QueryContext
from planner.routing.describe import caveats, describe_snap, moves
from planner.routing.locating import Locator, nearest_first
from planner.routing.query import MatrixQuery
from planner.routing.results import MatrixReply
from planner.routing.route import quantile_or_mean
from planner.routing.threads import on_all_cores
from planner.search.branch_and_bound import Search
from planner.search.one_to_many import Leaves, OneToMany

MAX_PROVEN_CELLS, MAX_SIDE = 10_000, 1000
_Pair = tuple[Place, Place]
_NOT_PROVEN = (
    "Each cell is the exact figure of a real route, so a safe promise, but a better route may exist."
)


def answer_matrix(context: QueryContext, query: MatrixQuery) -> MatrixReply:
    _check_size(query)
    timer, matrix = start_timer(query.time_limit_s), _Matrix(context, query)
    rows = on_all_cores(context, lambda own, row: _Row(matrix, own, row).filled(timer), len(query.origins))
    origins, destinations = matrix.origins.copy(), matrix.destinations.copy()
    for number, row in enumerate(rows):
        for column, (origin, destination) in row.moved.items():
            origins[number] = origin if origin.moved_m else origins[number]
            destinations[column] = destination if destination.moved_m else destinations[column]
    is_proven = query.prove and all(row.is_proven for row in rows)
    return MatrixReply(
        values_s=[_with_nulls(row.values_s) for row in rows],
        distances_m=[_with_nulls(row.distances_m) for row in rows],
        proven=is_proven,
        snapped_origins=list(map(describe_snap, origins)),
        snapped_destinations=list(map(describe_snap, destinations)),
        notes=caveats(context.network, context.network.assumed_edge_count > 0)
        + [_NOT_PROVEN] * (not is_proven)
        + moves((f"origins[{i}]", place) for i, place in enumerate(origins))
        + moves((f"destinations[{i}]", place) for i, place in enumerate(destinations)),
    )


def _check_size(query: MatrixQuery) -> None:
    rows, columns = len(query.origins), len(query.destinations)
    if max(rows, columns) > MAX_SIDE or (query.prove and rows * columns > MAX_PROVEN_CELLS):
        raise TooLargeError(
            f"a matrix of {rows} × {columns} is too large to answer in line: it may have {MAX_SIDE:,} places "
            f"a side and, unless prove is off, {MAX_PROVEN_CELLS:,} cells; "
            "ask for it in parts, or submit it as a batch job (/v1/jobs)"
        )


def _with_nulls(values: Floats) -> list[float | None]:
    return np.where(np.isfinite(values), values.astype(object), None).tolist()  # type: ignore[call-overload]


class _Matrix:
    """What all the rows share. `origins` and `destinations` are the nearest places."""

    def __init__(self, context: QueryContext, query: MatrixQuery) -> None:
        self.query, self._access = query, context.metric.access
        self.scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query)
        self.locator = locator = Locator(self._access, query, self.scenario)
        self.last_arcs, self._choices = cache(self._last_arcs), cache(locator.choices)
        self.origins, self.destinations = (
            [locator.place(end, f"{field}[{i}]", field == "origins") for i, end in enumerate(ends)]
            for field, ends in (("origins", query.origins), ("destinations", query.destinations))
        )

    def pairs(self, row: int, column: int) -> Iterator[_Pair]:
        """The places to try for a cell, in order."""
        origin, destination = self.origins[row], self.destinations[column]
        yield origin, destination
        origins = self._choices(self.query.origins[row], origin, True, False)
        destinations = self._choices(self.query.destinations[column], destination, False, True)
        yield from nearest_first(origins, destinations)[1:]

    def _last_arcs(self, destination: Place) -> tuple[int, list[VirtualArc]]:
        """Its pocket, and the arcs that lead to it."""
        access = self._access
        return access.pockets.at(destination), arcs_to(access.graph, access.is_open, destination)


class _Cells(NamedTuple):
    values_s: Floats
    distances_m: Floats
    moved: dict[int, _Pair]  # by column, the places of those with an end that is not on the nearest road
    is_proven: bool


class _Row:
    def __init__(self, matrix: _Matrix, context: QueryContext, number: int) -> None:
        self._matrix, self._context, self._number, self._query = matrix, context, number, matrix.query
        self._tree = OneToMany(
            matrix.scenario,
            context.workspace,
            matrix.locator.surcharges,
            matrix.query.confidence,
            context.options,
        )
        self._values_s, self._distances_m = np.full((2, len(matrix.destinations)), np.inf)
        self._grown: tuple[Place, float] | None = None

    def filled(self, timer: Floats) -> _Cells:
        pairs: dict[int, _Pair] = {}
        # As for a single route, points move only where no route joins the nearest places.
        for longest_wait in self._context.longest_waits(self._matrix.scenario):
            untried = {column: self._matrix.pairs(self._number, column) for column in self._empty_cells}
            while trying := {
                column: pair for column in self._empty_cells if (pair := next(untried[column], None))
            }:
                pairs |= trying
                for origin in {id(origin): origin for origin, _ in trying.values()}.values():
                    ends = {column: end for column, (start, end) in trying.items() if start is origin}
                    self._fill_cells(origin, ends, longest_wait)
        pairs = {column: pairs[column] for column in np.flatnonzero(np.isfinite(self._values_s)).tolist()}
        proofs = [self._prove(column, pair, timer) for column, pair in pairs.items() if self._query.prove]
        moved = {column: pair for column, pair in pairs.items() if pair[0].moved_m or pair[1].moved_m}
        return _Cells(self._values_s, self._distances_m, moved, all(proofs))

    @property
    def _empty_cells(self) -> list[int]:
        return np.flatnonzero(np.isinf(self._values_s)).tolist()

    def _fill_cells(self, origin: Place, destinations: dict[int, Place], longest_wait: float) -> None:
        tree, confidence, graph = self._tree, self._query.confidence, self._context.metric.graph
        if self._grown != (origin, longest_wait):
            self._grown = origin, longest_wait
            tree.grow(origin, longest_wait=longest_wait)
        last_arcs = [
            (column, pocket, tail, arc, share)
            for column, end in destinations.items()
            for pocket, arcs in [self._matrix.last_arcs(end)]
            for tail, _, arc, share in (*direct_arcs(graph, origin, end), *arcs)
        ]
        columns, pockets, *fields = np.array(last_arcs).T
        leaves = Leaves.of(*fields)
        chosen, lengths = tree.shortest(leaves, columns, pockets)
        # Later arrivals cannot change a quantile, so they are dropped unless it turns out to lie among them.
        horizons = 1.05 * lengths + 10 if confidence else 4 * lengths + 2048
        while len(chosen):
            figures, distances_m = tree.follow(leaves.take(chosen), horizons.astype(np.int32))
            is_known = figures[:, KEPT] >= tree.level
            cells, step_s = columns[chosen][is_known].astype(int), self._matrix.scenario.grid.step_s
            self._values_s[cells] = figures[is_known, QUANTILE if confidence else MEAN] * step_s
            self._distances_m[cells] = distances_m[is_known]
            chosen, horizons = chosen[~is_known], 2 * horizons[~is_known]

    def _prove(self, column: int, pair: Sequence[Place], timer: Floats) -> bool:
        context, matrix, confidence = self._context, self._matrix, self._query.confidence
        if is_over(timer):
            return False
        if not (
            search := Search.start(context.trip(matrix.scenario, pair, matrix.locator, timer), confidence)
        ):
            return False
        (best,), certificate = quantile_or_mean(confidence).solve(search, self._query.tolerance)
        if certificate.value is not None and (
            certificate.status == "proven" or certificate.value < self._values_s[column]
        ):
            self._values_s[column] = certificate.value
            self._distances_m[column] = context.metric.topology.lengths_m(*best.path.legs[0]).sum()
        return certificate.status == "proven"
