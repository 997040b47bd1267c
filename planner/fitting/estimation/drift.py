"""How traffic moves from week to week, and so how far the weeks ahead may lie from the fitted ones.

An edge's own movement, as from roadworks, mostly cancels along a route. That of the whole network does not.
"""

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.fitting.dates import week
from planner.fitting.fading import HALF_LIFE_DAYS
from planner.units import DAY_S

_HALF_LIVES_DAYS = (HALF_LIFE_DAYS, 45, 15)
_GAIN_FOR_A_HALF_LIFE = 0.15
_WEEKS_COMPARED = 26
_WEEK_ROWS = 20
_WEEKS_AHEAD = 4
_LAGS_WEEKS = np.arange(1, 7)
_LEAST_LAGS = 3
_LEAST_WEEKS = 3
_MAX_SHARED_VARIANCE = 0.5


def weekly_levels(chunk: Records, excess: Floats, count: Longs, today: int) -> Floats:
    """A row for each well-observed edge and a column for each recent week; NaN where readings are few."""
    age = week(np.array(today)) - week(chunk["clock_s"] // DAY_S)
    is_busy = count >= 2 * _WEEK_ROWS
    used = is_busy[chunk["edge"]] & (age >= 0) & (age < _WEEKS_COMPARED)
    cell = ((np.cumsum(is_busy) - 1)[chunk["edge"]] * _WEEKS_COMPARED + _WEEKS_COMPARED - 1 - age)[used]
    rows, sums = (
        np.bincount(cell, values, is_busy.sum() * _WEEKS_COMPARED) for values in (None, excess[used])
    )
    return (sums / np.where(rows >= _WEEK_ROWS, rows, np.nan)).reshape(-1, _WEEKS_COMPARED)


def _mean_square(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.mean(known**2)) if len(known) else 0.0


def half_life_days(levels: Floats) -> int:
    """A shorter memory must foretell the week after next clearly better."""
    apart = np.arange(_WEEKS_COMPARED) - np.arange(_WEEKS_COMPARED)[:, None]

    def error(half_life: int) -> float:
        weights = np.where(apart >= 2, 0.5 ** (7 * apart / half_life), 0.0)
        total = ~np.isnan(levels) @ weights
        foretold = np.nan_to_num(levels) @ weights / np.where(total > 0, total, np.nan)
        handicap = (1 + _GAIN_FOR_A_HALF_LIFE) ** _HALF_LIVES_DAYS.index(half_life)
        return _mean_square(levels - foretold) * handicap

    return min(_HALF_LIVES_DAYS, key=error)


def edge_drift(levels: Floats) -> float:
    """The deviation of an edge's level some weeks ahead.

    Noise parts any two weeks alike. Drift parts them further the longer the time between them.
    """
    changes = [levels[:, lag:] - levels[:, :-lag] for lag in _LAGS_WEEKS]
    pairs = np.array([np.count_nonzero(~np.isnan(change)) for change in changes])
    if np.count_nonzero(pairs) < _LEAST_LAGS:
        return 0.0
    per_week = np.polyfit(_LAGS_WEEKS, list(map(_mean_square, changes)), 1, w=np.sqrt(pairs))[0]
    return float(np.sqrt(max(per_week, 0.0) * _WEEKS_AHEAD))


def shared_variance(scores: Floats, day: Longs) -> float:
    """The variance that other days add to all journeys alike, as a share of that of their `scores`.

    The level of a few days is itself uncertain, and so is their spread: as in Student's t, each adds the
    variance between days over their number. Where weeks differ by more than their days explain, traffic
    drifts, and the weeks ahead are taken to stray as far again.
    """
    (of_days, days), (of_weeks, weeks) = _between(scores, day), _between(scores, week(day))
    drift = max(of_weeks - of_days * weeks / days, 0.0) if weeks >= _LEAST_WEEKS else 0.0
    return min(2 * of_days / days + drift, _MAX_SHARED_VARIANCE)


def _between(scores: Floats, label: Longs) -> tuple[float, int]:
    """The variance between groups, less what chance would give, and the number of groups."""
    _, group, sizes = np.unique(label, return_inverse=True, return_counts=True)
    squares = sizes @ (np.bincount(group, scores) / sizes - scores.mean()) ** 2
    return max(squares / max(len(sizes) - 1, 1) - scores.var(), 0.0) / sizes.mean(), len(sizes)
