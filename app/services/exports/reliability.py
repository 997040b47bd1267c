"""Write a reliability report as a table, as GeoJSON or as a picture."""

from io import BytesIO

import msgspec
from pydantic import TypeAdapter

from app.schemas.reliability import ReportFormat, ReportView
from app.services.exports.spreadsheets import csv_rows
from planner import Network
from planner.analysis.reports import ReliabilityOptions, ReliabilityReport
from planner.errors import InvalidInputError
from planner.interop.frames import record

MEDIA_TYPES: dict[ReportFormat, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "geojson": "application/geo+json",
    "png": "image/png",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
}


def check_view(view: ReportView, options: ReliabilityOptions) -> None:
    """Before the files are read, which can take minutes."""
    if view.table.startswith("corridor") and not options.corridor:
        raise InvalidInputError(f"table: {view.table} needs a corridor")
    if view.table.endswith("changes") and not options.after_from:
        raise InvalidInputError(f"table: {view.table} needs after_from")
    if view.table.startswith("corridor") and view.format == "geojson":
        raise InvalidInputError("table: a corridor's hours have no shapes; ask for CSV")


def write_report(report: ReliabilityReport, network: Network, view: ReportView) -> bytes:
    if view.format == "json":
        return TypeAdapter(ReliabilityReport).dump_json(report)
    if view.format not in ("csv", "geojson"):
        return _picture(report, network, view)
    rows = list(map(record, report.tables()[view.table]))
    if not rows:
        raise InvalidInputError("after_from: nothing was observed in the same period both before and after")
    lines = [row.pop("geometry", None) for row in rows]
    if view.format == "csv":
        return csv_rows([rows[0], *(row.values() for row in rows)])
    features = [
        {"type": "Feature", "geometry": line, "properties": row}
        for line, row in zip(lines, rows, strict=True)
    ]
    return msgspec.json.encode({"type": "FeatureCollection", "features": features})


def _picture(report: ReliabilityReport, network: Network, view: ReportView) -> bytes:
    from matplotlib.figure import Figure  # slow to import

    from planner.analysis.plot import draw_report

    draw_report(figure := Figure(dpi=130), report, network, view.measure)
    figure.savefig(image := BytesIO(), format=view.format)
    return image.getvalue()
