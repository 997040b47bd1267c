"""Let the ends and stops of a query be the names of places."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from planner.network.core import Nodes
from planner.routing.query import Point, ScenarioFields, Visit

if TYPE_CHECKING:
    from planner.geocoding.geocoder import Geocoder

Query = TypeVar("Query", bound=ScenarioFields)
_ENDS, _LISTS = ("origin", "destination"), ("via", "origins", "destinations")


def with_names_located(
    query: Query, nodes: Nodes, geocoder: Callable[[], "Geocoder"]
) -> tuple[Query, list[str]]:
    """With a point for each text that is no node's id, and a note on each that was not its place's label."""
    notes, changes = list[str](), dict[str, Any]()

    def located(end: Any, field: str) -> Any:
        if isinstance(end, Visit):
            at = located(end.at, end.name(field))
            return end if at is end.at else end.model_copy(update={"at": at})
        if not isinstance(end, str) or end in nodes.numbers:
            return end
        place = geocoder().locate(end, field)
        if place.label != end:
            notes.append(f"{field} is taken to be {place.label}.")
        return Point.model_validate({"lon": place.lon, "lat": place.lat})

    for field, given in query:
        if field in _ENDS and (end := located(given, field)) is not given:
            changes[field] = end
        elif field in _LISTS and given:
            changes[field] = [located(end, f"{field}[{number}]") for number, end in enumerate(given)]
    return query.model_copy(update=changes) if changes else query, notes
