from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import choicebook as cb

LINEAR = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-9))


def test_a_trip_gets_one_prediction_whatever_categories_its_neighbours_have(diary):
    model = cb.Classifier(XGBClassifier(n_estimators=5)).fit(diary)
    some = diary.frame[diary.frame.purpose != "errand"].iloc[::-1]
    purpose = pd.Categorical(some.purpose, ["work or school", "shopping", "leisure"])
    other = replace(diary, frame=some.assign(purpose=purpose))
    assert model.predict_proba(other).equals(model.predict_proba(diary).loc[some.index])


@pytest.mark.parametrize("tripwise", [False, True])
def test_early_stopping_watches_whole_households(diary, monkeypatch, tripwise):
    seen, fit = {}, XGBClassifier.fit

    def spy(self, x, y, **options):
        seen.update(train=set(x[:, 0]), watched=set(options["eval_set"][0][0][:, 0]))
        return fit(self, x, y, **options)

    monkeypatch.setattr(XGBClassifier, "fit", spy)
    trips = cb.load(diary.frame, choice="mode", household="household", features=["household"])
    cb.Classifier(
        XGBClassifier(n_estimators=2, early_stopping_rounds=1), stop_tripwise=tripwise
    ).fit(trips)
    assert bool(seen["train"] & seen["watched"]) == tripwise


def test_predictions_use_the_best_round_not_the_last(diary):
    stopped = cb.Classifier(XGBClassifier(n_estimators=90, early_stopping_rounds=30)).fit(diary)
    assert stopped.estimator_.get_booster().num_boosted_rounds() > stopped.rounds_
    learnt_from = diary.take(cb.grouped_folds(diary, 10)[0][0])
    fixed = cb.Classifier(XGBClassifier(n_estimators=stopped.rounds_)).fit(learnt_from)
    pd.testing.assert_frame_equal(stopped.predict_proba(diary), fixed.predict_proba(diary))


def test_scikit_learns_boosting_also_stops_on_new_households(diary):
    boosting = HistGradientBoostingClassifier(max_iter=3, l2_regularization=1)
    model = cb.Classifier(boosting).fit(diary)
    watched = diary.take(cb.grouped_folds(diary, 10)[0][1])
    loss = cb.score(watched, model.predict_proba(watched)).estimate["cross_entropy"]
    assert -model.estimator_.validation_score_[-1] == pytest.approx(loss, abs=1e-3)


@pytest.mark.parametrize("estimator", [MLPClassifier(early_stopping=True), LogisticRegressionCV()])
def test_an_estimator_that_would_split_trips_itself_is_refused(diary, estimator):
    with pytest.raises(cb.InputError, match="parting households"):
        cb.Classifier(estimator).fit(diary)


def test_merging_duplicates_into_weights_changes_nothing(diary):
    balanced = cb.balance(diary)
    plain, merged = (cb.Classifier(LINEAR, merge_duplicates=m).fit(balanced) for m in (False, True))
    pd.testing.assert_frame_equal(
        plain.predict_proba(diary), merged.predict_proba(diary), atol=1e-5
    )


def test_a_forest_on_merged_rows_draws_as_many_as_they_stand_for(diary):
    balanced = cb.balance(diary)
    forest = cb.Classifier(RandomForestClassifier(1), merge_duplicates=True).fit(balanced)
    assert forest.estimator_[0].tree_.weighted_n_node_samples[0] == len(balanced)


def test_survey_weights_reach_the_fit_or_stop_it():
    trips = cb.load(
        pd.DataFrame({"m": ["a", "b"], "w": [1, 3], "x": [0, 1]}), choice="m", weight="w"
    )
    assert cb.Classifier(DummyClassifier()).fit(trips).predict_proba(trips).b.tolist() == [0.75] * 2
    with pytest.raises(cb.InputError, match="cannot take weights"):
        cb.Classifier(KNeighborsClassifier(1)).fit(trips)


def test_missing_values_are_filled_from_the_training_trips(diary):
    holed = diary.assign(
        age=lambda t: t.age.mask(t.household % 3 == 0), purpose=lambda t: t.purpose.mask(t.day == 1)
    )
    train, test = map(holed.take, cb.grouped_folds(holed)[0])
    model = cb.Classifier(LINEAR).fit(train)
    numbers = model.encoder_[-1]["numbers"]
    assert (
        numbers.statistics_[list(numbers.feature_names_in_).index("age")]
        == train.frame.age.median()
    )
    assert np.allclose(model.predict_proba(test).sum(axis=1), 1)


def test_an_unavailable_mode_gets_no_probability():
    frame = pd.DataFrame({"m": ["car", "bus", "bus", "walk"], "av": [1, 1, 0, 0]})
    trips = cb.load(
        frame, choice="m", alternatives={"car": {"available": "av"}, "bus": {}, "walk": {}}
    )
    predicted = cb.Classifier(DummyClassifier()).fit(trips).predict_proba(trips)
    assert predicted.iloc[[0, 2]].to_numpy() == pytest.approx(
        np.array([[1, 2, 1], [0, 8 / 3, 4 / 3]]) / 4
    )


@pytest.mark.parametrize(("C", "class_weight"), [(0.01, None), (0.3, "balanced"), (100, None)])
def test_the_lasso_finds_sagas_optimum(C, class_weight):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 6))
    y = np.argmax(x[:, :3] @ rng.normal(size=(3, 3)) + rng.gumbel(size=(600, 3)), axis=1)
    weights = rng.uniform(0.5, 1.5, 600)
    ours = cb.LassoLogisticRegression(C, class_weight).fit(x, y, weights)
    saga = LogisticRegression(
        alpha=1 / C,
        l1_ratio=1,
        solver="saga",
        class_weight=class_weight,
        tol=1e-9,
        max_iter=20_000,
        random_state=0,
    ).fit(x, y, weights)
    np.testing.assert_allclose(ours.predict_proba(x), saga.predict_proba(x), atol=1e-4)
    if C < 1:
        np.testing.assert_array_equal(ours.coef_ == 0, saga.coef_ == 0)


def test_nullable_categories_and_columns_picked_by_name(diary):
    frame = diary.frame.assign(kind=diary.frame.cars.mask(diary.frame.day == 0).astype("Int64"))
    trips = cb.load(frame, choice="mode", features=["kind", "age", "distance"], categorical="kind")
    picked = make_column_transformer((StandardScaler(), ["distance"]))
    named = cb.Classifier(make_pipeline(picked, LogisticRegression())).fit(trips)
    alone = cb.load(frame, choice="mode", features="distance")
    plain = cb.Classifier(make_pipeline(StandardScaler(), LogisticRegression())).fit(alone)
    pd.testing.assert_frame_equal(named.predict_proba(trips), plain.predict_proba(alone))


@pytest.mark.parametrize("n_modes", [2, 4, 8])
def test_the_studies_learning_rate_gives_xgboost_scikit_learns_step(n_modes):
    y = np.arange(4000) % n_modes
    x = (np.random.default_rng(0).random((4000, 1)) < (y[:, None] + 1) / 10).astype(float)
    theirs = GradientBoostingClassifier(n_estimators=5, learning_rate=0.2).fit(x, y)
    ours = XGBClassifier(n_estimators=5, learning_rate=0.2 * 2 * (1 - 1 / n_modes), reg_lambda=0)
    np.testing.assert_allclose(ours.fit(x, y).predict_proba(x), theirs.predict_proba(x), atol=1e-5)
