"""Pack stated travel times into a network's tables, each distinct one once, and unpack them."""

import math
from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincc

from planner.distributions import Distributions, Kind
from planner.network import definition
from planner.network.core import UNTAGGED, Network, Profiles
from planner.network.week import (
    DAILY,
    day_bits,
    day_names,
    format_clock,
    lay_out,
    lay_out_holiday,
    parse_clock,
)
from planner.units import DAY_S, WEEK_S

# A continuous distribution reaches beyond a week if more than this much of it lies there.
_FAR_TAIL = 1e-7


class Shape(NamedTuple):
    """One row of `Distributions`."""

    kind: Kind
    seconds: Sequence[float] = ()
    probabilities: Sequence[float] = ()
    moments: tuple[float, float, float] = (0.0, 0.0, 0.0)


class Timing(NamedTuple):
    """One period of a profile."""

    start_s: int
    days: int
    regime: int
    distribution: int


def in_force(timings: Sequence[Timing], regime: int) -> list[Timing]:
    """The periods tagged with a regime or, if there are none, the untagged ones."""
    tagged = [timing for timing in timings if timing.regime == regime]
    return tagged or [timing for timing in timings if timing.regime == UNTAGGED]


def starts_of(timings: Sequence[Timing]) -> tuple[tuple[int, int], ...]:
    """As `lay_out` takes them."""
    return tuple((timing.start_s, timing.days) for timing in timings)


def timings_of(profiles: Profiles, profile: int) -> list[Timing]:
    rows = slice(*profiles.first_period[profile : profile + 2])
    return list(map(Timing, *(column[rows].tolist() for column in profiles[1:])))


def shape_of(table: Distributions, distribution: int) -> Shape:
    points = slice(*table.first_point[distribution : distribution + 2])
    seconds, probabilities = table.seconds[points].tolist(), table.probabilities[points].tolist()
    return Shape(
        Kind(table.kind[distribution]), seconds, probabilities, tuple(table.moments[distribution].tolist())
    )


class StatedTimes:
    """Collects edges' travel times. Its methods raise `ValueError` for those that make no sense."""

    def __init__(self, regime_names: Sequence[str] = ()) -> None:
        self._regimes = {name: number for number, name in enumerate(regime_names)}
        self._profiles: dict[tuple[Timing, ...], int] = {}
        self._numbers: dict[bytes, int] = {}
        self._kinds: list[int] = []
        self._first_point = [0]
        self._seconds, self._probabilities, self._moments = array("d"), array("d"), array("d")

    def add_edge(self, edge: definition.Edge) -> int:
        """Return the profile of an edge that has a distribution or periods."""
        if edge.distribution:
            only = self.add_shape(_shape(edge.distribution, 0))
            return self.add_profile((Timing(0, DAILY, UNTAGGED, only),))
        timings = []
        for number, period in enumerate(edge.periods or ()):
            try:
                timings.append(self._timing(period))
            except ValueError as fault:
                raise ValueError(f"periods[{number}]: {fault}") from None
        return self.add_profile(tuple(timings))

    def add_shape(self, shape: Shape) -> int:
        key = array("d", chain([shape.kind], shape.moments, shape.seconds, shape.probabilities))
        number = self._numbers.setdefault(key.tobytes(), len(self._kinds))
        if number == len(self._kinds):
            self._kinds.append(shape.kind)
            self._seconds.extend(shape.seconds)
            self._probabilities.extend(shape.probabilities)
            self._moments.extend(shape.moments)
            self._first_point.append(len(self._seconds))
        return number

    def add_profile(self, timings: tuple[Timing, ...]) -> int:
        if timings not in self._profiles:
            for name, regime in (self._regimes or {"": UNTAGGED}).items():
                self._check_week(in_force(timings, regime), name)
            self._profiles[timings] = len(self._profiles)
        return self._profiles[timings]

    def add_copy(self, network: Network, profile: int, factor: float = 1.0) -> int:
        return self.add_profile(tuple(self.copies(network, timings_of(network.profiles, profile), factor)))

    def copies(self, network: Network, timings: Sequence[Timing], factor: float = 1.0) -> list[Timing]:
        """Another network's periods, with their travel times multiplied."""
        copies = []
        for timing in timings:
            kind, seconds, probabilities, moments = shape_of(network.distributions, timing.distribution)
            if factor != 1:
                seconds = [round(min(factor * second, WEEK_S), 2) for second in seconds]
                moments = (factor * moments[0], factor * moments[1], factor * moments[2])
            copies.append(
                timing._replace(distribution=self.add_shape(Shape(kind, seconds, probabilities, moments)))
            )
        return copies

    def tables(self) -> tuple[Profiles, Distributions]:
        rows = np.array(list(chain.from_iterable(self._profiles)), np.int32).reshape(-1, 4)
        first_period = np.cumsum([0, *map(len, self._profiles)])
        return Profiles(first_period, *np.ascontiguousarray(rows.T)), Distributions(
            np.array(self._kinds, np.int32),
            np.array(self._first_point),
            np.array(self._seconds),
            np.array(self._probabilities),
            np.array(self._moments).reshape(-1, 3),
        )

    def _timing(self, period: definition.Period) -> Timing:
        if period.regime is not None and period.regime not in self._regimes:
            raise ValueError(f"regime {period.regime!r} is not among the network's regimes")
        start_s = parse_clock(period.start)
        regime = self._regimes.get(period.regime or "", UNTAGGED)
        number = self.add_shape(_shape(period.distribution, start_s))
        return Timing(start_s, day_bits(period.days or ()), regime, number)

    def _check_week(self, timings: list[Timing], regime_name: str) -> None:
        if not timings:
            raise ValueError(f"no period applies in regime {regime_name!r}; add an untagged one")
        starts = starts_of(timings)
        week, _ = lay_out(starts), lay_out_holiday(starts)
        if all(self._kinds[timing.distribution] != Kind.TIMETABLE for timing in timings):
            return
        if any("holiday" in day_names(timing.days) for timing in timings):
            raise ValueError("a timetable runs by the day of the week, so none of its days can be holiday")
        ends_s = [start_s for start_s, _ in week[1:]] + [week[0][0] + WEEK_S]
        for (start_s, number), end_s in zip(week, ends_s, strict=True):
            distribution = timings[number].distribution
            if self._kinds[distribution] == Kind.TIMETABLE:
                arrival_s = start_s + int(self._seconds[self._first_point[distribution]])
                if arrival_s < end_s:
                    raise ValueError(
                        f"the timetabled period from {format_clock(start_s)} has an arrival at "
                        f"{format_clock(arrival_s)}, before it ends; start another period by then"
                    )


