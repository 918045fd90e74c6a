"""Running independent tasks, and caching their results so that an interrupted run resumes."""

import hashlib
import os
import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from choicebook.paths import get_cache_directory, write_file_atomically
from choicebook.progress import report_warning, track_progress
from choicebook.validation.task_keys import TaskKey, compute_task_keys
from choicebook.validation.workers import execute_tasks

_CHECKSUM_SIZE = hashlib.sha256().digest_size

# How many tasks this process has "reused" and "computed"; `choicebook run` reports it.
task_counts: Counter[str] = Counter()


def run_tasks[Result](tasks: Sequence[Callable[[], Result]], scheduler: str = "") -> list[Result]:
    """Call each task and return the results in order.

    A task gets one thread, so its result does not depend on the machine's cores. Each result
    is cached as it arrives, and a warning says why if it cannot be; CHOICEBOOK_RECOMPUTE=1
    ignores the cache. `scheduler` is the address of a Dask scheduler.
    """
    keys = compute_task_keys(tasks)
    paths = _get_entry_paths(keys)
    results: dict[int, Result] = {}
    if os.environ.get("CHOICEBOOK_RECOMPUTE", "0") in ("", "0"):
        for index, path in paths.items():
            with suppress(Exception):  # a missing or unreadable entry is recomputed
                results[index] = _read_entry(path)
    pending = {index: task for index, task in enumerate(tasks) if index not in results}
    task_counts.update(reused=len(results), computed=len(pending))
    with (
        track_progress("Tasks", len(tasks), len(results)) as progress,
        closing(execute_tasks(pending, keys, scheduler)) as outcomes,
    ):
        for key in (key for key in keys if key.digest is None):
            _warn_not_cached(key.reason)
        has_opened_file = False  # if so, a later task may use its contents without opening it
        for outcome in outcomes:
            results[outcome.index] = outcome.result
            if outcome.index in paths and outcome.opened_paths:
                has_opened_file = True
                _warn_not_cached(f"a task opens the file {Path(outcome.opened_paths[0]).name}")
            if outcome.index in paths and not has_opened_file:
                _write_entry(outcome.result, paths[outcome.index])
            progress.update()
    return [results[index] for index in range(len(tasks))]


def _get_entry_paths(keys: list[TaskKey]) -> dict[int, Path]:
    """Return a path for each task with a key. Equal tasks may be unseeded, so they share none."""
    directory, paths = get_cache_directory() / "tasks", {}
    occurrences: Counter[str] = Counter()
    for index, key in enumerate(keys):
        if key.digest:
            occurrences[key.digest] += 1
            paths[index] = directory / f"{key.digest}-{occurrences[key.digest]}"
    return paths


def _read_entry(path: Path) -> Any:
    content = path.read_bytes()
    checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
    if hashlib.sha256(payload).digest() != checksum:
        raise ValueError(f"{path} does not match its checksum.")
    return pickle.loads(payload)


def _write_entry(result: Any, path: Path) -> None:
    try:
        payload = pickle.dumps(result)
        write_file_atomically(hashlib.sha256(payload).digest() + payload, path)
    except OSError as error:
        _warn_not_cached(
            f"the cache directory cannot be written ({error.strerror}); set CHOICEBOOK_CACHE"
        )
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        _warn_not_cached(f"a result cannot be pickled ({error})")


def _warn_not_cached(reason: str) -> None:
    report_warning(f"Some tasks are not cached, so a rerun will repeat them: {reason}.")
