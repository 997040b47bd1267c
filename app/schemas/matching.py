"""An upload of GPS pings."""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import Field, Json

from app.schemas.fitting import MAX_FILES
from planner.fields import Text
from planner.matching.options import MatchOptions
from planner.readers.observations.sources import ReadOptions

TripFormat = Literal["json", "geojson", "csv", "parquet"]


class MatchForm(MatchOptions, ReadOptions):
    file: Annotated[list[UploadFile], Field(min_length=1, max_length=MAX_FILES)] = Field(
        description="CSV, XLSX, Parquet or GPX. Repeat the field for several files."
    )
    columns: Json[dict[Text, Text]] | None = Field(  # type: ignore[assignment]
        None, description='JSON that gives the file\'s own name for any column: {"vehicle_id": "plate"}.'
    )
    format: TripFormat = "json"

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self if name not in ("file", "format") and value is not None}
