"""Results in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from yolov14_core.evaluate.result import Result
from yolov14_core.evaluate.tables import breakdown_tables, by_benchmark, notes, suite_table, summary_table
from yolov14_core.printable import printable


def print_results(results: Sequence[Result], stderr: bool = False) -> None:
    """The details come first, so that the headline figures stay on the screen."""
    several = len(by_benchmark(results)) > 1
    tables = [suite_table(results)] if several else [*breakdown_tables(results), summary_table(results)]
    console = Console(stderr=stderr)

    def text(words: str) -> Text:
        """Names from files are never markup, and never escape codes."""
        return Text(printable(words).encode(console.encoding, "replace").decode(console.encoding))

    if not console.is_terminal:
        console.width = 1000
    for table in tables:
        columns = [
            Column(text(name), justify="right" if index else "left", overflow="fold")
            for index, name in enumerate(table.header)
        ]
        shown = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False)
        for row in table.rows:
            shown.add_row(*map(text, row))
        console.print(text(table.title), style="bold")
        console.print(shown)
        console.print()
    for note in notes(results):
        console.print(text(note), soft_wrap=True)
