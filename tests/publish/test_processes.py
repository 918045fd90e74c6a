"""Runs that overlap, are interrupted, or show progress."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import choicebook as cb
from choicebook.paths import get_cache_directory
from choicebook.publish import chapters

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and terminals")

WAIT_FOR_SIGNAL_FILE = """\
import os, pathlib, time
pathlib.Path(f"started-{os.getpid()}").touch()
while not os.path.exists("continue"):
    time.sleep(0.05)"""
SLOW_TASKS = """\
import time
from choicebook.validation.tasks import run_tasks
print(sum(run_tasks([lambda i=i: time.sleep({seconds}) or i for i in range({count})])))"""


@pytest.fixture(autouse=True)
def default_sigint():
    """A shell's background job ignores SIGINT, and the processes of a test would inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def list_entries():
    return {p.name: p.stat().st_mtime_ns for p in (get_cache_directory() / "tasks").glob("[!.]*")}


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def start_waiting_runs(toy, count, *options):
    toy.append_cell(WAIT_FOR_SIGNAL_FILE)
    runs = [toy.start("run", "toy", "-p", "n_folds", n + 2, *options) for n in range(count)]
    wait_until(lambda: len(list(toy.root.glob("started-*"))) == count)
    return runs


def finish_runs(toy, runs):
    (toy.root / "continue").touch()
    outputs = [run.communicate(timeout=60) for run in runs]
    assert [run.returncode for run in runs] == [0] * len(runs), outputs
    return [toy.root / re.search("Notebook: (.*)", stdout)[1] for stdout, _ in outputs]


@pytest.mark.parametrize("options", [[], ["--out", "shared"]], ids=["default", "same --out"])
def test_two_runs_at_once_keep_their_own_results(toy, options):
    notebooks = finish_runs(toy, start_waiting_runs(toy, 2, *options))
    assert [cb.claims(path).ours["folds"] for path in notebooks] == [2, 3]
    for path, fold_count in zip(notebooks, (2, 3), strict=True):
        assert f"{fold_count} folds" in path.with_suffix(".html").read_text("utf-8")


@pytest.mark.parametrize("name", ["toy.ipynb", "toy.html"])
def test_a_file_saved_during_a_run_is_kept_and_so_is_the_run(toy, name):
    runs = start_waiting_runs(toy, 1, "--out", "out")
    (toy.root / "out" / name).write_text("mine")
    [notebook] = finish_runs(toy, runs)
    assert (toy.root / "out" / name).read_text() == "mine"
    assert notebook == toy.root / "out/toy-1/toy.ipynb" and cb.claims(notebook).ours["folds"] == 2


@pytest.mark.parametrize("command", [["run", "toy"], ["build"]], ids=["run", "build"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_command_leaves_no_process(toy, command, number):
    toy.append_cell(SLOW_TASKS.format(seconds="600 * (i > 0)", count=4))
    stored = toy.chapter.read_bytes()
    run = toy.start(*command)
    wait_until(list_entries)
    descendants = psutil.Process(run.pid).children(recursive=True)
    assert any("LokyProcess" in " ".join(process.cmdline()) for process in descendants)
    os.killpg(run.pid, number)
    _, stderr = run.communicate(timeout=20)
    wait_until(lambda: not any(map(is_running, descendants)), timeout=20)
    assert toy.chapter.read_bytes() == stored
    if number == signal.SIGINT:
        assert stderr == "choicebook: interrupted. Run the same command to resume.\n"
        assert run.returncode == 130 and not (toy.root / "runs").exists()


def test_ctrl_c_in_a_script_prints_nothing_from_the_workers():
    tasks = SLOW_TASKS.format(seconds="600 * (i > 1)", count=6).replace("\n", "\n ")
    code = f"try:\n {tasks}\nexcept KeyboardInterrupt:\n print('stopped')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes)
    wait_until(lambda: len(list_entries()) == 2)
    os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=20) == ("stopped\n", "")


def test_a_dead_kernel_gets_a_message(toy):
    toy.append_cell("import os\nos._exit(9)")
    done = toy("run", "toy")
    assert done.returncode == 1 and "the kernel died" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_a_chapter_killed_halfway_skips_the_finished_tasks(tmp_path):
    def build_command(name, *options):
        arguments = ["run", "study3_london", "--preset", "quick", "--out", tmp_path / name]
        return [sys.executable, "-m", "choicebook", *arguments, *options]

    victim = psutil.Popen(build_command("killed"))
    wait_until(lambda: len(list_entries()) >= 10)
    descendants = victim.children(recursive=True)
    victim.kill()
    victim.wait()
    wait_until(lambda: not any(map(is_running, descendants)))
    before = list_entries()

    stdout = subprocess.check_output(build_command("resumed"), text=True)
    after = list_entries()
    reused, total = map(int, re.search(r"Reused (\d+) of (\d+) tasks", stdout).groups())
    assert before.items() < after.items()  # no finished task was written again
    assert total - reused == len(after) - len(before) and reused >= len(before)
    assert "Reused" not in subprocess.check_output(build_command("cold", "--force"), text=True)
    resumed, cold = (
        cb.claims(tmp_path / name / "study3_london.ipynb") for name in ("resumed", "cold")
    )
    assert resumed.equals(cold)


def test_the_kernel_is_this_interpreter_whatever_kernelspec_the_user_has(toy, monkeypatch):
    (directory := toy.root / "jupyter" / "kernels" / "python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Another", "language": "python"}
    (directory / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(toy.root / "jupyter"))
    toy.append_cell(f"import sys\nassert sys.prefix == {sys.prefix!r}")
    assert toy("run", "toy").returncode == 0


def test_a_run_names_uncached_tasks_on_the_terminal_and_not_in_the_report(toy):
    toy.append_cell(
        SLOW_TASKS.format(seconds="0 * os.getpid()", count=2).replace("t time", "t os, time")
    )
    done = toy("run", "toy", "--out", "out")
    assert re.fullmatch(r"toy: Some tasks are not cached.*uses `os.getpid`.\n", done.stderr)
    assert "not cached" not in (toy.root / "out/toy.html").read_text("utf-8")


@pytest.mark.parametrize("interface", ["run", "script", "papermill"])
def test_a_terminal_shows_the_time_left_and_no_output_keeps_it(toy, interface):
    import pty
    import termios

    toy.append_cell(source := SLOW_TASKS.format(seconds=1, count=6))
    (toy.root / "script.py").write_text(source)
    module, *arguments = {
        "run": ["choicebook", "run", "toy", "--out", "."],
        "script": ["script"],
        "papermill": ["papermill", toy.chapter, "toy.ipynb"],
    }[interface]
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    run = toy.start(*arguments, module=module, stderr=terminal)
    os.close(terminal)
    screen = b""
    with suppress(OSError):  # Linux reports the end of a terminal as an error
        while chunk := os.read(controller, 4096):
            screen += chunk
    os.close(controller)
    run.communicate(timeout=60)
    if interface != "papermill":
        assert re.search(r"Tasks [1-5]/6 .* 00:0\d left", screen.decode())
        assert re.search(r"\r +\r$", screen.decode())  # erased
    if interface != "script":
        outputs = chapters.code_cells(chapters.read(toy.root / "toy.ipynb"))[-1].outputs
        assert outputs == [{"output_type": "stream", "name": "stdout", "text": "15\n"}]
