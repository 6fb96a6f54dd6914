"""Fills the HTML and Markdown templates. Every value is escaped unless a filter has vouched for it."""

import re
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from gatelab.model import wording
from gatelab.report import glossary

if TYPE_CHECKING:
    from gatelab.calibration.bounds import Rate


def render(template: str, **values: object) -> str:
    return _environment(template.endswith(".html")).get_template(template).render(values)


def figure(rate: "Rate") -> str:
    if rate.tasks is None or rate.share is None:
        return wording.rate(rate.count, rate.of)
    trials = f"{rate.count:,} of {wording.plural(rate.of, 'trial')}"
    return f"{wording.percent(rate.share)} over {wording.plural(rate.tasks, 'task')} ({trials})"


def bounded(rate: "Rate", is_lower: bool = False) -> str:
    """The bound on the side that matters."""
    limit = rate.lower if is_lower else rate.upper
    if limit is None:
        return ""
    return f"{'at least' if is_lower else 'at most'} {wording.bound(limit, not is_lower)}"


@cache
def _environment(is_html: bool) -> Environment:
    def finalize(value: object) -> object:
        if isinstance(value, Markup):
            return value
        return wording.printable(str(value)) if is_html else wording.markdown(str(value))

    environment = Environment(
        loader=PackageLoader("gatelab.report"),
        autoescape=is_html,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "rate": figure,
        "kills": lambda kills: wording.rate(kills.detected, kills.of),
        "share_of": wording.rate,
        "bounded": bounded,
        "percent": wording.percent,
        "plural": wording.plural,
        "with_code": _html_with_code if is_html else _markdown_with_code,
    }
    environment.globals["glossary"] = glossary
    return environment


def _parts(text: str) -> list[str]:
    """Prose and `code` by turns."""
    return re.split(r"`([^`]+)`", wording.printable(text))


def _html_with_code(text: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(p) if i % 2 else escape(p) for i, p in enumerate(_parts(text))
    )


def _markdown_with_code(text: str) -> Markup:
    def span(index: int, part: str) -> str:
        if index % 2:
            return "`{}`".format(part.replace("|", "\\|"))
        return part.replace(part.strip(), wording.markdown(part), 1)  # the spaces beside code stay

    return Markup("".join(span(index, part) for index, part in enumerate(_parts(" ".join(text.split())))))
