"""Policy comparison. Open with `marimo edit notebooks/policy_comparison.py -- --repo DIR`."""

import marimo

app = marimo.App(width="medium")


@app.cell
def _():
    import marimo as mo
    import polars as pl

    import gatelab

    lab = gatelab.Lab(str(mo.cli_args().get("repo", ".")))
    mo.md("# Policy comparison\nTwo policies on the same evidence. No test is run.")
    return gatelab, lab, mo, pl


@app.cell
def _(mo):
    first = mo.ui.text("default", label="Policy A")
    second = mo.ui.text("strict", label="Policy B")
    mo.hstack([first, second], justify="start")
    return first, second


@app.cell
def _(first, gatelab, lab, mo, second):
    comparison = lab.compare(first.value, second.value)
    mo.vstack(
        [
            mo.md(f"## {len(comparison.changed)} of {comparison.tasks} verdicts change"),
            gatelab.frame(comparison.changed),
        ]
    )
    return


@app.cell
def _(first, lab, mo, pl):
    points = lab.sweep("min_kill_rate", [0.5, 0.6, 0.7, 0.8, 0.9, 1.0], first.value)
    alerts = points.select("value", "half", alerts=pl.col("alertRate").struct.field("count"))
    mo.vstack(
        [mo.md("## Alerts by kill-rate threshold, older and newer tasks apart"), alerts.pivot("half", index="value")]
    )
    return


@app.cell
def _(first, gatelab, lab, mo):
    tuning = lab.tune(first.value)
    advice = "; ".join(tuning.recommended.changes) or "keep the policy as it is"
    mo.vstack(
        [
            mo.md("## Tuning policy A\nFitted on the older tasks, and checked on the newer."),
            gatelab.frame(tuning.shown),
            mo.as_html(gatelab.plot_frontier(tuning)),
            *map(mo.plain_text, [f"Recommended: {advice}.", *tuning.caveats]),
        ]
    )
    return


if __name__ == "__main__":
    app.run()
