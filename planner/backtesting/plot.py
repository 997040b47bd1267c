"""The reliability plot of a back-test."""

from io import BytesIO

from planner.backtesting.reports import BacktestReport

LABELS = {
    "network": "This network",
    "weekly": "Without readings",
    "independent": "Independent edges",
    "mean": "Planning on the mean",
}
_STYLES = {
    "network": ("#0072b2", "o-"),
    "independent": ("#d55e00", "s--"),
    "weekly": ("#d55e00", "s--"),
    "mean": ("#666666", ":"),
}


def reliability_plot(report: BacktestReport, file_format: str = "svg") -> bytes:
    """Promised against met, in a format that matplotlib writes."""
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 1), xlabel="Promised", ylabel="Arrived in time")
    axes.set_title(f"{report.journeys:,} {report.journey_source} on {report.days} days")
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.6)
    for score in report.scores:
        promised, met, low, high = zip(
            *((p.confidence, p.met, p.met_low, p.met_high) for p in score.promises), strict=True
        )
        colour, line = _STYLES[score.model]
        axes.plot(promised, met, line, color=colour, markersize=4, label=LABELS[score.model])
        if score.model == "network":
            axes.fill_between(
                promised, low, high, color=colour, alpha=0.15, linewidth=0, label="Its 95% interval"
            )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    image = BytesIO()
    figure.savefig(image, format=file_format)
    return image.getvalue()
