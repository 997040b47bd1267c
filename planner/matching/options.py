"""What a user may say of a vehicle and its receiver."""

from typing import Annotated

from pydantic import Field

from planner.fields import Document

MAX_NOISE_M = 100.0


class MatchOptions(Document):
    stop_s: Annotated[float, Field(ge=10)] = Field(
        180.0, description="Standing for this long ends a trip. Anything shorter is a queue."
    )
    noise_m: Annotated[float, Field(ge=1, le=MAX_NOISE_M)] | None = Field(
        None, description="The deviation of the GPS error. Default: estimated for each trace."
    )
    max_kph: Annotated[float, Field(ge=1, le=10_000)] = Field(
        250.0, description="No road joins two pings if it would take a higher speed."
    )
