"""Who may use a way, pass a node or make a turn, for cars and for lorries."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import get_args

from planner.network.roads import Condition, Restriction, VehicleKind
from planner.readers.osm.conditional import CLOSED, FOR_VISITORS, VISITORS, Ban, Bans, bans_from, read_hours
from planner.readers.osm.keys import FERRIES, ROADS, Tags, is_rule
from planner.readers.osm.quantities import parse_size

_KINDS: tuple[VehicleKind, ...] = get_args(VehicleKind)
_MODES = {"car": ("vehicle", "motor_vehicle", "motorcar"), "truck": ("vehicle", "motor_vehicle", "hgv")}
# What bars cars or vans bars lorries too, unless `hgv` says otherwise. What admits them admits no lorry.
_LIGHTER_MODES = ("motorcar", "goods")
_OPEN = {"yes", "permissive", "designated", "official", "public", *_MODES["car"]}
_LIMITS = {
    "maxheight": "height_m", "maxheight:physical": "height_m", "maxwidth": "width_m",
    "maxwidth:physical": "width_m", "width": "width_m", "est_width": "width_m",
    "maxlength": "length_m", "maxweight": "weight_t",
    "maxweightrating": "weight_t", "maxgcweight": "weight_t",
}  # fmt: skip
_HEAVIEST_AXLE_T = 11.5
_VISITORS_SERVICES = {
    "parking_aisle",
    "parking",
    "driveway",
    "drive-through",
    "drive_through",
    "fuel",
    "slipway",
}
_CLOSED_SERVICES = {"emergency_access", "bus", "busway", "busbay"}
_OPEN_BARRIERS = {
    "arch", "border_control", "bump_gate", "cattle_grid", "checkpoint", "chicane", "entrance", "gate",
    "hampshire_gate", "height_restrictor", "lift_gate", "no", "sally_port", "sliding_beam", "sliding_gate",
    "swing_gate", "toll_booth",
}  # fmt: skip
_MAX_RESTRICTIONS = 24  # of the 32 that a road may have; a gate on it may add some

Restrictions = tuple[Restriction, ...]


def way_restrictions(tags: Tags, direction: str) -> Restrictions | None:
    """Those going `forward` or `backward`, or `None` if no car or lorry may ever go that way."""
    return _way_restrictions(frozenset(item for item in tags.items() if is_rule(item[0])), direction)


def node_restrictions(tags: Tags) -> Restrictions:
    barrier = tags.get("barrier", "no")
    is_open = barrier in _OPEN_BARRIERS or tags.get("bollard") == "rising"
    is_open |= barrier == "kerb" and (tags.get("kerb") != "raised" or tags.get("highway") == "crossing")
    is_open |= barrier == "fence" and tags.get("sensory") in ("audible", "audio")  # it holds only livestock
    tags = {
        key: value for key, value in tags.items() if key not in ("width", "est_width")
    }  # a crossing's, as a rule

    def bans(kind: VehicleKind) -> Iterator[Ban]:
        yield from _access(tags, kind, None, () if is_open else (CLOSED,))
        yield from _limits(tags, kind, None)
        yield from bans_from(tags, ["locked"], lambda value: (CLOSED,) if value == "yes" else ())
        if barrier != "no":
            yield from _closing_hours(tags)
        if kind == "truck" and barrier == "height_restrictor" and "maxheight" not in tags:
            yield CLOSED

    return _restrictions(bans)


def turn_rules(tags: Tags) -> list[tuple[str, Condition]]:
    """A relation's rules, each a value such as `no_left_turn` or `only_straight_on` and whom it binds."""
    _, _, only_mode = tags.get("type", "").partition(":")
    excepted = set(re.split(r"[;, ]+", tags.get("except", "")))
    days = "-".join(tags[key][:2].title() for key in ("day_on", "day_off") if key in tags)
    starts, ends = (re.split("; *", tags.get(key, "")) for key in ("hour_on", "hour_off"))
    clock = ",".join(f"{start}-{end}" for start, end in zip(starts, ends, strict=False) if start and end)
    hours = read_hours(f"{days} {clock}") if days or clock else None

    def read(value: str) -> Bans:
        is_rule = value.startswith(("no_", "only_")) and not value.endswith("_on_red")
        return (Ban(value, when=hours),) if is_rule else ()

    def bans(kind: VehicleKind) -> Iterator[Ban]:
        if not excepted & set(_MODES[kind]) and only_mode in ("", "motorcar", *_MODES[kind]):
            yield from bans_from(tags, _keys("restriction", kind, None), read)
            if kind == "truck" and "restriction:hgv" not in tags:
                yield from bans_from(tags, ["restriction:motorcar"], read)

    return [(ban.what, Condition(vehicles=kinds, **ban.condition())) for ban, kinds in _by_ban(bans).items()]


