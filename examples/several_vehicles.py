"""Share the demo city's deliveries among vans, so that each van is 99% sure to meet all its deadlines.

PyVRP divides the stops, on a matrix of 90% travel times. Betimes then orders and scores each round. If one is
too risky, the stops are divided again with earlier deadlines.
"""

from datetime import datetime, timedelta

import pyvrp
from pyvrp.stop import MaxIterations

from planner import Router
from planner.demo import demo_city

DEPOT, START, DWELL_S, VANS = "x20y16", datetime.fromisoformat("2027-03-02T08:00"), 300, 4
DUE_S = {
    "x4y4": 2400,
    "x8y12": 1800,
    "x4y24": 2400,
    "x12y28": 3000,
    "x28y28": 1800,
    "x36y24": 2400,
    "x32y12": 3000,
    "x36y4": 2400,
}

router = Router(demo_city())
stops = list(DUE_S)
places = [DEPOT, *stops]
matrix = router.matrix(origins=places, destinations=places, depart_at=START, confidence=0.9, prove=False)


def share_out(slack_s):
    model = pyvrp.Model()
    locations = [model.add_location(0, 0) for _ in places]
    model.add_depot(locations[0])
    model.add_vehicle_type(VANS, fixed_cost=3600)
    for location, due_s in zip(locations[1:], DUE_S.values(), strict=True):
        model.add_client(location, service_duration=DWELL_S, tw_late=due_s - slack_s)
    for tail, row in zip(locations, matrix.values_s, strict=True):
        for head, seconds in zip(locations, row, strict=True):
            model.add_edge(tail, head, distance=int(seconds), duration=int(seconds))
    routes = model.solve(MaxIterations(500), display=False).best.routes()
    return [[stops[visit.idx] for visit in route if visit.is_client()] for route in routes]


def plan(share):
    via = [
        {"id": stop, "at": stop, "dwell_s": DWELL_S, "latest": START + timedelta(seconds=DUE_S[stop])}
        for stop in share
    ]
    reply = router.route(origin=DEPOT, destination=DEPOT, depart_at=START, via=via, optimize_order=True)
    return reply.routes[0]


for slack_s in range(0, 1200, 180):
    rounds = [plan(share) for share in share_out(slack_s)]
    if min(route.every_window_probability for route in rounds) >= 0.99:
        break
else:
    raise SystemExit("Add a van, or widen the windows.")
for route in rounds:
    print([stop.id for stop in route.stops], route.every_window_probability)
