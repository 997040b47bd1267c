"""Number and look up the names of variables and states, with errors that show the choices."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from math import isfinite
from typing import TypeVar

import numpy as np

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError

_NAMES_SHOWN = 12
Value = TypeVar("Value")


def numbered(names: Sequence[str], where: str) -> dict[str, int]:
    numbers = {name: number for number, name in enumerate(names)}
    if len(numbers) < len(names):
        raise InvalidInputError(f"{where}: {Counter(names).most_common(1)[0][0]!r} is listed twice")
    return numbers


class States(dict[str, int]):
    """Each state's number. With `borders` between the states, a number stands for the one that holds it."""

    def __init__(self, names: Sequence[str], where: str, borders: Sequence[float] | None = None) -> None:
        super().__init__(numbered(names, f"{where}: states"))
        self.borders = list(borders or ())
        if borders and (len(borders) != len(names) - 1 or any(a >= b for a, b in pairwise(borders))):
            raise InvalidInputError(f"{where}: borders must rise, and be one fewer than the states")

    def __missing__(self, text: str) -> int:
        with suppress(ValueError):
            if self.borders and isfinite(number := float(text)):
                return bisect_right(self.borders, number)
        raise KeyError(text)

    def of_numbers(self, numbers: Floats) -> Longs:
        return np.searchsorted(self.borders, numbers, side="right")


def look_up(known: Mapping[str, Value], name: str, where: str, what: str = "variable") -> Value:
    try:
        return known[name]
    except KeyError:
        message = f"{where}: no {what} is called {name!r:.80}; choose from {listed(known)}"
        raise InvalidInputError(message) from None


def listed(names: Iterable[str]) -> str:
    shown = [f"{name!r:.40}" for name in names]
    hidden = len(shown) - _NAMES_SHOWN
    return ", ".join(shown[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
