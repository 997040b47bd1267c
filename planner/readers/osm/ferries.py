"""The time that a ferry takes: a wait for the next boat, and the crossing."""

from typing import Any, NamedTuple

from planner.readers.osm.keys import Tags
from planner.readers.osm.quantities import parse_duration

_USUAL_KPH = {"ferry": 15.0, "shuttle_train": 60.0}
_TURNAROUND_S = 300
_LONGEST_GUESSED_INTERVAL_S = 3600
_LONGEST_CROSSING_S = 3 * 86_400


class Ferry(NamedTuple):
    usual_kph: float
    duration_s: float | None
    interval_s: float | None

    def distribution(self, length_m: float, way_m: float, is_boarded: bool) -> dict[str, Any]:
        """In the JSON form, for a part of the way. The timetable is unknown, so any wait is as likely."""
        whole_s = self.duration_s or min(3.6 * way_m / self.usual_kph, _LONGEST_CROSSING_S)
        crossing_s = round(whole_s * (length_m / way_m if way_m else 1), 1)
        if not is_boarded:
            return {"kind": "constant", "seconds": crossing_s}
        # Without an interval, one boat is taken to go to and fro.
        interval_s = self.interval_s or round(min(2 * (whole_s + _TURNAROUND_S), _LONGEST_GUESSED_INTERVAL_S))
        seconds = [crossing_s, crossing_s + interval_s]
        return {"kind": "cdf", "seconds": seconds, "probabilities": [0, 1], "interpolate": True}


def read_ferry(tags: Tags, direction: str) -> Ferry:
    duration = tags.get(f"duration:{direction}", tags.get("duration", ""))
    return Ferry(
        _USUAL_KPH[tags["route"]], parse_duration(duration), parse_duration(tags.get("interval", ""))
    )
