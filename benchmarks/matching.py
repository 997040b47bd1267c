"""Match drives whose routes are known, beside Valhalla, and time whole files of pings.

python -m benchmarks.matching tracks ../shared/data/tracks
python -m benchmarks.matching file san-francisco.osm.pbf fares.parquet
"""

import argparse
import json
import resource
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polyline

from benchmarks.timing import table_header, table_row, timed
from benchmarks.tracks import mismatch_m, read_tracks, thinned
from planner import Router, match, read_network
from planner.graph.topology import Topology
from planner.matching.reports import MatchReport
from planner.matching.stream import match_pings

START_S = 1_800_000_000
# Valhalla doubts a drive that is much faster than the map's speeds, so it is also tried without the times.
VALHALLA_FIELDS = {"Valhalla": ("lon", "lat", "time"), "Valhalla, without times": ("lon", "lat")}


def our_matcher(router):
    def prepare(pings):
        return [
            {"lon": lon, "lat": lat, "time": datetime.fromtimestamp(START_S + at, UTC).isoformat()}
            for lon, lat, at in pings.tolist()
        ]

    def lines(reply):
        return [np.array(trip.geometry.coordinates) for trip in reply.trips]

    return prepare, lambda points: match(router, points), lines


def valhalla_matcher(actor, fields):
    def prepare(pings):
        return json.dumps(
            {
                "shape": [dict(zip(fields, ping, strict=False)) for ping in pings.tolist()],
                "costing": "auto",
                "shape_match": "map_snap",
                "directions_type": "none",
            }
        )

    def run(request):
        try:
            return actor.trace_route(request)
        except RuntimeError:
            return None

    def lines(reply):
        parts = [json.loads(reply), *json.loads(reply).get("alternates", [])] if reply else []
        legs = [leg for part in parts for leg in part["trip"]["legs"]]
        return [np.array(polyline.decode(leg["shape"], 6, geojson=True)) for leg in legs]

    return prepare, run, lines


def compare_tracks(folder, tiles):
    """Each track is put to every matcher in turn, so that they share the machine's noise."""
    import valhalla

    from benchmarks.valhalla_peer import build_valhalla

    tracks, map_file = read_tracks(folder / "tracks.json"), folder / "tracks.osm.pbf"
    build_valhalla(map_file, tiles)
    config = json.loads((tiles / "valhalla.json").read_text())
    config["service_limits"]["trace"]["max_distance"] = 1e7
    (tiles / "matching.json").write_text(json.dumps(config))
    actor = valhalla.Actor(str(tiles / "matching.json"))
    matchers = {"Betimes": our_matcher(Router(read_network(map_file)))}
    matchers |= {name: valhalla_matcher(actor, fields) for name, fields in VALHALLA_FIELDS.items()}
    for prepare, run, _ in matchers.values():
        for pings, _ in tracks:  # to load kernels and tiles
            run(prepare(thinned(pings, 30)))

    table_header("A ping every", "Matcher", "Error", "Error of the median track", "Pings a second")
    for interval_s in (5, 30, 60):
        results = {name: [] for name in matchers}
        for pings, route in tracks:
            pings = thinned(pings, interval_s)
            for name, (prepare, run, lines) in matchers.items():
                elapsed_ms, reply = timed(run, prepare(pings))
                results[name].append((*mismatch_m(route, lines(reply)), len(pings), elapsed_ms))
        for name, rows in results.items():
            wrong_m, length_m, counts, times_ms = np.transpose(rows)
            errors = f"{wrong_m.sum() / length_m.sum():.1%}", f"{np.median(wrong_m / length_m):.1%}"
            table_row(f"{interval_s} s", name, *errors, f"{1000 * counts.sum() / times_ms.sum():,.0f}")


def time_file(map_file, pings_file):
    topology, report, start = Topology(read_network(map_file)), MatchReport(), time.monotonic()
    cpu_ms, _ = timed(lambda: sum(map(len, match_pings(topology, pings_file, report))))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{time.monotonic() - start:.0f} s, {cpu_ms / 1000:.0f} s of CPU, {peak_mb:.0f} MB at the peak")
    print({name: value for name, value in vars(report).items() if name != "examples"})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    tracks, file = commands.add_parser("tracks"), commands.add_parser("file")
    tracks.add_argument("folder", type=Path)
    tracks.add_argument("--tiles", type=Path, help="Keep Valhalla's tiles here between runs.")
    file.add_argument("map", type=Path)
    file.add_argument("pings", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "file":
        time_file(arguments.map, arguments.pings)
        return
    with TemporaryDirectory() as scratch:
        compare_tracks(arguments.folder, arguments.tiles or Path(scratch))


if __name__ == "__main__":
    main()
