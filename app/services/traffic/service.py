"""Store readings, and say what the traffic is like."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from app.errors import NotFoundError
from app.metrics import READINGS
from app.schemas.traffic import (
    ReadingsReply,
    SlowRoad,
    SlowRoadProperties,
    SlowRoads,
    SlowRoadsQuery,
    TrafficReport,
)
from app.services.networks import NetworkService
from app.services.traffic.follower import Follower
from app.services.traffic.incidents import IncidentService
from app.services.traffic.pieces import pack_readings, pack_table, unpack_table
from app.settings import Settings
from app.storage.feeds import FeedStore, Making, Piece
from planner.feeding.collector import IntakeReport
from planner.feeding.documents import Reading, read_documents
from planner.fields import parse
from planner.fitting.options import IntakeOptions
from planner.live.state import Counts
from planner.network.zones import to_utc
from planner.readers.observations.sources import Source
from planner.routing.results import LineString
from planner.units import DAY_S

if TYPE_CHECKING:
    import pyarrow as pa

_EARLIER_UPLOADS = 1000  # of pings, in which the start of a trace is looked for


class TrafficService:
    """A `reference` is a network's id or name. `prepare` is for a process that will answer queries."""

    def __init__(
        self, store: FeedStore, networks: NetworkService, incidents: IncidentService, settings: Settings
    ) -> None:
        self._incidents = incidents
        self._store, self._networks, self._retention_days = store, networks, settings.retention_days

    def add_readings(
        self, reference: str, readings: Sequence[Reading], prepare: bool = False
    ) -> ReadingsReply:
        follower = self._networks.follower(reference)
        records, report = read_documents(follower.weekly.network, readings, datetime.now(UTC))
        return self._add(
            follower, [*pack_readings(follower.weekly.network, records, "readings")], report, prepare
        )

    def import_readings(
        self, reference: str, files: list[Source], options: dict[str, Any], prepare: bool = False, **how: Any
    ) -> ReadingsReply:
        """`how` may give the `progress` and the `executor` of `read_readings`."""
        from planner.feeding.files import read_readings  # slow to import

        follower, chosen = self._networks.follower(reference), parse(IntakeOptions, options)
        records, report, recorded, incidents = read_readings(
            follower.weekly.topology, files, chosen, earlier_pings=self._last_pings(follower.feed), **how
        )
        for name, incident in incidents.items():
            if incident:
                self._incidents.put(reference, name, incident)
            elif self._store.incident(follower.feed, name):
                self._incidents.remove(reference, name)
        pieces = [
            *pack_readings(follower.weekly.network, records, "readings" if recorded is None else "derived")
        ]
        if recorded is not None:
            pieces += pack_table(recorded, "pings" if report.layout == "pings" else "trip_ends")
        return self._add(follower, pieces, report, prepare)

    def clear_readings(self, reference: str, prepare: bool = False) -> None:
        follower = self._networks.follower(reference)
        follower.change(partial(self._store.clear, follower.feed), prepare)

    def report(self, reference: str) -> TrafficReport:
        follower, router = self._networks.follower(reference), self._networks.router(reference)
        head = self._store.head(follower.feed, router.traffic_version)
        return TrafficReport(
            **vars(router.traffic_status()),
            feed_age_s=None if head.newest_s is None else _age_s(head.newest_s),
            stored_readings=self._store.count_readings(follower.feed),
            retention_days=self._retention_days,
        )

    def feed_ages_s(self) -> dict[str, float]:
        """By the network's name or, without one, its id."""
        return {reference: _age_s(newest_s) for reference, newest_s in self._store.newest_readings()}

    def coverages(self) -> dict[str, dict[str, float]]:
        """The same, for those networks in memory that are the newest of their name."""
        found = {}
        for follower in self._networks.loaded():
            reference = follower.weekly.network.settings.name or follower.network_id
            with suppress(NotFoundError):
                if self._networks.resolve(reference) == follower.network_id:
                    found[reference] = self._networks.router(reference).traffic_status().coverage
        return found

    def slow_roads(self, reference: str, query: SlowRoadsQuery) -> SlowRoads:
        router = self._networks.router(reference)
        edges, zone = router.network.edges, router.model.zone
        at = to_utc(query.at or datetime.now(UTC).replace(microsecond=0), zone, "at")
        numbers, factors = router.slow_roads(at)
        slow = np.flatnonzero(factors >= query.min_factor)
        shown = slow[np.argsort(-factors[slow], kind="stable")][: query.limit]
        features = [
            SlowRoad(
                type="Feature",
                geometry=LineString("LineString", line) if (line := edges.geometry[edge].tolist()) else None,
                properties=SlowRoadProperties(
                    edge_id=edges.ids[edge], name=edges.names[edge] or None, factor=round(factor, 2)
                ),
            )
            for edge, factor in zip(numbers[shown].tolist(), factors[shown].tolist(), strict=True)
        ]
        return SlowRoads(
            type="FeatureCollection",
            traffic_version=router.traffic_version,
            at=at.astimezone(zone),
            total=len(slow),
            features=features,
        )

    def expire(self, now_s: float | None = None) -> None:
        """By when things were received, and not by their own times, so that history can be replayed."""
        before_s = (now_s or time.time()) - self._retention_days * DAY_S
        for feed, version in self._store.expiring(before_s).items():
            for follower in self._networks.loaded():
                if follower.feed == feed:
                    follower.save_through(version)
            self._store.expire_readings(feed, version)
        self._store.expire_incidents(before_s)

    def _add(
        self, follower: Follower, pieces: list[Piece], report: IntakeReport, prepare: bool
    ) -> ReadingsReply:
        for outcome in ("matched", "unmatched", "rejected"):
            READINGS.labels(outcome).inc(getattr(report, outcome))
        if not pieces:
            version = self._networks.traffic_version(follower.network_id)
            return ReadingsReply(**vars(report), traffic_version=version)

        def write(making: Making) -> tuple[Counts, bool]:
            return follower.latest().live.counts, self._store.add(follower.feed, pieces, making)

        (before, is_new), after = follower.change(write, prepare)
        uses = {use: count - getattr(before, use) for use, count in vars(after.live.counts).items()}
        return ReadingsReply(
            **vars(report),
            traffic_version=after.traffic_version,
            readings=Counts(**uses) if is_new else Counts(repeated=report.accepted),
        )

    def _last_pings(self, feed: str) -> "pa.Table | None":
        import pyarrow as pa
        import pyarrow.compute as pc

        from planner.feeding.pings import JOINED_WITHIN_S

        if not (entries := self._store.entries(feed, ["pings"], 0, None, _EARLIER_UPLOADS)):
            return None
        # Twice as far back, since a sender's next upload may repeat its last few minutes.
        since_s = max(e.newest_s for e in entries if e.version == entries[-1].version) - 2 * JOINED_WITHIN_S
        recent = self._store.read(feed, [entry for entry in entries if entry.newest_s >= since_s])
        is_recent = pc.field("time") >= datetime.fromtimestamp(since_s, UTC)
        tables = [unpack_table(data).filter(is_recent) for data in recent]
        return pa.concat_tables(tables) if tables else None


def _age_s(newest_s: int) -> float:
    return max(round(time.time() - newest_s, 1), 0.0)
