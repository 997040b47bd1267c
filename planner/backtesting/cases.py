"""The journeys that a back-test asks about."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from planner.arrays import Longs
from planner.backtesting.reports import BacktestReport
from planner.errors import InvalidInputError
from planner.fitting.calibration.doors import ends_of
from planner.fitting.calibration.driving import driven_routes, single_readings
from planner.fitting.calibration.journeys import Journeys, recorded_trips
from planner.network.core import Network
from planner.readers.observations.readings import Readings

if TYPE_CHECKING:
    from planner.fitting.trips.recordings import Recordings

_TRIES_PER_ROUTE = 8  # most lack a reading somewhere
_LEAST_ROUTES = 20
_MAX_LEGS = 2000


class Case(NamedTuple):
    clock_s: int
    seconds: float
    edges: list[int]  # those driven, if they are known
    ends: dict[str, Any]  # the origin and destination of a query, if the journey was a trip between them


def cases_of_trips(recorded: "Recordings", count: int) -> tuple[list[Case], float]:
    """Also the share of a leg's delay that they have, on average."""
    if not len(recorded.trips):
        raise InvalidInputError("file: none of its trips goes 300 m or more without a detour or a gap")
    rows = _some(len(recorded.trips), count)
    trips, paths = recorded.trips[rows], [list[int]() for _ in rows]
    if recorded.driven:
        driven = recorded.driven.edges
        for path, row in zip(paths, rows.tolist(), strict=True):
            parts = slice(*driven.indptr[row : row + 2])
            edges, shares = driven.indices[parts], driven.data[parts]
            # Only whole edges can be evaluated, so those at the ends are rounded.
            path += edges[int(shares[0] < 0.5) : len(edges) - int(shares[-1] < 0.5)].tolist()
    columns = (trips["clock_s"].tolist(), trips["seconds"].tolist(), paths, ends_of(trips))
    return list(map(Case, *columns)), float(trips["rests"].mean())


def cases_of_readings(network: Network, readings: Readings, count: int, report: BacktestReport) -> list[Case]:
    journeys, cases, nodes = _journeys(network, readings, count, report), [], network.nodes.ids
    journeys, report.journey_source = journeys.take(_some(len(journeys), count)), journeys.source
    columns = (pairwise(journeys.first.tolist()), journeys.start_s.tolist(), journeys.seconds.tolist())
    for (begin, end), clock_s, seconds in zip(*columns, strict=True):
        edges = journeys.legs["edge"][begin:end].tolist()
        origin, destination = nodes[network.edges.tail[edges[0]]], nodes[network.edges.head[edges[-1]]]
        is_trip = journeys.source == "trips" and origin != destination
        cases.append(
            Case(clock_s, seconds, edges, {"origin": origin, "destination": destination} if is_trip else {})
        )
    return cases


def _journeys(network: Network, readings: Readings, count: int, report: BacktestReport) -> Journeys:
    journeys = recorded_trips(readings)
    if len(journeys):
        edge = journeys.legs["edge"]
        is_apart = np.r_[False, network.edges.head[edge[:-1]] != network.edges.tail[edge[1:]]]
        whole, journeys = len(journeys), journeys.cut(is_apart)
        if len(journeys) > whole:
            report.notes.append(
                f"Trips are cut at {len(journeys) - whole} places where their edges do not meet."
            )
        return journeys.cut(_position_in_journey(journeys) % _MAX_LEGS == 0)
    journeys = driven_routes(network, readings, _TRIES_PER_ROUTE * count, is_whole=True)
    if len(journeys) >= min(_LEAST_ROUTES, count):
        return journeys
    report.notes.append(
        "Few routes have readings throughout, so single edges are tested, and not the correlation."
    )
    legs = single_readings(readings, count, readings.by_edge > 0)
    return Journeys(np.arange(len(legs) + 1), legs, "edges")


def _some(total: int, count: int) -> Longs:
    return np.sort(np.random.default_rng(0).permutation(total)[:count])


def _position_in_journey(journeys: Journeys) -> Longs:
    return np.arange(len(journeys.legs)) - np.repeat(journeys.first[:-1], np.diff(journeys.first))
