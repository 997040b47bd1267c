"""A network's roads, packed for drawing, and one road's week."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from planner.fields import Document
from planner.network.observed import HOURS
from planner.routing.results import LineString

Measure = Literal["speed_kph", "variation", "observations"]


class RoadsQuery(Document):
    tile: Annotated[str, Field(pattern=r"^\d{1,2}/\d{1,7}/\d{1,7}$")] | None = Field(
        None,
        description="`z/x/y` of a Web Mercator tile. Its lines are true to a pixel of 1024, and minor roads "
        "are left out at the zooms at which they are too many. Default: the whole network.",
    )
    measure: Measure | None = Field(
        None,
        description="Adds `values`. `variation` is the deviation of the time over its mean, for at least "
        "1 km of such road.",
    )
    hour: int = Field(32, ge=0, lt=HOURS, description="Of the measure, from Monday 00:00 on the local clock.")

    @property
    def zoom_x_y(self) -> list[int]:
        return [int(part) for part in self.tile.split("/")] if self.tile else []

    @model_validator(mode="after")
    def _check_tile(self) -> Self:
        if self.tile and (self.zoom_x_y[0] > 20 or max(self.zoom_x_y[1:]) >= 2 ** self.zoom_x_y[0]):
            raise ValueError("tile: z may be 20 at most, and x and y must be below 2 to the power of z")
        return self


class Roads(BaseModel):
    units_per_degree: int
    area: list[float] | None = Field(description="West, south, east and north of most of the network.")
    classes: list[int] = Field(description="For each road: 0 motorway, 1 arterial, 2 collector, 3 local.")
    sizes: list[int] = Field(description="For each road, its number of points.")
    names: list[str] = Field(description="For each road; empty where unknown.")
    moves: list[int] = Field(description="East and north from each point to the next, from (0, 0) on.")
    values: list[float | None] | None = Field(
        None, description="For each road, that of its worse direction. Observations are summed."
    )


class MapPoint(Document):
    lon: Annotated[float, Field(ge=-180, le=180)]
    lat: Annotated[float, Field(ge=-90, le=90)]


class EdgeWeek(BaseModel):
    """Each list has a figure for each hour from Monday 00:00."""

    edge_id: str
    name: str | None
    heading: float = Field(description="From its start to its end, in degrees clockwise from north.")
    length_m: float
    geometry: LineString
    mean_s: list[float]
    sd_s: list[float]
    observations: list[int] = Field(description="In the network's latest fit, leaving out public holidays.")
    observed_mean_s: list[float | None] = Field(description="From pings, it follows the speed between two.")


class RoadWeek(BaseModel):
    directions: list[EdgeWeek]
