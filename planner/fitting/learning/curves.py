"""The curves through the week, and through a public holiday, of which a change in travel times is made up."""

from collections.abc import Sequence

import numpy as np

from planner.arrays import Flags, Floats
from planner.network.learned import DAY_SLOTS, SLOT_S, SLOTS, WEEK_SLOTS

_DAY_BEGINS_H = 4  # the small hours belong to the evening before
# A holiday has every effect that a Sunday has, and some of its own.
_IS_HOLIDAY = np.arange(SLOTS) >= WEEK_SLOTS
_HOURS = (np.arange(SLOTS) - DAY_SLOTS * _IS_HOLIDAY + 0.5) * SLOT_S / 3600 - _DAY_BEGINS_H
_DAY, _HOUR = (_HOURS // 24 % 7).astype(np.int64), _HOURS % 24 + _DAY_BEGINS_H
# Friday's night is a weekend's, and Sunday's is a workday's.
_IS_WEEKEND = np.where(_HOUR < 21, _DAY >= 5, (_DAY == 4) | (_DAY == 5))
_WORKDAY_KNOTS_H, _WEEKEND_KNOTS_H = (4, 8.25, 11, 14.5, 17.5, 21), (4, 10, 15, 22)


def _hats(knots_h: Sequence[float] | Floats, when: Flags) -> Floats:
    """For each knot, a curve that is 1 there and falls to 0 at its neighbours."""
    return np.array([np.interp(_HOUR, knots_h, hat, period=24) * when for hat in np.eye(len(knots_h))])


def _centred(curves: Floats) -> Floats:
    return np.asarray(curves - curves[:, :WEEK_SLOTS].mean(axis=1, keepdims=True))


_DAYTIME = np.interp(_HOUR, (5, 8, 19, 24), (0, 1, 1, 0))
_BROAD = np.array([_DAYTIME, _DAYTIME * ~_IS_WEEKEND, _DAYTIME * _IS_HOLIDAY])
_PARTS = np.r_[_hats(_WORKDAY_KNOTS_H, ~_IS_WEEKEND), _hats(_WEEKEND_KNOTS_H, _IS_WEEKEND)]

# A group of roads changes by the hour, alike on all workdays and alike on both days of the weekend.
HOUR_OF_SLOT = 24 * np.where(_IS_HOLIDAY, 2, _IS_WEEKEND) + _HOUR.astype(np.int64) % 24
HOURS = 72
_BY_HOUR = np.eye(HOURS)[HOUR_OF_SLOT] / np.bincount(HOUR_OF_SLOT)
GROUP_CURVES = _centred(np.r_[_BROAD, _PARTS]) @ _BY_HOUR

# The whole network changes by the half-hour, and each day may differ. These are scaled by their deviations.
NETWORK_CURVES = np.r_[
    0.5 * np.ones((1, SLOTS)),
    0.1 * _centred(_BROAD),
    0.06 * _centred(_PARTS),
    *(0.03 * _hats(np.arange(24.0), is_kind) for is_kind in (~_IS_WEEKEND, _IS_WEEKEND)),
    *(0.03 * _hats(np.arange(1.0, 24, 3), np.equal(day, _DAY)) for day in range(7)),
    0.1 * _hats(np.arange(1.0, 24, 3), _IS_HOLIDAY),
]
