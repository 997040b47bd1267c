"""Leaflet Routing Machine, as published, on a page of another origin."""

import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from re import DOTALL, search
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import CHROMIUM, launch_chromium
from tests.support.live import live_service

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM and shutil.which("npm")), reason="it needs chromium and npm on PATH"),
]

MANUAL = (Path(__file__).parents[3] / "docs/osrm.md").read_text()
NPM_PACKAGES = ["leaflet@1.9.4", "leaflet-routing-machine@3.2.12"]
PAGE = """<!doctype html><meta charset="utf-8">
<link rel="stylesheet" href="node_modules/leaflet/dist/leaflet.css">
<link rel="stylesheet" href="node_modules/leaflet-routing-machine/dist/leaflet-routing-machine.css">
<script src="node_modules/leaflet/dist/leaflet.js"></script>
<script src="node_modules/leaflet-routing-machine/dist/leaflet-routing-machine.js"></script>
<div id="map" style="height: 700px"></div>
<script>
const map = L.map("map").setView([40, -30], 13);
EXAMPLE
control.on("routingerror", ({ error }) => (document.title = `Refused: ${error.message}`));
</script>"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder that is served on loopback, and its origin."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "package.json").write_text("{}")
    subprocess.run(
        ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", *NPM_PACKAGES],
        cwd=folder,
        check=True,
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


def opened(browser, site, service):
    folder, origin = site
    example = search("```js\n(.*?)```", MANUAL, DOTALL)[1].replace(
        "http://127.0.0.1:8000", str(service.base_url)
    )
    (folder / "index.html").write_text(PAGE.replace("EXAMPLE", example))
    page = browser.new_page()
    page.goto(origin)
    return page


def test_it_shows_a_route_with_instructions(browser, site, tmp_path):
    with live_service(tmp_path, "--demo", BETIMES_CORS_ORIGINS=site[1], BETIMES_LOG_LEVEL="error") as (
        service,
        _,
    ):
        page = opened(browser, site, service)
        rows = page.locator(".leaflet-routing-alt").first.locator("tr")
        expect(rows.last).to_contain_text("You have arrived at your destination", timeout=60_000)
        assert max(line.bounding_box()["height"] for line in page.locator("path[stroke=red]").all()) > 100

        # This needs a preflight.
        posted = page.evaluate(
            """async ([url, body]) => {
                const headers = { "Content-Type": "application/json" };
                const request = { method: "POST", headers, body: JSON.stringify(body) };
                return (await fetch(url, request)).json();
            }""",
            [
                f"{service.base_url}/route/v1/demo",
                {
                    "coordinates": [[-30, 39.987], [-30.02, 40.013]],
                    "steps": True,
                    "depart_at": "2027-03-02T08:00",
                },
            ],
        )
    steps, shown = posted["routes"][0]["legs"][0]["steps"], rows.all_inner_texts()
    assert len(shown) == len(steps) > 3
    assert all(step["name"] in text for step, text in zip(steps[:-1], shown, strict=False))
    assert any("Turn left" in text or "Turn right" in text for text in shown)


def test_a_site_that_is_not_named_gets_no_route(browser, site, tmp_path):
    with live_service(tmp_path, "--demo", BETIMES_LOG_LEVEL="error") as (service, _):
        page = opened(browser, site, service)
        page.wait_for_function("document.title.startsWith('Refused')")
        expect(page.locator(".leaflet-routing-alt")).to_have_count(0)
