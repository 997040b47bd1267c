"""Requests to make a network, and what is told of one."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, Json, model_validator

from planner.fields import Document, LocalTime, Number, Text
from planner.fitting.reports import CarryReport, FitReport
from planner.graph.connectivity import Connectivity
from planner.network.definition import Regime, Step, Zone
from planner.readers.layers.options import LayerOptions
from planner.traffic.consistency import Consistency


class ImportOptions(Document):
    """Each replaces what the file says, or what the importer would choose."""

    name: Text | None = Field(None, description="Default: the file's name without its endings.")
    timezone: Zone | None = Field(None, description="Default: the zone of the map's centre.")
    correlation: Annotated[float, Field(ge=0, le=0.95)] | None = None
    step_s: Step | None = None
    carry_from: Text | None = Field(None, description="A fitted network, whose times the new map inherits.")

    def overrides(self) -> dict[str, Any]:
        return self.model_dump(include=set(ImportOptions.model_fields) - {"carry_from"}, exclude_none=True)


class FileOptions(ImportOptions, LayerOptions):
    columns: Json[dict[Text, Text]] | None = Field(  # type: ignore[assignment]
        None,
        description='JSON that gives the own name of any column of a table of edges: {"speed_mph": "SPD"}.',
    )

    def overrides(self) -> dict[str, Any]:
        given = {name: value for name in LayerOptions.model_fields if (value := getattr(self, name))}
        return super().overrides() | given


class DownloadRequest(ImportOptions):
    place: Text | None = Field(None, examples=["Monaco"])
    bbox: Annotated[list[Number], Field(min_length=4, max_length=4)] | None = Field(
        None, description="West, south, east and north, in degrees."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.place is None) == (self.bbox is None):
            raise ValueError("give either place or bbox")
        if self.bbox:
            west, south, east, north = self.bbox
            if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
                raise ValueError("bbox: give west, south, east and north, in degrees")
        return self


class NetworkSummary(BaseModel):
    id: str
    name: str | None
    created_at: LocalTime
    timezone: str
    step_s: int
    node_count: int
    edge_count: int
    assumed_edge_count: int = Field(description="Edges whose times are assumed and not observed.")
    turn_restriction_count: int
    correlation: float | None
    regimes: list[Regime]
    consistency: Consistency
    connectivity: Connectivity | None = Field(None, description="Absent from a network that 0.1.0 stored.")
    bbox: list[float] | None = Field(description="West, south, east and north.")
    attribution: str | None
    synthetic: bool
    parent_id: str | None = Field(None, description="The network that this one was fitted or carried from.")
    fit: FitReport | None = None
    carried: CarryReport | None = Field(None, description="What it inherited by `carry_from`.")
    is_fitted: bool = Field(False, description="Its times rest on a fit, its own or a carried one.")
    fitted_traffic_version: int = Field(
        0, description="The stored readings up to this version are in its fit."
    )
    notes: list[str] = []


class NetworkList(BaseModel):
    networks: list[NetworkSummary]
