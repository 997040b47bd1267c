"""The questions that a Bayesian or flattened network answers."""

from typing import Annotated, Literal

from pydantic import Field

from planner.fields import Document, Id, Number, Probability
from planner.inference.contraction import MAX_MEMORY_MB
from planner.inference.definition import MAX_VARIABLES
from planner.inference.examples import Reading
from planner.routing.query import MaxStates

Method = Literal["exact", "abstraction", "bounds"]


class Circumstances(Document):
    evidence: dict[str, Reading] = Field({}, description="The state of each observed variable.")
    max_states: MaxStates | None = Field(
        None, description="Superstates for each abstracted variable. Default: refine until exact."
    )
    time_limit_s: Annotated[Number, Field(ge=0, le=600)] = Field(
        10, description="No round of refinement begins after this."
    )
    memory_limit_mb: Annotated[Number, Field(gt=0, le=MAX_MEMORY_MB)] = MAX_MEMORY_MB


class InferenceQuery(Circumstances):
    query: Annotated[list[Id], Field(min_length=1, max_length=MAX_VARIABLES)] | None = Field(
        None, description="Default: all unobserved variables."
    )
    method: Method = "exact"
    tolerance: Probability = Field(0, description="Bounds are refined until they are this close.")


class InfluenceQuery(Circumstances):
    """Does learning that `cause` is in a later state make `effect` stochastically larger?"""

    cause: Id
    effect: Id
