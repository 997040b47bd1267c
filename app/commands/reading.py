"""What the commands that read tables share: their options, their progress and their account of the rows."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.commands import console
from app.commands.console import say

if TYPE_CHECKING:
    from planner.matching.reports import MatchReport
    from planner.readers.observations.row_counts import RowCounts
    from planner.readers.observations.sources import Progress

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", help="The file's name for a column, as in edge_id=link."),
]
DateOrder = Annotated[str | None, typer.Option(help="day_first or month_first, for dates like 02/03/2027.")]
DecimalMark = Annotated[str | None, typer.Option(help="point or comma, for numbers like 1,234.")]
StopSeconds = Annotated[
    float | None, typer.Option(help="For pings: standing this long ends a trip. Default: 180.")
]
_SHOWN_FAULTS, _SHOWN_PINGS = 3, 5
_STAGES = {"reading": (0, 0.3), "matching": (0.3, 0.3), "fitting": (0.6, 0.4), "testing": (0.6, 0.4)}


def reading_options(pairs: list[str] | None, **given: Any) -> dict[str, Any]:
    if any("=" not in pair for pair in pairs or ()):
        raise typer.BadParameter("write it as OURS=THEIRS, such as edge_id=link", param_hint="--column")
    columns = dict(pair.split("=", 1) for pair in pairs or ())
    return {"columns": columns} | console.given(**given)


def layout_fields(
    pairs: list[str] | None, date_order: str | None, decimal_mark: str | None
) -> dict[str, Any]:
    """Those of a `TableLayout`."""
    fields = reading_options(pairs, date_order=date_order, decimal_mark=decimal_mark)
    return fields | {"columns": json.dumps(fields["columns"])}


@contextmanager
def stage_progress(description: str) -> Iterator["Progress"]:
    with console.progress_bar(description) as advance:
        yield lambda stage, share: advance(_STAGES[stage][0] + share * _STAGES[stage][1], 1)


def say_rows(counts: "RowCounts") -> None:

    if matching := getattr(counts, "matching", None):
        say_report(replace(matching, notes=counts.notes))
        return
    say(f"Rows: {counts.matched:,} matched, {counts.unmatched:,} unmatched, {counts.rejected:,} rejected.")
    for fault in counts.unmatched_examples[:_SHOWN_FAULTS] + counts.rejected_examples[:_SHOWN_FAULTS]:
        say(f"  {fault.file}, line {fault.line}: {fault.reason}")
    for note in counts.notes:
        say(note)


def say_report(report: "MatchReport") -> None:
    def listed(counts: dict[str, int]) -> str:
        parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
        return f"{sum(counts.values()):,}" + (f" ({', '.join(parts)})" if parts else "")

    say(
        f"Trips: {report.trips:,}, with {report.driven_km:,.1f} km in {report.driven_s / 3600:,.1f} h. "
        f"Cuts: {listed(report.cuts)}. Time at stops: {report.stopped_s / 3600:,.1f} h."
    )
    say(
        f"Pings: {report.matched:,} matched, with noise of {report.noise_m} m; {report.standing:,} standing; "
        f"rejected: {listed(report.rejected)}."
    )
    for fault in report.examples[:_SHOWN_PINGS]:
        say(f"  {fault.file}, line {fault.line}: {fault.reason}")
    for note in report.notes:
        say(note)
