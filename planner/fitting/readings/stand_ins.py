"""Carry an earlier fit into the next one, without its observations.

Stand-ins are drawn evenly from an edge's distributions and dated over the days of that fit, so they fade as
the real observations would.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaincinv

from planner.arrays import Flags, Longs, Records
from planner.distributions import Kind
from planner.fitting.dates import as_day, day_of_week
from planner.fitting.learning.likeness import EDGE_DEVIATION
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.stretches import usual_turns
from planner.network.core import ASSUMED, UNTAGGED, Network
from planner.network.learned import NO_PATTERN, LearnedTraffic, floors_and_delays_s
from planner.network.stated import in_force, starts_of, timings_of
from planner.network.week import lay_out, lay_out_holiday
from planner.readers.observations.readings import Readings, even_levels, make_readings
from planner.traffic.model import build_model
from planner.units import DAY_S, WEEK_S

_MAX_ROWS, _MAX_EDGE_ROWS = 6_000_000, 20_000
_OTHER_ROWS, _OTHER_EDGES, _UNSEEN_ROWS = 200_000, 4000, 20
_BATCH_ROWS = 250_000


def add_stand_ins(network: Network, readings: Readings) -> Longs:
    """For the edges that are observed again. Returns how many observations are carried over for each.

    Days that the new readings cover are left out, or they would count twice.
    """
    if not len(earlier := _earlier_days(network)):
        return np.zeros_like(readings.by_edge)
    days = np.clip(readings.first_day - earlier[0], 0, len(earlier))
    sample_size = (readings.by_edge > 0) * _sample_sizes(network)
    carried = sample_size * days // len(earlier)
    # A few readings from those days cannot be the many that were sent before.
    unsent = sample_size - readings.by_edge
    days, carried = np.where(unsent > carried, len(earlier), days), np.maximum(carried, unsent)
    counts = np.minimum(carried, _MAX_EDGE_ROWS)
    counts = np.ceil(counts * min(1, _MAX_ROWS / max(counts.sum(), 1))).astype(np.int64)
    for rows in _drawn(network, counts, days, readings.slot_s):
        readings.add(rows)
    return carried


def add_other_roads(network: Network, readings: Readings) -> None:
    """Stand-ins for a sample of the edges that are not observed again.

    The course of a day and the shapes are learned from all roads together. Without the others, one jam in
    a small refit would pass for the whole network's habit.
    """
    if not len(earlier := _earlier_days(network)):
        return
    sizes = np.minimum((readings.by_edge == 0) * _sample_sizes(network), _MAX_EDGE_ROWS)
    if not _sample_sizes(network).any():  # a fit to trips' ends saw no edge, but learned them all
        sizes = _UNSEEN_ROWS * (_is_learned(network) & (readings.by_edge == 0))
    others, counts = np.flatnonzero(sizes), np.zeros_like(sizes)
    others = others[:: 1 + max(sizes.sum() // _OTHER_ROWS, len(others) // _OTHER_EDGES)]
    counts[others] = sizes[others]
    # Real roads stray from their learned times. If these did not, no reading would be believed.
    strays = np.random.default_rng(0).lognormal(0, EDGE_DEVIATION * _is_learned(network))
    for rows in _drawn(network, counts, np.full(len(counts), len(earlier)), readings.slot_s):
        readings.add(make_readings(rows["edge"], rows["clock_s"], rows["seconds"] * strays[rows["edge"]]))


def _earlier_days(network: Network) -> Longs:
    history = network.settings.fitted
    return np.arange(as_day(history.first_day), as_day(history.last_day) + 1) if history else np.arange(0)


def _is_learned(network: Network) -> Flags:
    return np.asarray((network.edges.profile == ASSUMED) & (network.edges.pattern != NO_PATTERN))


def _sample_sizes(network: Network) -> Longs:
    edges = network.edges
    return np.where((edges.profile != ASSUMED) | _is_learned(network), edges.sample_size.astype(np.int64), 0)


def _drawn(network: Network, counts: Longs, days: Longs, slot_s: int) -> Iterator[Records]:
    """By edge, so many stand-ins on the first so many `days`."""
    is_learned = _is_learned(network)
    yield from _of_stated(network, counts * ~is_learned, days, slot_s)
    if network.settings.learned and counts[is_learned].any():
        yield from _of_learned(network, network.settings.learned, counts * is_learned, days, slot_s)


def _of_stated(network: Network, counts: Longs, days: Longs, slot_s: int) -> Iterator[Records]:
    table, earlier = network.distributions, _earlier_days(network)
    owner = np.repeat(np.arange(len(table.kind)), np.diff(table.first_point))
    reached = np.cumsum(table.probabilities / np.bincount(owner, table.probabilities)[owner])
    before = np.r_[0.0, reached][table.first_point]
    weekdays = day_of_week(earlier, network.settings.holidays)
    random, batch, rows = np.random.default_rng(0), [], 0
    for edge in np.flatnonzero(counts).tolist():
        timings = timings_of(network.profiles, network.edges.profile[edge])
        timings = in_force(timings, UNTAGGED) or in_force(timings, 0)
        week, holiday = lay_out(starts_of(timings)), lay_out_holiday(starts_of(timings))
        starts_s, numbers = np.array([*week, *((WEEK_S + s, number) for s, number in holiday)]).T
        slot = random.integers(days[edge] * DAY_S // slot_s, size=counts[edge])
        clock_s = earlier[0] * DAY_S + slot * slot_s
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
            yield np.concatenate(batch)
            batch, rows = [], 0
    if rows:
        yield np.concatenate(batch)


def _of_learned(
    network: Network, learned: LearnedTraffic, counts: Longs, days: Longs, slot_s: int
) -> Iterator[Records]:
    """A reading holds the wait at the junction before its edge, which a learned time does not."""
    means, turn_s = WeeklyMeans.of(network), usual_turns(network) @ network.turn_delays.seconds
    chances, wait_s = build_model(network).regime_probabilities, learned.spread.wait_s
    factors = np.broadcast_to(learned.factors(chances, bool(network.settings.regimes)), (len(chances), 2))
    factors, random = factors / (chances @ factors), np.random.default_rng(0)
    edges, first_s = np.repeat(np.arange(len(counts)), counts), _earlier_days(network)[0] * DAY_S
    for edge in np.array_split(edges, 1 + len(edges) // _BATCH_ROWS):
        clock_s = first_s + slot_s * random.integers(days[edge] * DAY_S // slot_s)
        regime = random.choice(len(chances), len(edge), p=chances)
        floor_s, delay_s = floors_and_delays_s(means.at(edge, means.slot(clock_s)), factors[regime])
        waited_s = wait_s * gammaincinv(delay_s / wait_s, even_levels(np.arange(len(edge))))
        yield make_readings(edge, clock_s, turn_s[edge] + floor_s + waited_s)
