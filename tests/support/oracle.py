"""A slow, plain reading of the travel-time model that shares no code with the planner.

It takes the JSON form, follows dictionaries of arrival steps along paths, and lists simple paths.
"""

import math
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

instant = datetime.fromisoformat
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


@cache
def clock(text):
    hours, minutes, seconds = [*map(int, text.split(":")), 0][:3]
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def period_in_force(periods, regime, local):
    """The period whose start the local clock passed last, and that start."""
    periods = [p for p in periods if p.get("regime") == regime] or [p for p in periods if "regime" not in p]
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    for days_back in range(8):
        day = midnight - timedelta(days=days_back)
        starts = [
            (day + clock(period["start"]), "days" in period, number)
            for number, period in enumerate(periods)
            if DAYS[day.weekday()] in period.get("days", DAYS) and day + clock(period["start"]) <= local
        ]
        if starts:
            start, _, number = max(starts)
            return periods[number], start
    raise AssertionError("no period")


def increments(cumulative):
    return [b - a for a, b in zip([0, *cumulative], cumulative, strict=False)]


def atoms(edge, regime, entry, zone):
    """Pairs of seconds and probability for a vehicle that enters at an instant."""
    distribution, start = edge.get("distribution"), None
    if not distribution:
        local = entry.astimezone(zone).replace(tzinfo=None)
        period, start = period_in_force(edge["periods"], regime, local)
        distribution = period["distribution"]
    match distribution:
        case {"kind": "constant", "seconds": seconds}:
            return [(seconds, 1.0)]
        case {"kind": "pmf", "seconds": seconds, "probabilities": probabilities}:
            return list(zip(seconds, probabilities, strict=True))
        case {"kind": "cdf", "seconds": seconds, "probabilities": probabilities}:
            return list(zip(seconds, increments(probabilities), strict=True))
        case {"kind": "samples", "seconds": seconds}:
            return [(value, 1 / len(seconds)) for value in seconds]
    seconds, previous = [], start
    for time in distribution["times"]:
        arrival = previous.replace(hour=0, minute=0, second=0) + clock(time)
        previous = arrival if arrival > previous else arrival + timedelta(days=1)
        if distribution.get("timetabled"):
            seconds.append((previous.replace(tzinfo=zone).astimezone(UTC) - entry).total_seconds())
        else:
            seconds.append((previous - start).total_seconds())
    return list(zip(seconds, increments(distribution["probabilities"]), strict=True))


class Oracle:
    """`closures` are as in a query. In a path, a dictionary is a stop. Arrivals past the horizon are lost."""

    def __init__(self, document, depart_at, regime_probabilities=None, closures=(), horizon_s=math.inf):
        self.closures, self.horizon_s = closures, horizon_s
        self.document = document
        self.edges = {edge["id"]: edge for edge in document["edges"]}
        self.step_s = document.get("step_s", 1)
        self.zone = ZoneInfo(document.get("timezone", "UTC"))
        self.start = datetime.fromisoformat(depart_at).astimezone(UTC)
        regimes = {r["name"]: r["probability"] for r in document.get("regimes", [])}
        self.regimes = regime_probabilities or regimes or {"": 1.0}
        self.exits = cache(self.exits)

    def at(self, step):
        return self.start + timedelta(seconds=step * self.step_s)

    def pause(self, states, stop, drops_the_late):
        leaving = defaultdict(float)
        dwell, part = divmod(stop.get("dwell_s", 0) / self.step_s, 1)
        for step, mass in states.items():
            if drops_the_late and "latest" in stop and self.at(step) > instant(stop["latest"]):
                continue
            while "earliest" in stop and self.at(step) < instant(stop["earliest"]):
                step += 1
            leaving[step + int(dwell)] += mass * (1 - part)
            leaving[step + int(dwell) + 1] += mass * part
        return leaving

    def exits(self, edge, regime, share, step):
        while any(
            closure["edge"] == edge and instant(closure["start"]) <= self.at(step) < instant(closure["end"])
            for closure in self.closures
        ):
            step += 1
        exits = []
        for seconds, probability in atoms(self.edges[edge], regime, self.at(step), self.zone):
            position = round(step + share * seconds / self.step_s, 9)
            below = math.floor(position)
            exits.append((below, probability * (1 - (position - below))))
            exits.append((below + 1, probability * (position - below)))
        return [(exit_step, probability) for exit_step, probability in exits if probability > 0]

    def cross(self, states, edge, regime, share=1.0):
        arrivals = defaultdict(float)
        for step, mass in states.items():
            for exit_step, probability in self.exits(edge, regime, share, step):
                if exit_step * self.step_s <= self.horizon_s:
                    arrivals[exit_step] += mass * probability
        return arrivals

    def travel_time(self, path, shares=None, drops_the_late=False):
        """The chance of each travel time in seconds."""
        mixture = defaultdict(float)
        for regime, probability in self.regimes.items():
            states = {0: 1.0}
            for edge, share in zip(path, shares or [1.0] * len(path), strict=True):
                if isinstance(edge, dict):
                    states = self.pause(states, edge, drops_the_late)
                else:
                    states = self.cross(states, edge, regime, share)
            for step, mass in states.items():
                mixture[step * self.step_s] += probability * mass
        return {seconds: mass for seconds, mass in sorted(mixture.items()) if mass > 0}

    def paths(self, origin, destination):
        """Every route: no node twice, but a restricted junction once for each approach."""
        bans = [tuple(ban["edges"]) for ban in self.document.get("turn_restrictions", [])]
        junctions = {self.edges[edge]["to"] for ban in bans for edge in ban[:-1]}
        prefixes = {ban[:size] for ban in bans for size in range(1, len(ban))}

        def onward(node, path, visits):
            if node == destination:
                yield list(path)
                return
            for edge in self.edges.values():
                longer = (*path, edge["id"])
                if edge["from"] != node or any(longer[-len(ban) :] == ban for ban in bans):
                    continue
                visit = edge["to"]
                if visit in junctions:
                    endings = (longer[start:] for start in range(len(longer)))
                    visit = next((ending for ending in endings if ending in prefixes), longer[-1:])
                if visit not in visits:
                    yield from onward(edge["to"], longer, visits | {visit})

        return list(onward(origin, (), {origin}))


def mean(times):
    return sum(seconds * mass for seconds, mass in times.items())


def chance(times, limit_s):
    return sum(mass for seconds, mass in times.items() if seconds <= limit_s)


def quantile(times, confidence):
    total = 0.0
    for seconds, mass in times.items():
        total += mass
        if total >= confidence - 1e-9:
            return seconds
    raise AssertionError("the masses do not sum to 1")


def tail_mean(times, confidence):
    """The mean of the slowest 1 − confidence share."""
    left, total = 1 - confidence, 0.0
    for seconds, mass in reversed(times.items()):
        total, left = total + seconds * min(mass, left), left - min(mass, left)
    return total / (1 - confidence) if confidence < 1 else quantile(times, 1)


def read_cdf(step_cdf, limit_s):
    pairs = zip(step_cdf.seconds, step_cdf.cdf, strict=True)
    return max((level for seconds, level in pairs if seconds <= limit_s), default=0.0)
