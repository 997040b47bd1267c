"""A town with two ways from a to c, and short ways to feed it."""

from datetime import datetime, timedelta

from tests.support.builders import edge

NOON = datetime.fromisoformat("2026-03-03T12:00")
TRIP = {"origin": "a", "destination": "c", "depart_at": NOON.isoformat()}
DAY = {"start": "2026-03-03T06:00", "end": "2026-03-03T22:00"}
URL = "/v1/networks/town"
_PLACES = {"a": (0, 0), "b": (0.009, 0), "c": (0.018, 0), "d": (0.009, 0.005)}


def _road(name, mean_s):
    return edge(name, {"kind": "lognormal", "mean_s": mean_s, "sd_s": mean_s / 5}, length_m=1000)


TOWN = {
    "name": "town",
    "timezone": "Europe/Copenhagen",
    "nodes": [{"id": name, "lon": lon, "lat": lat} for name, (lon, lat) in _PLACES.items()],
    "edges": [_road("ab", 60), _road("bc", 60), _road("ad", 75), _road("dc", 75)],
}


def readings(edge_id="bc", seconds=240, count=10, until=NOON):
    """One a minute."""
    times = (until - timedelta(minutes=back) for back in range(count, 0, -1))
    return [{"edge_id": edge_id, "time": time.isoformat(), "travel_time_s": seconds} for time in times]


def as_csv(rows):
    return "edge_id,time,travel_time_s\n" + "".join(
        "{edge_id},{time},{travel_time_s}\n".format(**r) for r in rows
    )


def send(client, rows, url=URL):
    return client.post(f"{url}/readings", json={"readings": rows}).raise_for_status().json()


def close(client, name, *edges):
    body = DAY | {"edges": list(edges), "closed": True}
    return client.put(f"{URL}/incidents/{name}", json=body).raise_for_status().json()


def route(client, url=URL, **fields):
    return client.post(f"{url}/route", json=TRIP | fields).raise_for_status().json()


def way(client, url=URL, **fields):
    return "".join(route(client, url, **fields)["routes"][0]["nodes"])


def figures(client, url=URL):
    """What must be the same wherever the version is."""
    body = {"edges": ["ab", "bc"], "depart_at": TRIP["depart_at"]}
    return client.post(f"{url}/evaluate", json=body).raise_for_status().json()
