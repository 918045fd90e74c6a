import os
import signal
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import choicebook as cb
from choicebook.paths import get_cache_directory
from choicebook.validation.tasks import run_tasks


def list_entries():
    return sorted((get_cache_directory() / "tasks").glob("*"))


def run_script(directory, source):
    """Run `source` as a notebook's code runs, in a new process with `directory` on its path."""
    prelude = "import importlib, pathlib\nfrom choicebook.validation.tasks import run_tasks\n"
    result = subprocess.run(
        [sys.executable, "-B", "-c", prelude + source],
        cwd=directory,
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines(), result.stderr


def test_a_finished_task_is_reused_unless_recomputing_is_asked_for(monkeypatch):
    first = run_tasks([time.time_ns])
    assert run_tasks([time.time_ns]) == first
    monkeypatch.setenv("CHOICEBOOK_RECOMPUTE", "1")
    assert run_tasks([time.time_ns]) != first


def test_equal_tasks_without_a_seed_keep_their_own_results():
    tasks = [lambda: np.random.default_rng().random()] * 3
    first = run_tasks(tasks)
    assert len(set(first)) == 3 and run_tasks(tasks) == first


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_cross_validation_caches_one_entry_for_each_task(diary):
    models = {depth: DecisionTreeClassifier(max_depth=depth) for depth in (2, 3)}
    first, second = (cb.cross_validate(models, diary, cb.grouped_folds(diary, 3)) for _ in range(2))
    assert len(list_entries()) == 6
    assert first.seconds.equals(second.seconds)  # a second fit would take another time


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-3], lambda b: b[:-3] + bytes([b[-3] ^ 1]) + b[-2:]],
    ids=["empty", "truncated", "one bit"],
)
def test_a_damaged_entry_is_recomputed_and_repaired(damage):
    task = partial(pow, 7, 9)
    run_tasks([task])
    [entry] = list_entries()
    entry.write_bytes(damage(intact := entry.read_bytes()))
    assert run_tasks([task]) == [7**9]
    assert entry.read_bytes() == intact


def test_a_cache_directory_that_cannot_be_created_is_reported(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CHOICEBOOK_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.warns(RuntimeWarning, match="not cached.*CHOICEBOOK_CACHE"):
        assert run_tasks([partial(pow, 2, 3)]) == [8]


def test_a_task_without_a_key_runs_and_says_why(monkeypatch):
    for value in "12":
        monkeypatch.setenv("RATE", value)
        with pytest.warns(RuntimeWarning, match="not cached.*uses `os.environ`"):
            assert run_tasks([lambda: os.environ["RATE"]]) == [value]
    assert list_entries() == []


def test_a_result_that_cannot_be_pickled_is_returned_and_reported():
    with pytest.warns(RuntimeWarning, match="cannot be pickled"):
        assert run_tasks([lambda: lambda: 5])[0]() == 5


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_task_that_loads_a_file_is_not_cached(tmp_path, day, suffix):
    path = str(tmp_path / f"trips.{suffix}")
    for row_count in (8, 6):
        writer = getattr(day[0].head(row_count), f"to_{suffix.replace('xlsx', 'excel')}")
        writer(path, index=False)
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert run_tasks([lambda: len(cb.load(path, choice="mode"))]) == [row_count]
        assert f"opens the file trips.{suffix}" in str(caught[0].message)


# For each way to reach a value: the import statement, and the task's expression.
EDITS = {
    "attribute of a package": ("import package.features\n", "package.features.f()"),
    "imported name": ("from package.features import f\n", "f()"),
    "module constant": ("import package.features\n", "package.features.VALUE"),
    "getattr": ("from package import features\n", "getattr(features, 'f')()"),
    "import in the function": ("", "import_inside()"),
    "file read in the function": ("from package import reader\n", "reader.read_now()"),
    "file read at import": ("from package import reader\n", "reader.read_constant()"),
    "memoized file": ("from package import reader\n", "reader.read_once()"),
}
READER = """\
import functools
import numpy as np
def read_now(): return int(np.loadtxt("value.txt"))
CONSTANT = read_now()
def read_constant(): return CONSTANT
read_once = functools.cache(read_now)
"""
SCENARIO = """\
import sys
def write(value):
    pathlib.Path("package/features.py").write_text(f"VALUE = {{value}}\\ndef f(): return {{value}}")
    pathlib.Path("value.txt").write_text(str(value))
def import_inside():
    from package.features import f
    return f()
for value in {values}:
    write(value)
    for name in [name for name in sys.modules if name.startswith("package.")]:
        importlib.reload(sys.modules[name])
    {imports}
    print(run_tasks([lambda i=i: {expression} + i for i in range(3)]))
"""


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_never_gives_the_old_result(tmp_path, case):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "reader.py").write_text(READER)
    imports, expression = EDITS[case]
    script = partial(SCENARIO.format, imports=imports.strip(), expression=expression)
    # First with workers that are reused after a reload, and then in a new process.
    lines, stderr = run_script(tmp_path, script(values=[10, 20]))
    assert lines == ["[10, 11, 12]", "[20, 21, 22]"]
    assert run_script(tmp_path, script(values=[30]))[0] == ["[30, 31, 32]"]
    assert (len(list_entries()), "not cached" in stderr) in [(9, False), (0, True)]
    assert "one at a time" not in stderr


def test_a_class_added_by_a_reload_reaches_the_workers(tmp_path):
    source = """
path = pathlib.Path("helper.py")
path.write_text("class A:\\n  def __call__(self): return 1")
import helper
print(run_tasks([helper.A()] * 4))
path.write_text("class B:\\n  def __call__(self): return 2")
importlib.reload(helper)
print(run_tasks([helper.B()] * 2))
"""
    assert run_script(tmp_path, source) == (["[1, 1, 1, 1]", "[2, 2]"], "")


