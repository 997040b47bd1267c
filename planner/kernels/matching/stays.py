"""Find where a vehicle stayed in one place, and tell that from creeping along in a queue."""

import math

from planner.arrays import Floats, Longs
from planner.kernels.matching.plane import apart_m, east_north, norm, squash_at
from planner.kernels.runtime.jit import helper, kernel

_MAX_UNSEEN_S = 30.0  # of a stay, before its first ping and again after its last
_STRAY_RADII = 4.0
_MAX_STRAY_S = 10.0
_DRIVING_SPEED, _SPEED_SPAN_S = 1.5, 5.0  # m/s, and the least time that it is measured over
_DRIVING_NOISES = 3.0
_CREEP_RADII = 0.8
_CREEP_SCATTERS = 3.0


@kernel
def find_stays(
    points: Floats,
    seconds: Floats,
    first_ping: Longs,
    noise_m: Floats,
    radius_m: Floats,
    least_s: float,
    longest_queue_s: float,
    stays: Longs,
) -> int:
    """Write the first and last ping of each stay to a row of `stays`, and return their number.

    A stay lasts `least_s` within the trace's radius of its centre. Steady progress across that circle is a
    queue instead, unless it takes `longest_queue_s`.
    """
    count = 0
    for trace in range(len(first_ping) - 1):
        begin, end, radius = first_ping[trace], first_ping[trace + 1], radius_m[trace]
        first = begin
        while first < end - 1:
            last = _last_within(points, seconds, first, end, radius)
            if last > first and seconds[last] - seconds[first] + 2 * _MAX_UNSEEN_S >= least_s:
                arrived = _at_rest(points, seconds, first, last, noise_m[trace])
                left = _at_rest(points, seconds, last, arrived, noise_m[trace])
                # It began at some time between two pings, and so did it end.
                before, after = max(arrived - 1, begin), min(left + 1, end - 1)
                before_s, after_s = seconds[arrived] - seconds[before], seconds[after] - seconds[left]
                unseen_s = min(before_s / 2, _MAX_UNSEEN_S) + min(after_s / 2, _MAX_UNSEEN_S)
                duration_s = seconds[left] - seconds[arrived] + unseen_s
                # With sparse pings, a queue shows only in those that are just outside the circle.
                before = before if apart_m(points, before, arrived) < 2 * radius else arrived
                after = after if apart_m(points, left, after) < 2 * radius else left
                if (left > arrived and duration_s >= least_s) and (
                    duration_s >= longest_queue_s or not _creeps(points, seconds, before, after, radius)
                ):
                    stays[count, 0], stays[count, 1] = arrived, left
                    count, first = count + 1, last + 1
                    continue
            first += 1 + (last - first) // 16  # one at a time, dense pings would take quadratic time
    return count


@helper
def _last_within(points: Floats, seconds: Floats, first: int, end: int, radius_m: float) -> int:
    """The last ping before they leave the circle round their centre. A brief, short stray is noise."""
    lon, lat = points[first, 0], points[first, 1]
    squash, last, count, centre_east, centre_north = squash_at(lat), first, 1, 0.0, 0.0
    for ping in range(first + 1, end):
        east, north = east_north(points, ping, lon, lat, squash)
        distance_m = norm(east - centre_east, north - centre_north)
        if distance_m <= radius_m:
            last, count = ping, count + 1
            centre_east += (east - centre_east) / count
            centre_north += (north - centre_north) / count
        elif distance_m > _STRAY_RADII * radius_m or (
            ping > last + 1 and seconds[ping] - seconds[last] > _MAX_STRAY_S
        ):
            break
    return last


@helper
def _at_rest(points: Floats, seconds: Floats, outer: int, other_end: int, noise_m: float) -> int:
    """The first ping, going inward from one end of a stay, at which the vehicle is no longer driving."""
    step = 1 if other_end > outer else -1
    while outer != other_end:
        inner = outer + step
        while inner != other_end and abs(seconds[inner] - seconds[outer]) < _SPEED_SPAN_S:
            inner += step
        driven_m = max(_DRIVING_SPEED * abs(seconds[inner] - seconds[outer]), _DRIVING_NOISES * noise_m)
        if apart_m(points, outer, inner) < driven_m:
            break
        outer += step
    return outer


@helper
def _creeps(points: Floats, seconds: Floats, first: int, last: int, radius_m: float) -> bool:
    """Whether a line fitted to position against time goes far, and much further than the pings scatter."""
    lon, lat = points[first, 0], points[first, 1]
    squash, count, span_s = squash_at(lat), last - first + 1, seconds[last] - seconds[first]
    sum_t = sum_tt = sum_e = sum_n = sum_te = sum_tn = sum_squares = 0.0
    for ping in range(first, last + 1):
        east, north = east_north(points, ping, lon, lat, squash)
        t = (seconds[ping] - seconds[first]) / span_s
        sum_t, sum_tt, sum_squares = sum_t + t, sum_tt + t * t, sum_squares + east * east + north * north
        sum_e, sum_n, sum_te, sum_tn = sum_e + east, sum_n + north, sum_te + t * east, sum_tn + t * north
    spread_t = sum_tt - sum_t * sum_t / count
    progress_m = norm(sum_te - sum_t * sum_e / count, sum_tn - sum_t * sum_n / count) / spread_t
    unexplained = sum_squares - (sum_e * sum_e + sum_n * sum_n) / count - progress_m * progress_m * spread_t
    scatter_m = math.sqrt(max(unexplained, 0.0) / count)
    return progress_m > max(_CREEP_RADII * radius_m, _CREEP_SCATTERS * scatter_m)
