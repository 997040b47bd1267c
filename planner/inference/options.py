"""How a table is read, and how a model is learned from it."""

from typing import Annotated, Literal

from pydantic import Field

from planner.fields import Document, Id, Text
from planner.inference.definition import MAX_STEP_S, MAX_VARIABLES

Factor = Annotated[Id, Field(pattern=r"^(auto|[1-9]\d{0,2}(x[1-9]\d{0,2}){0,3})$")]


class LearningOptions(Document):
    pseudo_count: Annotated[float, Field(ge=0, le=1e9)] = Field(
        4, description="Imagined examples, spread evenly, so that what was never seen stays possible."
    )
    max_iterations: Annotated[int, Field(ge=1, le=10_000)] = 100
    tolerance: Annotated[float, Field(ge=0)] = Field(
        1e-6, description="Iteration ends when the log-likelihood of each example changes by less."
    )
    time_limit_s: Annotated[float, Field(ge=0, le=600)] = 60
    restarts: Annotated[int, Field(ge=1, le=200)] = Field(
        8, description="Starting values to try, where the given tables do not tell hidden states apart."
    )
    seed: Annotated[int, Field(ge=0, lt=2**32)] = Field(0, description="Of those starting values.")


class Layout(Document):
    """Columns with the usual names are found without these."""

    columns: Annotated[list[Text], Field(min_length=1, max_length=MAX_VARIABLES)] | None = Field(
        None, description="The variables to read: columns, or channels of a long table. Default: all."
    )
    time_column: Text | None = None
    sequence_column: Text | None = Field(None, description="Keeps runs of readings apart.")
    channel_column: Text | None = Field(None, description="In a long table: says what each row reads.")
    value_column: Text | None = Field(None, description="In a long table: the reading.")
    date_order: Literal["day_first", "month_first"] | None = None
    decimal_mark: Literal["point", "comma"] | None = None


class StructureOptions(Document):
    """For a model whose variables and structure come from the table too."""

    kind: Literal["fhhmm", "bayesian_network", "flattened"] | None = Field(
        None, description="Default: an FHHMM if the table has times or sequences, or else a Bayesian network."
    )
    factors: Annotated[list[Factor], Field(min_length=1, max_length=8)] | None = Field(
        None,
        description="Each hidden variable's number of states, or `2x3` for a hierarchy of 2 groups of 3. "
        "`auto`, an FHHMM's default, chooses by held-out likelihood. A network has none by default.",
    )
    bands: Annotated[int, Field(ge=2, le=100)] | None = Field(
        None, description="States for each numeric column. Default: up to 8, or 4 in a network."
    )
    step_s: Annotated[int, Field(ge=1, le=MAX_STEP_S)] | None = Field(
        None, description="Of an FHHMM. Default: the usual time between readings."
    )
    max_parents: Annotated[int, Field(ge=0, le=8)] = Field(3, description="In a network.")


class TableOptions(LearningOptions, Layout, StructureOptions):
    name: Text | None = None
