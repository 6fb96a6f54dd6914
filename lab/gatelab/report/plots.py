"""The plots, as SVG."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gatelab.calibration.bounds import Rate, rate
from gatelab.calibration.tuning import Tuning

_INK, _BLUE, _RED = "#1c2025", "#2f6690", "#b3261e"
_PAGE_COLOURS = {_INK: "var(--ink)", _BLUE: "var(--link)", _RED: "var(--bad)"}  # they follow dark mode
_STYLE = {
    "svg.fonttype": "none",  # text stays text, so that the browser's fonts draw every script
    "svg.hashsalt": "gatelab",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
}
_WIDTH = 5  # inches: narrow enough to read on a phone
_MOST_POINTS = 200


def false_positives_over_time(points: pl.DataFrame, limit: float) -> Figure:
    rows = points.reverse().gather_every(points.height // _MOST_POINTS + 1).reverse().rows()
    dates, rates = [row[0] for row in rows], [rate(count, of) for _, count, of in rows]
    with _plot(3, "Merge date", "Labelled good tasks stopped") as (figure, axes):
        uppers = [each.upper or 0 for each in rates]
        axes.step(
            dates, [each.share or 0 for each in rates], where="post", color=_BLUE, label="share so far", clip_on=False
        )
        axes.fill_between(
            dates, 0, uppers, step="post", color=_BLUE, alpha=0.2, linewidth=0, label="95% bound, one look"
        )
        axes.axhline(limit, color=_RED, linestyle="--", linewidth=1, label="limit")
        axes.set_ylim(0, 1)
        axes.set_yscale("function", functions=(lambda share: abs(share) ** 0.5, lambda height: height**2))
        axes.set_yticks([0, 0.01, 0.05, 0.1, 0.25, 0.5, 1])  # a root scale keeps both the limit and the bounds in view
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return figure


def rates_against(rates: dict[str, Rate], required: float, measure: str, subject: str) -> Figure:
    """A bar for each rate, with its bounds."""
    shown = {name: each for name, each in rates.items() if each.of}
    with _plot(1.3 + 0.25 * len(shown), measure, subject) as (figure, axes):
        axes.barh(list(shown), [each.share or 0 for each in shown.values()], 0.6, color=_BLUE, alpha=0.5, label="rate")
        lowers, uppers = [each.lower or 0 for each in shown.values()], [each.upper or 0 for each in shown.values()]
        axes.hlines(range(len(shown)), lowers, uppers, _INK, label="approximate 95% bounds")
        axes.axvline(required, color=_RED, linestyle="--", linewidth=1, label="required")
        axes.set_xlim(0, 1.02)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def frontier(tuning: Tuning) -> Figure:
    """Each policy by the number that it has in the table."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(9, 4), layout="constrained")
        for axes, is_faults in zip(figure.subplots(1, 2), (False, True), strict=True):
            for half, colour, marker, offset in (("older", _BLUE, "o", 7), ("newer", _RED, "x", -14)):
                numbers: dict[tuple[float, float], list[str]] = {}
                for number, candidate in enumerate(tuning.shown, 1):
                    figures = candidate.older if half == "older" else candidate.newer
                    if (gain := (figures.faults_caught if is_faults else figures.true_findings).share) is not None:
                        numbers.setdefault((figures.false_alarms.count, gain), []).append(str(number))
                label = None if is_faults else f"{half} tasks ({'fitted' if half == 'older' else 'held out'})"
                axes.scatter([x for x, _ in numbers], [y for _, y in numbers], color=colour, marker=marker, label=label)
                for point, names in numbers.items():
                    axes.annotate(
                        ",".join(names), point, (0, offset), textcoords="offset points", color=colour, ha="center"
                    )
            if not axes.texts:
                axes.text(0.5, 0.5, "no data", transform=axes.transAxes, ha="center")
            axes.set(
                xlabel="False alarms", ylabel="Faults caught" if is_faults else "Bad tasks stopped", ylim=(-0.1, 1.1)
            )
            axes.set_xlim(-0.5, max(axes.get_xlim()[1], 1) + 0.5)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.legend(
            loc="outside upper center", ncols=2, title="Policies, numbered as in the table; 1 is the present one"
        )
    return figure


def as_svg(figure: Figure, transparent: bool = False) -> str:
    text, metadata = io.StringIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure.savefig(text, format="svg", metadata=metadata, transparent=transparent)
    return text.getvalue()


def inline(figure: Figure, description: str) -> Markup:
    """For a page, with the words that stand in for it."""
    svg = as_svg(figure, transparent=True).partition("<svg")[2]
    svg = re.sub("|".join(_PAGE_COLOURS), lambda match: _PAGE_COLOURS[match[0]], svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)  # they would repeat from plot to plot
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(svg)


@contextmanager
def _plot(height: float, x_title: str, y_title: str) -> Iterator[tuple[Figure, Axes]]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x_title, ylabel=y_title)
        yield figure, axes
        figure.legend(loc="outside upper center", ncols=3, columnspacing=1, handlelength=1.5)
