"""The travel time of an arc, by when it is entered. Searches and exact evaluation all read `crossing_at`."""

from typing import NamedTuple

import numpy as np

from planner.distributions import Kind
from planner.kernels.closures import NEVER, NO_CLOSURE, release_at
from planner.kernels.runtime.jit import helper, inlined
from planner.kernels.time.gridding import (
    INDEPENDENT,
    add_atom,
    last_at_most,
    map_atoms,
    put_on_grid,
    regime_mass,
)
from planner.kernels.time.live import is_live, shift_of, stretch_at, weekly_profile
from planner.kernels.time.tables import (
    FIRST_STOP,
    MAX_EDGE_STEPS,
    PART_ATOMS,
    PART_COUNT,
    Clock,
    PmfCache,
    Traffic,
)
from planner.units import WEEK_S

_LOST = float(1 << 30)  # a step past every horizon


class Period(NamedTuple):
    """A distribution, and the elapsed seconds `[since_s, until_s)` over which it holds."""

    distribution: int
    since_s: int
    until_s: int
    start_s: int  # when the period began, had the clock always run as it does now


class Crossing(NamedTuple):
    """The atoms `[begin, end)` of the PMF cache hold for entries at the steps `[since, until)`.

    They are valid until the next crossing is asked for.
    """

    begin: int
    end: int
    since: int
    until: int
    is_fixed: bool  # the atoms are arrival steps, as on a ferry, and not durations


@inlined
def period_at(traffic: Traffic, profile: int, regime: int, elapsed_s: int) -> Period:
    schedules, clock = traffic.schedules, traffic.clock
    track = schedules.track[profile, regime]
    schedule, era = schedules.track_schedule[track], _era_at(clock, elapsed_s)
    if clock.is_holiday[era]:
        schedule = schedules.holiday_schedule[schedule]
    first, last = schedules.first_period[schedule], schedules.first_period[schedule + 1] - 1
    week_s = (clock.week_s[era] + elapsed_s) % WEEK_S
    period = last_at_most(schedules.period_start_s, first, last, week_s)
    start_s = elapsed_s - week_s + schedules.period_start_s[period]
    end_s = elapsed_s - week_s + schedules.period_start_s[period + 1]
    slot = schedules.first_slot[track] + schedules.period_slot[period]
    since_s = max(start_s, clock.until_s[era - 1] if era else 0)
    until_s = min(end_s, clock.until_s[era])
    return Period(schedules.slot_distribution[slot], since_s, until_s, start_s)


@inlined
def crossing_at(traffic: Traffic, traversal: np.record, regime: int, step: int) -> Crossing:
    """How an arc is crossed by a vehicle that enters it at `step`."""
    if traversal.closure != NO_CLOSURE:
        return _crossing_after_wait(traffic, traversal, regime, step)
    crossing = _open_crossing(traffic, traversal.profile, regime, traversal.share, step)
    return _delayed(traffic.pmfs, crossing, traversal.delay) if traversal.delay else crossing


@inlined
def counted_from(crossing: Crossing, entry: int) -> int:
    """The step that a crossing's atoms are added to, to give the arrivals of one who enters at `entry`."""
    return 0 if crossing.is_fixed else entry


@helper
def _crossing_after_wait(traffic: Traffic, traversal: np.record, regime: int, step: int) -> Crossing:
    last_step = traffic.closures.last_step[traversal.closure]
    if step > last_step:
        begin = _first_free_atom(traffic)
        return Crossing(begin, add_atom(traffic.pmfs, begin, begin, _LOST, 1.0), last_step + 1, NEVER, True)
    release, since, until = release_at(traffic.closures, traversal.closure, step)
    if traversal.profile <= FIRST_STOP:
        free = _service(traffic, FIRST_STOP - traversal.profile)
    else:
        free = _open_crossing(traffic, traversal.profile, regime, traversal.share, release)
    if release == step:
        crossing = Crossing(
            free.begin, free.end, max(since, free.since), min(until, free.until), free.is_fixed
        )
        return _delayed(traffic.pmfs, crossing, traversal.delay)
    # All who wait leave together, so their arrivals are fixed.
    crossing = Crossing(free.begin, free.end, since, until, True)
    return _delayed(traffic.pmfs, crossing, counted_from(free, release) + traversal.delay)


@inlined
def _service(traffic: Traffic, stop: int) -> Crossing:
    services = traffic.services
    begin = end = _first_free_atom(traffic)
    for step, mass in enumerate(services.masses[services.first[stop] : services.first[stop + 1]]):
        end = add_atom(traffic.pmfs, begin, end, float(step), mass)
    return Crossing(begin, end, 0, NEVER, False)


@inlined
def _delayed(pmfs: PmfCache, crossing: Crossing, delay: float) -> Crossing:
    """Add a delay, which is split between two steps by itself."""
    begin, end = _mapped(pmfs, crossing.begin, crossing.end, 1.0, delay, np.inf)
    return Crossing(begin, end, crossing.since, crossing.until, crossing.is_fixed)


@inlined
def _mapped(
    pmfs: PmfCache, first: int, last: int, scale: float, shift: float, most: float
) -> tuple[int, int]:
    """New atoms for `scale × x + shift`, past those from `first` to `last` and past all that are cached."""
    begin = max(pmfs.used[0], last)
    return begin, map_atoms(pmfs.steps, pmfs.masses, (first, last), scale, shift, most, begin)


