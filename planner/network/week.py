"""Clock times, and how an edge's periods lie round the week."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, get_args

from planner.units import DAY_S

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
DAILY = 0  # in place of a set of days


def parse_clock(text: str) -> int:
    """Seconds after midnight of `HH:MM` or `HH:MM:SS`."""
    return sum(int(part) * unit for part, unit in zip(text.split(":"), (3600, 60, 1), strict=False))


def format_clock(seconds: int) -> str:
    text = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return text.removesuffix(":00")


def day_bits(days: Iterable[Day]) -> int:
    return sum({1 << DAYS.index(day) for day in days})


def day_names(bits: int) -> list[Day]:
    return [day for number, day in enumerate(DAYS) if bits >> number & 1]


@lru_cache(maxsize=4096)
def lay_out(periods: tuple[tuple[int, int], ...]) -> list[tuple[int, int]]:
    """Each start in the week, in seconds from Monday, with its number among `periods`.

    A period is a start in the day and its day bits. Raises `ValueError` if two compete for a start.
    """
    daily: dict[int, int] = {}
    dated: dict[int, int] = {}
    for number, (start_s, bits) in enumerate(periods):
        starts = daily if bits == DAILY else dated
        for day, name in enumerate(DAYS):
            week_s = day * DAY_S + start_s
            if (bits == DAILY or bits >> day & 1) and starts.setdefault(week_s, number) != number:
                raise ValueError(f"two periods start at {format_clock(start_s)} on {name}; keep one")
    return sorted((daily | dated).items())
