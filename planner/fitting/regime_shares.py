"""The named regimes that a fit learns from a column, and how likely each is."""

from planner.errors import InvalidInputError
from planner.fields import parse
from planner.fitting.reports import FitReport
from planner.network.core import Network
from planner.network.definition import Regime


def named_regimes(network: Network, rows: dict[str, int], report: FitReport) -> list[Regime]:
    """The network's own, or else those of the files, as likely as their shares of the `rows`."""
    regimes = network.settings.regimes or [
        parse(Regime, {"name": name, "probability": count / sum(rows.values())}, "file: regime")
        for name, count in rows.items()
    ]
    report.regimes = {regime.name: regime.probability for regime in regimes}
    if unknown := rows.keys() - report.regimes.keys():
        raise InvalidInputError(
            f"file: the network has no regime {min(unknown)!r:.80}; it has {', '.join(report.regimes):.300}"
        )
    report.notes.append(
        "Within a named regime edges are independent, so their times are widened as far as whole routes need."
    )
    return regimes
