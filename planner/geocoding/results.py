"""What a search for a place answers."""

from dataclasses import dataclass
from typing import Literal

from planner.network.gazetteer import PlaceKind


@dataclass(frozen=True)
class FoundPlace:
    """`label` is `name` and `area` together. As an end of a query, it means this place and no other."""

    label: str
    name: str
    area: str | None
    kind: Literal[PlaceKind, "street", "node"]
    lon: float | None
    lat: float | None


@dataclass(frozen=True)
class PlacesReply:
    """`match` is the place that the text means, if it names just one. `exact` counts those that it names.

    Those come first in `places`. Then come names that begin so or are spelt alike.
    """

    match: FoundPlace | None
    exact: int
    places: list[FoundPlace]
