"""Give a router today's readings and incidents in one call."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from planner.errors import InvalidInputError, PlannerError
from planner.feeding.collector import IntakeReport
from planner.feeding.documents import Reading, ReadingList, read_documents
from planner.feeding.files import read_readings
from planner.fields import parse
from planner.fitting.options import IntakeOptions
from planner.live.incidents import Incident, IncidentLocator
from planner.readers.observations.sources import Source
from planner.routing.router import Router
from planner.traffic.incidents import EdgeIncident

Documents = list[Reading | Mapping[str, Any]]
Incidents = Mapping[str, Incident | Mapping[str, Any] | None]


class Fed(NamedTuple):
    router: Router
    report: IntakeReport


def feed(
    router: Router,
    readings: Documents | Source | list[Source] | None = None,
    incidents: Incidents | None = None,
    **options: Any,
) -> Fed:
    """A router at the next version of the traffic, and what became of the readings (docs/live.md).

    Args:
        router: It is not changed, so queries that are under way keep their version.
        readings: A list of `{"edge_id", "time", "travel_time_s" or "speed_kph"}`, or one path or DataFrame
            or several, in any layout that `fit` reads.
        incidents: By id, each with the fields of `Incident`, or `None` to delete it. The others stay.
        options: How to read the files: the fields of `IntakeOptions`.
    """
    given: Any = [] if readings is None else readings
    chosen = parse(IntakeOptions, options)
    if isinstance(given, list) and all(isinstance(one, Mapping | Reading) for one in given[:1]):
        documents = parse(ReadingList, {"readings": given}).readings
        records, report = read_documents(router.network, documents, datetime.now(UTC))
    else:
        records, report, _, stated = read_readings(router.topology, given, chosen)
        known = {one.id for one in router.live.incidents}
        incidents = {name: one for name, one in stated.items() if one or name in known} | dict(
            incidents or {}
        )
    if incidents:
        return Fed(router.updated(readings=records, incidents=_changed(router, incidents)), report)
    return Fed(router.updated(readings=records) if len(records) else router, report)


def _changed(router: Router, changes: Incidents) -> list[EdgeIncident]:
    current, locator = {one.id: one for one in router.live.incidents}, IncidentLocator(router.network)
    for name, given in changes.items():
        try:
            if given is not None:
                locator.check(incident := parse(Incident, given))
                current[str(name)] = locator.locate(str(name), incident)
            elif not current.pop(str(name), None):
                raise InvalidInputError("there is none to delete")
        except PlannerError as error:
            raise type(error)(f"incident {name!r:.80}: {error}") from None
    return [current[name] for name in sorted(current)]
