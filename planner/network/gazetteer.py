"""The settlements, sites and addresses that a map names. Streets' names are on the edges."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from planner.arrays import Floats, Ints
from planner.fields import Document, Latitude, Longitude, Text

PlaceKind = Literal["city", "town", "village", "district", "site", "address"]
PLACE_KINDS: tuple[PlaceKind, ...] = get_args(PlaceKind)  # stored networks hold positions in this
SITE, ADDRESS = PLACE_KINDS.index("site"), PLACE_KINDS.index("address")


class NamedPlace(Document):
    name: Text = Field(description="For an address, its street.")
    lon: Longitude
    lat: Latitude
    kind: PlaceKind = "site"
    house_number: Text | None = None
    locality: Text | None = Field(None, description="The settlement that it is in.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.kind == "address") != bool(self.house_number):
            raise ValueError("give house_number if the kind is address, and only then")
        return self


class Gazetteer(NamedTuple):
    """Columns by place. Texts are empty where unknown."""

    names: list[str] = []
    house_numbers: list[str] = []
    localities: list[str] = []
    kind: Ints = np.empty(0, np.int32)
    points: Floats = np.empty((0, 2))

    @classmethod
    def of(cls, given: Iterable[NamedPlace]) -> Self:
        places = list(given)
        return cls(
            [place.name for place in places],
            [place.house_number or "" for place in places],
            [place.locality or "" for place in places],
            np.array([PLACE_KINDS.index(place.kind) for place in places], np.int32),
            np.array([(place.lon, place.lat) for place in places], np.float64).reshape(-1, 2),
        )

    def described(self) -> Iterator[dict[str, Any]]:
        """Each place in the JSON form."""
        rows = zip(*self[:3], self.kind.tolist(), self.points.tolist(), strict=True)
        for name, house_number, locality, kind, (lon, lat) in rows:
            optional = {"house_number": house_number, "locality": locality}
            place = {"name": name, "lon": lon, "lat": lat, "kind": PLACE_KINDS[kind]}
            yield place | {field: text for field, text in optional.items() if text}


NO_PLACES = Gazetteer()
