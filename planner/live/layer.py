"""Turn what the readings say into a dated layer over the weekly model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Longs, Records, Singles, offsets
from planner.kernels.closures import NEVER
from planner.kernels.time.tables import LEVEL, LEVEL_RUNG, PERCENT_LIVE, SPREAD, SPREAD_RUNG, LiveTimes
from planner.live.correction import ANY_HOUR, Correction, hour_of
from planner.live.districts import districts_of
from planner.live.limits import speed_limits
from planner.live.pools import Pools
from planner.live.readings import NO_TRIP, SLOT_S
from planner.live.sums import Sums
from planner.live.usual import UsualTimes
from planner.network.core import Network
from planner.network.dynamics import DAYS, Dynamics
from planner.traffic.incidents import EdgeIncident
from planner.traffic.model import TravelModel

# Where the segments begin, in slots after the newest reading's. From the last on, the weekly model holds.
FADING_SLOTS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 18, 27, 48, 96, 192, 432, 1008, 2016, 4032, 8064])
_SLOTS_OF_ONE_HOUR = 24  # a longer segment takes no single hour's correction
_EDGES_AT_ONCE = 1024  # so that the arrays stay in the processor's cache


class Forecast(NamedTuple):
    first_slots: Longs  # by segment. The first also holds for all earlier times
    edges: Longs  # in order
    rungs: NDArray[np.int16]  # by edge and segment, as in `LiveTimes`


NO_FORECAST = Forecast(np.zeros(1, np.int64), np.empty(0, np.int64), np.empty((0, 1, 3), np.int16))


class Forecasting:
    """What all the versions of one network's traffic share. It costs nothing until it is used."""

    def __init__(self, network: Network, model: TravelModel) -> None:
        self.network, self.model, self.dynamics = network, model, network.settings.dynamics or Dynamics()

    @cached_property
    def usual(self) -> UsualTimes:
        return UsualTimes(self.model, bool(self.network.settings.regimes))

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.network)

    @cached_property
    def districts(self) -> Longs:
        return districts_of(self.network)

    def compared(self, readings: Records) -> Records:
        """As `UsualTimes.compared`, once vehicles' own times are put on the model's footing."""
        readings = readings.copy()
        readings["seconds"][readings["trip"] != NO_TRIP] /= self.dynamics.trip_level
        return self.usual.compared(readings)

    def forecast(
        self, first_slot: int, sums: Iterable[Sums], correction: Correction, edges: Longs | None = None
    ) -> Forecast:
        """`sums` are those at the end of each slot from the first on. The last ones then fade."""
        is_free = ~self.usual.is_timetabled
        edges = np.flatnonzero(is_free) if edges is None else edges[is_free[edges]]
        columns, known = [], None
        for slot, own in enumerate(sums, first_slot):
            if own is not known:
                known, evidence = own, self.pools.evidence(own, edges)
                variation = self.usual.at(edges, np.full(len(edges), slot * SLOT_S))[1]
                rungs_at = partial(self._rungs, edges, evidence, variation, own.slot, correction)
            columns.append(rungs_at(np.array([slot, slot + 1])))
        columns += [rungs_at(slot + FADING_SLOTS[1:]), np.zeros_like(columns[0])]
        rungs = np.concatenate(columns, axis=1)
        is_live = rungs.any(axis=(1, 2))
        first_slots = np.r_[np.arange(first_slot, slot), slot + FADING_SLOTS]
        return Forecast(first_slots, edges[is_live], rungs[is_live])

    def laid_over(self, forecast: Forecast, incidents: Sequence[EdgeIncident] = ()) -> TravelModel:
        """The weekly model with a live profile for each edge that differs from it."""
        model, length_m = self.model, self.network.edges.length_m
        limited, limits = speed_limits(incidents, length_m, ~self.usual.is_timetabled)
        if not len(edges := np.union1d(forecast.edges, limited)):
            return model
        rungs = np.zeros((len(edges), *forecast.rungs.shape[1:]), np.int16)
        rungs[edges.searchsorted(forecast.edges)] = forecast.rungs
        sizes, weekly = np.zeros(len(edges), np.int64), model.edge_profile[edges]
        sizes[edges.searchsorted(limited)] = limits.sizes

        # Edges that are alike share a profile. One with limits has its own, and they stay in their order.
        kept, profile = _distinct(rungs.reshape(len(edges), -1), np.where(sizes, -1 - edges, weekly))
        edge_profile = model.edge_profile.copy()
        edge_profile[edges] = model.profile_count + profile
        knots_s = np.r_[-NEVER, forecast.first_slots[1:] * SLOT_S, NEVER]
        live = LiveTimes(
            weekly[kept], knots_s, rungs[kept], offsets(sizes[kept]), limits.values, self.usual.means_s
        )
        return replace(model, edge_profile=edge_profile, live=live)

    def _rungs(
        self,
        edges: Longs,
        evidence: Singles,
        variation: Singles,
        read_slot: int,
        correction: Correction,
        borders: Longs,
    ) -> NDArray[np.int16]:
        """For the segments between some slots, each as at its middle."""
        dynamics, rungs = self.dynamics, np.empty((len(edges), len(borders) - 1, 3), np.int16)
        middles = (borders[:-1] + borders[1:] - 1) / 2
        age_s = ((middles - read_slot) * SLOT_S).astype(np.float32)[:, None]
        hours = [
            hour_of(middle, self.model) if length <= _SLOTS_OF_ONE_HOUR else ANY_HOUR
            for middle, length in zip(middles.tolist(), np.diff(borders).tolist(), strict=True)
        ]
        of_level, of_spread = np.array(list(map(correction.at, hours)), np.float32).T[..., None]
        for first in range(0, len(edges), _EDGES_AT_ONCE):
            rows = slice(first, first + _EDGES_AT_ONCE)
            outlook, room = dynamics.outlook(evidence[..., None, rows], age_s), self.usual.room[edges[rows]]
            scored = outlook.own_shares[DAYS]  # only roads that are read can be scored, and so corrected
            spread = np.minimum(dynamics.spread(outlook.features(variation[rows])) + scored * of_spread, room)
            level = np.minimum(np.log(outlook.level) + scored * of_level, room - np.maximum(spread, 0))
            rungs[rows, :, LEVEL] = np.rint(level / log(LEVEL_RUNG)).T
            rungs[rows, :, SPREAD] = np.rint(spread / log(SPREAD_RUNG)).T
            rungs[rows, :, PERCENT_LIVE] = np.rint(100 * dynamics.live_share(outlook)).T
        return rungs


def _distinct(rows: NDArray[np.int16], labels: Longs) -> tuple[Longs, Longs]:
    """The first of each distinct pair of a row and a label, in order, and each pair's number among those."""
    multipliers = np.random.default_rng(0).integers(1 << 62, size=rows.shape[1] + 1) * 2 + 1
    hashes = rows @ multipliers[1:] + labels * multipliers[0]
    _, first, number = np.unique(hashes, return_index=True, return_inverse=True)
    kept = np.sort(first)
    return kept, kept.searchsorted(first)[number]
