"""A search for a place."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from planner.fields import Document, Text


class PlaceQuery(Document):
    text: Text = Field(
        description="A street, an address, a place or a node's id, and perhaps its locality.",
    )
    lon: Annotated[float, Field(ge=-180, le=180)] | None = Field(None, description="Near places come first.")
    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    limit: int = Field(10, ge=1, le=100)

    @property
    def near(self) -> tuple[float, float] | None:
        return None if self.lon is None or self.lat is None else (self.lon, self.lat)

    @model_validator(mode="after")
    def _check_point(self) -> Self:
        if (self.lon is None) != (self.lat is None):
            raise ValueError("give both lon and lat, or neither")
        return self
