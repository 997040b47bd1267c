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
    """Flag each ping that jumps away from its neighbours and back. `first_ping` parts the traces."""
    for trace in range(len(first_ping) - 1):
        before, end, slack_m = first_ping[trace], first_ping[trace + 1], _SPIKE_NOISES * noise_m[trace]
        for ping in range(before + 1, end - 1):
            excess_m = _excess_m(points, seconds, before, ping, ping + 1, max_speed)
            # A spike puts its neighbours out of line too, but by less.
            is_spike[ping] = excess_m > slack_m and (
                ping + 2 == end or excess_m >= _excess_m(points, seconds, ping, ping + 1, ping + 2, max_speed)
            )
            if not is_spike[ping]:
                before = ping


@helper
def _excess_m(points: Floats, seconds: Floats, before: int, ping: int, after: int, max_speed: float) -> float:
    """How much further a ping is from a steady drive between two others than a vehicle can stray."""
    lon, lat = points[ping, 0], points[ping, 1]
    squash, since_s, until_s = squash_at(lat), seconds[ping] - seconds[before], seconds[after] - seconds[ping]
    east1, north1 = east_north(points, before, lon, lat, squash)
    east2, north2 = east_north(points, after, lon, lat, squash)
    share = since_s / (since_s + until_s)
    stray_m = norm(east1 + share * (east2 - east1), north1 + share * (north2 - north1))
    too_far_m = min(norm(east1, north1) - max_speed * since_s, norm(east2, north2) - max_speed * until_s)
    return max(stray_m - _MAX_ACCELERATION * since_s * until_s / 2, too_far_m)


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
