"""Chooses the language in which a task is read."""

from gatelab.git.command_layout import CommandLayout
from gatelab.languages.analysis import Analysis
from gatelab.languages.python.analysis import PythonAnalysis
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff


def analyse(diff: TaskDiff, test_files: TestFiles) -> Analysis:
    if isinstance(diff.layout, CommandLayout):
        from gatelab.languages.text.analysis import TextAnalysis  # its parsers are slow to import

        return TextAnalysis(diff)
    return PythonAnalysis(diff, test_files)
