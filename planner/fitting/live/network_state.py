"""Learn the FHHMM of a network's state from a feed, and what each state says of the regimes."""

from typing import Any

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.inference.core.names import States
from planner.inference.fhhmm.chain import read_chain
from planner.inference.fhhmm.selection import discover_fhhmm
from planner.inference.options import LearningOptions
from planner.live.districts import districts_of, mean_excess
from planner.live.readings import SLOT_S
from planner.network.core import Network
from planner.network.network_state import (
    BANDS,
    DISTRICTS,
    FACTORS,
    MOST_SHIFT,
    STATES,
    STEP_S,
    UNREAD,
    NetworkState,
    bands_of,
)

_LEAST_STEPS, _MOST_STEPS = 200, 3000
_OPTIONS = LearningOptions(restarts=1, max_iterations=15, tolerance=1e-3, time_limit_s=600)
_DOUBT = 200  # so many journeys in a state earn half of its shift; those of one round err together
_LEAST_CHANCE = 1e-6


def learn_network_state(
    network: Network, readings: Records, known_slots: Longs, start_s: Longs, factors: Floats
) -> NetworkState | None:
    """`None` if too few steps were read. `readings` are in the order of time.

    The last three are by journey: the newest slot that was known, its start, and the value of the shared
    traffic factor that would explain what the edges' own forecasts missed.
    """
    first, last = (readings["time_s"][[0, -1]] // STEP_S).tolist()
    first = max(first, last + 1 - _MOST_STEPS)
    recent = readings[readings["time_s"].searchsorted(first * STEP_S) :]
    excess = mean_excess(recent, districts_of(network), first, last + 1 - first)
    if np.isfinite(excess).any(axis=1).sum() < _LEAST_STEPS:
        return None
    state = _learned(excess)
    known = (known_slots + 1) * SLOT_S // STEP_S - 1  # the last whole step
    rows, filtered = np.flatnonzero(known >= first), state.filtered(excess)
    ahead = (start_s // STEP_S - known).tolist()
    beliefs = np.array([state.predicted(filtered[known[row] - first], ahead[row]) for row in rows.tolist()])
    news = beliefs.reshape(-1, STATES) - state.usual
    shifts = np.linalg.solve(news.T @ news + _DOUBT * np.eye(STATES), news.T @ factors[rows])
    return state.model_copy(update={"shifts": shifts.clip(-MOST_SHIFT, MOST_SHIFT).round(3).tolist()})


def _learned(excess: Floats) -> NetworkState:
    borders = np.nanquantile(excess, np.arange(1, BANDS) / BANDS).round(4).tolist()
    bands = States([f"band{band}" for band in range(BANDS)], "bands")
    read = np.pad(bands_of(excess, borders), ((0, 0), (0, len(FACTORS))), constant_values=UNREAD)
    channels, shapes = {f"district{number}": bands for number in range(DISTRICTS)}, [(n,) for n in FACTORS]
    chain, _ = read_chain(
        discover_fhhmm(channels, [read.astype(np.int32)], list(shapes), STEP_S, _OPTIONS)[0]
    )
    moves = [chain.transition.advance(start.reshape(FACTORS)).ravel() for start in np.eye(STATES)]
    emissions = [np.broadcast_to(own.table, (BANDS, *FACTORS)).reshape(BANDS, -1) for own in chain.channels]
    tables: dict[str, Any] = {"usual": chain.long_run().ravel(), "moves": moves, "emissions": emissions}
    rounded = {name: np.clip(table, _LEAST_CHANCE, 1).round(6).tolist() for name, table in tables.items()}
    return NetworkState(borders=borders, shifts=[0.0] * STATES, **rounded)