def test_an_edit_without_a_reload_runs_and_caches_the_code_of_the_session(tmp_path):
    (tmp_path / "helper.py").write_text("def f(): return 1")
    edit = 'import helper\npathlib.Path("helper.py").write_text("def f(): return 2")\n'
    lines, stderr = run_script(tmp_path, f"{edit}print(run_tasks([helper.f] * 2))")
    assert lines == ["[1, 1]"] and "differs from the files on disk in `helper.f`" in stderr
    assert run_script(tmp_path, f"{edit}print(run_tasks([helper.f] * 2))") == (["[2, 2]"], "")


def test_a_model_with_n_jobs_runs_the_code_of_the_session_and_is_cached(tmp_path):
    (tmp_path / "helper.py").write_text("RATE = 1\ndef f(): return RATE")
    source = """
import helper
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer
helper.RATE = 100
union = make_union(*[FunctionTransformer(lambda x: [[helper.f()]])] * 2, n_jobs=2)
print(run_tasks([lambda: union.fit_transform([[0]]).tolist()]))
"""
    assert run_script(tmp_path, source) == (["[[[100, 100]]]"], "")
    assert len(list_entries()) == 1


def test_workers_follow_the_current_directory(tmp_path):
    for name, rows in {"a": "car\nbus\n", "b": "car\nbus\nbus\n"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "trips.csv").write_text(f"mode\n{rows}")
    source = """
import os, choicebook as cb
for directory in ("a", "../b"):
    run_tasks([lambda: directory] * 2)
    os.chdir(directory)
    print(run_tasks([lambda: len(cb.load("trips.csv", choice="mode"))] * 2))
"""
    assert run_script(tmp_path, source)[0] == ["[2, 2]", "[3, 3]"]


SEARCH = """
import choicebook as cb
from hyperopt import hp
from xgboost import XGBClassifier
trips = cb.load("simulated_diary", households=100, days=5)
model = lambda rate: XGBClassifier(learning_rate=rate, n_estimators=30)
found = cb.search(model, {"rate": hp.uniform("rate", 0, 1)}, trips, cb.grouped_folds(trips, 2), 12)
print(found.trials.to_csv())
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="kills a process group")
def test_a_search_killed_halfway_resumes_to_the_same_results():
    def finished():
        return {
            p.name: p.stat().st_mtime_ns
            for p in (get_cache_directory() / "tasks").glob("*")
            if not p.suffix
        }

    command = [sys.executable, "-c", SEARCH]
    victim = subprocess.Popen(command, start_new_session=True)
    while len(finished()) < 10 and victim.poll() is None:
        time.sleep(0.02)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    before = finished()
    resumed = subprocess.check_output(command)
    assert 10 <= len(before) < len(finished()) == 24
    assert before.items() <= finished().items()
    assert resumed == subprocess.check_output(
        command, env=os.environ | {"CHOICEBOOK_RECOMPUTE": "1"}
    )


@pytest.fixture
def cluster(tmp_path):
    """The address of a real scheduler, with two worker processes that are not restarted."""
    from distributed import Client, LocalCluster

    dask = [sys.executable, "-m", "dask", "worker"]
    options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        address = scheduler.scheduler_address
        workers = [subprocess.Popen([*dask, address, *options], cwd=tmp_path) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=60)
            yield address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Some tasks are not cached")
def test_a_cluster_gives_the_local_results_even_if_it_loses_a_worker(
    cluster, diary, tmp_path, monkeypatch
):
    address, workers = cluster
    monkeypatch.setenv("CHOICEBOOK_RECOMPUTE", "1")
    log = str(tmp_path / "log")
    trees, folds = XGBClassifier(n_estimators=10, subsample=0.5), cb.grouped_folds(diary, 8)

    def visit(trips, fatal=False):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        if fatal and len(Path(log).read_text().split()) >= 4 and os.getpid() == doomed:
            os._exit(1)
        return trips

    def predictions(scheduler, **how):
        model = cb.Classifier(trees, resample=partial(visit, **how))
        (tmp_path / "log").write_text("")
        return cb.cross_validate({"m": model}, diary, folds, scheduler).probabilities(
            "m", "grouped"
        )

    doomed = workers[0].pid
    local = predictions("")
    assert predictions(address).equals(local)
    assert set(map(int, (tmp_path / "log").read_text().split())) == {w.pid for w in workers}
    assert predictions(address, fatal=True).equals(local)
    assert workers[0].wait(10) == 1
    # With one worker left, joblib must still send the work there.
    assert predictions(address).equals(local)
    assert set(map(int, (tmp_path / "log").read_text().split())) == {workers[1].pid}


@pytest.mark.slow
def test_an_unreachable_scheduler_gets_a_clear_error():
    import socket

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(cb.InputError, match="No Dask scheduler answers"):
            run_tasks([time.time], f"tcp://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.slow
def test_a_cluster_with_old_code_is_refused(cluster, tmp_path):
    source = f"""
path = pathlib.Path("helper.py")
path.write_text("def f(): return 1")
import helper, choicebook as cb
print(run_tasks([helper.f] * 6, {cluster[0]!r}))
path.write_text("def f(): return 22")
importlib.reload(helper)
try:
    run_tasks([helper.f] * 6, {cluster[0]!r})
except cb.InputError as error:
    print(error)
"""
    lines, _ = run_script(tmp_path, source)
    assert lines[0] == "[1, 1, 1, 1, 1, 1]"
    assert "differ from this session in `helper.f`" in lines[1]
