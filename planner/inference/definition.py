"""The JSON form of Bayesian and flattened networks."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from planner.fields import Document, Id, Number, Text
from planner.units import WEEK_S

MAX_VARIABLES = 10_000
MAX_STATES = 10_000
MAX_PARENTS = 24
MAX_ENTRIES = 8_000_000  # of all the tables of a model
MAX_STEP_S = WEEK_S  # of an FHHMM

States = Annotated[list[Id], Field(min_length=1, max_length=MAX_STATES)]
Table = list[list[Number]]
Borders = Annotated[
    list[Number] | None,
    Field(description="For a numeric variable: the number at which each state but the first begins."),
]


class VariableDefinition(Document):
    name: Id
    states: States = Field(description="In their order, which bounds and influence signs follow.")
    borders: Borders = None
    parents: Annotated[list[Id], Field(max_length=MAX_PARENTS)] = []
    table: Table | None = Field(
        None, description="A row for each combination of parent states, the last parent changing fastest."
    )
    probabilities: list[Number] | None = Field(None, description="In place of a table, without parents.")
    observed: Id | None = Field(None, description="A state that is evidence in every query.")


class Linking(Document):
    model_config = ConfigDict(serialize_by_alias=True)

    source: Id = Field(alias="from")
    table: Table | None = Field(None, description="A row of probabilities for each state of `from`.")
    potential: Table | None = Field(None, description="In place of a table: weights, used as they are.")


class LinkDefinition(Linking):
    target: Id = Field(alias="to")

    @property
    def label(self) -> str:
        return f"link {self.source!r} → {self.target!r}"


class FitOptions(Document):
    method: Literal["proportional", "paper", "compromise"] = Field(
        "proportional", description="`compromise` also takes tables that no joint distribution has."
    )
    repair: bool = Field(False, description="Rescale tables that disagree with the marginals.")
    max_sweeps: Annotated[int, Field(strict=True, ge=1, le=100_000)] = 1000
    tolerance: Annotated[Number, Field(gt=0, le=1)] = Field(
        0.001, description="For `proportional`: the largest residual with which the model is accepted."
    )
    cap_strength: bool = Field(True, description="For `paper`: no link grows past its first strength.")
    penalty: Annotated[Number, Field(ge=1e-6, le=1e3)] = Field(0.001, description="For `compromise`.")


class BayesianNetworkDefinition(Document):
    kind: Literal["bayesian_network"]
    name: Text | None = None
    variables: Annotated[list[VariableDefinition], Field(min_length=1, max_length=MAX_VARIABLES)]


class FlattenedDefinition(Document):
    """Pairwise links, which may form cycles. Variables with parents make an ordinary part."""

    kind: Literal["flattened"]
    name: Text | None = None
    variables: Annotated[list[VariableDefinition], Field(min_length=1, max_length=MAX_VARIABLES)]
    links: Annotated[list[LinkDefinition], Field(max_length=MAX_VARIABLES)] = []
    fit: FitOptions = FitOptions()
