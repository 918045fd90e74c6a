import warnings

import numpy as np
import pandas as pd
import pytest
from hyperopt import hp
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import choicebook as cb
from choicebook.models.classifier import in_parts
from choicebook.validation.fitting import fit_fold


def test_only_trip_wise_folds_let_a_tree_beat_the_truth(diary):
    splits = [cb.tripwise_folds(diary), cb.grouped_folds(diary)]
    found = cb.cross_validate({"tree": DecisionTreeClassifier(random_state=0)}, diary, splits)
    accuracy = found.scores.estimate["accuracy", "tree"]
    ceiling = cb.score(diary, cb.true_probabilities(diary)).loc["accuracy"]
    assert accuracy["grouped"] < ceiling.low < ceiling.high < accuracy["trip-wise"]


def test_a_fold_predicts_from_its_training_trips_alone(diary):
    folds = cb.grouped_folds(diary).first(1)
    found = cb.cross_validate({"shares": DummyClassifier()}, diary, folds)
    predicted = found.probabilities("shares", "grouped")
    shares = diary.chosen.iloc[folds[0][0]].value_counts(normalize=True)
    assert predicted.index.equals(diary.frame.index[folds[0][1]])
    assert predicted.iloc[0].to_dict() == pytest.approx(shares.to_dict(), abs=1e-3)


def test_a_mode_missing_from_a_training_fold_is_named_and_scored_finitely():
    frame = pd.DataFrame(
        {"hh": np.arange(40) // 2, "x": np.arange(40) % 3, "m": ["a", "b"] * 19 + ["ferry"] * 2}
    )
    trips = cb.load(frame, choice="m", household="hh")
    found = cb.cross_validate(
        {"trees": XGBClassifier(n_estimators=2)}, trips, cb.grouped_folds(trips)
    )
    assert found.notes == ["trees: a training fold has no trip by ferry."]
    assert found.scores.estimate["cross_entropy", "trees", "grouped"] < 1.5


class WarningClassifier(DummyClassifier):
    def __init__(self, category):
        super().__init__()
        self.category = category

    def fit(self, X, y):
        warnings.warn("`old_name` is deprecated.", self.category, stacklevel=1)
        return super().fit(X, y)


def collect_fold_notes(model, trips):
    return fit_fold(model, trips, *cb.grouped_folds(trips)[0], tripwise=False).notes


@pytest.mark.parametrize("category", [DeprecationWarning, PendingDeprecationWarning])
def test_a_deprecation_warning_is_shown_as_a_warning_and_is_not_a_note(diary, category):
    with pytest.warns(category, match="old_name"):
        assert collect_fold_notes(WarningClassifier(category), diary) == ()


@pytest.mark.parametrize("category", [FutureWarning, UserWarning])
@pytest.mark.filterwarnings("default:`old_name`:FutureWarning")  # as outside the tests
def test_a_warning_for_end_users_is_a_note(diary, category):
    assert collect_fold_notes(WarningClassifier(category), diary) == ("`old_name` is deprecated.",)


def test_a_model_without_probabilities_gets_no_cross_entropy(diary):
    svm = {"svm": make_pipeline(StandardScaler(), SVC())}
    scores = cb.cross_validate(svm, diary, cb.grouped_folds(diary).first(1)).scores.estimate
    assert np.isnan(scores["cross_entropy", "svm", "grouped"])
    assert scores["accuracy", "svm", "grouped"] > 0.3


def test_a_large_forest_grown_in_parts_votes_like_a_whole_one(diary):
    forest = cb.Classifier(RandomForestClassifier(250, min_samples_leaf=20, random_state=0))
    assert [part.estimator.n_estimators for part, _ in in_parts(forest)] == [100, 100, 50]
    assert len({part.estimator.random_state for part, _ in in_parts(forest)}) == 3
    folds = cb.grouped_folds(diary).first(1)
    parts = cb.cross_validate({"f": forest}, diary, folds).probabilities("f", "grouped")
    whole = forest.fit(diary.take(folds[0][0])).predict_proba(diary.take(folds[0][1]))
    assert (parts - whole).abs().mean().max() < 0.015


def test_folds_of_another_survey_are_refused(diary):
    with pytest.raises(cb.InputError, match="another survey"):
        cb.cross_validate({"m": DummyClassifier()}, diary.take(range(900)), cb.grouped_folds(diary))


def test_a_search_reports_values_and_finds_what_each_split_rewards(diary):
    def tree(max_depth):
        return XGBClassifier(max_depth=max_depth, n_estimators=15)

    space = {"max_depth": hp.choice("max_depth", [2, 13])}
    for split, depth in [(cb.grouped_folds, 2), (cb.tripwise_folds, 13)]:
        found = cb.search(tree, space, diary, split(diary).first(1), n_trials=10)
        assert set(found.trials.max_depth) == {2, 13}
        assert found.best == {"max_depth": depth}
        assert found.model.max_depth == depth


def test_the_winner_of_a_search_is_frozen_at_its_stopping_round(diary):
    def trees(rate):
        return XGBClassifier(learning_rate=rate, n_estimators=90, early_stopping_rounds=3)

    space, folds = {"rate": hp.uniform("rate", 0.2, 0.4)}, cb.grouped_folds(diary).first(1)
    found = cb.search(trees, space, diary, folds, n_trials=2)
    assert found.rounds == found.trials.rounds[found.trials.cross_entropy.idxmin()] < 80
    assert (found.model.n_estimators, found.model.early_stopping_rounds) == (found.rounds, None)
    assert found.trials.equals(cb.search(trees, space, diary, folds, n_trials=2).trials)


@pytest.mark.slow
def test_reference_values_on_londons_third_year(real):
    london = real("lpmc")
    table_16 = {
        **{"max_depth": 6, "gamma": 2.596e-3, "min_child_weight": 26, "max_delta_step": 2},
        **{"subsample": 0.5, "colsample_bytree": 0.5, "colsample_bylevel": 0.85},
        **{"reg_alpha": 0.3747, "reg_lambda": 2.4},
    }
    models = {
        "linear": make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky")),
        "printed": XGBClassifier(**table_16, n_estimators=1446, learning_rate=0.01),
        "quicker": XGBClassifier(**table_16, n_estimators=300, learning_rate=0.05),
    }
    scores = cb.cross_validate(models, london, cb.later_wave(london)).scores.estimate
    assert scores["cross_entropy"].tolist() == pytest.approx([0.6945, 0.6501, 0.6512], abs=0.002)
    assert scores["accuracy", "printed", "later wave"] == pytest.approx(0.748, abs=0.002)
