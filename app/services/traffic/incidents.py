"""Store incidents, and tell which roads each one covers."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from app.errors import NotFoundError
from app.schemas.traffic import (
    IncidentList,
    IncidentReply,
    MultiLineString,
)
from app.services.networks import NetworkService
from app.services.traffic.follower import Follower
from app.storage.catalogue import is_storable
from app.storage.feeds import FeedStore, StoredIncident
from planner import Router
from planner.fields import Document, Id, parse
from planner.live.incidents import Incident
from planner.network.zones import to_utc
from planner.traffic.incidents import EdgeIncident


class _Named(Document):
    id: Id


class IncidentService:
    """A `reference` is a network's id or name. `prepare` is for a process that will answer queries."""

    def __init__(self, store: FeedStore, networks: NetworkService) -> None:
        self._store, self._networks = store, networks

    def put(
        self, reference: str, incident_id: str, incident: Incident, prepare: bool = False
    ) -> IncidentReply:
        follower, incident_id = self._networks.follower(reference), parse(_Named, {"id": incident_id}).id
        start, end = incident.span(follower.weekly.model.zone)
        follower.locator.check(incident)
        document = incident.model_copy(update={"start": start, "end": end}).model_dump(mode="json")
        write = partial(self._store.put_incident, follower.feed, incident_id, document, int(end.timestamp()))
        version, router = follower.change(write, prepare)
        # Another process may have replaced it at once, and the reply is about this one.
        own = router if router.traffic_version == version else follower.weekly
        return _describe(follower, [StoredIncident(incident_id, version, document)], own)[0]

    def remove(self, reference: str, incident_id: str, prepare: bool = False) -> None:
        follower = self._networks.follower(reference)
        write = partial(self._store.remove_incident, follower.feed, incident_id)
        if not (is_storable(incident_id) and follower.change(write, prepare)[0]):
            raise _no_incident(incident_id)

    def listed(self, reference: str, ends_after: datetime | None = None) -> IncidentList:
        """By their start."""
        follower = self._networks.follower(reference)
        router = self._networks.router(follower.network_id)
        head, zone = self._store.head(follower.feed, 0), router.model.zone
        listed = head.new_incidents
        if after := ends_after and to_utc(ends_after, zone, "ends_after"):
            listed = [stored for stored in listed if datetime.fromisoformat(stored.document["end"]) > after]
        described = sorted(_describe(follower, listed, router), key=lambda one: one.start)
        return IncidentList(traffic_version=head.version, incidents=described)

    def get(self, reference: str, incident_id: str) -> IncidentReply:
        follower = self._networks.follower(reference)
        router = self._networks.router(follower.network_id)
        if is_storable(incident_id) and (stored := self._store.incident(follower.feed, incident_id)):
            return _describe(follower, [stored], router)[0]
        raise _no_incident(incident_id)


def _no_incident(incident_id: str) -> NotFoundError:
    return NotFoundError(f"the network has no incident {incident_id!r:.120}; list those that exist")


def _describe(follower: Follower, incidents: Sequence[StoredIncident], router: Router) -> list[IncidentReply]:
    return list(map(partial(_reply, router), incidents, follower.located(incidents, router)))


def _reply(router: Router, stored: StoredIncident, found: EdgeIncident) -> IncidentReply:
    edges, zone = router.network.edges, router.model.zone
    numbers = found.edges.tolist()
    lines = [line for edge in numbers if (line := edges.geometry[edge].tolist())]
    own = {
        "start": found.start.astimezone(zone),
        "end": found.end.astimezone(zone),
        "edges": [edges.ids[edge] for edge in numbers],
        "roads": MultiLineString(type="MultiLineString", coordinates=lines),
    }
    return IncidentReply(id=stored.id, traffic_version=stored.version, **stored.document | own)
