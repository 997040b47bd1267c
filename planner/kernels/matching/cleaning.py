"""Find the pings of a trace that no vehicle could have sent, and those that add nothing."""

from planner.arrays import Flags, Floats, Longs
from planner.kernels.matching.plane import apart_m, east_north, norm, squash_at
from planner.kernels.runtime.jit import helper, kernel

_MAX_ACCELERATION = 5.0  # m/s², which is hard braking
_SPIKE_NOISES = 8.0
_SPACING_NOISES = 3.0


@kernel
def find_spikes(
    points: Floats, seconds: Floats, first_ping: Longs, noise_m: Floats, max_speed: float, is_spike: Flags
) -> None:
    """Flag each ping that jumps away from its neighbours. `first_ping` parts the traces."""
    for trace in range(len(first_ping) - 1):
        first, last, slack_m = first_ping[trace], first_ping[trace + 1] - 1, _SPIKE_NOISES * noise_m[trace]
        for ping in range(first + 1, last):
            # A spike puts its neighbours out of line too, but each of those is near its other neighbour.
            jump_m = min(apart_m(points, ping - 1, ping), apart_m(points, ping, ping + 1))
            excess_m = max(
                min(_stray_m(points, seconds, ping), jump_m) - _possible_stray_m(seconds, ping),
                min(
                    _too_far_m(points, seconds, ping - 1, max_speed),
                    _too_far_m(points, seconds, ping, max_speed),
                ),
            )
            is_spike[ping] = excess_m > slack_m
        if last - first >= 3:
            for end, inward in ((first, 1), (last, -1)):
                near, far = end + inward, end + 2 * inward
                is_spike[end] = (
                    _stray_m(points, seconds, near) - _possible_stray_m(seconds, near) > slack_m
                    and _stray_m(points, seconds, far) - _possible_stray_m(seconds, far) <= slack_m
                    and not is_spike[near]
                )


@helper
def _stray_m(points: Floats, seconds: Floats, ping: int) -> float:
    """How far a ping is from a steady drive between its neighbours."""
    lon, lat = points[ping, 0], points[ping, 1]
    east1, north1 = east_north(points, ping - 1, lon, lat, squash_at(lat))
    east2, north2 = east_north(points, ping + 1, lon, lat, squash_at(lat))
    share = (seconds[ping] - seconds[ping - 1]) / (seconds[ping + 1] - seconds[ping - 1])
    return norm(east1 + share * (east2 - east1), north1 + share * (north2 - north1))


@helper
def _possible_stray_m(seconds: Floats, ping: int) -> float:
    return _MAX_ACCELERATION * (seconds[ping] - seconds[ping - 1]) * (seconds[ping + 1] - seconds[ping]) / 2


@helper
def _too_far_m(points: Floats, seconds: Floats, ping: int, max_speed: float) -> float:
    """By how much the next ping is out of reach."""
    return apart_m(points, ping, ping + 1) - max_speed * (seconds[ping + 1] - seconds[ping])


@kernel
def find_anchors(points: Floats, first_ping: Longs, noise_m: Floats, is_anchor: Flags) -> None:
    """Flag the ends of each run of pings, and each ping that has moved by more than noise since the last.

    The others say nothing new of the road, and their shared error would count many times over.
    """
    for run in range(len(first_ping) - 1):
        anchor, last = first_ping[run], first_ping[run + 1] - 1
        is_anchor[anchor] = is_anchor[last] = True
        for ping in range(anchor + 1, last):
            if apart_m(points, anchor, ping) >= _SPACING_NOISES * noise_m[run]:
                is_anchor[ping], anchor = True, ping
