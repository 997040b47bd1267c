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
from tests.support.sketches import COAST, TWO_TOWNS, at

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")]

PATIENCE_MS = 180_000  # a kernel may have to be compiled
SHORT_TRIP = "?network=demo&from=x20y8&to=x20y12&time=2027-03-02T09:00"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with live_service(tmp_path_factory.mktemp("page"), "--demo", BETIMES_LOG_LEVEL="error") as (client, _):
        for network in (COAST, TWO_TOWNS):
            client.post("/v1/networks", json=network).raise_for_status()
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
    assert [fault for fault in faults if not any(str(s) in fault for s in allowed_statuses)] == []


@pytest.fixture
def page(browser, service):
    with watched_page(browser, service) as page:
        yield page


def headline(page):
    return page.locator("#headline")


def address(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def point(text):
    return dict(zip(("lon", "lat"), map(float, text.split(",")), strict=True))


def as_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def type_in(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def settle(page):
    page.wait_for_selector("body[aria-busy=false] #map[aria-busy=false]")


def on_map(page, expression):
    return page.evaluate(f"import('./static/js/map.js').then(({{ map, drawing }}) => {expression})")


def click_map(page, place, **options):
    pixel = on_map(page, f"map.latLngToContainerPoint({json.dumps(place)})")
    page.locator("#map").click(position=pixel, **options)


def share_of_map(page):
    """How much of the map's width or height the answer spans, or 0 if some is out of view."""
    spans = "[b.getEast() - b.getWest(), b.getNorth() - b.getSouth()]"
    own, whole = on_map(page, f"[drawing, map].map((each) => each.getBounds()).map((b) => {spans})")
    is_in_view = on_map(page, "map.getBounds().contains(drawing.getBounds())")
    return is_in_view * max(own[0] / whole[0], own[1] / whole[1])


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
    expect(page.locator("figure", has_text="Bounds from 4 states")).to_contain_text("Upper Exact Lower")


def test_reach_draws_an_area_for_each_budget(page):
    page.goto(SHORT_TRIP)
    page.get_by_label("Reach").check()
    expect(headline(page)).to_contain_text("Where you can be with 95% certainty")
    expect(page.locator(".leaflet-overlay-pane path")).to_have_count(3)
    type_in(page, "Minutes", "1")
    expect(page.locator("#legend span")).to_have_text(["1 min"])
    assert share_of_map(page) > 0.4


def test_a_table_is_uploaded_run_and_downloaded(page):
    page.goto("/?network=demo&view=batch&time=2027-03-02T09:00")
    page.wait_for_selector("body[aria-busy=false]")
    page.locator("#table").set_input_files(
        as_file("vans.csv", "id,from,to\nvan,x3y4,x30y28\nlost,x3y4,moon\n")
    )
    page.get_by_label("use one for all rows").check()
    page.get_by_role("button", name="Run the batch").click()
    expect(page.locator("#jobs")).to_contain_text("Finished: 2 of 2 rows, 1 failed")
    expect(page.locator("#jobs td")).to_have_text(["lost", "The destination: no place is called 'moon'."])
    with page.expect_download() as download:
        page.get_by_role("button", name="↓ CSV").first.click()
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
    for place in ("[name=network]", ".via", ".risk", ".risk-label", ".steps"):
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
    assert address(page)["from"] == "West Bridge"
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refusal_replaces_the_answer(browser, service):
    with watched_page(browser, service, allowed_statuses=[422]) as page:
        page.goto(SHORT_TRIP)
        expect(headline(page)).to_contain_text("Leave by")
        page.get_by_label("To", exact=True).fill("moon")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("moon")
        expect(page.locator("#answer *, #charts figure, .leaflet-overlay-pane path")).to_have_count(0)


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


def test_a_name_is_forgiven_chosen_among_towns_and_kept(page):
    page.goto("/?network=towns")
    settle(page)
    page.get_by_label("From", exact=True).press_sequentially("römers")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text("RömerstraßeAltdorf")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    type_in(page, "To", "BAHNHOFSTR.")
    expect(headline(page)).to_have_text("Which Bahnhofstraße?")
    page.locator(".choices").get_by_role("button", name="Neustadt").click()
    expect(headline(page)).to_contain_text("Leave by")
    type_in(page, "From", "romerstr 12a")
    expect(page.get_by_label("From", exact=True)).to_have_value("Römerstraße 12a, Altdorf")
    assert [address(page)[end] for end in ("from", "to")] == [
        "Römerstraße 12a, Altdorf",
        "Bahnhofstraße, Neustadt",
    ]


def test_a_typed_route_is_framed_and_only_the_roads_in_view_are_loaded(page):
    asked = []
    page.on("request", lambda request: "/roads?" in request.url and asked.append(request.url))
    page.goto("/?network=demo&from=x20y8")
    settle(page)
    type_in(page, "To", "x20y12")
    expect(headline(page)).to_contain_text("Leave by")
    assert share_of_map(page) > 0.6
    assert len(asked) > 2
    assert all("tile=" in url for url in asked)


def test_only_a_single_click_moves_the_destination_and_back_undoes_it(page):
    page.goto("/?network=coast")
    settle(page)
    page.get_by_label("From", exact=True).fill("a")
    click_map(page, at(1800, 0))
    expect(headline(page)).to_contain_text("Leave by")
    first = address(page)
    assert first["from"] == "a"
    zoom = on_map(page, "map.getZoom()")
    page.locator("#map").dblclick(position={"x": 400, "y": 30})
    page.wait_for_timeout(600)  # longer than a click waits for its second half
    assert (address(page), on_map(page, "map.getZoom()")) == (first, zoom + 1)
    page.locator("#map").click(position={"x": 400, "y": 60})
    expect(page.get_by_label("To", exact=True)).not_to_have_value(first["to"])
    page.go_back()
    expect(page.get_by_label("To", exact=True)).to_have_value(first["to"])


def test_an_alternative_is_chosen_by_its_red_stretch_and_has_its_own_headline(page, service):
    page.goto("/?network=demo&from=x20y8&to=x20y24&time=2027-03-02T09:00")
    query = {"origin": "x20y8", "destination": "x20y24", "arrive_by": "2027-03-02T09:00", "max_routes": 3}
    routes = service.post("/v1/networks/demo/route", json=query).json()["routes"]
    number = next(number for number, route in enumerate(routes) if "Lift Bridge" in route["streets"])
    leave = routes[number]["depart_at"][11:16]
    assert leave != routes[0]["depart_at"][11:16]
    settle(page)
    page.locator(f"path.risk-{number}").click(force=True)
    expect(headline(page)).to_contain_text(f"Leave by {leave}")
    expect(page.locator(".proven")).to_be_hidden()
    page.wait_for_timeout(400)  # as long as a click on the map would wait
    assert address(page)["to"] == "x20y24"


def test_a_deadline_needs_no_date_and_an_address_may_have_an_offset(page):
    page.goto("/?network=coast&from=a&to=d&when=leave&time=2027-03-03T01:58:00+02:00&deadline=0:05")
    expect(headline(page)).to_have_text(
        "Leave at 23:58 and the chance of arriving by 00:05 on Wednesday is 100%"
    )
    type_in(page, "Deadline", "soon")
    expect(page.get_by_role("alert")).to_contain_text("Cannot read the deadline “soon”")
    for parameter, fault in (("time=2027-02-30T09:00", "Cannot read"), ("when=later", "when=later")):
        page.goto(f"/?network=coast&from=a&to=d&{parameter}")
        expect(page.get_by_role("alert")).to_contain_text(fault)


def test_the_vehicle_and_what_it_avoids_change_the_route_and_its_instructions(page):
    page.goto("/?network=coast&from=a&to=d")
    page.get_by_text("Instructions").click()
    expect(page.locator(".steps")).to_contain_text("West Road")
    page.get_by_text("More options").click()
    best = page.locator(".via").first
    page.get_by_label("Tolls").check()
    expect(page.locator(".steps")).to_contain_text("Turn left onto Hill Road")
    page.get_by_label("Tolls").uncheck()
    expect(best).to_contain_text("Tunnel")
    type_in(page, "Height, m", "3.8")
    expect(best).to_contain_text("Hill Road")
    page.reload()
    expect(page.get_by_label("Height, m")).to_have_value("3.8")


def test_on_a_phone_the_outcome_stays_in_sight_and_in_plain_words(browser, service):
    with watched_page(browser, service, allowed_statuses=[422]) as page:
        page.set_viewport_size({"width": 360, "height": 600})
        page.goto(f"{SHORT_TRIP}&avoid=toll")
        expect(headline(page)).to_contain_text("Leave by")
        expect(headline(page)).to_be_in_viewport(ratio=1)
        is_cut = "(each) => each.scrollWidth > each.clientWidth + 1"
        labels = "document.querySelectorAll('.via, .hint, .lead-in, .tabs label, .sizes label')"
        assert page.evaluate(f"[...{labels}].filter({is_cut}).map((each) => each.textContent)") == []
        type_in(page, "To", "10,10")
        words = r"^The destination is 5,\d\d0 km from the nearest road. Choose a point nearer to one.$"
        expect(page.get_by_role("alert")).to_have_text(re.compile(words))
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


def test_a_network_without_coordinates_is_used_by_its_nodes_ids(page, service):
    service.post(
        "/v1/networks", json={"name": "bare", "edges": [edge("ab", 60), edge("ba", 60)]}
    ).raise_for_status()
    page.goto("/?network=bare&view=round&from=a&time=2027-03-02T08:00")
    settle(page)
    type_in(page, "Add a stop", "b")
    expect(headline(page)).to_have_text("Leave at 08:00 to arrive by 08:07 with 95% certainty")
    page.get_by_label("Traffic", exact=True).check()
    expect(headline(page)).to_contain_text("The roads on a Tuesday at 08:00")
    settle(page)


def test_a_chart_is_read_by_keyboard(page):
    page.goto("/?network=coast&from=a&to=d&when=leave&time=2027-03-02T08:00")
    expect(page.locator("#charts canvas")).to_have_count(2)
    chart = page.get_by_role("slider", name="Chance of having arrived")
    for key, reading in (("Home", r"^08:0\S+ 0% "), ("ArrowRight", r"^08:03:20 100% ")):
        chart.press(key)
        expect(chart).to_have_attribute("aria-valuetext", re.compile(reading))


def test_a_round_is_made_of_clicks_and_keeps_a_window(page):
    page.goto("/?network=coast&view=round&time=2027-03-02T08:00")
    settle(page)
    for east in (100, 1900):
        click_map(page, at(east, 0))
    type_in(page, "Add a stop", "tunnel")
    expect(page.locator("#stops h3")).to_have_count(2)
    expect(page.locator("#stops")).to_contain_text("Arrives")
    tunnel = page.locator("#stops li", has_text="tunnel")
    tunnel.locator("summary").click()
    tunnel.get_by_label("Not after").fill("8:03")
    page.get_by_label("Choose the best order").check()
    expect(page.locator("#stops h3").first).to_have_text("tunnel")
    expect(page.locator("#stops summary").first).to_contain_text("Window by 08:03100%on time")
    page.get_by_label("Remove tunnel").click()
    expect(page.locator("#stops li")).to_have_count(1)


def test_the_sample_table_of_stops_makes_a_round(page):
    page.goto("/?network=coast&view=round&time=2027-03-02T08:00&start=late")
    with page.expect_download() as download:
        page.locator("#answer").get_by_text("Download a sample").click()
    page.locator("#stop-file").set_input_files(download.value.path())
    expect(headline(page)).to_have_text(re.compile(r"Leave by 11:\d\d to meet every window"))
    expect(page.locator("#stops summary")).to_contain_text(5 * ["Window 09:00–12:00"])


def test_the_sample_batch_runs_and_older_jobs_can_be_reached(page, service):
    for number in range(9):
        service.post(
            "/v1/jobs", json={"network": "coast", "name": f"old {number}", "queries": []}
        ).raise_for_status()
    page.goto("/?network=towns&view=batch")
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a sample").click()
    page.locator("#table").set_input_files(download.value.path())
    page.get_by_role("button", name="Run the batch").click()
    newest = page.locator("#jobs > li").first
    expect(newest.get_by_text("Finished: 3 of 3 rows", exact=True)).to_be_visible()
    expect(newest).to_contain_text(f"towns · {service.get('/v1/jobs').json()['jobs'][0]['id'][:10]}")
    expect(page.get_by_text("old 0")).to_have_count(0)
    page.get_by_role("button", name="Show older jobs").click()
    expect(page.get_by_text("old 0")).to_be_visible()


def test_the_page_carries_on_when_the_service_comes_back(browser, service):
    with watched_page(browser, service, allowed_statuses=["ERR_CONNECTION_REFUSED"]) as page:

        def stop_service():
            page.route(re.compile("/v1/|/healthz"), lambda route: route.abort("connectionrefused"))

        page.goto("/?network=demo")
        settle(page)
        stop_service()
        page.get_by_label("Network").select_option("coast")
        expect(page.get_by_text("Trying again")).to_be_visible()
        page.unroute_all()
        expect(page.get_by_text("Tunnel", exact=True)).to_be_visible()

        page.get_by_label("Batch", exact=True).check()
        settle(page)
        page.locator("#table").set_input_files(as_file("late.csv", "from,to\na,d\n"))
        stop_service()
        page.get_by_role("button", name="Run the batch").click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.unroute_all()
        page.route("**/v1/jobs?*", lambda route: route.abort("connectionrefused"), times=1)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#jobs > li", has_text="late.csv")).to_contain_text("Finished")


def test_a_fit_is_followed_tested_and_shown_on_the_roads(page, service):
    service.post("/v1/networks", json=COAST | {"name": "learning"}).raise_for_status()
    rows = (
        f"bc,2027-03-{day:02}T08:{minute:02}:07,{170 + minute}"
        for day in range(1, 15)
        for minute in range(0, 60, 3)
    )
    observations = as_file(
        "seen.csv", "\n".join(["edge_id,time,travel_time_s", *rows, "moon,2027-03-01T08:00,9"])
    )
    page.goto("/?network=learning&view=traffic&show=fit")
    settle(page)
    page.locator("#observations").set_input_files(observations)
    with page.expect_request("**/v1/progress/*"):
        page.get_by_role("button", name="Fit the network").click()
    expect(headline(page)).to_have_text("1 of 14 road segments are fitted")
    expect(page.locator("#answer")).to_contain_text("280 of 281 rows were used")
    page.locator("#observations").set_input_files(observations)
    page.get_by_role("button", name="Test its promises").click()
    expect(headline(page)).to_have_text(re.compile(r"A 95% promise was kept on (9\d|100)% of journeys"))
    expect(page.locator("#charts canvas")).to_have_count(1)

    page.get_by_label("Usual week").check()
    with page.expect_response(re.compile("measure=observations&hour=32")):
        page.get_by_label("Colour by").select_option("Amount of data")
    settle(page)
    click_map(page, at(1000, 0))
    expect(headline(page)).to_have_text("Tunnel")
    expect(page.locator("#answer")).to_contain_text("40 observations in this hour averaged 18 km/h")
    expect(page.locator("figure", has_text="Heading east")).to_contain_text("Observed")


def test_a_drawn_incident_turns_routes_away_until_it_is_deleted(page, service):
    def streets(origin, destination):
        trip = {"origin": origin, "destination": destination}
        return service.post("/v1/networks/works/route", json=trip).json()["routes"][0]["streets"]

    service.post("/v1/networks", json=COAST | {"name": "works"}).raise_for_status()
    page.goto("/?network=works&view=traffic&show=today")
    settle(page)
    page.get_by_role("button", name="Draw an incident").click()
    page.get_by_label("Affects").select_option("Both directions")
    for east in (600, 1400):
        click_map(page, at(east, 0))
    expect(page.locator("path.sketch")).to_have_count(1)
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".incident")).to_contain_text(f"{MARKUP}Closed")
    assert "Tunnel" not in streets("a", "d") + streets("d", "a")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete").click()
    expect(page.locator(".incident")).to_have_count(0)
    assert "Tunnel" in streets("a", "d")


