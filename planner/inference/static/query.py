"""The questions that a Bayesian or flattened network answers."""

from typing import Annotated, Literal

from pydantic import Field

from planner.fields import Document, Id, Number, Probability
from planner.inference.core.examples import Reading
from planner.inference.definition import MAX_VARIABLES, States
from planner.inference.exact.contraction import MAX_MEMORY_MB
from planner.routing.query import MaxStates

Method = Literal["exact", "abstraction", "bounds"]


class Circumstances(Document):
    evidence: dict[str, Reading] = Field({}, description="The state of each observed variable.")
    max_states: MaxStates | None = Field(
        None, description="Superstates for each abstracted variable. Default: refine until exact."
    )
    abstract: dict[str, MaxStates | Annotated[list[States], Field(min_length=1)]] = Field(
        {},
        description="For each variable to abstract, its number of superstates or the states of each. "
        "Others are then abstracted only by `max_states`.",
    )
    split: Literal["narrowing", "most_probable"] = Field(
        "narrowing",
        description="Which superstates are split first: those that most affect the answer, or the likeliest.",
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
    rows: Literal["average", "max", "min"] = Field(
        "average", description="For `abstraction`: how a child's CDFs are combined over a superstate."
    )
    tolerance: Probability = Field(0, description="Bounds are refined until they are this close.")


class InfluenceQuery(Circumstances):
    """Does learning that `cause` is in a later state make `effect` stochastically larger?"""

    cause: Id
    effect: Id
