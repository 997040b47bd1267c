"""Clock times, and how an edge's periods lie round the week and through a public holiday."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, get_args

from planner.units import DAY_S

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun", "holiday"]
DAYS: tuple[Day, ...] = get_args(Day)
SUNDAY, HOLIDAY = DAYS.index("sun"), DAYS.index("holiday")
DAILY = 0  # in place of a set of days

Layout = tuple[tuple[int, int], ...]  # starts in order, each with the number of what holds from then on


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
def lay_out(periods: tuple[tuple[int, int], ...]) -> Layout:
    """Each start in the week, in seconds from Monday, with its number among `periods`.

    A period is a start in the day and its day bits. Raises `ValueError` if two compete for a start.
    """
    week = tuple((day * DAY_S + s, number) for day in range(7) for s, number in _starts_on(day, periods))
    if not week:
        raise ValueError("its periods are all for holidays; add one for other days")
    return week


@lru_cache(maxsize=4096)
def lay_out_holiday(periods: tuple[tuple[int, int], ...]) -> Layout:
    """The same for a holiday, in seconds from midnight. Unless a period names it, it is like a Sunday."""
    if not any(bits >> HOLIDAY & 1 for _, bits in periods):
        return sunday_of(lay_out(periods))
    starts = _starts_on(HOLIDAY, periods)
    return ((0, starts[-1][1]), *starts) if starts[0][0] else starts


def sunday_of(week: Layout) -> Layout:
    """In seconds from its midnight."""
    midnight_s = SUNDAY * DAY_S
    begun = [number for start_s, number in week if start_s <= midnight_s] or [week[-1][1]]
    return (0, begun[-1]), *((s - midnight_s, number) for s, number in week if s > midnight_s)


def _starts_on(day: int, periods: tuple[tuple[int, int], ...]) -> Layout:
    daily: dict[int, int] = {}
    dated: dict[int, int] = {}
    for number, (start_s, bits) in enumerate(periods):
        starts = daily if bits == DAILY else dated
        if (bits == DAILY or bits >> day & 1) and starts.setdefault(start_s, number) != number:
            raise ValueError(f"two periods start at {format_clock(start_s)} on {DAYS[day]}; keep one")
    return tuple(sorted((daily | dated).items()))
