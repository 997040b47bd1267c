"""The JSON form of an FHHMM."""

from typing import Annotated, Literal

from pydantic import Field

from planner.fields import Document, Id, Number, Probability, Text
from planner.inference.definition import MAX_STEP_S, Borders, LinkDefinition, Linking, States

MAX_FACTORS = 20
MAX_JOINT_STATES = 1 << 20


class LevelDefinition(Document):
    """A variable whose states are groups of the factor's states."""

    name: Id
    groups: Annotated[dict[Text, States], Field(min_length=1)]


class Hierarchy(Document):
    """A classical hierarchical HMM. Its keys are the factor's states and its levels' groups."""

    moves: dict[str, dict[str, Probability]] | None = Field(
        None, description="From each to its siblings and itself. Only a model to be learned may lack them."
    )
    entry: dict[str, Probability] = Field({}, description="When its parent is entered. Default: even.")
    exit: dict[str, Probability] = Field({}, description="Of handing the move to its parent. Default: 0.")


class FactorDefinition(Document):
    name: Id
    states: Annotated[States, Field(max_length=1000)]
    levels: Annotated[list[LevelDefinition], Field(max_length=8)] = Field([], description="Coarsest first.")
    hierarchy: Hierarchy | None = Field(None, description="Stands for a dynamic link to itself.")
    probabilities: list[Number] | None = Field(
        None, description="Its marginal at every step. Default: the long run of its own dynamic link."
    )
    initial: list[Number] | None = Field(None, description="At the first step, if not the long run.")


class FhhmmLink(LinkDefinition):
    dynamic: bool = Field(False, description="Whether `to` is taken one step after `from`.")

    @property
    def label(self) -> str:
        return f"{'dynamic' if self.dynamic else 'static'} {super().label}"


class ChannelDefinition(Document):
    """Something that is read at each step, such as a sensor."""

    name: Id
    states: Annotated[States, Field(max_length=1000)]
    borders: Borders = None
    links: Annotated[list[Linking], Field(min_length=1, max_length=MAX_FACTORS)]


class SteadyFitOptions(Document):
    method: Literal["stationary", "paper"] = Field(
        "stationary",
        description="Under `paper` the tables need not hold; the summary says how far off they are.",
    )
    max_sweeps: Annotated[int, Field(strict=True, ge=1, le=100_000)] = Field(1000, description="For `paper`.")
    cap_strength: bool = Field(True, description="For `paper`: no link grows past its first strength.")


class FhhmmDefinition(Document):
    """Lists over joint states have the last factor changing fastest."""

    kind: Literal["fhhmm"]
    name: Text | None = None
    step_s: Annotated[int, Field(strict=True, ge=1, le=MAX_STEP_S)] = Field(
        300, description="The time from one reading to the next."
    )
    factors: Annotated[list[FactorDefinition], Field(min_length=1, max_length=MAX_FACTORS)]
    links: Annotated[list[FhhmmLink], Field(max_length=200)] = []
    channels: Annotated[list[ChannelDefinition], Field(max_length=1000)] = []
    initial: list[Number] | None = Field(None, description="The first step's joint distribution.")
    weights: list[Number] | None = Field(None, description="A potential on the joint state moved to.")
    fit: SteadyFitOptions = SteadyFitOptions()
