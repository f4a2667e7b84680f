"""Progress of long work. It is shown only inside `showing_progress`, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_display: ContextVar[Any] = ContextVar("display", default=None)


@contextmanager
def showing_progress(show: bool | None = None) -> Iterator[None]:
    """Show the tasks of this block, with the time left. None shows them on a terminal only."""
    if _display.get() or not (sys.stderr.isatty() if show is None else show):
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    count = TextColumn("{task.completed:,.0f} {task.fields[unit]}")
    console = Console(stderr=True, force_terminal=True)
    columns = (*Progress.get_default_columns(), count)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def task(title: str, total: float | None = None, unit: str = "") -> Iterator[Callable[..., None]]:
    """Gives a function that takes the amount just done, 1 by default. Any thread may call it.

    A task with no title is not shown.
    """
    display = _display.get()
    if display is None or not title:
        yield lambda amount=1: None
        return
    number = display.add_task(title, total=total, unit=unit)
    try:
        yield lambda amount=1: display.advance(number, amount)
    finally:
        display.remove_task(number)
