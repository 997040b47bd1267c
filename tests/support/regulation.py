"""LOTTR and TTTR read straight from 23 CFR 490.511(b) and 490.611(a), in exact arithmetic."""

from collections import defaultdict
from fractions import Fraction
from math import ceil, floor

WEEKDAYS, WEEKEND = range(5), (5, 6)
LOTTR_PERIODS = {
    "am_peak": (WEEKDAYS, range(6, 10)),
    "midday": (WEEKDAYS, range(10, 16)),
    "pm_peak": (WEEKDAYS, range(16, 20)),
    "weekend": (WEEKEND, range(6, 20)),
}
TTTR_PERIODS = LOTTR_PERIODS | {"overnight": (range(7), (20, 21, 22, 23, 0, 1, 2, 3, 4, 5))}


def nearest(value):
    return floor(value + Fraction(1, 2))


def percentile(values, percent):
    return sorted(values)[ceil(Fraction(percent, 100) * len(values)) - 1]


def metrics(readings):
    """From rows of a segment, a local datetime and seconds as decimal text: each one's ratios by period."""
    quarters, averages = defaultdict(list), defaultdict(list)
    for segment, time, seconds in readings:
        quarters[segment, time.date(), time.hour, time.minute // 15].append(Fraction(seconds))
    for (segment, day, hour, _), times in quarters.items():
        averages[segment].append((day.weekday(), hour, nearest(sum(times) / len(times))))
    return {
        segment: {"lottr": _ratios(own, LOTTR_PERIODS, 80), "tttr": _ratios(own, TTTR_PERIODS, 95)}
        for segment, own in averages.items()
    }


def _ratios(averages, periods, percent):
    ratios = {}
    for name, (days, hours) in periods.items():
        if times := [seconds for day, hour, seconds in averages if day in days and hour in hours]:
            ratios[name] = nearest(100 * Fraction(percentile(times, percent), percentile(times, 50))) / 100
    return ratios
