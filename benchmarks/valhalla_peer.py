"""Valhalla, in process, with a weekly speed profile on every edge."""

import json
import subprocess
from pathlib import Path

import numpy as np
import osmium
import polyline
import valhalla
from valhalla.baldr import GraphId, GraphTileHeader
from valhalla.baldr.utils import BUCKETS_PER_WEEK, compress_speed_buckets, encode_compressed_speeds

from planner.assumed import AssumedTraffic

# By level of Valhalla's hierarchy: highways, arterials and local roads.
FREE_FLOW_KPH = (80, 48, 28)
PEAK_SLOWDOWN = (0.5, 0.45, 0.2)


def build_valhalla(map_file: Path, folder: Path) -> valhalla.Actor:
    """Build tiles and speeds in `folder`, unless an earlier run has left them there."""
    tiles, config_file, done = folder / "tiles", folder / "valhalla.json", folder / "done"
    tiles.mkdir(parents=True, exist_ok=True)
    config = valhalla.get_config(tile_extract="", tile_dir=tiles)
    config["service_limits"]["auto"]["max_matrix_location_pairs"] = 10_000
    config["service_limits"]["max_timedep_distance_matrix"] = 500_000  # or it ignores the clock
    config_file.write_text(json.dumps(config))
    if not done.exists():
        _run("valhalla_build_tiles", "-c", config_file, _sorted_copy(map_file, folder))
        _write_speeds(tiles, folder / "speeds")
        _run("valhalla_add_predicted_traffic", "-c", config_file, folder / "speeds")
        done.touch()
    return valhalla.Actor(str(config_file))


def route_request(origin: dict[str, float], destination: dict[str, float], local: str) -> str:
    return json.dumps(
        {
            "locations": [origin, destination],
            "costing": "auto",
            "date_time": {"type": 1, "value": local},
            "directions_type": "none",
        }
    )


def route_line(reply: str) -> list[tuple[float, float]]:
    return polyline.decode(json.loads(reply)["trip"]["legs"][0]["shape"], 6, geojson=True)


def matrix_request(sources: list[dict[str, float]], targets: list[dict[str, float]], local: str) -> str:
    timing = {"type": 1, "value": local}
    return json.dumps({"sources": sources, "targets": targets, "costing": "auto", "date_time": timing})


def _sorted_copy(map_file: Path, folder: Path) -> Path:
    """Valhalla reads only PBF that is sorted by id."""
    copy, reader = folder / "sorted.osm.pbf", osmium.MergeInputReader()
    reader.add_file(str(map_file))
    with osmium.SimpleWriter(str(copy), overwrite=True) as writer:
        reader.apply(writer)
    return copy


def _run(program: str, *arguments: str | Path) -> None:
    path = Path(valhalla.__file__).parent / "bin" / program
    subprocess.run([path, *arguments], check=True, capture_output=True)


def _write_speeds(tiles: Path, folder: Path) -> None:
    traffic, hours = AssumedTraffic(), np.arange(BUCKETS_PER_WEEK // 7) / 12
    days = [traffic.weekend, *[traffic.weekday] * 5, traffic.weekend]  # Sunday first
    congestion = np.concatenate([np.interp(hours, *np.transpose(day)) for day in days])
    for tile in tiles.rglob("*.gph"):
        name = tile.relative_to(tiles)
        graph_id = GraphId.from_tile_path(str(name))
        level = graph_id.level()
        speeds = FREE_FLOW_KPH[level] / (1 + PEAK_SLOWDOWN[level] * congestion)
        week = encode_compressed_speeds(compress_speed_buckets(speeds.astype(np.float32)).tolist())
        row_end = f"{FREE_FLOW_KPH[level]},{int(speeds.min())},{week}\n"
        edges = range(GraphTileHeader.from_file(tile).directededgecount)
        table = (folder / name).with_suffix(".csv")
        table.parent.mkdir(parents=True, exist_ok=True)
        table.write_text("".join(f"{level}/{graph_id.tileid()}/{e},{row_end}" for e in edges))
