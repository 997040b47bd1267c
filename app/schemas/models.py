"""Requests to make a probabilistic model, and what is told of one."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from planner.fields import Document, Text
from planner.inference.core.examples import Example
from planner.inference.fhhmm.model import MAX_STEPS, Readings
from planner.inference.models import Definition
from planner.inference.options import LearningOptions, TableOptions
from planner.inference.results import Arc, LearningReport, PotentialFit


class LearningRequest(LearningOptions):
    model: Definition = Field(description="The structure. Any tables that it has are starting values.")
    examples: Annotated[list[Example], Field(min_length=1, max_length=MAX_STEPS)] | None = Field(
        None, description="For a network: each gives the states of some variables."
    )
    sequences: Annotated[list[Readings], Field(min_length=1, max_length=100_000)] | None = Field(
        None, description="For an FHHMM: runs of readings, one step apart."
    )


class TableLearningOptions(TableOptions):
    model: str | None = Field(None, description="The structure, as JSON text. Default: found from the table.")


class ModelImportOptions(Document):
    name: Text | None = Field(None, description="Default: the name in the file, or the file's own.")


class ModelSummary(BaseModel):
    id: str
    name: str | None
    kind: Literal["bayesian_network", "flattened", "fhhmm"]
    created_at: datetime
    variables: dict[str, list[str]] = Field(description="The states of each.")
    fit: PotentialFit | None = Field(description="If potentials were fitted to the links' tables.")
    learning: LearningReport | None


class ModelList(BaseModel):
    models: list[ModelSummary]


class ArcList(BaseModel):
    arcs: list[Arc]
