"""Time the map page on one map, and count what it loads.

python -m benchmarks.page ../shared/data/osm/porto.osm.pbf
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from tests.support.browser import launch_chromium
from tests.support.live import live_service

_MAP = 'const { map } = await import("./static/js/map.js");'
# Pans by a screen and back, and returns the milliseconds between frames.
_PAN = f"""async () => {{
  {_MAP}
  const frames = [];
  for (let step = 0, last = performance.now(); step < 240; step++) {{
    map._rawPanBy(L.point(step < 120 ? 8 : -8, 0)); // as a drag does
    map.fire("move");
    await new Promise(requestAnimationFrame);
    frames.push(-last + (last = performance.now()));
  }}
  return frames;
}}"""
_LOADED = """() => performance.getEntriesByType("resource").filter((each) => each.name.includes("/roads?"))
  .reduce((bytes, each) => bytes + each.encodedBodySize, 0)"""


def time_page(home: str, network: str, place: list[float]) -> None:
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1400, "height": 860})
        page.set_default_timeout(300_000)

        def report(label: str, start: float) -> None:
            page.wait_for_selector("body[aria-busy=false] #map[aria-busy=false]")
            seconds, megabytes = time.perf_counter() - start, page.evaluate(_LOADED) / 1e6
            usual, slow = np.quantile(page.evaluate(_PAN), [0.5, 0.95])
            print(f"{label:34}{seconds:5.1f} s {megabytes:5.2f} MB; frames {usual:.0f} ms, 95% {slow:.0f} ms")
            page.wait_for_selector("#map[aria-busy=false]")
            page.evaluate("performance.clearResourceTimings()")

        for label, view in (("First visit", "route"), ("Plain", "route"), ("Coloured", "traffic")):
            start = time.perf_counter()
            page.goto(f"{home}?network={network}&view={view}")
            report(f"{label}, the whole map", start)
            start = time.perf_counter()
            page.evaluate(f"async () => {{ {_MAP} map.setView({place[::-1]}, 14, {{ animate: false }}); }}")
            report(f"{label}, a city centre", start)


def main(map_file: Path) -> None:
    with TemporaryDirectory() as folder, live_service(folder, BETIMES_LOG_LEVEL="error") as (client, _):
        with map_file.open("rb") as file:
            network = client.post("/v1/networks/import", files={"file": file}, timeout=None).json()
        depot = client.get(f"/v1/networks/{network['id']}/samples/stops").text.splitlines()[1].split(",")
        print(f"{network['edge_count']:,} edges")
        time_page(str(client.base_url), network["id"], list(map(float, depot[1:3])))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
