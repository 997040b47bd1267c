"""Uploads of observations, and the reply of a back-test."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import Field, Json

from planner.backtesting.reports import BacktestOptions, BacktestReport
from planner.fields import Text
from planner.fitting.options import IntakeOptions, ObservationOptions
from planner.readers.observations.sources import PlainColumn

MAX_FILES = 400


class ObservationUpload(ObservationOptions):
    file: Annotated[list[UploadFile], Field(min_length=1, max_length=MAX_FILES)] = Field(
        description="CSV, gzipped CSV, XLSX, Parquet, GPX or a zip file. Repeat the field for several."
    )
    columns: Json[dict[PlainColumn, Text]] | None = Field(  # type: ignore[assignment]
        None, description='JSON that gives the file\'s own name for any plain column: {"edge_id": "link"}.'
    )

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self if name != "file" and value is not None}


class FitForm(ObservationUpload):
    holidays: Text | None = Field(
        None,
        description="A country or region as in PT or DE-BW, dates with commas between them, or `none`. "
        "Default: the network's own, or else those of its time zone's country.",
    )
    name: Text | None = Field(
        None, description="Default: the network's own, of which this becomes the newest version."
    )

    def options(self) -> dict[str, Any]:
        return super().options() | holiday_options(self.holidays)


def holiday_options(text: str | None) -> dict[str, Any]:
    """As `fit` takes them."""
    if text is None:
        return {}
    if text.lower() == "none":
        return {"holidays": ()}
    return {"holidays": [day.strip() for day in text.split(",")] if text[:1].isdigit() else text.upper()}


class ReadingsForm(ObservationUpload, IntakeOptions):
    pass


class BacktestForm(ObservationUpload, BacktestOptions):
    pass


@dataclass
class BacktestReply(BacktestReport):
    plot_svg: str = ""  # the reliability plot
