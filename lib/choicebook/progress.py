"""Progress bars and warnings about a run, in a terminal or in JupyterLab."""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event, RLock, Thread
from typing import Any
from uuid import uuid4

from tqdm import tqdm

# `run` and `build` set this variable in their kernel. They show messages of this type on the
# terminal, and keep them out of the notebook.
RELAY_VARIABLE = "CHOICEBOOK_RELAY"
RELAY_MIME = "application/vnd.choicebook.status+json"
DELAY_SECONDS = 2.0  # shorter work shows no bar
REFRESH_SECONDS = 0.5
TASK_FORMAT = "{desc} {n}/{total} |{bar:12}| {elapsed} elapsed, {remaining} left"

_active_bar: ContextVar[ProgressBar] = ContextVar("active_bar")
_reported: ContextVar[set[str]] = ContextVar("reported")  # the warnings under the active bar


class ProgressBar(tqdm):
    """A bar that is shared between threads only."""

    monitor_interval = 0
    _lock = RLock()  # tqdm's own is a semaphore, which a killed process would leak

    def close(self) -> None:
        is_below_first_line = not self.disable and self.pos != 0
        super().close()
        if is_below_first_line:  # tqdm leaves the cursor at the end of the erased text
            self.fp.write("\r")


class _NotebookStream:
    """A file for tqdm that replaces one output of the current cell."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._display_id = uuid4().hex
        self._is_displayed = False

    def write(self, text: str) -> None:
        from IPython.display import display

        if text == "" or _relay_status(progress=text.strip()):
            return
        bundle = {"text/plain": text.strip()} if text.strip() else {}
        display(bundle, raw=True, display_id=self._display_id, update=self._is_displayed)
        self._is_displayed = True


@contextmanager
def track_progress(
    description: str, total: int, skipped_count: int = 0, bar_format: str = TASK_FORMAT
) -> Iterator[ProgressBar]:
    """Show a bar that is erased at the end. A nested call advances the enclosing bar.

    `skipped_count` steps are already complete, and do not count towards the estimated rate.
    """
    if (bar := _active_bar.get(None)) is not None:
        if not bar.disable:
            bar.n, bar.initial = bar.n + skipped_count, bar.initial + skipped_count
        yield bar
        return
    stream = _choose_stream()
    bar = ProgressBar(
        desc=description,
        total=total,
        initial=skipped_count,
        bar_format=bar_format,
        file=stream,
        disable=stream is None,
        dynamic_ncols=stream is sys.stderr,
        delay=DELAY_SECONDS,
        miniters=0,
        smoothing=0,
        leave=False,
    )
    finished = Event()

    def refresh_until_finished() -> None:  # one step can take minutes
        while not finished.wait(REFRESH_SECONDS):
            bar.update(0)

    timer = Thread(target=refresh_until_finished, context=copy_context(), daemon=True)
    with bar, _active_bar.set(bar), _reported.set(set()):
        timer.start()
        try:
            yield bar
        finally:
            finished.set()
            timer.join()


def report_warning(message: str) -> None:
    """Warn once under the active bar. The warning names no path, since a notebook may store it."""
    if message not in (reported := _reported.get(set())):
        reported.add(message)
        if not _relay_status(warning=message):
            with ProgressBar.external_write_mode(sys.stderr):
                warnings.warn_explicit(message, RuntimeWarning, "choicebook", 0)


def _get_kernel() -> Any:
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def _relay_status(**status: str) -> bool:
    """Send `status` to the command that started this kernel, and return whether there is one."""
    if not (os.environ.get(RELAY_VARIABLE) and _get_kernel()):
        return False
    from IPython.display import display

    display({RELAY_MIME: status}, raw=True)
    return True


def _choose_stream() -> Any:
    if kernel := _get_kernel():
        # Only a front end with a user accepts input; papermill would store the bar.
        is_interactive = kernel.get_parent().get("content", {}).get("allow_stdin")
        return _NotebookStream() if is_interactive or os.environ.get(RELAY_VARIABLE) else None
    is_worker = multiprocessing.current_process().name != "MainProcess"
    return sys.stderr if sys.stderr and sys.stderr.isatty() and not is_worker else None
