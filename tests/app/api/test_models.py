"""Models over HTTP, and routing on evidence."""

import json
import pickle

import numpy as np
import pytest

from app.schemas.routes import RouteRequest
from app.services.container import open_services
from app.services.routes import answer_route, resolve_evidence
from tests.support.builders import edge, period
from tests.support.models import agree, binary

RAIN = {"name": "rain", "states": ["no", "yes"], "parents": [], "table": [[0.8, 0.2]]}
JAM = {"name": "jam", "states": ["free", "slow"], "parents": ["rain"], "table": [[0.9, 0.1], [0.4, 0.6]]}
WEATHER = {"kind": "bayesian_network", "name": "weather", "variables": [RAIN, JAM]}
PAIR = {
    "kind": "flattened",
    "variables": [{"name": name, "states": ["0", "1"], "probabilities": [0.5, 0.5]} for name in "xy"],
    "links": [{"from": "x", "to": "y", "table": agree(0.7)}],
}
SENSED = {
    "kind": "fhhmm",
    "name": "sensed",
    "factors": [{"name": "jam", "states": ["free", "slow"]}],
    "links": [{"from": "jam", "to": "jam", "dynamic": True, "table": agree(0.9)}],
    "channels": [
        {"name": "loop", "states": ["fast", "slow"], "links": [{"from": "jam", "table": agree(0.8)}]}
    ],
}
ROAD = {
    "name": "road",
    "regimes": [{"name": "free", "probability": 0.5}, {"name": "slow", "probability": 0.5}],
    "edges": [edge("ab", [period("00:00", 600), period("00:00", 1800, regime="slow")])],
}
TRIP = {"origin": "a", "destination": "b"}
SLOW_AT_EIGHT = {
    "model": "sensed",
    "variable": "jam",
    "evidence": {"jam": "slow"},
    "read_at": "2027-03-02T08:00",
}


def created(reply):
    assert reply.status_code == 201, reply.text
    return f"/v1/models/{reply.json()['id']}"


def refusal(reply, status=422):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    return reply.json()["detail"]


@pytest.fixture
def route(client):
    client.post("/v1/networks", json=ROAD)
    for model in (WEATHER, SENSED):
        created(client.post("/v1/models", json=model))
    return lambda **fields: client.post("/v1/networks/road/route", json=TRIP | fields)


def test_models_are_stored_listed_exported_and_deleted(client, settings):
    urls = [created(client.post("/v1/models", json=model)) for model in (WEATHER, PAIR, SENSED)]
    assert [client.get(f"{url}/export").json() for url in urls] == [WEATHER, PAIR, SENSED]
    with open_services(settings) as restarted:
        exports = [restarted.models.export(url.rpartition("/")[2], "original", 1) for url in urls]
    assert list(map(json.loads, exports)) == [WEATHER, PAIR, SENSED]
    assert client.get("/v1/models").json()["models"] == [client.get(url).json() for url in urls[::-1]]
    assert client.get(urls[1]).json()["fit"]["converged"]
    newer = created(client.post("/v1/models", json=WEATHER))
    assert client.get("/v1/models/weather").json() == client.get(newer).json()
    assert client.delete(newer).status_code == 204
    assert "no model" in refusal(client.post(f"{newer}/infer", json={}), 404)
    assert client.get("/v1/models/weather").json() == client.get(urls[0]).json()


def test_each_method_answers(client):
    url = created(client.post("/v1/models", json=WEATHER)) + "/infer"
    reply = client.post(url, json={"query": ["jam"], "evidence": {"rain": "yes"}}).json()
    assert reply == {"posteriors": {"jam": pytest.approx({"free": 0.4, "slow": 0.6})}}
    coarse = {"query": ["jam"], "max_states": 1}
    bounds = client.post(url, json=coarse | {"method": "bounds"}).json()["bounds"]["jam"]
    assert (bounds["cdf_lower"], bounds["cdf_upper"]) == (pytest.approx([0.4, 1]), pytest.approx([0.9, 1]))
    estimate = client.post(url, json=coarse | {"method": "abstraction"}).json()
    assert estimate["posteriors"]["jam"]["free"] == pytest.approx(0.8)
    assert estimate["abstraction"]["jam"] == {"rounds": 1, "is_exact": False, "superstates": {"rain": 1}}


