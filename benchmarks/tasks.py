"""What the task cache costs, beside joblib.Memory on the same tasks."""

import os
from functools import partial
from tempfile import TemporaryDirectory

from joblib import Memory
from sklearn.dummy import DummyClassifier
from timing import best_time, markdown_table, write_results

import choicebook as cb
from choicebook.validation.fitting import fit_fold
from choicebook.validation.tasks import run_tasks

MODEL_COUNT, FOLD_COUNT = 4, 10


def measure_resume(trips, directory):
    arguments = [
        (DummyClassifier(random_state=seed), trips, train, test, False)
        for seed in range(MODEL_COUNT)
        for train, test in cb.grouped_folds(trips, FOLD_COUNT)
    ]
    memoized = Memory(f"{directory}/joblib", verbose=0).cache(fit_fold)
    jobs = [
        lambda: run_tasks([partial(fit_fold, *each) for each in arguments]),
        lambda: [memoized(*each) for each in arguments],
    ]
    for job in jobs:
        job()  # fills the cache
    ours, peer = map(best_time, jobs)
    return [f"{len(trips):,}", f"{ours:.2f} s", f"{peer:.2f} s", f"{peer / ours:.1f}×"]


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        os.environ.update(CHOICEBOOK_CACHE=directory, CHOICEBOOK_RECOMPUTE="0")
        london = cb.load("lpmc")
        surveys = [cb.sample_households(london, 800), cb.sample_households(london, 8000), london]
        rows = [measure_resume(trips, directory) for trips in surveys]
    write_results(
        "tasks",
        f"""
The time to find and read {MODEL_COUNT * FOLD_COUNT} finished folds of London's trips.
`joblib.Memory` hashes the arguments and one function's source. choicebook also hashes all the code
that the function reaches.

{markdown_table(["trips", "choicebook", "`joblib.Memory`", "speed ratio"], rows)}
""",
    )
