"""An upload of observations for a reliability report."""

from typing import Any, Literal

import msgspec
from pydantic import Field, field_validator

from app.schemas.fitting import ObservationUpload
from planner.analysis.reports import Corridor, Measure, ReliabilityOptions, TableName
from planner.fields import Document

ReportFormat = Literal["json", "csv", "geojson", "png", "svg", "pdf"]


class ReportView(Document):
    format: ReportFormat = "json"
    table: TableName = Field("edges", description="For CSV and GeoJSON.")
    measure: Measure = Field("lottr", description="For a picture.")


class ReliabilityForm(ObservationUpload, ReliabilityOptions, ReportView):
    corridor: Corridor | None = Field(
        None, description='Its edges in order. Repeat the field, or give them once in JSON: ["ab", "bc"].'
    )

    @field_validator("corridor", mode="before")
    @classmethod
    def _read_json(cls, given: Any) -> Any:
        match given:
            case [str(text)] if text.startswith("["):
                return msgspec.json.decode(text, type=list[str | int])
        return given

    def options(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().options().items() if name not in ReportView.model_fields
        }
