"""Shadow evaluation. Open with `marimo edit notebooks/shadow_evaluation.py -- --repo DIR`."""

import marimo

app = marimo.App(width="medium")


@app.cell
def _():
    import marimo as mo
    import polars as pl

    import gatelab

    lab = gatelab.Lab(str(mo.cli_args().get("repo", ".")))
    mo.md("# Shadow evaluation\nWhat the gate would have said of each replayed task.")
    return lab, mo, pl


@app.cell
def _(lab, mo, pl):
    tasks = lab.tasks()
    mo.vstack([tasks.group_by("verdict").agg(tasks=pl.len()).sort("verdict"), tasks.drop("author", "obstacle")])
    return (tasks,)


@app.cell
def _(lab, mo, tasks):
    findings = lab.findings().join(tasks.select("head", "title"), on="head")
    mo.vstack([mo.md("## Findings"), findings.select("title", "code", "path", "line", "message")])
    return


@app.cell
def _(lab, mo, pl):
    by_operator = lab.kills().group_by("operator").agg(pl.col("detected", "of").sum())
    mo.vstack(
        [
            mo.md("## Kill rate by operator"),
            by_operator.with_columns(rate=pl.col("detected") / pl.col("of")).sort("rate"),
        ]
    )
    return


if __name__ == "__main__":
    app.run()
