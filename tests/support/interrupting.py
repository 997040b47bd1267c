"""Interrupt queries at random moments, and compare the answers that follow with undisturbed ones.

python -m tests.support.interrupting TRIALS
"""

import random
import signal
import sys

from planner import Router
from planner.demo import demo_city

TRIP = {"origin": {"lon": -30.02, "lat": 39.99}, "destination": "x30y25", "depart_at": "2027-03-02T08:00"}


def questions(router):
    ends = [TRIP["origin"], TRIP["destination"]]
    return [
        (router.route, TRIP | {"arrive_by": "2027-03-02T08:14"}),
        (router.route, TRIP | {"confidence": 0.9, "via": ["x12y12"], "max_routes": 2}),
        (router.evaluate, {"edges": router.route(TRIP).routes[0].edges, "depart_at": TRIP["depart_at"]}),
        (router.matrix, {"origins": ends, "destinations": ends, "depart_at": TRIP["depart_at"]}),
        (router.reach, {"origin": "x4y4", "depart_at": TRIP["depart_at"], "budgets_s": [120]}),
    ]


def run(trials):
    """Return how many queries were interrupted. A later answer that differs raises `AssertionError`."""
    router, rng, interrupted = Router(demo_city()), random.Random(0), 0
    asked = [(ask, query, ask(query)) for ask, query in questions(router)]
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    while interrupted < trials:
        ask, query, _ = rng.choice(asked)
        try:
            signal.setitimer(signal.ITIMER_REAL, 10 ** rng.uniform(-4.5, -1.7))
            ask(query)
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            interrupted += 1
            for ask, query, expected in (asked[2], rng.choice(asked)):
                assert ask(query) == expected
    return interrupted


if __name__ == "__main__":
    print(run(int(sys.argv[1])))