def test_plainer_exports_can_be_stored_again(client):
    for model, form, evidence, name, expected in (
        (PAIR, "bayesian_network", {"x": 0}, "y", 0.7),
        (SENSED, "unrolled", {"jam@0": "free"}, "jam@2", 0.82),
        (SENSED, "bayesian_network", {"jam@0": "free"}, "jam@2", 0.82),
    ):
        url = created(client.post("/v1/models", json=model))
        file = client.get(f"{url}/export", params={"form": form, "steps": 3}).content
        again = created(client.post("/v1/models/import", files={"file": ("again.json", file)}))
        posterior = client.post(f"{again}/infer", json={"evidence": evidence}).json()["posteriors"][name]
        assert next(iter(posterior.values())) == pytest.approx(expected)


@pytest.mark.parametrize("file_format", ["bif", "xmlbif"])
def test_an_fhhmm_is_exported_for_other_programs(client, file_format):
    file = client.get(
        created(client.post("/v1/models", json=SENSED)) + "/export", params={"format": file_format}
    )
    again = created(client.post("/v1/models/import", files={"file": ("again", file.content)}))
    reply = client.post(f"{again}/infer", json={"evidence": {"jam@0": "free"}}).json()
    assert reply["posteriors"]["jam@1"]["free"] == pytest.approx(0.9)


def test_a_bif_file_is_imported(client, shared):
    created(
        client.post(
            "/v1/models/import", files={"file": ("asia.bif", shared("data/bif/asia.bif").read_bytes())}
        )
    )
    reply = client.post("/v1/models/asia/infer", json={"evidence": {"smoke": "yes"}}).json()
    assert reply["posteriors"]["lung"]["yes"] == pytest.approx(0.1)


def test_a_file_of_examples_teaches_what_the_same_examples_teach_as_json(client):
    structure = WEATHER | {
        "variables": [{k: v for k, v in each.items() if k != "table"} for each in (RAIN, JAM)]
    }
    examples = [{"rain": "no", "jam": "free"}, {"rain": "yes", "jam": "slow"}, {"rain": "no"}]

    def upload(text, model=structure):
        form = {"model": json.dumps(model), "pseudo_count": "2"}
        return client.post("/v1/models/learn-from-file", data=form, files={"file": ("rows.csv", text)})

    from_json = client.post(
        "/v1/models/learn", json={"model": structure, "examples": examples, "pseudo_count": 2}
    )
    from_file = upload("Day;Rain;Jam\r\n1;no;free\r\n2;YES;slow\r\n3;no;\r\n")
    first, second = (client.get(f"{created(reply)}/export").json() for reply in (from_json, from_file))
    assert first == second
    assert first["variables"][0]["table"] == [pytest.approx([0.6, 0.4])]
    assert "line 3: 'wet' is no state of 'rain'" in refusal(upload("rain,jam\nno,free\nwet,slow\n"))
    assert upload("sequence,loop\na,fast\na,\na,slow\nb,slow\n", SENSED).json()["learning"]["examples"] == 4
    assert upload("time,loop\n1,fast\n2,\n3,slow\n\n", SENSED).json()["learning"]["examples"] == 3
    assert "line 3 is blank" in refusal(upload("loop\nfast\n\nslow\n", SENSED))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ([binary("a", (1, 0), "b"), binary("b", (1, 0), "a")], "cycle, 'a' → 'b' → 'a'"),
        ([binary("a", (1, 0), "a")], "cycle, 'a' → 'a'"),
        ([RAIN, JAM | {"table": [[0.9, 0.1], [0.4, 0.5]]}], "variable 'jam': table: row 1 sums to 0.9"),
        ([RAIN, JAM | {"table": [[0.9, 0.1]]}], "variable 'jam': table has 1 rows, and must have 2"),
        ([RAIN, JAM | {"table": [[0.9, 0.1], [1]]}], "variable 'jam': table: row 1 has 1 entries"),
        ([RAIN | {"table": [[1.5, -0.5]]}], "variable 'rain': table: row 0 has a negative entry"),
        ([JAM], "variable 'jam': parents: no variable is called 'rain'"),
        ([RAIN, RAIN], "'rain' is listed twice"),
        ([RAIN | {"states": ["no", "no"]}], "variable 'rain': states: 'no' is listed twice"),
        ([RAIN | {"tabel": []}], "variables[0].tabel: unknown field"),
    ],
)
def test_a_faulty_model_is_refused_and_not_stored(client, variables, message):
    assert message in refusal(client.post("/v1/models", json=WEATHER | {"variables": variables}))
    assert client.get("/v1/models").json() == {"models": []}


