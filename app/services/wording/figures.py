"""Figures in words. Times are rounded up and chances down, to the safe side."""

from math import ceil, floor

from planner.units import DAY_S


def word_distance(metres: float) -> str:
    return f"{metres / 1000:.1f} km" if metres >= 950 else f"{metres:.0f} m"


def word_duration(seconds: float) -> str:
    whole = ceil(seconds - 1e-6)
    minutes, rest = divmod(whole, 60) if whole < 600 else (ceil(whole / 60), 0)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def word_certainty(confidence: float) -> str:
    return f"{100 * confidence:.8g}%"


def word_chance(probability: float) -> str:
    return f"{floor(1000 * probability + 1e-6) / 10:g}%"


def word_age(seconds: float) -> str:
    return f"{seconds // DAY_S:,.0f} days" if seconds >= 2 * DAY_S else word_duration(seconds)
