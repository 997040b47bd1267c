"""What a map says of a road besides its shape and its times: its kind, its signs, and who may use it when.

A network keeps all of this, and a query's vehicle is applied to it afterwards.
"""

from typing import Annotated, Literal

from opening_hours import validate
from pydantic import AfterValidator, Field, StrictBool

from planner.fields import Document, Number, Text
from planner.network.zones import check_zone

VehicleKind = Literal["car", "truck"]
_Measure = Annotated[Number, Field(gt=0, le=1000)]


def _check_hours(text: str) -> str:
    if not validate(text):
        raise ValueError(f"{text!r:.80} is not in the opening_hours form, such as 'Mo-Fr 07:00-09:00'")
    return text


Hours = Annotated[Text, AfterValidator(_check_hours)]


class Size(Document):
    height_m: _Measure | None = None
    width_m: _Measure | None = None
    length_m: _Measure | None = None
    weight_t: _Measure | None = None


class Condition(Document):
    """Whom a restriction binds, and when. All that is given must hold. By default: everyone, always."""

    vehicles: Annotated[tuple[VehicleKind, ...], Field(min_length=1, max_length=2)] | None = None
    over: Size | None = Field(None, description="The vehicle exceeds each of these.")
    when: Hours | None = Field(None, description="Local times, in OpenStreetMap's opening_hours form.")
    unless: Hours | None = Field(None, description="It is lifted at these times.")

    def binds(self, kind: VehicleKind, size: Size) -> bool:
        """At some hours, at least. `size` gives every measure."""
        limits = ((name, limit) for name, limit in self.over or () if limit is not None)
        is_of_kind = not self.vehicles or kind in self.vehicles
        return is_of_kind and all(getattr(size, name) > limit for name, limit in limits)


class Restriction(Condition):
    access: Literal["no", "destination"] = Field(
        "no", description="With `destination`, the road serves only to reach an end or a stop."
    )


class Road(Document):
    highway: Text | None = Field(None, description="OpenStreetMap's kind of road, such as `primary_link`.")
    ref: Text | None = Field(None, description="Its road number.")
    signpost: Text | None = Field(None, description="Where the signs at its start say that it leads.")
    exit_ref: Text | None = Field(None, description="The number of the motorway exit at its start.")
    roundabout: StrictBool = False
    toll: StrictBool = False
    ferry: StrictBool = False
    truck_kph: Annotated[Number, Field(ge=1, le=2000)] | None = Field(
        None, description="A limit for lorries."
    )
    timezone: Annotated[Text, AfterValidator(check_zone)] | None = Field(
        None, description="That of its NPMRDS readings, if not the network's."
    )
    restrictions: Annotated[tuple[Restriction, ...], Field(max_length=32)] = Field(
        (), description="The strictest one that binds a vehicle applies."
    )


PLAIN_ROAD = Road()
