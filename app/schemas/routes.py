"""Queries as the service takes them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from planner.fields import Document, Id, Instant
from planner.inference.core.examples import Reading
from planner.inference.definition import MAX_STATES
from planner.inference.fhhmm.model import Readings
from planner.routing.query import (
    DeparturesQuery,
    EvaluateQuery,
    MatrixQuery,
    PolicyQuery,
    ReachQuery,
    RouteQuery,
)


class RegimeEvidence(Document):
    """What is known, and the stored model that turns it into the regimes' probabilities."""

    model: Id = Field(description="An id, or a name for its newest version.")
    variable: Id = Field(description="Its states are the network's regimes, unless `fastest_first` is given.")
    fastest_first: Annotated[list[Id], Field(min_length=1, max_length=MAX_STATES)] | None = Field(
        None, description="For regimes that come from a correlation: all its states, by how slow traffic is."
    )
    evidence: dict[str, Reading] = Field({}, description="For an FHHMM, this adds to the last reading.")
    readings: Readings | None = Field(None, description="For an FHHMM: one for each step, oldest first.")
    read_at: Instant | None = Field(None, description="When the last reading was made. Default: now.")


class WithEvidence(Document):
    regimes_from: RegimeEvidence | None = None

    @model_validator(mode="after")
    def _check_evidence(self) -> Self:
        if self.regimes_from and getattr(self, "regime_probabilities", None) is not None:
            raise ValueError("give regimes_from or regime_probabilities, not both")
        if self.regimes_from and getattr(self, "live_regimes", False):
            raise ValueError("give regimes_from or live_regimes, not both")
        return self


class RouteRequest(WithEvidence, RouteQuery):
    """Which way to go, and when."""


class EvaluateRequest(WithEvidence, EvaluateQuery):
    """A route to score."""


class DeparturesRequest(WithEvidence, DeparturesQuery):
    """The best route for each of a span of departures."""


class MatrixRequest(WithEvidence, MatrixQuery):
    """The times between many places."""


class ReachRequest(WithEvidence, ReachQuery):
    """How far a vehicle gets."""


class PolicyRequest(WithEvidence, PolicyQuery):
    """Which way to turn, by the time of arrival."""