def _shape(distribution: definition.Distribution, start_s: int) -> Shape:
    match distribution:
        case definition.Constant(seconds=only):
            return Shape(Kind.CONSTANT, [only], [1.0])
        case definition.Pmf(seconds=seconds, probabilities=probabilities):
            seconds_up, masses = zip(*sorted(zip(seconds, probabilities, strict=True)), strict=True)
            return Shape(Kind.PMF, seconds_up, masses)
        case definition.Samples(seconds=seconds):
            return Shape(Kind.SAMPLES, sorted(seconds), [1.0] * len(seconds))
        case definition.Cdf():
            kind = Kind.LINEAR_CDF if distribution.interpolate else Kind.CDF
            return Shape(kind, distribution.seconds, distribution.probabilities)
        case definition.Continuous():
            if _mass_beyond_a_week(distribution) > _FAR_TAIL:
                raise ValueError("the distribution's tail reaches beyond 7 days; lower sd_s")
            moments = (distribution.min_s, distribution.mean_s, distribution.sd_s)
            return Shape(Kind[distribution.kind.upper()], moments=moments)
        case definition.ArrivalCdf():
            kind = Kind.TIMETABLE if distribution.timetabled else Kind.ARRIVAL_CDF
            return Shape(kind, _seconds_after(start_s, distribution.times), distribution.probabilities)


def _seconds_after(start_s: int, times: list[str]) -> list[float]:
    """Each clock time is its first occurrence after the one before."""
    seconds: list[float] = []
    elapsed_s = 0
    for time in times:
        elapsed_s += (parse_clock(time) - start_s - elapsed_s - 1) % DAY_S + 1
        seconds.append(elapsed_s)
    if elapsed_s > WEEK_S:
        raise ValueError("times reach beyond 7 days; list them in the order of arrival")
    return seconds


def _mass_beyond_a_week(distribution: definition.Continuous) -> float:
    mean, room = distribution.mean_s - distribution.min_s, WEEK_S - distribution.min_s
    if distribution.sd_s < 1e-6:
        return 0.0
    spread = (distribution.sd_s / mean) ** 2
    if distribution.kind == "gamma":
        return float(gammaincc(1 / spread, room / mean / spread))
    sigma = math.sqrt(math.log1p(spread))
    return math.erfc((math.log(room / mean) / sigma + sigma / 2) / math.sqrt(2)) / 2


def describe_profile(network: Network, profile: int) -> dict[str, Any]:
    """A profile in the JSON form: an edge's `distribution` or its `periods`."""
    periods = []
    for timing in timings_of(network.profiles, profile):
        period: dict[str, Any] = {"start": format_clock(timing.start_s)}
        if timing.days != DAILY:
            period["days"] = day_names(timing.days)
        if timing.regime != UNTAGGED and network.settings.regimes:
            period["regime"] = network.settings.regimes[timing.regime].name
        periods.append(period | {"distribution": _describe(network.distributions, timing)})
    only = periods[0]["distribution"]
    if periods == [{"start": "00:00", "distribution": only}] and only["kind"] != "arrival_cdf":
        return {"distribution": only}
    return {"periods": periods}


def _describe(table: Distributions, timing: Timing) -> dict[str, Any]:
    kind, seconds, probabilities, moments = shape_of(table, timing.distribution)
    fields: dict[str, Any] = {"seconds": seconds, "probabilities": probabilities}
    match kind:
        case Kind.CONSTANT:
            fields = {"seconds": seconds[0]}
        case Kind.SAMPLES:
            fields = {"seconds": seconds}
        case Kind.LINEAR_CDF:
            fields |= {"kind": "cdf", "interpolate": True}
        case Kind.LOGNORMAL | Kind.GAMMA:
            fields = dict(zip(("min_s", "mean_s", "sd_s"), moments, strict=True))
        case Kind.ARRIVAL_CDF | Kind.TIMETABLE:
            fields = {
                "kind": "arrival_cdf",
                "times": [format_clock(timing.start_s + int(second)) for second in seconds],
                "probabilities": probabilities,
                "timetabled": kind == Kind.TIMETABLE,
            }
    return {"kind": kind.name.lower()} | fields
