import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import seldonian_core as sc
from seldonian_core.qsa import safety


def cases(rows=2000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows), "sex": rng.choice(["f", "m"], rows)})
    X.index = rng.permutation(rows) + 7
    return X, (X.a + X.b**2 + 0.3 * (X.sex == "f") + 0.5 * rng.normal(size=rows)).rename("score")


@pytest.fixture
def tested(monkeypatch):
    """The safety rows, and the decisions on them that a result is about."""
    seen, described = [], safety._described

    def watched(rehearsal, problem, bounders, data, behaviours, *share):
        seen.append((data.rows.index, behaviours[0]))
        return described(rehearsal, problem, bounders, data, behaviours, *share)

    monkeypatch.setattr(safety, "_described", watched)
    return seen


@pytest.mark.parametrize("rule", ["gap(PR, sex) <= 0.15", "ACC >= 0.99"])
def test_the_preprocessor_is_fitted_on_no_safety_row(rule, tested):
    fitted_on = set()

    class Spy(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            fitted_on.update(X.a)
            return self

        def transform(self, X):
            return X[["a", "b"]]

    (X, y), steps = cases(), make_pipeline(Spy(), StandardScaler())
    result = sc.SeldonianClassifier(rule, preprocessor=steps).fit(X, y > 1).result_
    assert result.passed or result.explanation.text
    assert len(fitted_on) == result.counts.candidate and len(tested[0][0]) == result.counts.safety > 0
    assert fitted_on.isdisjoint(X.a.iloc[tested[0][0]]) and not hasattr(steps[1], "mean_")


@pytest.mark.parametrize("preprocessor", [None, PolynomialFeatures(2)])
def test_predict_gives_the_tested_decisions(preprocessor, tested):
    X, y = cases()
    labels = np.where(y > 1, "approved", "denied")
    model = sc.SeldonianClassifier("PR <= 0.4", preprocessor=preprocessor, inputs=["a", "b"], candidates=1)
    model.fit(X, labels)
    ((rows, decisions),) = tested
    assert 0.2 < decisions.mean() < 0.4
    assert ((model.predict(X) == "approved")[rows] == decisions).all()
    assert ((pickle.loads(pickle.dumps(model)).predict(X.iloc[rows]) == "approved") == decisions).all()


def test_a_regressor_is_train_under_another_name():
    X, y = cases()
    model = clone(sc.SeldonianRegressor(["gap(ME, sex) <= 0.9"])).fit(X, y)
    assert (model.predict(X) == sc.train(X.assign(score=y), "score", "gap(ME, sex) <= 0.9").model.predict(X)).all()
    assert model.result_.model.inputs == ["a", "b"]


def test_a_preprocessor_can_be_tuned_and_read_a_group_column():
    X, y = cases()
    steps = make_column_transformer((PolynomialFeatures(1), ["a", "b"]), (OneHotEncoder(), ["sex"]), sparse_threshold=1)
    model = sc.SeldonianRegressor("gap(ME, sex) <= 0.2", preprocessor=steps, inputs=["a", "b", "sex"])
    assert model.set_params(preprocessor__polynomialfeatures__degree=2).fit(X, y).score(X, y) > 0.9


def test_rules_name_an_arrays_columns_and_numbers_can_be_classes():
    X, y = cases()
    array, classes = np.column_stack([X.a, X.b**2, X.sex == "f"]), 10 * np.digitize(y, [0, 1.5])
    model = sc.SeldonianClassifier("ACC[x2 = 1] >= 0.6").fit(array, classes)
    assert model.classes_.tolist() == [0, 10, 20] and model.score(array, classes) > 0.7
    assert model.result_.model.inputs == ["x0", "x1"]


def test_after_no_solution_predict_raises_the_explanation():
    X, y = cases()
    model = sc.SeldonianRegressor("MSE <= 9").fit(X, y).set_params(rules="MSE <= 0.01").fit(X, y)
    for estimator in (pickle.loads(pickle.dumps(model)), model):
        with pytest.raises(sc.NoSolutionFound) as raised:
            estimator.predict(X)
        assert raised.value.explanation.cause == "impossible" and model.result_.explanation.text in str(raised.value)


def test_mistakes_are_named():
    X, y = cases()
    with pytest.raises(sc.InputError, match="cannot be in X"):
        sc.SeldonianRegressor("MSE <= 9").fit(X.assign(score=y), y)
    with pytest.raises(sc.InputError, match="SeldonianClassifier"):
        sc.SeldonianRegressor("MSE <= 9").fit(X, y > 1)


# The checks' tables have a few dozen rows, so the rules are ones that any model keeps.
ESTIMATORS = [sc.SeldonianClassifier("ACC >= -1000"), sc.SeldonianRegressor("P(error > 1e9) <= 2")]


def cannot_pass(estimator):
    names = ["check_estimators_dtypes", "check_pipeline_consistency", "check_estimators_pickle", "check_fit2d_1feature"]
    reason = "it fits a regressor to a y with two values, which is refused as a yes/no outcome"
    return dict.fromkeys(names, reason) if isinstance(estimator, sc.SeldonianRegressor) else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=cannot_pass)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=["classifier", "regressor"])
def test_scikit_learns_check_of_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_the_command_line_does_not_import_scikit_learn(tmp_path):
    """With a linear model. LightGBM imports it by itself."""
    X, y = cases()
    X.assign(score=y).to_csv(path := tmp_path / "cases.csv", index=False)
    arguments = ["run", str(path), "--target", "score", "--rule", "MSE <= 900", "--model", "linear"]
    code = f"import sys, seldonian_core.cli as c; assert c.main({arguments}) == 0; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
