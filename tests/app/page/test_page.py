"""The map page in headless Chromium, against a live service."""

import csv
import json
import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import CHROMIUM, launch_chromium
from tests.support.builders import edge, pmf
from tests.support.live import live_service
from tests.support.sketches import COAST, at

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

PATIENCE_MS = 180_000  # a kernel may have to be compiled
SHORT_TRIP = "?network=demo&from=x20y8&to=x20y12&time=2027-03-02T09:00"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with live_service(tmp_path_factory.mktemp("page"), "--demo", BETIMES_LOG_LEVEL="error") as (client, _):
        yield client


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@contextmanager
def watched_page(browser, service, allowed_statuses=()):
    """Fails on a console error, and on any request that is not for the service."""
    home, faults = str(service.base_url).rstrip("/"), []
    page = browser.new_page(base_url=home, viewport={"width": 1300, "height": 800})
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    local = (f"{home}/", f"blob:{home}/", "data:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert [fault for fault in faults if not any(f"status of {s}" in fault for s in allowed_statuses)] == []


@pytest.fixture
def page(browser, service):
    with watched_page(browser, service) as page:
        yield page


def headline(page):
    return page.locator("#answer h2")


def address(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def point(text):
    return dict(zip(("lon", "lat"), map(float, text.split(",")), strict=True))


def as_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def test_two_clicks_give_the_route_that_the_api_gives_and_the_address_keeps_it(page, service):
    page.goto("/?network=demo")
    expect(headline(page)).to_have_text("When must you leave?")
    page.get_by_label("Leave or arrive").select_option("Leave at")
    page.get_by_label("Local date and time").fill("2027-03-02T08:00")
    page.get_by_label("Certainty").fill("90")
    page.locator("#map").click(position={"x": 300, "y": 550})
    page.locator("#map").click(position={"x": 600, "y": 250})
    expect(page.locator("#charts canvas")).to_have_count(2)

    ends = {"origin": point(address(page)["from"]), "destination": point(address(page)["to"])}
    query = ends | {"depart_at": "2027-03-02T08:00", "confidence": 0.9, "max_routes": 3}
    reply = service.post("/v1/networks/demo/route", json=query).json()
    minutes = -int(-reply["certificate"]["value"] // 60)
    words = f"Leave at 08:00 to arrive by 08:{minutes:02} with 90% certainty"
    expect(headline(page)).to_have_text(words)
    expect(page.locator(".routes button")).to_have_count(len(reply["routes"]))
    page.reload()
    expect(headline(page)).to_have_text(words)


def test_a_leave_by_query_shows_its_proof_alternatives_and_risks(page, service):
    page.goto("/?network=demo&time=2027-03-02T09:00")
    page.get_by_role("button", name="Try a trip across the river").click()
    query = {"origin": "x20y8", "destination": "x20y24", "arrive_by": "2027-03-02T09:00"}
    leave = service.post("/v1/networks/demo/route", json=query).json()["routes"][0]["depart_at"][11:16]
    expect(headline(page)).to_have_text(f"Leave by {leave} to arrive by 09:00 with 95% certainty")
    expect(page.locator(".proven")).to_contain_text("Proven")
    expect(page.locator("#answer")).to_contain_text("assumed from road class")
    expect(page.locator(".risk")).not_to_contain_text("Lift Bridge")
    page.get_by_role("button", name="Lift Bridge").first.click()
    expect(page.locator(".risk")).to_contain_text("Lift Bridge")


def test_a_place_that_was_moved_is_named_and_joined_to_its_pin(page, service):
    service.post("/v1/networks", json=COAST).raise_for_status()
    page.goto("/?network=coast&from=d&time=2027-03-02T09:00&to={lon:.6f},{lat:.6f}".format(**at(250, 60)))
    expect(page.locator(".note")).to_have_text(re.compile(r"destination.* 60 m"))
    expect(page.locator("path.move")).to_have_count(1)
    expect(page.get_by_text("Moved 60 m")).to_be_visible()


def test_a_state_cap_adds_the_bounds(page):
    page.goto(SHORT_TRIP)
    page.get_by_text("More options").click()
    page.get_by_label("State cap").fill("4")
    page.keyboard.press("Tab")
    expect(page.locator("#charts canvas")).to_have_count(3)
    expect(page.locator("figure", has_text="Bounds from 4 states")).to_contain_text("UpperExactLower")


def test_reach_draws_an_area_for_each_budget(page):
    page.goto(SHORT_TRIP)
    page.get_by_label("Reach").check()
    expect(headline(page)).to_contain_text("Where you can be with 95% certainty")
    expect(page.locator(".leaflet-overlay-pane path")).to_have_count(3)


def test_a_table_is_uploaded_run_and_downloaded(page):
    page.goto("/?network=demo&view=batch&time=2027-03-02T09:00")
    page.wait_for_selector("body[aria-busy=false]")
    page.locator("#table").set_input_files(
        as_file("vans.csv", "id,from,to\nvan,x3y4,x30y28\nlost,x3y4,moon\n")
    )
    page.get_by_label("use one for all rows").check()
    page.get_by_role("button", name="Run the batch").click()
    expect(page.locator("#jobs")).to_contain_text("Finished: 2 of 2 rows, 1 failed")
    with page.expect_download() as download:
        page.get_by_role("button", name="↓ CSV").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert download.value.suggested_filename == "vans-results.csv"
    assert [(row["id"], row["objective"], row["error_code"]) for row in rows] == [
        ("van", "leave_by", ""),
        ("lost", "", "unknown_node"),
    ]


def test_an_uploaded_network_shows_its_names_as_text(page):
    network = {
        "name": MARKUP,
        "attribution": f"© OpenStreetMap {MARKUP}",
        "nodes": [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.01, "lat": 0}],
        "edges": [edge("ab", pmf({60: 0.9, 300: 0.1})) | {"name": MARKUP}],
    }
    page.goto("/?network=demo")
    expect(headline(page)).to_be_visible()
    page.locator("#network-file").set_input_files(as_file("n.json", json.dumps(network)))
    expect(page.locator("#credit a")).to_have_text(network["attribution"])
    expect(page.locator(".street")).to_have_text(MARKUP)
    for label, node in (("From", "a"), ("To", "b")):
        page.get_by_label(label, exact=True).fill(node)
        page.keyboard.press("Enter")
    expect(headline(page)).to_have_text("Leave by 08:55 to arrive by 09:00 with 95% certainty")
    for place in ("[name=network]", ".via", ".risk", ".risk-label"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_a_route_is_planned_by_keyboard_alone_at_phone_width(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/?network=demo")
    expect(headline(page)).to_be_visible()
    for _ in range(4):  # the network, Upload, the tabs, From
        page.keyboard.press("Tab")
    page.keyboard.type("West Bridge\n")
    while not page.evaluate("document.activeElement.id == 'map'"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(headline(page)).to_contain_text("Leave by")
    expect(page.locator("#charts canvas")).to_have_count(2)
    assert point(address(page)["from"])["lon"] < point(address(page)["to"])["lon"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refusal_replaces_the_answer(browser, service):
    with watched_page(browser, service, allowed_statuses=[422]) as page:
        page.goto(SHORT_TRIP)
        expect(headline(page)).to_contain_text("Leave by")
        page.get_by_label("To", exact=True).fill("moon")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("moon")
        expect(page.locator("#answer h2, #charts figure, .leaflet-overlay-pane path")).to_have_count(0)


@pytest.mark.slow
def test_the_key_is_asked_for_until_it_is_right(browser, tmp_path):
    with (
        live_service(tmp_path, "--demo", BETIMES_API_KEY="open-sesame", BETIMES_LOG_LEVEL="error") as (
            locked,
            _,
        ),
        watched_page(browser, locked, allowed_statuses=[401]) as page,
    ):
        page.goto(SHORT_TRIP)
        for hint, key in (("until you close", "guess"), ("refused", "open-sesame")):
            expect(page.get_by_role("dialog")).to_contain_text(hint)
            page.get_by_label("API key", exact=True).fill(key)
            page.keyboard.press("Enter")
        expect(headline(page)).to_contain_text("Leave by")
        assert "sesame" not in page.url


def test_the_api_docs_need_no_internet(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/networks/{network}/route", exact=True)).to_be_visible()
