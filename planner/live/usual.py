"""What the weekly model expects of each edge, and how a reading compares with that."""

from datetime import timedelta

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Ragged, Records, Singles
from planner.distributions import Distributions, Kind
from planner.kernels.time.tables import PART, PmfCache
from planner.kernels.time.usual import add_mixtures
from planner.live.readings import COMPARED, LIVE_READING
from planner.traffic.clock import EPOCH, clock_from
from planner.traffic.model import TravelModel, distribution_means_s
from planner.units import DAY_S, WEEK_S

_ONE_CLOCK_S = 128 * DAY_S  # a clock knows the changes and holidays of about half a year
# Past these a reading is a fault of the feed, or a road that is shut, which is an incident.
_ABSURD_RATIO, _LONGEST_QUEUE_S = 10, 600
_TAIL_DEVIATIONS = 6.5
_NO_PMFS = PmfCache(
    np.empty((0, 2), np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0, np.int64), np.empty(0, PART)
)


class UsualTimes:
    def __init__(self, model: TravelModel, has_named_regimes: bool) -> None:
        table, schedules = model.distributions, model.schedules
        self._model = model
        self._moments = np.column_stack([distribution_means_s(table, power) for power in (1, 2)])
        slots = Ragged(
            np.r_[schedules.first_slot, len(schedules.slot_distribution)], schedules.slot_distribution
        )

        # An assumed or learned road has a distribution of its own in each derived regime.
        self.means_s: Floats = self._moments[:, 0].copy()
        tracks = schedules.track[(schedules.track != schedules.track[:, :1]).any(axis=1)]
        if len(tracks) and not has_named_regimes:
            by_regime = np.array([slots.take(own).values for own in tracks.T])
            self.means_s[by_regime] = model.regime_probabilities @ self.means_s[by_regime]

        longest_s = np.maximum.reduceat(_longest_s(table)[slots.values], slots.first[:-1])
        # By edge, the logarithm of the greatest factor that leaves its times within a week.
        room = np.log(np.maximum(WEEK_S / longest_s[schedules.track].max(axis=1), 1))
        self.room: Singles = room.astype(np.float32)[model.edge_profile]
        self.is_timetabled: Flags = np.isin(model.edge_profile, model.timetabled_profiles)

    def at(self, edges: Ints | Longs, times_s: Longs) -> tuple[Floats, Singles]:
        """The mean seconds for an entry at each time since 1970, and the coefficient of variation."""
        model, moments, era = self._model, np.empty((len(edges), 2)), times_s // _ONE_CLOCK_S
        for number in np.unique(era).tolist():
            rows, start_s = np.flatnonzero(era == number), number * _ONE_CLOCK_S
            clock = clock_from(EPOCH + timedelta(seconds=start_s), model.zone, model.holidays)
            profiles, own = model.edge_profile[edges[rows]], np.zeros((len(rows), 2))
            elapsed_s, traffic = times_s[rows] - start_s, model.traffic(_NO_PMFS, clock)
            add_mixtures(traffic, profiles, elapsed_s, model.regime_probabilities, self._moments, own)
            moments[rows] = own
        mean_s, square = moments.T
        variation = np.sqrt(np.maximum(square - mean_s**2, 0)) / np.maximum(mean_s, 1e-9)
        return mean_s, variation.astype(np.float32)

    def compared(self, readings: Records) -> Records:
        """The plausible readings, each with its excess. A ferry's says nothing of the next sailing."""
        usual_s, seconds = self.at(readings["edge"], readings["time_s"])[0], readings["seconds"]
        is_kept = (seconds <= _ABSURD_RATIO * usual_s + _LONGEST_QUEUE_S) & (usual_s > 0)
        is_kept &= (_ABSURD_RATIO * (seconds + 1) >= usual_s) & ~self.is_timetabled[readings["edge"]]
        rows = np.empty(np.count_nonzero(is_kept), COMPARED)
        rows[list(LIVE_READING.names or ())] = readings[is_kept]
        rows["excess"] = np.minimum(seconds[is_kept] / usual_s[is_kept], _ABSURD_RATIO) - 1
        return rows


def _longest_s(table: Distributions) -> Floats:
    """By distribution. A gamma's tail is taken for a lognormal's, which is longer."""
    least, mean, deviation = table.moments.T
    above = np.maximum(mean - least, 1e-6)
    sigma = np.sqrt(np.log1p((deviation / above) ** 2))
    is_continuous = (table.kind >= Kind.LOGNORMAL) & (table.kind <= Kind.ASSUMED)
    longest_s = np.where(is_continuous, least + above * np.exp(_TAIL_DEVIATIONS * sigma - sigma**2 / 2), 1.0)
    np.maximum.at(longest_s, np.repeat(np.arange(len(table.kind)), np.diff(table.first_point)), table.seconds)
    return longest_s
