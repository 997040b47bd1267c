"""A network's stated and assumed travel times, joined into the tables that kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged, Records, offsets
from planner.assumed import distinct_roads
from planner.distributions import Distributions, Kind
from planner.errors import TooLargeError
from planner.kernels.closures import NO_CLOSURE, NO_CLOSURES, Closures
from planner.kernels.time.tables import (
    NO_LIVE_TIMES,
    NO_SERVICES,
    TRAVERSAL,
    Clock,
    Copula,
    LiveTimes,
    PmfCache,
    Schedules,
    Services,
    Traffic,
)
from planner.network.core import ASSUMED, Network
from planner.network.holidays import HolidayCalendar
from planner.network.learned import NO_PATTERN, SLOT_S, WEEK_SLOTS, LearnedTraffic
from planner.network.stated import in_force, starts_of, timings_of
from planner.network.week import Layout, lay_out, lay_out_holiday, sunday_of
from planner.regimes import derived_probabilities
from planner.traffic.copula import gaussian_copula
from planner.units import DAY_S, WEEK_S

_MAX_GRID_POINTS = 1_000_000_000
_MAX_ASSUMED_PROFILES = 50_000
_Schedule = tuple[Layout, Layout | None]  # the week, and a holiday if that is not like any other day


@dataclass(frozen=True)
class TravelModel:
    step_s: int
    zone: ZoneInfo
    holidays: HolidayCalendar
    regime_names: list[str]
    regime_probabilities: Floats
    edge_profile: Ints
    distributions: Distributions
    first_variant: Longs
    schedules: Schedules
    copula: Copula
    live: LiveTimes = NO_LIVE_TIMES

    @cached_property
    def profile_count(self) -> int:
        return len(self.schedules.track) + len(self.live.weekly)

    @cached_property
    def whole_edges(self) -> Records:
        """A traversal for each profile."""
        traversals = np.zeros(self.profile_count, TRAVERSAL)
        traversals["profile"], traversals["share"] = np.arange(self.profile_count), 1.0
        traversals["closure"] = NO_CLOSURE
        return traversals

    @cached_property
    def timetabled_profiles(self) -> Longs:
        schedules = self.schedules
        if not (is_timetable := self.distributions.kind == Kind.TIMETABLE).any():
            return np.empty(0, np.int64)
        by_track = np.logical_or.reduceat(is_timetable[schedules.slot_distribution], schedules.first_slot)
        return np.flatnonzero(by_track[schedules.track].any(axis=1))

    def traffic(
        self, pmfs: PmfCache, clock: Clock, closures: Closures = NO_CLOSURES, services: Services = NO_SERVICES
    ) -> Traffic:
        tables = (self.distributions, self.first_variant, self.schedules, self.copula)
        return Traffic(self.step_s, *tables, pmfs, clock, closures, services, self.live)


def build_model(network: Network) -> TravelModel:
    settings, edges, correlation = network.settings, network.edges, network.correlation or 0.0
    if settings.regimes:
        names = [regime.name for regime in settings.regimes]
        probabilities = np.array([regime.probability for regime in settings.regimes])
        factors = np.ones((1, 2))
    else:
        probabilities = derived_probabilities(correlation)
        names = [f"level-{number + 1}" for number in range(len(probabilities))]
        factors = network.assumed.regime_factors(
            probabilities, network.assumed_correlation, settings.level_variation
        )

    is_assumed = (edges.profile == ASSUMED) & (edges.pattern == NO_PATTERN)
    columns = (edges.length_m, edges.speed_kph, edges.road_class, edges.signals)
    roads, road_of_edge = distinct_roads(*(column[is_assumed] for column in columns))
    if len(roads) > _MAX_ASSUMED_PROFILES:
        raise TooLargeError(
            f"edges: over {_MAX_ASSUMED_PROFILES:,} differ in time, class or signals; check signals"
        )
    stated = network.distributions
    assumed = network.assumed.distributions(roads, factors, network.assumed_correlation)
    edge_profile = edges.profile.copy()
    edge_profile[is_assumed] = len(network.profiles.first_period) - 1 + road_of_edge

    variants = np.ones(len(stated.kind) + len(assumed.kind), np.int64)
    if settings.correlation:
        variants[: len(stated.kind)] = len(names)
    if _grid_points(stated, settings.step_s) * variants.max(initial=1) > _MAX_GRID_POINTS:
        raise TooLargeError(
            f"step_s: on a grid of {settings.step_s} s the distributions have too many points; raise it"
        )
    slots = len(stated.kind) + np.arange(len(assumed.kind))
    assumed_slots = slots.reshape(len(roads), len(factors), -1 if len(roads) else 0)
    model = TravelModel(
        step_s=settings.step_s,
        zone=ZoneInfo(settings.timezone),
        holidays=settings.holidays or (),
        regime_names=names,
        regime_probabilities=probabilities / probabilities.sum(),
        edge_profile=edge_profile,
        distributions=_joined(stated, assumed),
        first_variant=offsets(variants),
        schedules=_schedules(network, len(names), assumed_slots),
        copula=gaussian_copula(settings.correlation or 0.0),
    )
    return _with_learned(model, network, settings.learned) if settings.learned else model


def _with_learned(model: TravelModel, network: Network, learned: LearnedTraffic) -> TravelModel:
    """Add a schedule for each pattern, and a profile for each distinct road that follows one."""
    edges, old, probabilities = network.edges, model.schedules, model.regime_probabilities
    is_learned = (edges.profile == ASSUMED) & (edges.pattern != NO_PATTERN)
    rung, pattern, road = learned.distinct_roads(edges.typical_s[is_learned], edges.pattern[is_learned])
    edge_profile = model.edge_profile.copy()
    edge_profile[is_learned] = model.profile_count + road

    levels, weeks = [], list[_Schedule]()
    for powers in learned.patterns:
        own_levels, level = np.unique(powers, return_inverse=True)
        week, holiday = _changes(level[:WEEK_SLOTS]), _changes(level[WEEK_SLOTS:])
        levels.append(own_levels.tolist())
        weeks.append((week, holiday or sunday_of(week)))
    periods, holiday_schedule = _periods(weeks, bool(model.holidays))

    factors = learned.factors(probabilities, is_named=bool(network.settings.regimes))
    tracks = np.arange(len(rung) * len(factors))
    track_road, track_factor = np.divmod(tracks, len(factors))
    slots = Ragged.of(levels, np.int64).take(pattern[track_road])
    rungs, number = np.unique(slots.values + np.repeat(rung[track_road], slots.sizes), return_inverse=True)
    distribution = number * len(factors) + np.repeat(track_factor, slots.sizes)
    by_regime = np.broadcast_to(tracks.reshape(-1, len(factors)), (len(rung), len(probabilities)))
    added: dict[str, Any] = {
        "track": by_regime + len(old.track_schedule),
        "track_schedule": pattern[track_road] + len(old.first_period) - 1,
        "first_slot": slots.first[:-1] + len(old.slot_distribution),
        "slot_distribution": distribution + len(model.distributions.kind),
        "first_period": periods.first[1:] + old.first_period[-1],
        "period_start_s": periods.values[:, 0],
        "period_slot": periods.values[:, 1],
        "holiday_schedule": holiday_schedule + len(old.holiday_schedule),
    }
    joined = (np.concatenate([own, added[name]], dtype=own.dtype) for name, own in old._asdict().items())
    variants = model.first_variant[-1] + 1 + np.arange(len(rungs) * len(factors))
    return replace(
        model,
        edge_profile=edge_profile,
        distributions=_joined(model.distributions, learned.distributions(rungs, factors)),
        first_variant=np.r_[model.first_variant, variants],
        schedules=Schedules(*joined),
    )


def distribution_means_s(table: Distributions, power: int = 1) -> Floats:
    """Or, with a `power` of 2, the mean squares. A straight stretch of a CDF counts as at its middle."""
    count = len(table.kind)
    owner = np.repeat(np.arange(count), np.diff(table.first_point))
    kind, follows = table.kind[owner], np.diff(owner, prepend=-1) == 0
    mass = table.probabilities - np.roll(table.probabilities, 1) * (follows & (kind >= Kind.CDF))
    is_line = follows & (kind == Kind.LINEAR_CDF)
    seconds = np.where(is_line, (table.seconds + np.roll(table.seconds, 1)) / 2, table.seconds)
    total, moment = (np.bincount(owner, values, count) for values in (mass, mass * seconds**power))
    is_continuous = (table.kind >= Kind.LOGNORMAL) & (table.kind <= Kind.ASSUMED)
    of_curve = table.moments[:, 1] ** power + (power - 1) * table.moments[:, 2] ** 2
    return np.where(is_continuous, moment + (1 - total) * of_curve, moment / np.maximum(total, 1e-12))


def _grid_points(table: Distributions, step_s: int) -> float:
    """About how many points the distributions take. A few bytes can describe a very wide one."""
    least, mean, deviation = table.moments.T
    spans_s = np.minimum(16 * deviation * (1 + deviation / np.maximum(mean - least, 1e-6)), WEEK_S)
    straight = np.flatnonzero(table.kind == Kind.LINEAR_CDF)
    spans_s[straight] = (
        table.seconds[table.first_point[straight + 1] - 1] - table.seconds[table.first_point[straight]]
    )
    return float(spans_s.sum()) / step_s + len(table.seconds)


def _joined(first: Distributions, second: Distributions) -> Distributions:
    second = second._replace(first_point=second.first_point[1:] + first.first_point[-1])
    return Distributions(*(np.r_[pair] for pair in zip(first, second, strict=True)))


def _schedules(network: Network, regime_count: int, assumed_slots: Longs) -> Schedules:
    """`assumed_slots` holds a distribution for each assumed road, delay factor and level."""
    assumed_week = tuple(network.assumed.week())
    weeks: list[_Schedule] = [(assumed_week, sunday_of(assumed_week))]
    timetables = set(np.flatnonzero(network.distributions.kind == Kind.TIMETABLE).tolist())
    schedule_of: dict[tuple[tuple[tuple[int, int], ...], bool], int] = {}
    track_schedule: list[int] = []
    track_slots: list[list[int]] = []
    tracks_per_profile = regime_count if network.settings.regimes else 1
    profile_count = len(network.profiles.first_period) - 1
    for profile in range(profile_count):
        timings = timings_of(network.profiles, profile)
        for regime in range(tracks_per_profile):
            periods = in_force(timings, regime)
            track_slots.append([period.distribution for period in periods])
            # A timetabled period names arrivals on the days after its own, so it ignores holidays.
            key = starts, is_timetabled = starts_of(periods), not timetables.isdisjoint(track_slots[-1])
            if key not in schedule_of:
                schedule_of[key] = len(weeks)
                weeks.append((lay_out(starts), None if is_timetabled else lay_out_holiday(starts)))
            track_schedule.append(schedule_of[key])

    roads, factors, levels = assumed_slots.shape
    stated_tracks = np.arange(len(track_slots)).reshape(profile_count, tracks_per_profile)
    assumed_tracks = len(track_slots) + np.arange(roads * factors).reshape(roads, factors)
    by_regime = [np.broadcast_to(t, (len(t), regime_count)) for t in (stated_tracks, assumed_tracks)]
    slots = Ragged.of(track_slots, np.int32)
    periods_by_week, holiday_schedule = _periods(weeks, bool(network.settings.holidays))
    return Schedules(
        track=np.ascontiguousarray(np.concatenate(by_regime), np.int32),
        track_schedule=np.array(track_schedule + [0] * (roads * factors), np.int32),
        first_slot=np.r_[slots.first[:-1], slots.first[-1] + np.arange(roads * factors) * levels],
        slot_distribution=np.r_[slots.values, assumed_slots.ravel()].astype(np.int32),
        first_period=periods_by_week.first,
        period_start_s=periods_by_week.values[:, 0].copy(),
        period_slot=periods_by_week.values[:, 1].copy(),
        holiday_schedule=holiday_schedule,
    )


def _changes(levels: Longs) -> Layout:
    """`levels` are by half-hour."""
    starts = np.flatnonzero(np.diff(levels, prepend=-1))
    return tuple(zip((starts * SLOT_S).tolist(), levels[starts].tolist(), strict=True))


def _periods(schedules: Sequence[_Schedule], has_holidays: bool) -> tuple[Ragged, Ints]:
    """Those of the weeks, then of weeks that are all holidays; and each schedule's number for a holiday."""
    weeks, of_holiday = [week for week, _ in schedules], list(range(len(schedules)))
    for number, (_, holiday) in enumerate(schedules):
        if holiday and has_holidays:
            of_holiday[number] = len(weeks)
            of_holiday.append(len(weeks))
            weeks.append(tuple((day * DAY_S + s, slot) for day in range(7) for s, slot in holiday))
    return Ragged.of(list(map(_wrapped, weeks)), np.int32, width=2), np.array(of_holiday, np.int32)


def _wrapped(week: Layout) -> list[tuple[int, int]]:
    (first_s, first_slot), (last_s, last_slot) = week[0], week[-1]
    return [(last_s - WEEK_S, last_slot), *week, (first_s + WEEK_S, first_slot)]
