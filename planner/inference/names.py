"""Number and look up the names of variables and states, with errors that show the choices."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from planner.errors import InvalidInputError

_NAMES_SHOWN = 12
Value = TypeVar("Value")


def numbered(names: Sequence[str], where: str) -> dict[str, int]:
    numbers = {name: number for number, name in enumerate(names)}
    if len(numbers) < len(names):
        raise InvalidInputError(f"{where}: {Counter(names).most_common(1)[0][0]!r} is listed twice")
    return numbers


def look_up(known: Mapping[str, Value], name: str, where: str, what: str = "variable") -> Value:
    if name not in known:
        raise InvalidInputError(f"{where}: no {what} is called {name!r:.80}; choose from {listed(known)}")
    return known[name]


def listed(names: Iterable[str]) -> str:
    shown = [f"{name!r:.40}" for name in names]
    hidden = len(shown) - _NAMES_SHOWN
    return ", ".join(shown[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
