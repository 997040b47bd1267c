"""Journeys whose real duration is known, and those that were recorded as trips."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from planner.arrays import Flags, Floats, Longs, Ragged, Records
from planner.live.journeys import trips_in
from planner.readers.observations.readings import Readings

JourneySource = Literal["trips", "routes", "edges"]

_PAUSE_S = 1800  # a longer one parts two trips that share an id


@dataclass(frozen=True)
class Journeys:
    """Journey `j` has the readings from `first[j]` to `first[j + 1]`, in order."""

    first: Longs
    legs: Records
    source: JourneySource

    def __len__(self) -> int:
        return len(self.first) - 1

    @property
    def seconds(self) -> Floats:
        return np.add.reduceat(self.legs["seconds"].astype(np.float64), self.first[:-1])

    @property
    def start_s(self) -> Longs:
        return self.legs["clock_s"][self.first[:-1]]

    def take(self, rows: Longs) -> Self:
        legs = Ragged(self.first, self.legs).take(rows)
        return type(self)(legs.first, legs.values, self.source)

    def cut(self, is_start: Flags) -> Self:
        """Begin a new journey at each of these legs too."""
        return type(self)(np.union1d(self.first, np.flatnonzero(is_start)), self.legs, self.source)

    def with_legs(self, least: int) -> Self:
        return self.take(np.flatnonzero(np.diff(self.first) >= least))


def recorded_trips(readings: Readings) -> Journeys:
    trips = trips_in(readings.trips, "clock_s", _PAUSE_S)
    return Journeys(trips.first, trips.values, "trips")
