"""What a Bayesian or flattened network answers. These are also the HTTP replies."""

from dataclasses import dataclass, field
from typing import Literal

Sign = Literal["positive", "negative", "none", "ambiguous"]
ArcSign = Literal[Sign, "weak_positive", "weak_negative"]
Distribution = dict[str, float]


@dataclass(frozen=True)
class PosteriorBounds:
    """In the order of `states`, `cdf_lower` ≤ the exact CDF ≤ `cdf_upper`."""

    states: list[str]
    cdf_lower: list[float]
    cdf_upper: list[float]


@dataclass(frozen=True)
class Abstraction:
    """The last round. `superstates` counts those of each variable that was still abstracted."""

    rounds: int
    is_exact: bool
    superstates: dict[str, int]


@dataclass(frozen=True)
class InferenceReply:
    posteriors: dict[str, Distribution] | None = None
    bounds: dict[str, PosteriorBounds] | None = None
    abstraction: dict[str, Abstraction] | None = None


@dataclass(frozen=True)
class Arc:
    """A weak sign holds between the `groups` of the parent's states, but not within them."""

    parent: str
    child: str
    sign: ArcSign
    groups: list[list[str]] | None


@dataclass(frozen=True)
class Influence:
    """`sign` is proven by the `bounds` on the effect, given each possible state of the cause.

    It is `unsettled` if a limit ended refinement first. `path_sign` is what the arcs' signs alone say.
    """

    sign: Literal[Sign, "unsettled"]
    path_sign: Sign
    bounds: dict[str, PosteriorBounds]
    abstraction: Abstraction


@dataclass(frozen=True)
class LinkFit:
    """`strengths` has, for each state of `source`, 1 less the relative entropy of the potential's row."""

    source: str
    target: str
    residual: float
    strengths: list[float]


@dataclass(frozen=True)
class PotentialFit:
    """The largest errors in the two axioms: each link's table holds, and so does each marginal."""

    sweeps: int
    converged: bool
    conditional_residual: float
    marginal_residual: float
    links: list[LinkFit]


@dataclass(frozen=True)
class Candidate:
    """Hidden variables that were tried, and their log-likelihood for each example that was held out."""

    factors: list[str]
    held_out_log_likelihood: float
    is_chosen: bool


@dataclass(frozen=True)
class HiddenState:
    """What a learned state stands for. `readings` has the likeliest state of each observed variable."""

    variable: str
    state: str
    share: float
    readings: dict[str, str]


@dataclass(frozen=True)
class LearningReport:
    """`log_likelihoods` holds one figure before each iteration; complete examples need none."""

    examples: int
    converged: bool
    log_likelihoods: list[float]
    notes: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    hidden_states: list[HiddenState] = field(default_factory=list)
