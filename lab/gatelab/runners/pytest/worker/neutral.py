"""Turns off the pytest plugins and options that would make runs slow, parallel or unrepeatable."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

# An option that the plugin defines: the arguments that turn the plugin off.
_SWITCHES = {
    "cov_source": ["--no-cov"],
    "numprocesses": ["-n0", "--dist=no"],
    "benchmark_disable": ["--benchmark-disable"],
    "randomly_seed": ["--randomly-seed=0", "--randomly-dont-reorganize"],
    "random_order_bucket": ["--random-order-bucket=none"],
    "testmon": ["--no-testmon"],
}
_OPTIONS = {"maxfail": 0, "usepdb": False, "trace": False, "forked": False, "stepwise": False, "lf": False}


def before_conftests(config: Any, args: list[str]) -> None:
    known = config.known_args_namespace
    for option, switches in _SWITCHES.items():
        if hasattr(known, option):
            args.extend(switches)
    if hasattr(known, "cov_source"):
        known.cov_source = []


def on_configure(config: Any) -> None:
    for option, value in _OPTIONS.items():
        setattr(config.option, option, value)


def after_collection(config: Any, items: list[Any]) -> None:
    # Nobody reads the terminal, and its reporter keeps every report.
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    for hook in (config.hook.pytest_runtest_logstart, config.hook.pytest_runtest_logreport):
        if any(implementation.plugin is reporter for implementation in hook.get_hookimpls()):
            hook._remove_plugin(reporter)
    # pytest works out afresh, many times in each test, which conftests apply to its file.
    for session in {item.session for item in items[:1]}:
        session.gethookproxy = cache(session.gethookproxy)
    if "hypothesis.core" in sys.modules:
        _pin_hypothesis(items)


def _pin_hypothesis(items: list[Any]) -> None:
    """The same examples in every run, and no time spent on shrinking a failure."""
    hypothesis: Any = sys.modules["hypothesis"]
    hypothesis.core.global_force_seed = 0
    for item in items:
        test = getattr(item, "function", None)
        settings = getattr(test, "_hypothesis_internal_use_settings", None)
        if test is not None and settings is not None:
            test._hypothesis_internal_use_settings = hypothesis.settings(
                settings,
                database=None,
                deadline=None,
                phases=[phase for phase in settings.phases if phase.name in ("explicit", "generate", "target")],
                suppress_health_check=list(hypothesis.HealthCheck),
            )
