"""Keep in memory the networks or models that were used last."""

from collections.abc import Callable
from threading import Condition
from typing import Generic, TypeVar

from cachetools import Cache, LRUCache, cached

Thing = TypeVar("Thing")


class Loaded(Generic[Thing]):
    """What an id stands for never changes. Threads that `get` the same one together load it once."""

    def __init__(self, load: Callable[[str], Thing], size: int) -> None:
        self._things, self._lock = LRUCache[str, Thing](size), Condition()
        self.get = cached(self._things, key=str, condition=self._lock)(load)

    def keep(self, stored_id: str, thing: Thing) -> None:
        with self._lock:
            self._things[stored_id] = thing

    def held(self) -> list[Thing]:
        """Without counting as a use of any."""
        with self._lock:
            return [Cache.__getitem__(self._things, stored_id) for stored_id in self._things]

    def drop(self, stored_id: str) -> None:
        with self._lock:
            self._things.pop(stored_id, None)