def test_the_roads_that_readings_show_to_be_slow_are_named(page, service):
    nodes = [{"id": "a"} | at(0, 0), {"id": "b"} | at(1000, 0)]
    road = edge("ab", length_m=1000, speed_kph=50, name="Mill Lane")
    service.post("/v1/networks", json={"name": "jammed", "nodes": nodes, "edges": [road]}).raise_for_status()
    readings = [
        {"edge_id": "ab", "time": f"2026-03-03T08:{minute:02}", "travel_time_s": 400} for minute in range(15)
    ]
    service.post("/v1/networks/jammed/readings", json={"readings": readings}).raise_for_status()
    page.goto("/?network=jammed&view=traffic&show=today&at=2026-03-03T08:15")
    expect(headline(page)).to_have_text("1 road segment is slower than usual")
    expect(page.locator(".risk")).to_have_text("Slowest: Mill Lane.")


@pytest.mark.slow
def test_the_forms_of_the_api_docs_work_as_offered_and_need_no_internet(page):
    pings = "lon,lat,time\n-30,39.99,2027-03-02T08:00\n-30,39.994,2027-03-02T08:01\n"
    page.goto("/docs")
    for operation, file in [
        ("import_network", as_file("mill.json", json.dumps({"edges": [edge("ab", 5)]}))),
        ("import_job", as_file("trips.csv", "from,to\nx3y4,x4y4\n")),
        ("match_upload", as_file("pings.csv", pings)),
        ("find_places", None),
        ("osrm_route", None),
    ]:
        form = page.locator(f".opblock[id$='-{operation}']")
        form.locator(".opblock-summary-method").click()
        form.get_by_text("Try it out").click()
        if file:
            form.locator("[type=file]").set_input_files(file)
        with page.expect_response("**/v1/**") as response:
            form.get_by_text("Execute", exact=True).click()
        assert response.value.ok, response.value.text()
        form.locator(".opblock-summary-method").click()
