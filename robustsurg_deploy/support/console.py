"""Messages and progress, on stderr. What users named is printed as text, never as markup."""

import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from robustsurg_deploy.support.text import printable

UNFOLDED_WIDTH = 10_000  # of a table that is redirected, where a folded path would be useless
_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)


def escape_what_cannot_be_encoded() -> None:
    """Redirected output has the locale's encoding on Windows, and that lacks most letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def print_status(line: str) -> None:
    _stderr.print(printable(line), soft_wrap=True)


def print_result(result: object) -> None:
    """On stdout. It may have several lines."""
    for line in str(result).split("\n"):
        print(printable(line))


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_status(f"warning: {record.getMessage()}")


def show_warnings() -> None:
    logging.getLogger("robustsurg_deploy").handlers = [_WarningHandler(logging.WARNING)]


@contextmanager
def progress_bar(
    title: str, unit: str, total: int | None, shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn(f"{{task.fields[rate]:.1f}} {unit}/s"),
        TimeRemainingColumn(),
    )
    progress = Progress(*columns, console=_stderr, refresh_per_second=2)
    task = progress.add_task(printable(title), total=total, rate=0)
    with ExitStack() as stack:

        def advance(count: int) -> None:
            # The bar appears with the first work, so that a refusal stays one line.
            if shown and not progress.live.is_started:
                stack.enter_context(progress)
            progress.update(task, advance=count, rate=progress.tasks[0].speed or 0)

        yield advance


def _cell_text(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) else printable(str(value))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A result, on stdout. Floats get one decimal and None a dash."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(printable(name), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell_text, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = UNFOLDED_WIDTH
    console.print(printable(title), table, "", sep="\n")
