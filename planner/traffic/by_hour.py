"""The usual mean and spread of edges' times in each hour of the week, without turns or today's traffic."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.traffic.model import TravelModel, distribution_means_s

_SAMPLED_S = np.arange(450, 3600, 900)  # into the hour


class Moments(NamedTuple):
    """By profile and hour. The shared variance is that between regimes, which no long drive evens out."""

    mean_s: Floats
    own_variance: Floats
    shared_variance: Floats


def hourly_moments(model: TravelModel, profiles: Ints | Longs, hours: Longs) -> Moments:
    """`hours` count from Monday 00:00."""
    table, schedules, chances = model.distributions, model.schedules, model.regime_probabilities
    squared = table._replace(
        seconds=table.seconds**2, moments=np.outer((table.moments[:, 1:] ** 2).sum(axis=1), np.ones(3))
    )
    tracks, week_s = schedules.track[profiles], (3600 * hours[:, None] + _SAMPLED_S).ravel()
    used, schedule = np.unique(schedules.track_schedule[tracks], return_inverse=True)
    periods = [
        first + np.searchsorted(schedules.period_start_s[first:last], week_s, "right") - 1
        for first, last in zip(schedules.first_period[used], schedules.first_period[used + 1], strict=True)
    ]
    slots = schedules.first_slot[tracks][..., None] + schedules.period_slot[np.array(periods)][schedule]
    distributions = schedules.slot_distribution[slots].reshape(*tracks.shape, len(hours), -1)
    means, squares = (distribution_means_s(own)[distributions].mean(axis=-1) for own in (table, squared))
    mean_s, own, shared = (chances @ values for values in (means, squares - means**2, means**2))
    return Moments(mean_s, np.maximum(own, 0), np.maximum(shared - mean_s**2, 0))
