"""What the tests of jobs share."""

import json
import time

from tests.support.builders import edge, pmf

TOWN = {
    "name": "town",
    "timezone": "Europe/Lisbon",
    "nodes": [{"id": name, "lon": -8.6 + i / 100, "lat": 41.1} for i, name in enumerate("abc")]
    + [{"id": name, "lon": -7 + i / 100, "lat": 41.1} for i, name in enumerate("xy")],
    "edges": [edge("ab", pmf({60: 0.9, 300: 0.1})), edge("bc", 120), edge("ac", 250), edge("xy", 5)],
}
MORNING = "2027-03-02T08:00"
TRIP = {"origin": "a", "destination": "c", "depart_at": MORNING}


def wait_for(condition, limit_s=120):
    give_up = time.monotonic() + limit_s
    while not (outcome := condition()):
        assert time.monotonic() < give_up, "gave up waiting"
        time.sleep(0.02)
    return outcome


def submit(client, queries, network="town", **fields):
    reply = client.post("/v1/jobs", json={"network": network, "queries": queries} | fields)
    assert reply.status_code == 202, reply.text
    return reply.json()


def state(client, job):
    return client.get(f"/v1/jobs/{job['id']}").json()


def finished(client, job):
    wait_for(lambda: state(client, job)["finished_at"])
    return state(client, job)


def download(client, job, result_format="jsonl"):
    return client.get(f"/v1/jobs/{job['id']}/results", params={"format": result_format}).raise_for_status()


def lines(client, job):
    return [json.loads(line) for line in download(client, job).content.splitlines()]


def results(client, job):
    assert finished(client, job)["status"] == "succeeded"
    return lines(client, job)


def assert_problem(reply, status, code, *phrases):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["code"] == code
    for phrase in phrases:
        assert phrase in reply.json()["detail"]
