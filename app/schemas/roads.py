"""A network's roads, packed for drawing."""

from pydantic import BaseModel, Field


class Roads(BaseModel):
    units_per_degree: int
    area: list[float] | None = Field(description="West, south, east and north of nearly all the roads.")
    classes: list[int] = Field(description="For each road: 0 motorway, 1 arterial, 2 collector, 3 local.")
    sizes: list[int] = Field(description="For each road, its number of points.")
    names: list[str] = Field(description="For each road; empty where unknown.")
    moves: list[int] = Field(description="East and north from each point to the next, from (0, 0) on.")
