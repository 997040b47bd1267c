"""Fetch a place or a box through OSMnx, and read it as any other OpenStreetMap file.

OSMnx retries without limit and patches the process's resolver, so it runs in a child process with a
deadline. Its graphs hold no turn restrictions, so its Overpass client is given a query that does.
"""

import subprocess
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import osmium

from planner.errors import DownloadError, InvalidInputError, TooLargeError
from planner.network.core import Network
from planner.readers.child import ChildDiedError, call_in_child
from planner.readers.osm import keys
from planner.readers.osm.reader import read_pbf

MAX_AREA_KM2 = 20_000


@dataclass(frozen=True)
class MapService:
    overpass_url: str = "https://overpass-api.de/api"
    nominatim_url: str = "https://nominatim.openstreetmap.org/"
    time_limit_s: float = 300


def download_map(area: str | Sequence[float], service: MapService, **overrides: Any) -> Network:
    """`area` is a place's name, or west, south, east and north."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "map.osm.pbf")
        try:
            call_in_child(_save, area, astuple(service), str(path), wall_s=service.time_limit_s)
        except subprocess.TimeoutExpired:
            raise DownloadError(
                f"the map service did not finish in {service.time_limit_s:g} s; "
                "try later or a smaller area, or import an .osm.pbf extract"
            ) from None
        except ChildDiedError as error:
            raise DownloadError(f"the download stopped: {error}") from None
        return read_pbf(path, **overrides)


def _save(area: str | Sequence[float], service: list[Any], path: str) -> None:
    _write(_fetch(area, MapService(*service)), path)


def _fetch(area: str | Sequence[float], service: MapService) -> list[dict[str, Any]]:
    import osmnx
    from osmnx import _errors, _overpass

    osmnx.settings.use_cache, osmnx.settings.doh_url_template = False, None
    osmnx.settings.overpass_url = service.overpass_url
    # OSMnx polls for a free slot, without end where a server has no slots. A busy one answers 429 anyway.
    osmnx.settings.overpass_rate_limit = service.overpass_url.rstrip("/") == MapService.overpass_url
    osmnx.settings.nominatim_url = service.nominatim_url
    try:
        if isinstance(area, str):
            polygon = osmnx.geocode_to_gdf(area).union_all()
        else:
            polygon = osmnx.utils_geo.bbox_to_poly((area[0], area[1], area[2], area[3]))
    except (_errors.InsufficientResponseError, TypeError):
        raise InvalidInputError(f"place: no area is called {area!r}; add its region, or give a box") from None
    if osmnx.projection.project_geometry(polygon, to_crs="EPSG:6933")[0].area > MAX_AREA_KM2 * 1e6:
        raise TooLargeError(f"the area is over {MAX_AREA_KM2:,} km²; import an .osm.pbf extract")

    elements: dict[tuple[str, int], dict[str, Any]] = {}
    for outline in _overpass._make_overpass_polygon_coord_strs(polygon):
        query = f"{_overpass._make_overpass_settings()};{_query(outline)}"
        reply = _overpass._overpass_request(OrderedDict(data=query))
        if "remark" in reply:
            raise DownloadError(f"the map service sent only part of the map: {reply['remark']}")
        elements |= {(element["type"], element["id"]): element for element in reply["elements"]}
    order = ("node", "way", "relation")
    return sorted(elements.values(), key=lambda element: (order.index(element["type"]), element["id"]))


def _query(outline: str) -> str:
    """Settlements, roads, ferries and the paths that have access tags, with nodes and turn restrictions."""

    def one_of(words: Sequence[str]) -> str:
        return f'"^({"|".join(words)})$"'

    selectors = (
        f'["highway"~{one_of(keys.ROADS)}]',
        f'["highway"~{one_of(keys.PATHS)}][~{one_of(keys.OPENING_KEYS)}~"."]',
        f'["route"~{one_of(keys.FERRIES)}]',
    )
    ways = "".join(f'way{selector}(poly:"{outline}");' for selector in selectors)
    places = f'node["place"]["name"](poly:"{outline}");'
    return f'({ways})->.roads;(.roads;node(w.roads);{places}rel(bw.roads)["type"~"^restriction"];);out;'


def _write(elements: list[dict[str, Any]], path: str) -> None:
    mutable = osmium.osm.mutable
    with osmium.SimpleWriter(path) as writer:
        for element in elements:
            common = {"id": element["id"], "tags": element.get("tags", {})}
            if element["type"] == "node":
                writer.add_node(mutable.Node(location=(element["lon"], element["lat"]), **common))
            elif element["type"] == "way":
                writer.add_way(mutable.Way(nodes=element["nodes"], **common))
            else:
                members = [(m["type"][0], m["ref"], m["role"]) for m in element["members"]]
                writer.add_relation(mutable.Relation(members=members, **common))
