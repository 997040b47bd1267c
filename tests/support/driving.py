"""Small seeded street maps with turn delays and rules, and a plain reading of how they may be driven.

Like `tests.support.oracle`, which it extends, this shares no code with the planner.
"""

import random
from collections import defaultdict
from functools import cache
from itertools import product

from tests.support.oracle import Oracle, clock
from tests.support.random_networks import DEPART_AT, distribution, periods

POINTS = {"a": (0, 0), "b": (1, 0), "c": (2, 0), "d": (0, 1), "e": (1, 1), "f": (2, 1)}
STREETS = ["ab", "bc", "de", "ef", "ad", "be", "cf"]
SIZES = {"car": {"height_m": 2.0, "weight_t": 2.0}, "truck": {"height_m": 4.0, "weight_t": 40.0}}
DEGREES = 0.002  # between neighbouring nodes


def point_on(edge, share):
    (x1, y1), (x2, y2) = POINTS[edge[0]], POINTS[edge[1]]
    return {"lon": DEGREES * (x1 + share * (x2 - x1)), "lat": DEGREES * (y1 + share * (y2 - y1))}


def heading_of(edge):
    (x1, y1), (x2, y2) = POINTS[edge[0]], POINTS[edge[1]]
    return {(0, 1): 0, (1, 0): 90, (0, -1): 180, (-1, 0): 270}[x2 - x1, y2 - y1]


def random_condition(rng):
    start = rng.randint(0, 2)
    hours = f"Tu 08:0{start}-08:0{start + rng.randint(1, 2)}"
    whom = rng.choice([{}, {"vehicles": ["truck"]}, {"over": {"height_m": 3}}, {"over": {"weight_t": 7.5}}])
    return whom | rng.choice(
        [{"when": hours}] * 2 + [{"unless": "Tu 00:00-08:01,08:03-24:00"}] + [{}] * bool(whom)
    )


def random_streets(seed):
    """In the JSON form. The edge `ab` runs from `a` to `b`, and every turn is listed with a delay."""
    rng, edges = random.Random(seed), []
    for street in STREETS:
        for name in rng.choice([[street], [street[::-1]]] + [[street, street[::-1]]] * 6):
            times = {"periods": periods(rng)} if rng.random() < 0.3 else {"distribution": distribution(rng)}
            road = {
                "restrictions": [random_condition(rng)] * (rng.random() < 0.2),
                "toll": rng.random() < 0.1,
            }
            road |= {"truck_kph": 25} if rng.random() < 0.3 else {}
            speed = {"length_m": 200, "speed_kph": rng.choice([30, 60])}
            edges.append({"id": name, "from": name[0], "to": name[1], "road": road} | speed | times)
    turns = [[one["id"], other["id"]] for one, other in product(edges, edges) if one["to"] == other["from"]]
    bans = [{"edges": turn} for turn in turns if turn[0] == turn[1][::-1] and rng.random() < 0.85]
    bans += [{"edges": turn} | random_condition(rng) for turn in rng.sample(turns, 3)]
    return {
        "step_s": rng.choice([1, 3, 5]),
        "turns_at_stops": rng.random() < 0.2,
        "leg_delay_s": rng.choice([0, 0, 6.5]),
        "nodes": [{"id": node} | point_on(node * 2, 0) for node in POINTS],
        "edges": edges,
        "turn_restrictions": bans,
        "turn_delays": [{"edges": turn, "seconds": rng.choice([0, 0.7, 4, 12.5, 30])} for turn in turns],
    }


