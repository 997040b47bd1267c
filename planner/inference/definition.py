"""The JSON form of Bayesian and flattened networks, and the checks that every kind of model shares."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import ConfigDict, Field

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.fields import Document, Id, Number, Text

MAX_VARIABLES = 10_000
MAX_STATES = 10_000
MAX_PARENTS = 24
MAX_ENTRIES = 8_000_000  # of all the tables of a model
SUM_TOLERANCE = 1e-6
_NAMES_SHOWN = 12

States = Annotated[list[Id], Field(min_length=1, max_length=MAX_STATES)]
Table = list[list[Number]]
Value = TypeVar("Value")


class VariableDefinition(Document):
    name: Id
    states: States = Field(description="In their order, which bounds and influence signs follow.")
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


def numbered(names: Sequence[str], where: str) -> dict[str, int]:
    numbers = {name: number for number, name in enumerate(names)}
    if len(numbers) < len(names):
        raise InvalidInputError(f"{where}: {Counter(names).most_common(1)[0][0]!r} is listed twice")
    return numbers


def look_up(known: Mapping[str, Value], name: str, where: str, what: str = "variable") -> Value:
    if name not in known:
        raise InvalidInputError(f"{where}: no {what} is called {name!r:.80}; choose from {listed(known)}")
    return known[name]


def listed(names: Iterable[str]) -> str:
    shown = [f"{name!r:.40}" for name in names]
    hidden = len(shown) - _NAMES_SHOWN
    return ", ".join(shown[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


def read_weights(rows: Table, height: int, width: int, where: str) -> Floats:
    if len(rows) != height:
        raise InvalidInputError(f"{where} has {len(rows)} rows, and must have {height}")
    for number, row in enumerate(rows):
        if len(row) != width:
            raise InvalidInputError(
                f"{where}: row {number} has {len(row)} entries, and must have {width}, one for each state"
            )
    weights = np.array(rows, float)
    if weights.min() < 0:
        raise InvalidInputError(f"{where}: row {weights.min(axis=1).argmin()} has a negative entry")
    if weights.max() > 1e300:
        raise InvalidInputError(f"{where}: row {weights.max(axis=1).argmax()} has an entry above 1e300")
    return weights


def read_table(rows: Table | None, height: int, width: int, where: str) -> Floats:
    """Rows that sum to 1 within the tolerance are made to do so exactly."""
    if rows is None:
        raise InvalidInputError(f"{where} is missing; give it, or learn the model from examples")
    table = read_weights(rows, height, width, where)
    sums = table.sum(axis=1, keepdims=True)
    worst = int(abs(sums - 1).argmax())
    if abs(sums[worst, 0] - 1) > SUM_TOLERANCE + 1e-12:
        raise InvalidInputError(f"{where}: row {worst} sums to {sums[worst, 0]:.9g}, and must sum to 1")
    return table / sums


def read_link(link: Linking, height: int, width: int, where: str) -> Floats:
    """Its table, or its potential scaled to a maximum of 1."""
    if link.potential is None:
        return read_table(link.table, height, width, f"{where}: table")
    if link.table is not None:
        raise InvalidInputError(f"{where}: give table or potential, not both")
    potential = read_weights(link.potential, height, width, f"{where}: potential")
    if not potential.any():
        raise InvalidInputError(f"{where}: potential is 0 everywhere, which allows no state")
    return potential / potential.max()


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division in which anything over 0 is 0, and so is what would overflow."""
    return numerator / np.where(denominator > 1e-300, denominator, np.inf)


def conditional(joint: Floats) -> Floats:
    """Scaled to sum to 1 along the last axis, or left at 0."""
    return ratio(joint, joint.sum(axis=-1, keepdims=True))
