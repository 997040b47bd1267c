"""The level, the spread and the leg's delay at which promises about held-out trips come true.

On learned edges, a trip's time within a regime is a constant plus a gamma variable. So the chance that
each trip had of being as quick as it was is known in closed form. The figures are chosen so that those
chances are uniform, for short trips and for long ones, and above all at the usual confidences.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammainc, ndtr, ndtri

from planner.arrays import Floats, Records
from planner.fitting.estimation.drift import shared_variance
from planner.fitting.learning.stretches import Stretches
from planner.network.core import Network
from planner.network.learned import DELAY_SHARE, Spread
from planner.units import DAY_S

# `stated_s` is the part of the time on edges that no level can change.
FORECAST = np.dtype(
    [
        (name, np.float64)
        for name in ("seconds", "clock_s", "rests", "moving_s", "stated_s", "turns_s", "rounding")
    ]
)
_CONFIDENCES = np.array([0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])
_WEIGHTS = np.array([0.1, 0.2, 0.4, 0.4, 1.0, 1.0, 1.0, 0.3])
_MOST_GROUPS, _TRIPS_PER_GROUP = 5, 100
# Of the level's logarithm, the leg's delay, the logarithms of the wait and the variation, and the skew.
_DEVIATIONS = np.array([0.3, 20.0, 0.7, 0.6, 0.5])
_LEAST = np.array([np.log(0.2), 0.0, np.log(0.05), np.log(0.005), -0.3])
_MOST = np.array([np.log(5.0), 600.0, np.log(60.0), np.log(1.2), 0.7])


class Calibration(NamedTuple):
    spread: Spread
    leg_s: float

    @classmethod
    def of(cls, figures: Floats) -> Self:
        figures = figures.clip(_LEAST, _MOST)
        level, wait_s, variation = np.exp(figures[[0, 2, 3]]).tolist()
        return cls(
            Spread(level=level, wait_s=wait_s, variation=variation, skew=figures[4]), float(figures[1])
        )

    @property
    def figures(self) -> Floats:
        spread = self.spread
        level, wait, variation = np.log([spread.level, spread.wait_s, max(spread.variation, 1e-6)])
        return np.clip([level, self.leg_s, wait, variation, spread.skew], _LEAST, _MOST)

    def pooled(self, new: "Calibration", share: float, slowdown: float) -> Self:
        """For the earlier trips with this share of new ones, once the means have moved by `slowdown`."""
        own = self.figures
        own[0] -= np.log(slowdown)
        figures = own + share * (new.figures - own)
        between = share * (1 - share) * ((new.figures[0] - own[0]) / DELAY_SHARE) ** 2
        figures[3] = np.log(np.exp(2 * figures[3]) + between) / 2
        return self.of(figures)


def forecasts(network: Network, moving_s: Floats, trips: Stretches) -> Records:
    rows = np.zeros(len(trips), FORECAST)
    rows["seconds"], rows["clock_s"], rows["rests"] = trips.seconds, trips.clock_s, trips.rests
    rows["moving_s"], rows["turns_s"] = moving_s, trips.turns @ network.turn_delays.seconds
    # To split a time between two grid points adds a sixth of a squared step to its variance.
    splits = np.diff(trips.edges.indptr) + np.diff(trips.turns.indptr)
    rows["rounding"] = splits * network.settings.step_s**2 / 6
    return rows


def calibrate_spread(trips: Records, probabilities: Floats, guess: Calibration) -> Calibration:
    """`trips` are forecasts by fits that had not seen them, and `probabilities` those of the regimes."""
    from scipy.optimize import least_squares  # slow to import

    trips = trips[np.argsort(trips["moving_s"], kind="stable")]
    groups = int(np.clip(len(trips) // _TRIPS_PER_GROUP, 1, _MOST_GROUPS))
    first = np.arange(groups) * len(trips) // groups
    sizes = np.diff(first, append=len(trips))[:, None]
    blur = 0.8 * len(trips) ** -0.2  # makes the shares met smooth in the figures

    start = guess.figures
    ratios = trips["seconds"] / (trips["moving_s"] + trips["turns_s"] + guess.leg_s * trips["rests"])
    start[0] = np.clip(np.log(np.median(ratios)), _LEAST[0], _MOST[0])
    # The fewer the trips and the days, the less sure is the level, which moves all later trips alike.
    scores = (scores := np.log(ratios) - start[0]) / max(scores.std(), 1e-6)
    unsure = shared_variance(scores, (trips["clock_s"] // DAY_S).astype(np.int64)) + 2 / len(trips)
    wanted = ndtr(ndtri(_CONFIDENCES) * np.sqrt((1 + unsure) / (1 + blur**2)))

    def misses(figures: Floats) -> Floats:
        scores = ndtri(_chances(trips, probabilities, Calibration.of(figures)).clip(1e-9, 1 - 1e-9))
        met = np.add.reduceat(ndtr((ndtri(_CONFIDENCES) - scores[:, None]) / blur), first) / sizes
        errors = (met - wanted) / np.sqrt(wanted * (1 - wanted) / sizes)
        return np.r_[(errors * np.sqrt(_WEIGHTS / 2)).ravel(), (figures - guess.figures) / _DEVIATIONS]

    found = least_squares(
        misses, start, bounds=(_LEAST, _MOST), x_scale=_DEVIATIONS, ftol=1e-4, diff_step=1e-4
    )
    return Calibration.of(found.x)


def _chances(trips: Records, probabilities: Floats, calibration: Calibration) -> Floats:
    """Of each trip taking no longer than it did."""
    spread = calibration.spread
    moving_s = spread.level * (trips["moving_s"] - trips["stated_s"]) + trips["stated_s"]
    least_s = (1 - DELAY_SHARE) * moving_s + trips["turns_s"] + calibration.leg_s * trips["rests"]
    delay_s = np.outer(spread.delay_factors(probabilities), DELAY_SHARE * moving_s) + 1e-6
    scale_s = spread.wait_s + trips["rounding"] / delay_s
    return np.asarray(
        probabilities @ gammainc(delay_s / scale_s, (trips["seconds"] - least_s).clip(0) / scale_s)
    )