class DrivingOracle(Oracle):
    """A place is a node, or a list of pairs of an edge and the share of it that lies behind.

    A path lists stops, which are dictionaries, and moves: the edge before if any, an edge, and its share.
    """

    def __init__(self, document, vehicle, avoid=(), depart_at=DEPART_AT, closures=()):
        super().__init__(document, depart_at, closures=closures)
        self.vehicle, self.avoid = SIZES[vehicle["kind"]] | vehicle, avoid
        self.delays_s = {tuple(turn["edges"]): turn["seconds"] for turn in document["turn_delays"]}
        self.rules, self.moves = cache(self.rules), cache(self.moves)

    def rules(self, before, edge):
        """Those that bind the vehicle."""
        rules = [ban for ban in self.document["turn_restrictions"] if ban["edges"] == [before, edge]]
        return [
            rule
            for rule in rules + self.edges[edge]["road"]["restrictions"]
            if self.vehicle["kind"] in rule.get("vehicles", SIZES)
            and all(self.vehicle[size] > limit for size, limit in rule.get("over", {}).items())
        ]

    def is_open(self, before, edge):
        is_avoided = "toll" in self.avoid and self.edges[edge]["road"]["toll"]
        return not is_avoided and all(rule.keys() & {"when", "unless"} for rule in self.rules(before, edge))

    def must_wait(self, before, edge, step):
        now = self.at(step)

        def is_within(hours):
            spans = (map(clock, span.split("-")) for span in hours.removeprefix("Tu ").split(","))
            return any(start <= clock(f"{now:%H:%M:%S}") < end for start, end in spans)

        return any(
            is_within(rule["when"]) if "when" in rule else not is_within(rule["unless"])
            for rule in self.rules(before, edge)
        ) or any(c["edge"] == edge and c["start"] <= now.isoformat() < c["end"] for c in self.closures)

    def moves(self, move, step):
        before, edge, share = move
        while self.must_wait(before, edge, step):
            step += 1
        is_truck, road = self.vehicle["kind"] == "truck", self.edges[edge]
        limits_kph = [self.vehicle.get("max_kph", 90), road["road"].get("truck_kph", 90) if is_truck else 90]
        slower_s = 3.6 * road["length_m"] * max(1 / min(limits_kph) - 1 / road["speed_kph"], 0)
        delay_s = (self.delays_s[before, edge] if before else self.document["leg_delay_s"]) + share * slower_s
        return self.pause(super().cross({step: 1.0}, edge, "", share), {"dwell_s": delay_s}, False)

    def cross(self, states, move, regime, share=1.0):
        arrivals = defaultdict(float)
        for step, mass in states.items():
            for arrival, probability in self.moves(move, step).items():
                arrivals[arrival] += mass * probability
        return arrivals

    def legs(self, start, end, arrived_on=None):
        """Every way from one place to another. No edge is driven to its end twice."""

        def onward(node, moves, before, driven):
            if node == end and moves:
                yield moves
                return
            for edge in self.edges:
                if edge[0] == node and self.is_open(before, edge):
                    if not isinstance(end, str):
                        yield from ([*moves, (before, edge, share)] for last, share in end if last == edge)
                    if edge not in driven:
                        yield from onward(edge[1], [*moves, (before, edge, 1.0)], edge, driven | {edge})

        if isinstance(start, str):
            yield from onward(start, [], arrived_on, {arrived_on})
            return
        for edge, behind in start:
            if self.is_open(None, edge):
                if not isinstance(end, str):
                    yield from ([(None, edge, share - behind)] for last, share in end if last == edge)
                yield from onward(edge[1], [(None, edge, 1 - behind)], edge, {edge})

    def tours(self, origin, stop_at, stop, destination):
        if self.document["turns_at_stops"]:
            for first, second in product(self.legs(origin, stop_at), self.legs(stop_at, destination)):
                yield [*first, stop, *second]
        elif isinstance(stop_at, str):
            restart = stop | {"dwell_s": stop["dwell_s"] + self.document["leg_delay_s"]}
            for first in self.legs(origin, [(edge, 1.0) for edge in self.edges if edge[1] == stop_at]):
                yield from (
                    [*first, restart, *second] for second in self.legs(stop_at, destination, first[-1][1])
                )
        else:
            for first in self.legs(origin, stop_at):
                same_way = [(edge, share) for edge, share in stop_at if edge == first[-1][1]]
                yield from ([*first, stop, *second] for second in self.legs(same_way, destination))