def test_a_faulty_question_is_refused(client, route):
    for url, body, message in (
        ("weather/infer", {"query": ["snow"]}, "query: no variable is called 'snow'"),
        ("weather/infer", {"evidence": {"rain": "wet"}}, "evidence.rain: no state is called 'wet'"),
        ("weather/influence", {"cause": "rain", "effect": "rain"}, "two different variables"),
        ("weather/track", {"readings": [{}]}, "no FHHMM"),
        ("sensed/infer", {}, "is an FHHMM"),
        ("sensed/track", {"readings": [{}, {"loop": "x"}]}, "readings[1].loop: no state is called 'x'"),
    ):
        assert message in refusal(client.post(f"/v1/models/{url}", json=body))


def test_a_posterior_becomes_the_regime_probabilities(route):
    given = {"model": "weather", "variable": "jam", "evidence": {"rain": "yes"}}
    reply = route(depart_at="2027-03-02T08:00", regimes_from=given).json()
    stated = route(depart_at="2027-03-02T08:00", regime_probabilities={"free": 0.4, "slow": 0.6}).json()
    assert reply["routes"][0]["mean_s"] == stated["routes"][0]["mean_s"] == pytest.approx(1320)
    assert "free 0.4, slow 0.6" in reply["notes"][-1]
    assert reply["regime_probabilities"] == pytest.approx({"free": 0.4, "slow": 0.6})


@pytest.mark.parametrize("names", [["level-1", "level-2"], ["calm", "busy"]])
def test_derived_regimes_keep_their_own_probabilities_until_there_is_evidence(client, names):
    times = {"kind": "lognormal", "mean_s": 600, "sd_s": 200}
    edges = [{"id": "ab", "from": "a", "to": "b", "distribution": times}]
    client.post("/v1/networks", json={"name": "shared", "correlation": 0.3, "edges": edges})
    factor = {"name": "jam", "states": names[::-1], "initial": [1, 0]}
    created(client.post("/v1/models", json=SENSED | {"factors": [factor]}))
    given = {"model": "sensed", "variable": "jam", "read_at": "2027-03-02T08:00"}
    given |= {"fastest_first": names} if "calm" in names else {}

    def route(**fields):
        trip = TRIP | {"arrive_by": "2027-03-02T08:10", "confidence": 0.9}
        return client.post("/v1/networks/shared/route", json=trip | fields)

    advice = [route(**f).json()["routes"][0]["depart_at"] for f in ({}, {"regimes_from": given})]
    assert advice[0] == advice[1]
    now = {"depart_at": "2027-03-02T08:00", "confidence": None}
    busy = route(regimes_from=given | {"evidence": {"jam": names[1]}}, **now).json()["regime_probabilities"]
    assert list(busy.values()) == pytest.approx([0, 0.4, 0.32, 0.14, 0.09, 0.05])
    assert "list each of" in refusal(route(regimes_from=given | {"fastest_first": names[:1]}))


@pytest.mark.parametrize(
    ("depart_at", "steps"), [("03-02T08:02", 0), ("03-02T08:14", 3), ("12-24T08:00", np.inf)]
)
def test_an_fhhmm_is_predicted_to_the_departure(route, depart_at, steps):
    reply = route(depart_at=f"2027-{depart_at}", regimes_from=SLOW_AT_EIGHT).json()
    assert reply["routes"][0]["mean_s"] == pytest.approx(600 + 1200 * (0.5 + 0.5 * 0.8**steps))