@inlined
def _open_crossing(traffic: Traffic, profile: int, regime: int, share: float, step: int) -> Crossing:
    period = period_at(traffic, weekly_profile(traffic, profile), regime, step * traffic.step_s)
    since_s, until_s = period.since_s, period.until_s
    if traffic.distributions.kind[period.distribution] == Kind.TIMETABLE:  # which is never live
        begin, end = _timetable_atoms(traffic, period, regime, share, step)
        if share == 1.0:
            return Crossing(begin, end, _step_from(traffic, since_s), _step_from(traffic, until_s), True)
        return Crossing(begin, end, step, step + 1, False)
    begin, end = atoms_of(traffic, period.distribution, regime, share)
    if is_live(traffic, profile):
        stretch = stretch_at(traffic, profile, step * traffic.step_s)
        shift = shift_of(traffic, stretch, period.distribution, share)
        if shift or stretch.scale != 1.0:
            begin, end = _mapped(traffic.pmfs, begin, end, stretch.scale, shift, MAX_EDGE_STEPS - 2.0)
        since_s, until_s = max(since_s, stretch.since_s), min(until_s, stretch.until_s)
    return Crossing(begin, end, _step_from(traffic, since_s), _step_from(traffic, until_s), False)


@inlined
def _step_from(traffic: Traffic, elapsed_s: int) -> int:
    return (elapsed_s + traffic.step_s - 1) // traffic.step_s


@inlined
def variant_of(traffic: Traffic, distribution: int, regime: int) -> int:
    first = traffic.first_variant[distribution]
    return min(first + regime, traffic.first_variant[distribution + 1] - 1)


@inlined
def atoms_of(traffic: Traffic, distribution: int, regime: int, share: float) -> tuple[int, int]:
    """Where the atoms of `share` of a distribution begin and end."""
    variant, span = variant_of(traffic, distribution, regime), traffic.pmfs.span
    if share == 1.0 and span[variant, 1] > 0:
        return span[variant, 0] + 0, span[variant, 1] + 0
    return _cached_atoms(traffic, distribution, regime, share)


@helper
def temporary_atoms(traffic: Traffic, distribution: int, regime: int, share: float) -> tuple[int, int]:
    """Atoms that are not cached, and so are overwritten by the next that are made."""
    begin, conditioned = _first_free_atom(traffic), _copula_regime(traffic, distribution, regime)
    return begin, put_on_grid(traffic, distribution, conditioned, share, begin)


@helper
def timetable_arrival_s(traffic: Traffic, period: Period, point: int) -> float:
    """The elapsed time at which the clock, from this period on, first shows a timetabled arrival."""
    clock = traffic.clock
    era = _era_at(clock, period.since_s)
    arrival_s = period.start_s + traffic.distributions.seconds[point]
    while arrival_s >= clock.until_s[era] and clock.until_s[era] < NEVER:
        jump_s = clock.week_s[era + 1] - clock.week_s[era]
        arrival_s = max(arrival_s - jump_s, clock.until_s[era])  # a skipped time is met at the jump
        era += 1
    return arrival_s - clock.fraction_s


@inlined
def _era_at(clock: Clock, elapsed_s: int) -> int:
    era = 0
    while elapsed_s >= clock.until_s[era]:
        era += 1
    return era


@inlined
def _copula_regime(traffic: Traffic, distribution: int, regime: int) -> int:
    variants = traffic.first_variant[distribution + 1] - traffic.first_variant[distribution]
    return regime if variants > 1 else INDEPENDENT


@inlined
def _first_free_atom(traffic: Traffic) -> int:
    """Where new atoms may go. A full cache is emptied, so memory is bounded on any network."""
    pmfs = traffic.pmfs
    if pmfs.used[0] + 4 * MAX_EDGE_STEPS > len(pmfs.steps):
        pmfs.span[:] = 0
        pmfs.used[0] = PART_COUNT * PART_ATOMS
    return pmfs.used[0]


@helper
def _cached_atoms(traffic: Traffic, distribution: int, regime: int, share: float) -> tuple[int, int]:
    pmfs, variant = traffic.pmfs, variant_of(traffic, distribution, regime)
    place = (variant + int(share * 2**40)) % PART_COUNT
    part, slot_start = pmfs.parts[place], place * PART_ATOMS
    if part.end and part.variant == variant and part.share == share:
        return slot_start, part.end + 0
    begin, end = temporary_atoms(traffic, distribution, regime, share)
    if share == 1.0:
        pmfs.span[variant, 0], pmfs.span[variant, 1], pmfs.used[0] = begin, end, end
    elif end - begin <= PART_ATOMS:
        part.share, part.variant, part.end = share, variant, slot_start + end - begin
        for i in range(end - begin):
            pmfs.steps[slot_start + i], pmfs.masses[slot_start + i] = (
                pmfs.steps[begin + i],
                pmfs.masses[begin + i],
            )
    return begin, end


@helper
def _timetable_atoms(
    traffic: Traffic, period: Period, regime: int, share: float, step: int
) -> tuple[int, int]:
    """Arrival steps for a whole edge; for part of one, that share of the time until them."""
    table, distribution = traffic.distributions, period.distribution
    conditioned = _copula_regime(traffic, distribution, regime)
    first, last = table.first_point[distribution], table.first_point[distribution + 1]
    begin = end = _first_free_atom(traffic)
    level = 0.0
    for point in range(first, last):
        arrival = max(timetable_arrival_s(traffic, period, point) / traffic.step_s, step)
        reached = table.probabilities[point] / table.probabilities[last - 1]
        mass = regime_mass(traffic.copula, conditioned, level, reached)
        position = arrival if share == 1.0 else (arrival - step) * share
        end = add_atom(traffic.pmfs, begin, end, position, mass)
        level = reached
    return begin, end
