"""Delete readings and incidents that are past their time, for as long as a service runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from app.errors import OUTAGES
from app.services.traffic.service import TrafficService

_ROUND_S = 60
_log = logging.getLogger(__name__)


@contextmanager
def expiring(traffic: TrafficService) -> Iterator[None]:
    closing = Event()

    def expire() -> None:
        while not closing.is_set():
            try:
                traffic.expire()
            except OUTAGES:
                pass  # the database has logged it
            except Exception:
                _log.exception("old readings could not be deleted")
            closing.wait(_ROUND_S)

    (thread := Thread(target=expire, name="expiry", daemon=True)).start()
    try:
        yield
    finally:
        closing.set()
        thread.join()
