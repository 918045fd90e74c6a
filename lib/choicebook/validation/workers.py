"""Executing tasks in worker processes that have the same code as this one."""

import os
import pickle
import signal
import sys
import time
import warnings
import zoneinfo
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from threading import Thread
from traceback import walk_stack
from typing import Any
from uuid import UUID, uuid4

import cloudpickle
import psutil
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from choicebook.errors import InputError, MissingExtraError, listing
from choicebook.paths import PACKAGE
from choicebook.progress import report_warning
from choicebook.validation.task_keys import TaskHasher, TaskKey

CONNECT_TIMEOUT_SECONDS = 5
PARENT_POLL_SECONDS = 0.5
_SYSTEM_DIRECTORIES = ("/proc/", "/sys/", os.devnull, "/dev/urandom", *zoneinfo.TZPATH)
# These open Python's own files: to import a module, find a version, or show a warning's line.
_SYSTEM_MODULES = {"importlib._bootstrap", "importlib.metadata", "linecache"}

_opened_paths: ContextVar[list[str]] = ContextVar("opened_paths")
_pool_generation = 0  # joblib reuses its workers until their initializer's arguments change


class CodeMismatchError(InputError):
    """A worker imported other code than the process that submitted its task."""


@dataclass(frozen=True)
class Outcome:
    """A finished task."""

    index: int
    result: Any
    opened_paths: list[str]  # the files that it opened, other than Python's and its packages'


@dataclass(frozen=True)
class _TaskPayload:
    """Reaches another process as bytes, so that a worker can check its code before it unpickles."""

    task: Callable[[], Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (cloudpickle.dumps(self.task),)


def execute_tasks(
    tasks: Mapping[int, Callable[[], Any]], keys: list[TaskKey], scheduler: str
) -> Generator[Outcome]:
    """Yield the outcome of each task as it finishes. `keys[index]` is the key of `tasks[index]`."""
    if not (pending := dict(tasks)):
        return
    if scheduler:
        try:
            yield from _dispatch(pending, keys, _connect_cluster(scheduler))
        except CodeMismatchError as error:
            raise InputError(
                f"The workers of {scheduler} differ from this session in {error}. Give them the "
                "same code and package versions, and restart them."
            ) from None
        return
    # A worker cannot be checked for what the key lacks, so such tasks get new workers.
    restart = any(keys[index].digest is None for index in pending)
    for is_new in [True] if restart else [False, True]:
        try:
            yield from _dispatch(pending, keys, _configure_pool(len(pending) > 1, is_new))
            return
        except CodeMismatchError as error:
            difference = str(error)
    report_warning(
        f"This session differs from the files on disk in {difference}, so its tasks run one at a "
        "time, with this session's code. Reload the module, or restart Python."
    )
    yield from _dispatch(pending, keys, _configure_pool(False, False))


def _dispatch(
    pending: dict[int, Callable[[], Any]],
    keys: list[TaskKey],
    backend: AbstractContextManager[None],
) -> Iterator[Outcome]:
    """Run the tasks, and remove each from `pending` as it finishes."""
    global _pool_generation
    batch_id = uuid4()
    # Each task goes as one callable: joblib would scatter separate arguments to a single Dask
    # worker, and they would be lost with it.
    calls = [
        delayed(partial(_call_task, index, _TaskPayload(task), keys[index].manifest, batch_id))()
        for index, task in pending.items()
    ]
    with backend, warnings.catch_warnings():
        # loky replaces a worker whose memory has grown, and counts what Ctrl-C cancels.
        warnings.filterwarnings("ignore", r"A worker stopped while some jobs|\d+ tasks ")
        parallel = Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch="all")
        with closing(parallel(calls)) as outcomes:
            for outcome in outcomes:
                del pending[outcome.index]
                _pool_generation += bool(outcome.opened_paths)  # a worker may retain the contents
                yield outcome


def _call_task(
    index: int, payload: _TaskPayload | bytes, manifest: dict[str, str], batch_id: UUID
) -> Outcome:
    if isinstance(payload, _TaskPayload):  # still in the submitting process
        task = payload.task
    elif names := _get_hasher(batch_id).find_mismatches(manifest):
        raise CodeMismatchError(listing(f"`{name.replace(':', '.')}`" for name in names))
    else:
        task = pickle.loads(payload)
    _install_audit_hook()
    # A model's own `n_jobs` would start workers whose code is not checked.
    with threadpool_limits(1), parallel_config("sequential"), _opened_paths.set([]):
        return Outcome(index, task(), _opened_paths.get())


@lru_cache(maxsize=1)
def _get_hasher(batch_id: UUID) -> TaskHasher:
    return TaskHasher()


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_record_opened_path)


def _record_opened_path(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (paths := _opened_paths.get(None)) is None:
        return
    if isinstance(arguments[0], int):  # a descriptor, whose path had its own event
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))
    modules = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe()))
    if not (
        path.startswith(_SYSTEM_DIRECTORIES)
        or ("site-packages" in path and not path.startswith(str(PACKAGE)))
        or not _SYSTEM_MODULES.isdisjoint(modules)
    ):
        paths.append(path)


@contextmanager
def _configure_pool(is_parallel: bool, restart: bool) -> Iterator[None]:
    global _pool_generation
    _pool_generation += is_parallel and restart
    state = _pool_generation, os.getcwd(), list(sys.path)
    with parallel_config(
        "loky",
        n_jobs=-1 if is_parallel else 1,
        max_nbytes=None,
        initializer=_initialize_worker,
        initargs=(os.getpid(), state),
    ):
        yield


def _initialize_worker(parent_pid: int, state: object) -> None:
    """Leave Ctrl-C to the parent, and exit if it is killed. `state` only identifies the pool."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_pid)
            while parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _connect_cluster(scheduler: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtraError("A `scheduler` needs Dask", "cluster") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at '{scheduler}'. Start one with `dask scheduler`, and "
            "give the address that it prints, or leave `scheduler` empty to run on this machine."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start some: dask worker {scheduler} --nthreads 1"
            ) from None
        with parallel_config("dask", n_jobs=-1) as config:
            # On a cluster with one thread, joblib would run the tasks here instead.
            thread_count = config["backend"].effective_n_jobs(-1)
            config["backend"].effective_n_jobs = lambda _: max(thread_count, 2)
            yield
