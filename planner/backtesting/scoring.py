"""How well promised times foretold real ones."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincinv, stdtrit

from planner.arrays import Flags, Floats, Longs
from planner.backtesting.reports import Promise, Score, ScoredModel
from planner.fitting.calibration.correlation import PROMISES
from planner.fitting.dates import day_of_week
from planner.network.holidays import HolidayCalendar
from planner.units import DAY_S

CONFIDENCES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_MORNING_PEAK_S = (7 * 3600, 9 * 3600)


def score(model: ScoredModel, promised_s: Floats, real_s: Floats, day: Longs) -> Score:
    """`promised_s` has a row for each journey and a column for each of `CONFIDENCES`."""
    late_s = real_s[:, None] - promised_s
    losses_s = np.maximum(CONFIDENCES * late_s, (CONFIDENCES - 1) * late_s).mean(axis=0)
    promises = [
        Promise(float(confidence), *_share_with_interval(late <= 1e-3, day), float(loss_s), float(promise_s))
        for confidence, late, loss_s, promise_s in zip(
            CONFIDENCES, late_s.T, losses_s, promised_s.mean(axis=0), strict=True
        )
    ]
    return Score(model, float(losses_s[np.isin(CONFIDENCES, PROMISES)].mean()), promises, len(day))


def morning_peaks(clock_s: Longs, holidays: HolidayCalendar | None) -> Iterator[tuple[str, Flags]]:
    """Each month, and which of these times lie in the morning peak of one of its workdays."""
    day, second = np.divmod(clock_s, DAY_S)
    is_peak = (day_of_week(day, holidays) < 5) & (np.searchsorted(_MORNING_PEAK_S, second, "right") == 1)
    months = day.astype("datetime64[D]").astype("datetime64[M]")
    return ((str(month), is_peak & (months == month)) for month in np.unique(months))


def _share_with_interval(is_met: Flags, day: Longs) -> tuple[float, float, float]:
    """Journeys of one day are not independent, so the interval rests on an effective count that the
    differences between days give (Korn and Graubard, 1998)."""
    share, count = float(is_met.mean()), float(len(is_met))
    surplus = np.bincount(np.unique(day, return_inverse=True)[1], is_met - share)
    if len(surplus) == 1:
        return share, 0.0, 1.0
    variance = (surplus**2).sum() / count**2 * len(surplus) / (len(surplus) - 1)
    effective = min(count, share * (1 - share) / variance) if variance > 0 else count
    effective *= (stdtrit(count - 1, 0.975) / stdtrit(len(surplus) - 1, 0.975)) ** 2
    met, missed = effective * share, effective * (1 - share)
    low = betaincinv(met, missed + 1, 0.025) if met else 0.0
    high = betaincinv(met + 1, missed, 0.975) if missed else 1.0
    return share, float(low), float(high)
