"""The vehicle that a query is about, and the restrictions that bind it."""

from math import inf
from typing import Annotated, Literal

from pydantic import Field

from planner.fields import Number
from planner.network.roads import Condition, Size, VehicleKind

Avoidable = Literal["toll", "ferry", "motorway"]

# A lorry of unknown size is taken to be the largest that most of Europe allows.
_USUAL_SIZES = {
    "car": Size(height_m=2.0, width_m=1.9, length_m=4.8, weight_t=2.0),
    "truck": Size(height_m=4.0, width_m=2.55, length_m=16.5, weight_t=40.0),
}
_USUAL_TRUCK_KPH = 90.0


class Vehicle(Size):
    """What is left out is that of a large car, or of a lorry of 4 m, 2.55 m, 16.5 m, 40 t and 90 km/h."""

    kind: VehicleKind = "car"
    max_kph: Annotated[Number, Field(ge=5, le=2000)] | None = None

    @property
    def top_kph(self) -> float:
        return self.max_kph or (_USUAL_TRUCK_KPH if self.kind == "truck" else inf)

    def is_bound_by(self, condition: Condition) -> bool:
        """At some hours, at least."""
        given = {name: measure for name in Size.model_fields if (measure := getattr(self, name))}
        return condition.binds(self.kind, _USUAL_SIZES[self.kind].model_copy(update=given))


CAR = Vehicle()
