"""Promotion. Open with `marimo edit notebooks/promotion.py -- --repo DIR`."""

import marimo

app = marimo.App(width="medium")


@app.cell
def _():
    import marimo as mo
    import polars as pl

    import gatelab

    lab = gatelab.Lab(str(mo.cli_args().get("repo", ".")))
    mo.md("# Promotion\nIs the gate ready to block, and what is missing?")
    return gatelab, lab, mo, pl


@app.cell
def _(gatelab, lab, mo):
    report = lab.report()
    tables = gatelab.frame(report.criteria), gatelab.frame(report.route)
    mo.vstack([mo.md(f"## {report.headline}"), mo.plain_text(report.why), *tables, mo.plain_text(report.forecast.text)])
    return (report,)


@app.cell
def _(gatelab, mo, pl, report):
    by_code = gatelab.frame(report.by_code.values()).with_columns(code=pl.Series(list(map(str, report.by_code))))
    mo.vstack([mo.md("## By finding code"), by_code.select("code", "readiness", "alerts", "missing")])
    return


@app.cell
def _(lab, mo, pl):
    faults = lab.trials().filter(pl.col("fault").is_not_null())
    mo.vstack(
        [mo.md("## Injected faults"), faults.group_by("fault", "outcome").agg(trials=pl.len()).sort("fault", "outcome")]
    )
    return


if __name__ == "__main__":
    app.run()
