"""Keep a network's router at the version of its feed.

Every process folds the same pieces in the same order, or loads a checkpoint of that, so one version gives
one answer everywhere. A process that is too far behind to do so takes a short cut, and its result counts
only once it is the stored checkpoint, which the others then load.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from threading import RLock, Thread
from typing import TypeVar

import numpy as np

from app.errors import OUTAGES
from app.services.traffic.pieces import PieceReader
from app.storage.feeds import LIVE_KINDS, FeedStore, Making, PieceEntry, StoredIncident
from planner import Router
from planner.arrays import Records
from planner.errors import InvalidInputError
from planner.live.incidents import Incident, IncidentLocator
from planner.live.state import LiveState
from planner.traffic.incidents import EdgeIncident

_CHECKPOINT_VERSIONS, _CHECKPOINT_READINGS = 20, 500_000
_EXACT_PIECES = 200  # more are merged, to this many batches
_REPLAYED_PIECES, _REPLAYED_READINGS = 50_000, 5_000_000  # older ones are passed over
Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


class Follower:
    def __init__(self, store: FeedStore, network_id: str, feed: str, weekly: Router) -> None:
        """`weekly` has no live traffic."""
        self.network_id, self.feed, self.weekly = network_id, feed, weekly
        self.locator, self.pieces = IncidentLocator(weekly.network), PieceReader(weekly.network)
        self._store, self._current, self._lock = store, weekly, RLock()
        self._saver = Thread()
        self._unannounced = 0  # the version that this process is making, and has not replied about

    def at(self, version: int) -> Router:
        """At this version or a later one. While the next is being made here, queries go on with the last."""
        if self._current.traffic_version < version - (version == self._unannounced):
            with self._lock:
                if self._current.traffic_version < version:
                    self._current = self._caught_up()
        return self._current

    def latest(self) -> Router:
        with self._lock:
            self._current = self._caught_up()
            return self._current

    def change(self, write: Callable[[Making], Outcome], prepare: bool) -> tuple[Outcome, Router]:
        """With `prepare`, no query waits for the new layer."""
        with self._lock:
            try:
                outcome, router = write(self._making), self._caught_up()
                if prepare:
                    router.prepare()
                self._current = router
            finally:
                self._unannounced = 0
        return outcome, router

    def finish_saving(self) -> None:
        if self._saver.is_alive():
            self._saver.join()

    def save_through(self, version: int) -> None:
        """Have a checkpoint that holds the readings up to this version."""
        self.finish_saving()
        if (saved := self._store.checkpoint_version(self.network_id)) < version:
            self._save(self.at(version), saved)

    def located(self, incidents: Iterable[StoredIncident], router: Router) -> Iterator[EdgeIncident]:
        """`router` is from before they were read, so any that is no newer than it is as it has it."""
        known = {incident.id: incident for incident in router.live.incidents}
        for stored in incidents:
            found = known.get(stored.id) if stored.version <= router.traffic_version else None
            yield found or self.locator.locate(stored.id, Incident.model_validate(stored.document))

    def _making(self, version: int) -> None:
        self._unannounced = version

    def _caught_up(self) -> Router:
        while True:
            saved = self._store.checkpoint_version(self.network_id)
            router = self._restored() if saved > self._current.traffic_version else self._current
            head = self._store.head(self.feed, router.traffic_version)
            if router.traffic_version < head.cleared_version:
                router, head = self.weekly, self._store.head(self.feed, 0)
            if router.traffic_version >= head.version:
                return router

            after = router.traffic_version
            backlog = self._store.entries(self.feed, LIVE_KINDS, after, head.version, _REPLAYED_PIECES)
            latest = _latest(backlog)
            incidents = [*router.live.incidents, *self.located(head.new_incidents, router)]
            for readings in self._batches(latest):
                router = router.updated(readings=readings)
            if head.incident_ids is not None:
                by_id = {incident.id: incident for incident in incidents}
                router = router.updated(incidents=[by_id[name] for name in head.incident_ids])
            router = router.updated(version=head.version)

            if len(latest) < len(backlog) or len(latest) > _EXACT_PIECES:
                if not self._save(router, saved):
                    continue
            elif head.version - saved >= _CHECKPOINT_VERSIONS or _size(latest) >= _CHECKPOINT_READINGS:
                self._save_meanwhile(router, saved)
            return router

    def _restored(self) -> Router:
        try:
            if data := self._store.checkpoint(self.network_id):
                return self.weekly.with_live(LiveState.from_bytes(data))
        except InvalidInputError as error:
            _log.warning(
                "replaying the readings of %s, since its checkpoint is unusable: %s", self.network_id, error
            )
        return self._current

    def _batches(self, entries: Sequence[PieceEntry]) -> Iterator[Records]:
        parts = map(self.pieces.readings, self._store.read(self.feed, entries))
        while some := list(islice(parts, -(-len(entries) // _EXACT_PIECES))):
            yield np.concatenate(some)

    def _save(self, router: Router, replacing: int) -> bool:
        """False if another process was quicker. A full disk must not stop queries."""
        with suppress(*OUTAGES):
            data = router.live.to_bytes()
            return self._store.save_checkpoint(self.network_id, router.traffic_version, data, replacing)
        return True

    def _save_meanwhile(self, router: Router, replacing: int) -> None:
        """A checkpoint has tens of megabytes, which no reply should wait for."""
        if not self._saver.is_alive():
            self._saver = Thread(target=self._save, args=(router, replacing), name="checkpoint", daemon=False)
            self._saver.start()


def _size(entries: list[PieceEntry]) -> int:
    return sum(entry.size for entry in entries)


def _latest(entries: list[PieceEntry]) -> list[PieceEntry]:
    totals = accumulate(entry.size for entry in reversed(entries))
    return entries[len(entries) - sum(total <= _REPLAYED_READINGS for total in totals) :]
