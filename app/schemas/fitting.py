"""Uploads of observations, and the reply of a back-test."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import Field, Json

from planner.fields import Text
from planner.fitting.reports import BacktestOptions, BacktestReport, ObservationOptions
from planner.readers.observations.sources import PlainColumn

MAX_FILES = 400


class _Upload(ObservationOptions):
    file: Annotated[list[UploadFile], Field(min_length=1, max_length=MAX_FILES)] = Field(
        description="CSV, gzipped CSV, Parquet, GPX or a zip of them. Repeat the field for several files."
    )
    columns: Json[dict[PlainColumn, Text]] | None = Field(  # type: ignore[assignment]
        None, description='JSON that gives the file\'s own name for any plain column: {"edge_id": "link"}.'
    )

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self if name != "file" and value is not None}


class FitForm(_Upload):
    name: Text | None = Field(
        None, description="Default: the network's own, of which this becomes the newest version."
    )


class BacktestForm(_Upload, BacktestOptions):
    pass


@dataclass
class BacktestReply(BacktestReport):
    plot_svg: str = ""  # the reliability plot
