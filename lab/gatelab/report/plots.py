"""The report's plots, as inline SVG."""

import io

import matplotlib
import polars as pl
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gatelab.calibration.bounds import Rate, rate

# Text stays text, so that the browser's fonts draw every script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gatelab",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_BLUE, _RED = "#2f6690", "#b3261e"
_MOST_POINTS = 200


def false_positives_over_time(points: pl.DataFrame, limit: float) -> Figure:
    rows = points.reverse().gather_every(points.height // _MOST_POINTS + 1).reverse().rows()
    dates, rates = [row[0] for row in rows], [rate(count, of) for _, count, of in rows]
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7, 2.8), layout="constrained")
        axes = figure.subplots()
        uppers = [each.upper or 0 for each in rates]
        axes.fill_between(dates, 0, uppers, step="post", color=_BLUE, alpha=0.15, linewidth=0, label="95% upper bound")
        axes.step(dates, [each.share or 0 for each in rates], where="post", color=_BLUE, label="rate so far")
        axes.axhline(limit, color=_RED, linestyle="--", linewidth=1, label="limit")
        axes.set_ylim(0, min(1, max(4 * limit, 2 * uppers[-1])))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def rates_against(rates: dict[str, Rate], required: float) -> Figure:
    """A bar for each rate, with its bounds."""
    shown = {name: each for name, each in rates.items() if each.of}
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7, 0.7 + 0.26 * len(shown)), layout="constrained")
        axes = figure.subplots()
        axes.barh(list(shown), [each.share or 0 for each in shown.values()], color=_BLUE, alpha=0.55, height=0.6)
        axes.hlines(
            range(len(shown)), [r.lower or 0 for r in shown.values()], [r.upper or 0 for r in shown.values()], "#222"
        )
        axes.axvline(required, color=_RED, linestyle="--", linewidth=1)
        axes.set_xlim(0, 1)
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def inline(figure: Figure) -> Markup:
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
