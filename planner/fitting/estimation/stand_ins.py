"""Carry an earlier fit into the next one, without its observations."""

import numpy as np

from planner.arrays import Longs
from planner.distributions import Kind
from planner.fitting.dates import as_day, day_of_week
from planner.network.core import ASSUMED, UNTAGGED, Network
from planner.network.stated import in_force, starts_of, timings_of
from planner.network.week import lay_out, lay_out_holiday
from planner.readers.observations.readings import Readings, even_levels, make_readings
from planner.units import DAY_S, WEEK_S

_MAX_ROWS = 6_000_000
_MAX_EDGE_ROWS = 20_000
_BATCH_ROWS = 250_000


def add_stand_ins(network: Network, readings: Readings) -> Longs:
    """Add stand-ins for the earlier observations of the edges that are observed again.

    They are drawn evenly from the edge's distributions and dated over the days of that fit, so they fade
    as the real ones would. Days that the new readings cover are left out, or they would count twice.
    Returns how many observations are carried over for each edge.
    """
    if (history := network.settings.fitted) is None:
        return np.zeros_like(readings.by_edge)
    first_day, end_day = as_day(history.first_day), as_day(history.last_day) + 1
    days = np.clip(readings.first_day, first_day, end_day) - first_day
    is_refitted = (readings.by_edge > 0) & (network.edges.profile != ASSUMED)
    carried = is_refitted * network.edges.sample_size.astype(np.int64) * days // (end_day - first_day)
    # A few readings from those days cannot be the many that were sent before.
    unsent = is_refitted * (network.edges.sample_size - readings.by_edge)
    days, carried = np.where(unsent > carried, end_day - first_day, days), np.maximum(carried, unsent)
    counts = np.minimum(carried, _MAX_EDGE_ROWS)
    counts = np.ceil(counts * min(1, _MAX_ROWS / max(counts.sum(), 1))).astype(np.int64)

    table, slot_s = network.distributions, readings.slot_s
    owner = np.repeat(np.arange(len(table.kind)), np.diff(table.first_point))
    reached = np.cumsum(table.probabilities / np.bincount(owner, table.probabilities)[owner])
    before = np.r_[0.0, reached][table.first_point]
    weekdays = day_of_week(np.arange(first_day, end_day), network.settings.holidays)
    random, batch, rows = np.random.default_rng(0), [], 0
    for edge in np.flatnonzero(counts).tolist():
        timings = timings_of(network.profiles, network.edges.profile[edge])
        timings = in_force(timings, UNTAGGED) or in_force(timings, 0)
        week, holiday = lay_out(starts_of(timings)), lay_out_holiday(starts_of(timings))
        starts_s, numbers = np.array([*week, *((WEEK_S + s, number) for s, number in holiday)]).T
        slot = random.integers(days[edge] * DAY_S // slot_s, size=counts[edge])
        clock_s = first_day * DAY_S + slot * slot_s
        week_s = weekdays[slot * slot_s // DAY_S] * DAY_S + clock_s % DAY_S
        period = np.r_[week[-1][1], numbers][np.searchsorted(starts_s, week_s, "right")]
        distribution = np.array([timing.distribution for timing in timings])[period]
        order = np.argsort(distribution, kind="stable")
        order = order[table.kind[distribution[order]] == Kind.PMF]
        levels = even_levels(np.arange(len(order)))
        seconds = table.seconds[np.searchsorted(reached, before[distribution[order]] + levels)]
        batch.append(make_readings(np.full(len(order), edge), clock_s[order], seconds))
        rows += len(order)
        if rows > _BATCH_ROWS:
            readings.add(np.concatenate(batch))
            batch, rows = [], 0
    if rows:
        readings.add(np.concatenate(batch))
    return carried
