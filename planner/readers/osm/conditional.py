"""How tags override one another, and the conditions in tags such as `no @ (Mo-Fr AND weight>7.5)`.

A more specific key overrides a less specific one. A key's `:conditional` form overrides the key
itself while its condition holds, and a later clause overrides an earlier one.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from opening_hours import validate

from planner.network.roads import Size
from planner.readers.osm.keys import Tags
from planner.readers.osm.quantities import parse_size

Sizes = tuple[tuple[str, float], ...]  # fields of `Size`, with their values

_MEASURES = {
    "height": "height_m", "width": "width_m", "length": "length_m", "weight": "weight_t",
    "weightrating": "weight_t", "gcweight": "weight_t",
}  # fmt: skip
VISITORS = frozenset({"destination", "delivery", "customers", "customer"})
# North and south of the equator. Winters are long, since a pass that closes then opens late in spring.
_SEASONS = {"winter": ("Nov-May", "May-Nov"), "summer": ("Jun-Oct", "Dec-Apr")}
_SEASON = re.compile(rf"\b(?:{'|'.join(_SEASONS)})\b", re.IGNORECASE | re.ASCII)
_MAX_HOURS_LENGTH = 256
_MAX_BANS = 8
_JUST_BELOW = 0.9999


class Ban(NamedTuple):
    what: str = "no"  # or `destination`, or the kind of a turn restriction
    over: Sizes = ()
    when: str | None = None
    unless: str | None = None

    def condition(self) -> dict[str, Any]:
        """As the fields of a `Condition`."""
        over = Size(**dict(sorted(self.over))) if self.over else None  # of two for one measure, the higher
        return {"over": over, "when": self.when, "unless": self.unless}


CLOSED, FOR_VISITORS = Ban(), Ban("destination")
Bans = tuple[Ban, ...]


class _Case(NamedTuple):
    hours: str | None = None
    over: Sizes = ()
    under: Sizes = ()
    is_for_visitors: bool = False
    is_vague: bool = False  # it has times that cannot be read, so it bans always and permits never


def bans_from(
    tags: Tags, keys: Iterable[str], read: Callable[[str], Bans | None], default: Bans = ()
) -> Bans:
    """What is in force under some keys, given from the least specific on.

    `read` gives the bans that a value stands for, or `None` if the value says nothing.
    """
    bans = default
    for key in keys:
        if key in tags and (own := read(tags[key])) is not None:
            bans = own
        if f"{key}:conditional" in tags:
            for value, case in _clauses(tags[f"{key}:conditional"]):
                if (own := read(value)) is not None:
                    bans = _overridden(bans, own, case)
    return bans


def with_months(tags: Mapping[str, Any], latitude: float) -> dict[str, Any]:
    """The tags with each season in a condition spelt out, as it falls at this latitude."""
    return {
        key: _SEASON.sub(lambda season: _SEASONS[season[0].casefold()][int(latitude < 0)], value)
        if str(key).endswith(":conditional") and isinstance(value, str)
        else value
        for key, value in tags.items()
    }


def read_hours(text: str) -> str | None:
    """The text in the opening_hours form, with common slips mended."""
    # A second rule without days would replace the first, where mappers mean to add to it.
    text = re.sub(r"(?<=\d) *; *(?=\d\d?:\d\d)", ",", text.strip())
    mended = re.sub(r"(?<![\d:])(\d\d?)-(\d\d?)h?$", r"\1:00-\2:00", re.sub(r" *- *", "-", text))
    readable = (hours for hours in (text, mended) if len(hours) <= _MAX_HOURS_LENGTH and validate(hours))
    return next((hours for hours in readable if not hours.startswith('"')), None)


def _overridden(bans: Bans, own: Bans, case: _Case) -> Bans:
    kept = [left for ban in bans for left in ((ban,) if CLOSED in own or ban in own else _lifted(ban, case))]
    added = [ban._replace(over=ban.over + case.over, when=case.hours) for ban in own]
    merged = tuple(dict.fromkeys(kept + added))
    return merged if len(merged) <= _MAX_BANS else tuple(dict.fromkeys(Ban(ban.what) for ban in merged))


def _lifted(ban: Ban, case: _Case) -> Iterator[Ban]:
    """What is left of a ban that does not hold in a case: one for each way of being outside the case."""
    if case.is_vague or case.over or (case.is_for_visitors and ban.what not in ("no", "destination")):
        yield ban  # no `Condition` can state the exception, and keeping the ban is the safe side
        return
    if case.hours:
        days = "Mo-Su " if re.match(r"\d\d?:", case.hours) else ""
        either = read_hours(f"{ban.unless}, {days}{case.hours}") if ban.unless else case.hours
        yield ban._replace(unless=either or ban.unless)
    yield from (ban._replace(over=(*ban.over, limit)) for limit in case.under)
    if case.is_for_visitors:
        yield ban._replace(what="destination")


def _clauses(text: str) -> Iterator[tuple[str, _Case]]:
    # A condition runs up to the last semicolon before the next value, since hours have semicolons too.
    value, *rest = text.split("@")
    for number, part in enumerate(rest, 1):
        condition, _, next_value = part.rpartition(";") if number < len(rest) else (part, "", "")
        if case := _case(condition):
            yield value.strip(), case
        value = next_value


def _case(condition: str) -> _Case | None:
    """`None` if it is about something that a query does not know, such as snow or a trailer."""
    case, times = _Case(), []
    for term in re.split(r"(?i)\band\b", re.sub("[()]", " ", condition)):
        term = term.strip(" ;")
        if match := re.fullmatch(r"(?:max)?([a-z_:]+) *([<>]=?)(.*)", term):
            measure = _MEASURES.get(match[1])
            if not measure or not (size := parse_size(match[3], measure)):
                return None
            limit = ((measure, size * _JUST_BELOW if match[2] in (">=", "<") else size),)
            is_over = match[2][0] == ">"
            case = (
                case._replace(over=case.over + limit) if is_over else case._replace(under=case.under + limit)
            )
        elif VISITORS & set(re.split(r"[;, ]+", term)):
            case = case._replace(is_for_visitors=True)
        elif read_hours(term) or re.search(r"\d", term) or _SEASON.search(term):
            times.append(term)
        else:
            return None
    hours = read_hours(" ".join(times)) if times else None
    return case._replace(hours=hours, is_vague=bool(times) and not hours)
