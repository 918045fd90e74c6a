"""The papermill engine that runs a chapter's kernel, shows its progress, and stops it."""

import logging
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines

from choicebook.errors import InputError
from choicebook.progress import RELAY_MIME, RELAY_VARIABLE, ProgressBar, track_progress

ENGINE_NAME = "choicebook"
_CHAPTER_FORMAT = "{desc}: cell {n}/{total}, {elapsed}{postfix}"
_KERNEL_ARGUMENTS = ["--log-level=CRITICAL", "--HistoryManager.hist_file=:memory:"]

_active_clients: set[_Client] = set()


class _Client(PapermillNotebookClient):
    def __init__(self, manager: Any, name: str, bar: ProgressBar) -> None:
        super().__init__(
            manager,
            kernel_name="python3",
            extra_arguments=list(_KERNEL_ARGUMENTS),
            log=logging.getLogger("papermill"),
            on_cell_start=lambda **_: bar.update(),
        )
        self._name, self._bar = name, bar
        self._warnings: set[str] = set()

    def create_kernel_manager(self) -> Any:
        manager = super().create_kernel_manager()
        # With no directory to search, "python3" is this interpreter, whatever the user installed.
        manager.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        return manager

    def process_message(self, message: dict[str, Any], *arguments: Any) -> Any:
        status = message["content"].get("data", {}).get(RELAY_MIME)
        if status is None:
            return super().process_message(message, *arguments)
        if "progress" in status:
            self._bar.set_postfix_str(status["progress"], refresh=False)
        elif status["warning"] not in self._warnings:
            self._warnings.add(status["warning"])
            ProgressBar.write(f"{self._name}: {status['warning']}", sys.stderr)
        return None

    def kill_kernel(self) -> None:
        """Kill the kernel, if it has started. Its workers then exit by themselves."""
        if pid := getattr(getattr(self.km, "provisioner", None), "pid", None):
            with suppress(psutil.NoSuchProcess):
                psutil.Process(pid).kill()


class _Engine(Engine):
    @classmethod
    def execute_managed_notebook(
        cls, manager: Any, kernel_name: str, name: str, environment: Mapping[str, str], **_: Any
    ) -> Any:
        variables = {**os.environ, **environment, RELAY_VARIABLE: "1"}
        progress = track_progress(name, len(manager.nb.cells), bar_format=_CHAPTER_FORMAT)
        with progress as bar, TemporaryFile() as log:
            _active_clients.add(client := _Client(manager, name, bar))
            try:
                return client.execute(env=variables, stdout=log, stderr=log)
            except DeadKernelError:
                log.seek(0)
                raise InputError(
                    f"{name}: the kernel died, as it does when memory runs out. Run the same "
                    f"command to resume.\n{log.read().decode(errors='replace')[-2000:]}".strip()
                ) from None
            finally:
                _active_clients.discard(client)


papermill_engines.register(ENGINE_NAME, _Engine)


def run_jobs[Result](jobs: Sequence[Callable[[], Result]], thread_count: int = 1) -> list[Result]:
    """Run jobs that execute notebooks. Ctrl-C, or one job's failure, kills every kernel."""
    with ThreadPoolExecutor(thread_count) as pool:
        futures = [pool.submit(job) for job in jobs]
        try:
            for future in as_completed(futures):
                future.result()
        finally:
            running = {future for future in futures if not future.cancel()}
            while running := wait(running, timeout=0.05).not_done:
                for client in list(_active_clients):
                    client.kill_kernel()
    return [future.result() for future in futures]
