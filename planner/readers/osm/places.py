"""The settlements, sites and addresses of a map, which people look for by name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.network.gazetteer import ADDRESS, PLACE_KINDS, SITE, Gazetteer, PlaceKind
from planner.readers.osm.keys import Tags

_SETTLEMENTS: dict[str, PlaceKind] = {
    "city": "city",
    "town": "town",
    "village": "village",
    "hamlet": "village",
    **dict.fromkeys(("borough", "suburb", "quarter", "neighbourhood"), "district"),
}
_SITE_KEYS = ("amenity", "shop", "tourism", "leisure", "office", "craft", "healthcare", "historic", "place")
_STATIONS = {"railway": ("station", "halt"), "aeroway": ("aerodrome", "terminal")}
PLACE_KEYS = ("addr:housenumber", *_SITE_KEYS, *_STATIONS)
_LONGEST = 256


class MappedPlace(NamedTuple):
    name: str
    house_number: str
    locality: str
    kind: int


def read_places(tags: Tags) -> Iterator[MappedPlace]:
    """A shop with a house number is both a site and an address."""

    def text(key: str) -> str:
        return tags.get(key, "").strip()[:_LONGEST]

    if name := text("name"):
        if settlement := _SETTLEMENTS.get(text("place")):
            yield MappedPlace(name, "", "", PLACE_KINDS.index(settlement))
        elif any(map(tags.get, _SITE_KEYS)) or any(text(key) in _STATIONS[key] for key in _STATIONS):
            yield MappedPlace(name, "", text("addr:city"), SITE)
    if (numbers := text("addr:housenumber")) and (street := text("addr:street") or text("addr:place")):
        for number in filter(None, map(str.strip, numbers.replace(",", ";").split(";"))):
            yield MappedPlace(street, number, text("addr:city"), ADDRESS)


def gazetteer_of(places: list[MappedPlace], node_points: Floats) -> Gazetteer:
    """`node_points` has two rows for each place. A place with a node that the file lacks is left out."""
    points = node_points.reshape(-1, 2, 2).mean(axis=1).round(6)
    is_located = ~np.isnan(points[:, 0])
    kept = [place for place, is_kept in zip(places, is_located.tolist(), strict=True) if is_kept]
    return Gazetteer(
        [place.name for place in kept],
        [place.house_number for place in kept],
        [place.locality for place in kept],
        np.array([place.kind for place in kept], np.int32),
        points[is_located],
    )
