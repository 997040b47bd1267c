"""An example body for each operation that takes JSON. Those that need a network suit the demo city."""

from typing import Any

_MORNING, _DEADLINE = "2027-03-02T08:00:00", "2027-03-02T08:20:00"
_TRIP = {"origin": "x20y8", "destination": "x20y24"}
_PLACES = [[-30.0, 39.987], [-30.0, 40.013]]
_RAIN = {"name": "rain", "states": ["no", "yes"], "parents": []}
_JAM = {"name": "jam", "states": ["free", "slow"], "parents": ["rain"]}

# For the parameters and form fields that must be given.
FIELD_EXAMPLES: dict[str, Any] = {
    "network": "demo",
    "coordinates": ";".join(f"{lon},{lat}" for lon, lat in _PLACES),
    "lon": _PLACES[0][0],
    "lat": _PLACES[0][1],
    "text": "west br",
}

REQUEST_EXAMPLES: dict[str, dict[str, Any]] = {
    "create_network": {
        "name": "harbour",
        "timezone": "Europe/Lisbon",
        "edges": [
            {
                "from": "a",
                "to": "b",
                "distribution": {"kind": "pmf", "seconds": [60, 300], "probabilities": [0.9, 0.1]},
            },
            {"from": "b", "to": "c", "distribution": {"kind": "lognormal", "mean_s": 150, "sd_s": 40}},
        ],
    },
    "download_network": {"place": "Monaco"},
    "find_route": _TRIP | {"depart_at": _MORNING, "confidence": 0.95},
    "find_advice": _TRIP | {"arrive_by": _DEADLINE, "max_routes": 3},
    "evaluate_route": {"edges": ["x20y8-x20y9"], "depart_at": _MORNING},
    "find_departures": _TRIP | {"depart_from": _MORNING, "depart_until": _DEADLINE, "every_s": 600},
    "find_matrix": {
        "origins": ["x20y8", "x3y4"],
        "destinations": ["x20y24", "x30y28"],
        "depart_at": _MORNING,
    },
    "find_reach": {"origin": "x20y8", "depart_at": _MORNING, "budgets_s": [120, 300], "confidence": 0.9},
    "find_policy": _TRIP | {"depart_at": _MORNING, "arrive_by": _DEADLINE},
    "osrm_post_route": {
        "coordinates": _PLACES,
        "bearings": [[0, 45], None],
        "exclude": ["toll"],
        "steps": True,
    },
    "osrm_post_trip": {"coordinates": [*_PLACES, [-30.0, 40.0]], "roundtrip": False, "source": "first"},
    "osrm_post_table": {"coordinates": _PLACES, "sources": [0], "annotations": ["duration", "distance"]},
    "osrm_post_nearest": {"coordinates": _PLACES[:1], "number": 3},
    "osrm_post_match": {"coordinates": _PLACES, "timestamps": [1803974400, 1803974700]},
    "match_trace": {
        "points": [
            {"lon": -30.0, "lat": 39.99, "time": "2027-03-02T08:00:00"},
            {"lon": -30.0, "lat": 39.994, "time": "2027-03-02T08:01:00"},
        ]
    },
    "add_readings": {
        "readings": [
            {"edge_id": "x20y8-x20y9", "time": "2026-03-03T07:55:00", "travel_time_s": 95},
            {"edge_id": "x20y9-x20y10", "time": "2026-03-03T07:56:35", "speed_kph": 8},
        ]
    },
    "put_incident": {
        "start": "2027-03-03T07:00:00",
        "end": "2027-03-03T16:00:00",
        "geometry": {"type": "LineString", "coordinates": [[-30.0, 39.99], [-30.0, 39.994]]},
        "closed": True,
        "description": "Resurfacing, northbound",
    },
    "refit_network": {"name": "demo-refitted"},
    "create_model": {
        "kind": "bayesian_network",
        "name": "weather",
        "variables": [_RAIN | {"table": [[0.8, 0.2]]}, _JAM | {"table": [[0.9, 0.1], [0.4, 0.6]]}],
    },
    "learn_model": {
        "model": {"kind": "bayesian_network", "name": "learned", "variables": [_RAIN, _JAM]},
        "examples": [{"rain": "no", "jam": "free"}, {"rain": "yes", "jam": "slow"}],
    },
    "infer": {"query": ["jam"], "evidence": {"rain": "yes"}},
    "settle_influence": {"cause": "rain", "effect": "jam"},
    "track_readings": {"readings": [{"loop": "fast"}, {"loop": "slow"}], "task": "predict"},
    "create_job": {
        "network": "demo",
        "defaults": {"depart_at": _MORNING, "confidence": 0.95},
        "queries": [{"id": "van-1"} | _TRIP, {"id": "van-2", "origin": "x3y4", "destination": "x30y28"}],
    },
}
