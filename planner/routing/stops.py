"""What a reply says of each stop, which stop breaks a round, and where the vehicle waits."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from math import floor

from planner.graph.places import Place
from planner.routing.describe import describe_snap, quantiles_s, step_cdf
from planner.routing.query import FULLY_TOLD_STOPS, Detail, Dwelling
from planner.routing.results import Eta, StopReport
from planner.traffic.evaluation import Candidate
from planner.traffic.grid_time import QUANTILE_SLACK
from planner.traffic.waits import LONG_WAIT_S, long_waits
from planner.traffic.workspace import Workspace

_EVEN_CHANCE = 0.5
_NOTABLE_CHANCE, _MOST_WAITS_NOTED = 0.01, 5


def describe_stops(
    candidate: Candidate,
    places: Sequence[Place],
    given: Sequence[Dwelling],
    order: Sequence[int],
    asked: Detail,
    confidence: float = 0.5,
) -> list[StopReport]:
    """`order` has the position among the `given` stops of each that is made."""
    grid, tail = candidate.scenario.grid, (1 - asked.eta_confidence) / 2
    is_compact = len(order) > FULLY_TOLD_STOPS if asked.compact is None else asked.compact
    made = (
        order,
        candidate.scenario.stops,
        candidate.stop_times,
        candidate.path.stop_positions,
        places[1:-1],
    )
    return [
        StopReport(
            id=given[index].id,
            index=index,
            after_edges=after_edges,
            snapped=describe_snap(place),
            dwell_s=stop.dwell_s,
            service=given[index].service,
            earliest=stop.earliest and stop.earliest.astimezone(grid.zone),
            latest=stop.latest and stop.latest.astimezone(grid.zone),
            eta=Eta(grid.local_time(time.quantile(tail)), grid.local_time(time.quantile(1 - tail))),
            mean_s=time.mean * grid.step_s,
            quantiles_s=quantiles_s(time, grid.step_s, confidence),
            on_time_probability=time.chance_within(stop.closes(grid)) if stop.latest else None,
            travel_time=None if is_compact else step_cdf(time.cdf, grid.step_s),
        )
        for index, stop, time, after_edges, place in zip(*made, strict=True)
    ]


def likely_miss(candidate: Candidate, names: Sequence[str]) -> list[str]:
    """A note, if the round is more likely to miss a window than not. `names` are the stops'."""
    if candidate.punctual is None or candidate.punctual.sum() >= _EVEN_CHANCE:
        return []
    return [f"A window is likely to be missed: {breaking_stop(candidate, names, _EVEN_CHANCE)}."]


def likely_waits(candidate: Candidate, workspace: Workspace) -> list[str]:
    """A note for each closure at which the vehicle may well wait long."""
    metric, grid = candidate.scenario.metric, candidate.scenario.grid
    ids, edges = metric.topology.network.edges.ids, metric.graph.edge[candidate.path.arcs]
    return [
        f"With a chance of {wait.chance:.0%}, the vehicle waits over {LONG_WAIT_S // 60} minutes at the edge "
        f"{ids[edges[wait.position]]!r}, which is closed until "
        f"{grid.local_time(wait.release):%H:%M on %Y-%m-%d}."
        for wait in islice(long_waits(candidate, workspace, _NOTABLE_CHANCE), _MOST_WAITS_NOTED)
    ]


def breaking_stop(
    candidate: Candidate, names: Sequence[str], confidence: float, arrive_by: datetime | None = None
) -> str:
    """Word the first deadline that is not met with the confidence or, if each alone is, the riskiest."""
    grid, stops = candidate.scenario.grid, candidate.scenario.stops
    times, deadlines = [*candidate.stop_times, candidate.time], [*(stop.latest for stop in stops), arrive_by]
    due = {number: grid.step_by(deadline) for number, deadline in enumerate(deadlines) if deadline}
    chances = {number: times[number].chance_within(step) for number, step in due.items()}
    missed = (number for number, chance in chances.items() if chance < confidence - QUANTILE_SLACK)
    late = next(missed, min(chances, key=chances.__getitem__))

    def clock(instant: datetime | None) -> str:
        local = (instant or grid.start).astimezone(grid.zone)
        return f"{local:%H:%M}" + f" on {local:%Y-%m-%d}" * (
            local.date() != grid.local_time(due[late]).date()
        )

    usual = grid.instant(times[late].quantile(0.5))
    words = (
        f"{[*names, 'the destination'][late]} is reached by {clock(deadlines[late])} with a chance of "
        f"{floor(1000 * chances[late]) / 10:g}%, and usually at {clock(usual)}"
    )
    for before in reversed(range(late)):
        if times[before].quantile(0.5) < stops[before].opens(grid):
            return f"{words}, after a wait until {clock(stops[before].earliest)} at {names[before]}"
    return words