@lru_cache(maxsize=16_384)
def _way_restrictions(items: frozenset[tuple[str, str]], direction: str) -> Restrictions | None:
    tags = dict(items)
    if "yes" in (tags.get("area"), tags.get("impassable")):
        return None
    if "impassable" in (tags.get("smoothness"), tags.get("status")):
        return None
    highway, is_ferry = tags.get("highway"), tags.get("route") in FERRIES
    if is_ferry:
        is_open = "ferry" in tags or tags.get("hgv") == "yes" or not tags.keys() & {"foot", "bicycle"}
        is_open |= tags["route"] == "shuttle_train"
    else:
        is_open = highway in ROADS and tags.get("service") not in _CLOSED_SERVICES
    if not is_open and highway != "track" and _read_access(tags.get("access", "no")) != (CLOSED,):
        del tags["access"]  # it speaks of those whom the way is meant for
    is_one_way = highway == "motorway" or tags.get("junction") in ("roundabout", "circular")
    against = (CLOSED,) if is_one_way and direction == "backward" else ()

    def bans(kind: VehicleKind) -> Iterator[Ban]:
        yield from _access(tags, kind, direction, () if is_open else (CLOSED,))
        yield from bans_from(tags, _keys("oneway", kind, None), partial(_read_oneway, direction), against)
        yield from _limits(tags, kind, direction)
        yield from _pool_lanes(tags, direction)
        if is_ferry:
            yield from _closing_hours(tags)
        if tags.get("service") in _VISITORS_SERVICES:
            yield FOR_VISITORS

    restrictions = _restrictions(bans)
    return None if Restriction() in restrictions else restrictions


def _restrictions(bans_of: Callable[[VehicleKind], Iterator[Ban]]) -> Restrictions:
    found = _by_ban(bans_of)
    if len(found) > _MAX_RESTRICTIONS:
        return (Restriction(),)
    return tuple(
        Restriction.model_validate({"access": ban.what, "vehicles": kinds} | ban.condition())
        for ban, kinds in found.items()
    )


def _by_ban(bans_of: Callable[[VehicleKind], Iterator[Ban]]) -> Mapping[Ban, tuple[VehicleKind] | None]:
    """Each ban, with the one kind of vehicle that it binds, or `None` if it binds both."""
    found: dict[Ban, tuple[VehicleKind] | None] = {}
    for kind in _KINDS:
        bans = dict.fromkeys(bans_of(kind))
        for ban in [CLOSED] if CLOSED in bans else bans:
            found[ban] = None if ban in found else (kind,)
    return found


def _keys(base: str, kind: VehicleKind, direction: str | None) -> list[str]:
    keys = [base]
    for mode in _MODES[kind]:
        keys += [f"{base}:{mode}", mode] if base == "access" else [f"{base}:{mode}"]
    return _directed(keys, direction)


def _directed(keys: list[str], direction: str | None) -> list[str]:
    return [form for key in keys for form in (key, f"{key}:{direction}")] if direction else keys


def _access(tags: Tags, kind: VehicleKind, direction: str | None, default: Bans) -> Iterator[Ban]:
    yield from bans_from(tags, _keys("access", kind, direction), _read_access, default)
    if kind == "truck" and not tags.keys() & _directed(["hgv"], direction):
        for mode in _LIGHTER_MODES:
            yield from bans_from(tags, _directed([mode], direction), _read_access)


def _read_access(text: str) -> Bans | None:
    values = set(text.replace(" ", "").split(";"))
    if values <= {"unknown", ""}:
        return None
    if values & _OPEN:
        return ()
    return (FOR_VISITORS,) if values & {*VISITORS, "discouraged"} else (CLOSED,)


def _read_oneway(direction: str, value: str) -> Bans | None:
    if value in ("no", "false", "0"):
        return ()
    if value == "reversible":
        return (CLOSED,)
    allowed = (
        "forward" if value in ("yes", "true", "1") else "backward" if value in ("-1", "reverse") else None
    )
    return None if allowed is None else () if allowed == direction else (CLOSED,)


def _limits(tags: Tags, kind: VehicleKind, direction: str | None) -> Iterator[Ban]:
    present = {key.partition(":")[0] for key in tags}
    for key, measure in _LIMITS.items():
        if key.partition(":")[0] in present:
            yield from bans_from(tags, _keys(key, kind, direction), partial(_read_limit, measure))
    # A query gives no axle load. A lorry is taken to put half its weight on one axle, up to the usual most.
    if (axle_t := parse_size(tags.get("maxaxleload", ""), "weight_t")) and axle_t < _HEAVIEST_AXLE_T:
        yield Ban(over=(("weight_t", 2 * axle_t),))


def _read_limit(measure: str, text: str) -> Bans | None:
    if text in ("none", "no", "default", "unsigned"):
        return ()
    size = parse_size(text, measure)
    return (Ban(over=((measure, size),)),) if size else None


def _pool_lanes(tags: Tags, direction: str) -> Bans:
    """A query does not count passengers, so a road that is all for car pools is closed."""
    keys = _directed(["hov", "hov:lanes"], direction)
    return bans_from(tags, keys, lambda text: (CLOSED,) if set(text.split("|")) == {"designated"} else ())


def _closing_hours(tags: Tags) -> Bans:
    hours = read_hours(tags.get("opening_hours", "24/7"))
    return (Ban(unless=hours),) if hours and hours != "24/7" else ()
