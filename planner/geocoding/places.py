"""The places that bear a name, each with a label that finds it alone."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from planner.arrays import Flags, Floats, Longs, Ragged, group_by
from planner.geocoding.names import NameIndex
from planner.geocoding.results import FoundPlace
from planner.geocoding.spelling import words_of
from planner.geocoding.surroundings import Surroundings, in_metres
from planner.network.core import Network
from planner.network.gazetteer import ADDRESS, PLACE_KINDS, SITE

_CELL_M = 50.0
_SAME_PLACE_M = 300.0  # pieces of a street, or a square and the car park that is named after it


class Places:
    def __init__(self, network: Network, is_served: Flags) -> None:
        self._network, self._is_served, self._surroundings = network, is_served, Surroundings(network)
        self._edges = _by_name(network.edges.names, np.flatnonzero(network.edges.geometry.sizes))
        self._rows = _by_name(network.places.names, np.arange(len(network.places.names)))
        self.names = NameIndex([*self._edges, *self._rows])

    def called(self, key: str, house_number: str = "") -> list[FoundPlace]:
        """Settlements, streets and sites in that order, or else the addresses with a house number."""
        places, spellings = self._network.places, self.names.spellings.get(key, [])
        rows = [row for name in spellings for row in self._rows.get(name, ())]
        rows.sort(key=places.kind.__getitem__)
        if house_number:
            numbered = (row for row in rows if "".join(words_of(places.house_numbers[row])) == house_number)
            return self._labelled(_distinct(list(map(self._listed, numbered))))
        settlements = [self._listed(row) for row in rows if places.kind[row] < SITE]
        sites = [self._listed(row) for row in rows if SITE <= places.kind[row] < ADDRESS]
        edges = np.array([edge for name in spellings for edge in self._edges.get(name, ())], np.int64)
        return self._labelled(_distinct([*settlements, *self._streets(edges), *sites]))

    def _listed(self, row: int) -> FoundPlace:
        places = self._network.places
        name, point = f"{places.names[row]} {places.house_numbers[row]}".strip(), places.points[row]
        kind = PLACE_KINDS[places.kind[row]]
        is_inside = kind in ("district", "site", "address")
        stated = self._surroundings.usual_spelling(places.localities[row])
        area = stated or (self._surroundings.locality(point) if is_inside else None)
        return FoundPlace("", name, area, kind, *point.tolist())

    def _streets(self, numbers: Longs) -> Iterator[FoundPlace]:
        """Edges that meet, or nearly do, are a street in each settlement. Its point is near its centre."""
        if not len(numbers):
            return
        edges, lines = self._network.edges, self._network.edges.geometry.take(numbers)
        middle = lines.first[:-1] + lines.sizes // 2
        points = (lines.values[middle - 1] + lines.values[middle]) / 2
        localities, pieces = list(map(self._surroundings.locality, points)), []
        for street in _joined(lines):
            named = Counter(filter(None, (localities[row] for row in street)))
            pieces += [[row for row in street if localities[row] == name] for name in named] or [street]
        # Lanes and car parks often bear the name of the street that they lead off.
        is_lane = np.array([self._network.roads[road].highway == "service" for road in edges.road[numbers]])
        unfitness = is_lane + 2 * ~self._is_served[numbers]
        for piece in sorted(pieces, key=len, reverse=True):
            metres = in_metres(points[piece])
            row = piece[
                np.lexsort((np.linalg.norm(metres - metres.mean(axis=0), axis=1), unfitness[piece]))[0]
            ]
            yield FoundPlace(
                "", edges.names[numbers[row]], localities[row], "street", *points[row].round(6).tolist()
            )

    def _labelled(self, places: list[FoundPlace]) -> list[FoundPlace]:
        """Where the settlement does not tell places apart a street does, and failing that a number."""
        sharing, seen, labelled = Counter(place.area for place in places), Counter[str | None](), []
        for place in places:
            area = place.area
            is_known = place.kind in ("city", "town") and not seen[area]
            if len(places) > 1 and (not area or sharing[area] > 1) and not is_known:
                street = self._surroundings.street(_point(place), place.name)
                area = ", ".join(filter(None, [area, street and f"near {street}"])) or None
            seen[area] += 1
            area = f"{area or ''} ({seen[area]})".strip() if seen[area] > 1 else area
            labelled.append(replace(place, area=area, label=", ".join(filter(None, [place.name, area]))))
        return labelled


def _by_name(names: list[str], rows: Longs) -> dict[str, "array[int]"]:
    """Lists would take ten times the memory."""
    found = defaultdict[str, "array[int]"](lambda: array("i"))
    for row in rows.data:
        found[names[row]].append(row)
    return found


def _point(place: FoundPlace) -> Floats:
    return np.array([place.lon, place.lat], np.float64)


def _distinct(places: list[FoundPlace]) -> list[FoundPlace]:
    """Without those that lie by an earlier one."""
    one, other = _near_pairs(np.reshape(list(map(_point, places)), (-1, 2)))
    repeats = set(np.maximum(one, other)[one != other].tolist())
    return [place for number, place in enumerate(places) if number not in repeats]


def _joined(lines: Ragged) -> list[list[int]]:
    """Groups of lines whose ends lie close together."""
    one, other = _near_pairs(lines.values[np.r_[lines.first[:-1], lines.first[1:] - 1]]) % len(lines)
    count, group = connected_components(coo_array((np.ones(len(one)), (one, other)), 2 * (len(lines),)))
    groups = group_by(group, count)
    return [groups[number].tolist() for number in range(count)]


def _near_pairs(points: Floats) -> Longs:
    """Two rows. The first point of each cell stands for the rest, so that a crowd makes few pairs."""
    metres = in_metres(points)
    _, first, cell = np.unique(metres // _CELL_M, axis=0, return_index=True, return_inverse=True)
    between_cells = first[KDTree(metres[first]).query_pairs(_SAME_PLACE_M, output_type="ndarray")].T
    return np.hstack([between_cells, [first[cell], np.arange(len(cell))]])
