"""Every kind of question, about one trip."""

from benchmarks.trips import WEEKDAY, by_objective

DEPART_AT = f"{WEEKDAY}T08:00"


def questions(router, trip, other):
    """By name, a method of the router and its query. `other` lends places to stop at."""
    plain = by_objective(trip)
    edges = router.route(plain["mean"] | {"time_limit_s": 0}).routes[0].edges
    closures = [
        {"edge": edge, "start": DEPART_AT, "end": f"{WEEKDAY}T09:00"} for edge in edges[len(edges) // 2 :][:1]
    ]
    stops = [{"at": other[end], "dwell_s": 300} for end in ("origin", "destination")]
    ends = {end: trip[end] for end in ("origin", "destination")}
    span = {"depart_from": f"{WEEKDAY}T07:15", "depart_until": f"{WEEKDAY}T08:15", "confidence": 0.95}
    start = {"origin": trip["origin"], "depart_at": DEPART_AT}
    return {name: (router.route, query) for name, query in plain.items()} | {
        "cvar": (router.route, plain["mean"] | {"objective": "cvar"}),
        "frontier": (router.route, plain["mean"] | {"objective": "frontier"}),
        "3 routes": (router.route, trip | {"max_routes": 3}),
        "closure": (router.route, plain["quantile"] | {"closures": closures}),
        "2 stops": (router.route, plain["quantile"] | {"via": stops}),
        "evaluate": (router.evaluate, {"edges": edges, "depart_at": DEPART_AT}),
        "13 departures": (router.departures, ends | span),
        "reach": (router.reach, start | {"budgets_s": [600, 1200, 1800]}),
        "policy": (router.policy, trip),
    }
