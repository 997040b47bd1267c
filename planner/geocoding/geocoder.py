"""Find a place from a name, a house number and a locality, in the orders that people write them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from math import isnan
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags
from planner.errors import UnknownNodeError
from planner.geocoding.places import Places
from planner.geocoding.results import FoundPlace, PlacesReply
from planner.geocoding.spelling import key_of, shortened, words_of
from planner.geometry import distances_m
from planner.network.core import Network

_HOUSE_NUMBER = re.compile(r"\d{1,5}[a-z]?")
_POSTCODE = re.compile(r"\d{4,}")
_MOST_WORDS, _MOST_NAMES, _KEPT_NAMES, _CHOICES_TOLD = 24, 24, 4096, 5


class _Reading(NamedTuple):
    name: list[str]
    house_number: str
    area: list[str]


class Geocoder:
    def __init__(self, network: Network, is_served: Flags) -> None:
        """`is_served` marks the edges that a car can drive to and from."""
        places = Places(network, is_served)
        self._nodes, self._names = network.nodes, places.names
        self._called = lru_cache(_KEPT_NAMES)(places.called)

    def search(self, text: str, near: tuple[float, float] | None = None, limit: int = 10) -> PlacesReply:
        """Among places that fit equally, those that are nearest to `near` come first."""
        if (node := self._nodes.numbers.get(text)) is not None:
            lon, lat = (None if isnan(axis) else axis for axis in self._nodes.points[node].tolist())
            match = FoundPlace(text, text, None, "node", lon, lat)
            return PlacesReply(match, 1, [match])
        exact = self._exact(text)
        found = dict.fromkeys(_nearest_first(exact, near))
        for places in islice(self._guesses(text, has_exact=bool(exact)), _MOST_NAMES):
            if len(found) >= limit:
                break
            found |= dict.fromkeys(_nearest_first(places, near))
        return PlacesReply(exact[0] if len(exact) == 1 else None, len(exact), list(found)[:limit])

    def locate(self, text: str, field: str) -> FoundPlace:
        """The one place that a text names. It never guesses."""
        if len(exact := self._exact(text)) == 1:
            return exact[0]
        choices = " or ".join(repr(place.label) for place in self.search(text, limit=_CHOICES_TOLD).places)
        if exact:
            raise UnknownNodeError(
                f"{field}: {len(exact)} places are called {text!r}; say which, as in {choices}"
            )
        advice = f"; did you mean {choices}?" if choices else ""
        raise UnknownNodeError(
            f"{field}: the network has no node {text!r}, and no place of that name{advice}"
        )

    def _exact(self, text: str) -> list[FoundPlace]:
        """Of the first reading that names any. A whole label beats those that only begin with it."""
        named = [(self._called(key_of(name), number), area) for name, number, area in _readings(text)]
        if labelled := [place for places, _ in named for place in places if place.label == text]:
            return labelled[:1]
        places = next(filter(None, (_within(places, area, str.__eq__) for places, area in named)), [])
        return [
            place for place in places if key_of(words_of(place.label)) == key_of(words_of(text))
        ] or places

    def _guesses(self, text: str, has_exact: bool) -> Iterator[list[FoundPlace]]:
        """A street stands in for a house that the map lacks, and all of a name for those in some area."""
        readings = list(_readings(text))
        if has_exact:
            yield from map(self._called, self._names.begun_by(readings[0].name))
            return
        known = [reading for reading in readings if self._called(key_of(reading.name))]
        for name, _, area in known[:1]:
            yield _within(self._called(key_of(name)), area) or self._called(key_of(name))
        for find in (self._names.begun_by, self._names.like):
            for name, house_number, area in readings:
                for key in find(name):
                    yield _within(self._called(key, house_number) or self._called(key), area)


def _readings(text: str) -> Iterator[_Reading]:
    """The longest name first, since a number may be part of it. Bare digits are a node's id, and no name."""
    words = words_of(text)[:_MOST_WORDS]
    if all(word.isdigit() for word in words):
        return
    for size in range(len(words), 0, -1):
        name, rest = words[:size], words[size:]
        if rest and _HOUSE_NUMBER.fullmatch(rest[0]):
            for parts in (2, 1):  # as in 12 a, or 12-14
                yield _Reading(name, "".join(rest[:parts]), rest[parts:])
        if not rest or not rest[0][0].isdigit() or f", {rest[0]} " in text:
            yield _Reading(name, "", rest)
        if size > 1 and _HOUSE_NUMBER.fullmatch(name[0]):
            yield _Reading(name[1:], name[0], rest)


def _within(
    places: list[FoundPlace], area: list[str], fits: Callable[[str, str], bool] = str.startswith
) -> list[FoundPlace]:
    """Those in whose area each word fits some word. Postcodes are not kept, so they are passed over."""
    wanted = [word for word in area if not _POSTCODE.fullmatch(word)]

    def is_in(own: list[str]) -> bool:
        return all(
            any(fits(known, word) or shortened(known) == shortened(word) for known in own) for word in wanted
        )

    if not wanted:
        return places
    # Those that are in a settlement beat those that are near a street which is named after it.
    inside = [place for place in places if is_in(words_of((place.area or "").partition("near ")[0]))]
    return inside or [place for place in places if is_in(words_of(place.area or ""))]


def _nearest_first(places: list[FoundPlace], near: tuple[float, float] | None) -> list[FoundPlace]:
    if not (near and places):
        return places
    metres = distances_m(np.array([(place.lon, place.lat) for place in places]), np.array([near]))
    return [places[row] for row in np.argsort(metres, kind="stable")]
