"""Small networks whose answers were found by enumeration, each a trap for some shortcut."""

import json

import pytest

from planner import Router, read_definition


@pytest.fixture(scope="module")
def answers(shared):
    cases = json.loads(shared("cases/routing.json").read_text())
    return [
        (Router(read_definition(case["network"])), answer) for case in cases for answer in case["answers"]
    ]


def test_every_case_is_proven(answers):
    for router, answer in answers:
        reply = router.route(answer["query"])
        assert (reply.routes[0].edges, reply.certificate.status) == (answer["edges"], "proven")
        assert reply.certificate.value == pytest.approx(answer["value"])


def test_two_superstates_still_give_a_true_bound(answers):
    for router, answer in answers:
        certificate = router.route(answer["query"] | {"max_states": 2}).certificate
        low, high = sorted([certificate.value, certificate.bound])
        assert low - 1e-9 <= answer["value"] <= high + 1e-9