@pytest.mark.parametrize(("arrive_by", "advice"), [("08:30", "08:00"), ("09:30", "09:20")])
def test_the_advised_departure_is_on_time_by_the_forecast_for_that_departure(route, arrive_by, advice):
    """For 08:30, the forecast for the deadline itself would allow 08:20, when the chance is under 30%."""
    deadline = {"arrive_by": f"2027-03-02T{arrive_by}", "regimes_from": SLOW_AT_EIGHT}
    [advised] = route(confidence=0.35, **deadline).json()["routes"]
    [checked] = route(depart_at=advised["depart_at"], **deadline).json()["routes"]
    assert advised["depart_at"] == f"2027-03-02T{advice}:00+00:00"
    assert advised["on_time_probability"] == pytest.approx(checked["on_time_probability"])
    assert checked["on_time_probability"] >= 0.35


def test_under_a_worsening_outlook_the_advice_is_the_last_second_that_is_still_safe(route):
    given = SLOW_AT_EIGHT | {"evidence": {"jam": "free"}}
    deadline = {"arrive_by": "2027-03-02T08:40", "regimes_from": given}
    reply = route(confidence=0.65, **deadline).json()
    [advised], [later] = reply["routes"], route(depart_at="2027-03-02T08:27:30", **deadline).json()["routes"]
    assert (reply["objective"], advised["depart_at"]) == ("leave_by", "2027-03-02T08:27:29+00:00")
    assert advised["on_time_probability"] >= 0.65 > later["on_time_probability"]
    assert reply["certificate"]["value"] == 751 > reply["certificate"]["bound"]


def test_faulty_evidence_for_a_route_is_refused(route):
    for given, message in (
        ({"model": "weather", "variable": "rain"}, "regimes_from: variable: its state 'no' is not among"),
        ({"model": "weather", "variable": "jam", "readings": [{}]}, "are for an FHHMM"),
        (SLOW_AT_EIGHT | {"readings": [{"jam": "free"}]}, "another state"),
        (SLOW_AT_EIGHT | {"read_at": "2027-03-02T09:00"}, "before the first reading"),
    ):
        assert message in refusal(route(depart_at="2027-03-02T08:00", regimes_from=given))
    assert "not both" in refusal(route(regimes_from=SLOW_AT_EIGHT, regime_probabilities={"free": 1}))
    assert "no model" in refusal(route(regimes_from={"model": "none", "variable": "jam"}), 404)


def test_resolved_evidence_needs_no_database(route, settings):
    fields = {"arrive_by": "2027-03-02T08:30", "confidence": 0.35, "regimes_from": SLOW_AT_EIGHT}
    with open_services(settings) as services:
        router, request = services.networks.router("road"), RouteRequest(**TRIP, **fields)
        resolved = pickle.loads(pickle.dumps(resolve_evidence(services.models, router, request)))
        assert answer_route(None, router, resolved) == answer_route(services.models, router, request)


def test_every_question_takes_evidence(client, route):
    def ask(question, **fields):
        body = fields | {"regimes_from": SLOW_AT_EIGHT}
        return client.post(f"/v1/networks/road/{question}", json=body).raise_for_status().json()

    def slow_share(steps):
        return 0.5 + 0.5 * 0.8**steps

    at, mean_s = {"depart_at": "2027-03-02T08:14"}, pytest.approx(600 + 1200 * slow_share(3))
    assert ask("evaluate", route=route(**at).json()["routes"][0])["mean_s"] == mean_s
    assert ask("matrix", origins=["a"], destinations=["b"], **at)["values_s"] == [[mean_s]]
    policy = ask("policy", **TRIP, arrive_by="2027-03-02T08:30", **at)
    assert policy["on_time_probability"] == pytest.approx(1 - slow_share(3))
    reach = ask("reach", origin="a", budgets_s=[900], confidence=0.4, **at)
    assert (reach["edges"], reach["regime_probabilities"]["slow"]) == ([], pytest.approx(slow_share(3)))
    span = ask(
        "departures", **TRIP, depart_from="2027-03-02T08:00", depart_until="2027-03-02T08:10", every_s=120
    )
    assert [point["mean_s"] for point in span["departures"]] == pytest.approx(
        [600 + 1200 * slow_share(steps) for steps in (0, 0, 1, 1, 2, 2)]
    )
    assert len(span["routes"]) == 1
