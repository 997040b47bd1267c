"""Units of length and speed, and the time that a speed gives."""

import numpy as np

from planner.arrays import Floats

METRES_PER_MILE = 1609.344
METRES = {"m": 1.0, "km": 1000.0, "mi": METRES_PER_MILE, "ft": 0.3048}
LENGTH_UNITS = {  # by the words for each
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), "m"),
    **dict.fromkeys(("km", "kms", "kilometer", "kilometers", "kilometre", "kilometres"), "km"),
    **dict.fromkeys(("mi", "mile", "miles"), "mi"),
    **dict.fromkeys(("ft", "foot", "feet"), "ft"),
}
KPH_PER_MPH = METRES_PER_MILE / 1000
MAX_SPEED_KPH = 1000
DEFAULT_SPEED_KPH = 40.0  # of a road that nothing is known of
LEAST_SECONDS = 0.01
_STANDING_KPH = 1e-6


def crossing_s(length_m: Floats, speed_kph: Floats) -> Floats:
    """NaN where the length is unknown, or the speed is none that a vehicle could have."""
    speed_kph = np.where((speed_kph > _STANDING_KPH) & (speed_kph <= MAX_SPEED_KPH), speed_kph, np.nan)
    return np.maximum(3.6 * length_m / speed_kph, LEAST_SECONDS)
