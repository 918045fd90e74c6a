"""The audit and the classifiers, beside the plain way of doing the same job."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import best_time, markdown_table, write_results
from xgboost import XGBClassifier

import choicebook as cb


def times_over(trips, copies):
    """The same trips again, made by other households."""
    frames = [trips.frame.assign(green=trips.frame.green + 1000 * copy) for copy in range(copies)]
    return pd.concat(frames, ignore_index=True)


def audit_rows():
    dutch = cb.load("nts")
    ids = list(dutch.card.impute_household)
    keys = {"choice": "target", "impute_household": ids, "distance": "distance"}

    def ours(frame):
        audit = cb.audit_leakage(cb.load(frame, **keys))
        return audit.matches.trips_same_mode["all"], audit.leaked_share(0.3)

    def with_pandas(frame, draws):
        frame.groupby([*ids, "distance"]).size()
        sets = frame.groupby([*ids, "distance", "target"], observed=True).ngroup().to_numpy()
        for draw in range(draws):
            held = np.random.default_rng(draw).random(len(sets)) < 0.3
            np.isin(sets[held], sets[~held]).mean()
        return (np.bincount(sets)[sets] > 1).sum()

    rows, first = [], None
    for copies in (1, 10):
        frame = times_over(dutch, copies)
        assert ours(frame)[0] == with_pandas(frame, 0)
        trips = cb.load(frame, **keys)
        alone = best_time(lambda t=trips: cb.audit_leakage(t).leaked_share(0.3), 5)
        whole = best_time(lambda f=frame: ours(f))
        counting = best_time(lambda f=frame: with_pandas(f, 0))
        drawing = (best_time(lambda f=frame: with_pandas(f, 20), 1) - counting) * 500 + counting
        first = first or (alone, whole)
        rows.append(
            [
                f"{len(frame):,}",
                f"{alone:.3f} s ({alone / first[0]:.1f}×)",
                f"{whole:.2f} s ({whole / first[1]:.1f}×)",
                f"{counting / whole:.1f}",
                f"{drawing / whole:,.0f}",
            ]
        )
    header = ["trips", "audit (growth)", "with loading (growth)", "pandas, counts only ÷ ours"]
    return markdown_table([*header, "the paper's 10,000 draws ÷ ours"], rows)


def one_fold(model, trips, folds, metric):
    found = cb.cross_validate({"model": model}, trips, folds)
    return found.seconds.iloc[0], found.scores.estimate[metric].iloc[0]


def fold_rows():
    balanced, london = cb.balance(cb.load("nts")), cb.load("lpmc")
    shared = {"n_estimators": 300, "subsample": 0.5, "random_state": 0}
    same_step = {"learning_rate": 0.2 * 2 * (1 - 1 / 4), "reg_lambda": 0}
    trees = XGBClassifier(
        **shared, **same_step, max_leaves=49, max_depth=0, grow_policy="lossguide"
    )
    table_13 = GradientBoostingClassifier(
        **shared, learning_rate=0.2, max_leaf_nodes=49, max_depth=None, min_samples_leaf=10
    )
    saga = LogisticRegression(alpha=1 / 0.7715, l1_ratio=1, solver="saga", random_state=0)
    jobs = {
        "Boosted trees, Study 2, one trip-wise fold; accuracy": (
            [trees, table_13],
            (balanced, cb.tripwise_folds(balanced, 10).first(1), "accuracy"),
        ),
        "L1 logistic regression, Study 3, third year; cross-entropy": (
            [
                make_pipeline(StandardScaler(), m)
                for m in (cb.LassoLogisticRegression(0.7715), saga)
            ],
            (london, cb.later_wave(london), "cross_entropy"),
        ),
    }
    rows = []
    for job, (models, data) in jobs.items():
        (ours, our_score), (theirs, their_score) = (one_fold(model, *data) for model in models)
        scores = f"{our_score:.3f} and {their_score:.3f}"
        rows.append([job, f"{ours:.1f} s", f"{theirs:.0f} s", f"{theirs / ours:.0f}", scores])
    return markdown_table(["job", "ours", "the paper's recipe", "ratio", "scores"], rows)


def peak_gigabytes(estimator):
    trips = cb.load("nts")
    model = cb.Classifier(estimator, merge_duplicates=True)
    one_fold(model, trips, cb.grouped_folds(trips, 10).first(1), "accuracy")
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def fold_and_memory_rows():
    """Both are long and need one core each, so they run together."""
    ensembles = {
        "Forest, 450 trees": RandomForestClassifier(450, max_features=3),
        "Bagging, 350 trees": BaggingClassifier(n_estimators=350),
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        peaks = pool.map(peak_gigabytes, ensembles.values())
        folds = fold_rows()
        rows = [[name, f"{peak:.1f} GB"] for name, peak in zip(ensembles, peaks, strict=True)]
    header = ["one fold of the Dutch survey", "peak memory of its process"]
    return f"{folds}\n\n{markdown_table(header, rows)}"


if __name__ == "__main__":
    write_results(
        "validation",
        f"""
The audit runs on the Dutch survey, once and ten times over. "With loading" starts from a data
frame, and includes checking it and imputing the ids.
The draws are timed on 20, and scaled up.

{audit_rows()}

Each fit has one thread and runs in full. The recipes are scikit-learn's, with the settings of the
paper's Tables 13 and 17; saga stops at its default of 100 passes.

{fold_and_memory_rows()}
""",
    )
