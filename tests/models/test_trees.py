import json
import sys

import lightgbm
import numpy as np
import pytest
from scipy.stats import ks_2samp

from seldonian_core.errors import InputError
from seldonian_core.models import boosting
from seldonian_core.models.boosting import fit_trees, trees_available
from seldonian_core.models.losses import ABSOLUTE, SQUARED
from seldonian_core.models.trees import MOST_TREES, Trees


def simulated(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 5))
    x[:, 4] = x[:, 4] > 0
    y = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 4] - 0.5 + random.normal(0, 0.5, rows)
    return x, np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]).astype(float) if classes else y


def fit(x, y, classes, weights=None, folds=None, loss=SQUARED):
    weights = np.ones(len(x)) if weights is None else weights
    return fit_trees(x, y, weights / weights.sum(), np.arange(len(x)) % 4 if folds is None else folds, classes, loss)


def chosen(scores):
    return np.vstack([np.zeros(scores.shape[1]), scores]).argmax(axis=0)


def library(x, y, classes, rounds=100):
    objective = {0: {}, 2: {"objective": "binary"}, 4: {"objective": "multiclass", "num_class": 4}}[classes]
    return lightgbm.train(objective | {"verbosity": -1, "num_threads": 1}, lightgbm.Dataset(x, y), rounds)


def by_hand(**changes):
    tree = {"output": 1, "inputs": [0, 1, -1, -1, -1], "values": [0.5, 2, 10, 20, 30]}
    return {"start": [1], "trees": [tree | changes]}


def test_a_row_on_a_threshold_goes_left():
    rows = np.array([[0.5, 2], [0.5, 2.1], [0.6, 0], [-np.inf, np.inf]])
    assert Trees.from_json(by_hand(), 2).scores(rows).tolist() == [[11, 21, 31, 21]]


@pytest.mark.parametrize(("classes", "rounds"), [(0, 140), (2, 20), (4, 20)])
def test_scores_equal_the_librarys_own(classes, rounds):
    booster, new = library(*simulated(1500, classes), classes, rounds), simulated(2500, classes, 1)[0]
    raw = booster.predict(new, raw_score=True, num_threads=1).T
    trees = boosting._exported(booster, rounds, (0.0,) * max(classes - 1, 1), np.zeros(0))
    np.testing.assert_allclose(trees.scores(new), raw[1:] - raw[0] if classes > 2 else [raw], atol=1e-10)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_as_good_as_the_library_and_spread_like_the_out_of_fold_scores(classes):
    (x, y), (new, truth) = simulated(4000, classes), simulated(20_000, classes, 1)
    trees, left_out = fit(x, y, classes)
    ours, theirs = trees.scores(new), library(x, y, classes).predict(new, num_threads=1)
    if classes:
        said = theirs.argmax(axis=1) if classes > 2 else theirs > 0.5
        assert np.mean(chosen(ours) == truth) >= np.mean(said == truth) - 0.005
        assert np.mean(chosen(left_out) == y) == pytest.approx(np.mean(chosen(ours) == truth), abs=0.03)
    else:
        assert np.mean((ours[0] - truth) ** 2) <= 1.02 * np.mean((theirs - truth) ** 2)
    assert ks_2samp(ours[-1], left_out[-1]).statistic < 0.04


def test_the_same_numbers_on_a_refit_after_a_round_trip_and_row_by_row():
    x, y = simulated(600, 4)
    trees, left_out = fit(x, y, 4)
    again, left_out_again = fit(x, y, 4)
    assert again.to_json() == trees.to_json()
    assert np.array_equal(left_out, left_out_again)
    loaded = Trees.from_json(json.loads(json.dumps(trees.to_json(), allow_nan=False)), 5)
    assert np.array_equal(loaded.scores(np.asfortranarray(x)), trees.scores(x))
    assert np.array_equal(np.hstack([loaded.scores(row[None]) for row in x[:20]]), trees.scores(x)[:, :20])
    assert loaded.scores(x[:0]).shape == (3, 0)


@pytest.mark.parametrize("plenty", [False, True])
def test_out_of_fold_scores_know_nothing_of_their_own_units(plenty, monkeypatch):
    if plenty:
        monkeypatch.setattr(boosting, "_PLENTY_OF_ROWS", 1000)
        monkeypatch.setattr(boosting, "_MOST_ROWS", 5000)
    random, unit = np.random.default_rng(0), np.repeat(np.arange(400), 20)
    x, signal = random.normal(size=(400, 3))[unit], np.array([1.0, 0, 0])
    noise = random.normal(size=400)[unit]
    left_out = fit(x, x @ signal + noise, 0, folds=unit % 4)[1][0]
    assert np.corrcoef(left_out, x @ signal)[0, 1] > 0.7
    assert abs(np.corrcoef(left_out - x @ signal, noise)[0, 1]) < 0.2


def test_rows_with_no_weight_are_scored_but_teach_nothing():
    x, y = simulated(800, 0)
    weights = (np.arange(800) % 4 > 0) * 1.0
    trees, left_out = fit(x, y, 0, weights)
    assert fit(x, np.where(weights, y, 99), 0, weights)[0].to_json() == trees.to_json()
    assert np.array_equal(left_out[:, ::4], trees.scores(x[::4]))


def test_weights_and_absolute_error_set_what_is_predicted():
    x, y = np.repeat([[0.0], [1.0]], 500, axis=0), np.tile([0.0, 0, 0, 0, 5], 200)
    y += 2 * x[:, 0]
    ends = np.array([[0.0], [1.0]])
    assert fit(x, y, 0, loss=ABSOLUTE)[0].scores(ends)[0] == pytest.approx([0, 2], abs=0.05)
    assert fit(x, y, 0, np.where(y >= 5, 4.0, 1.0))[0].scores(ends)[0] == pytest.approx([2.5, 4.5], abs=0.05)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("rows", [1, 2, 3, 5, 9, 30])
def test_tiny_samples(rows, classes):
    x, y = simulated(rows, classes)
    trees, left_out = fit(x, y, classes)
    assert left_out.shape == (max(classes - 1, 1), rows)
    assert np.abs([left_out, Trees.from_json(trees.to_json(), 5).scores(x)]).max() < 20


@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_class_with_no_rows_is_never_chosen(absent):
    x, y = simulated(400, 2)
    trees, left_out = fit(x, y + (y >= absent), 3)
    assert np.abs(left_out).max() < 30
    assert set(chosen(trees.scores(x))) == {0, 1, 2} - {absent}


def test_with_nothing_to_learn_or_to_leave_out_the_scores_are_constant():
    x, y = simulated(200, 0)
    assert fit(x, y, 0, folds=np.full(200, 3))[1] == pytest.approx(np.full((1, 200), y.mean()))
    assert fit(x * 0, y, 0)[1] == pytest.approx(np.full((1, 200), y.mean()))
    assert fit(x, np.full(200, 2.0), 0)[1] == pytest.approx(np.full((1, 200), 2))
    assert (fit(x, np.ones(200), 2)[1] > 0).all()


@pytest.mark.parametrize(
    "saved",
    [
        None,
        "tree\nversion=v4",
        {"start": [], "trees": []},
        {"start": [float("nan")], "trees": []},
        {"start": [0], "trees": by_hand()["trees"] * (MOST_TREES + 1)},
        by_hand(output=2),
        by_hand(output=-1),
        by_hand(inputs=[], values=[]),
        by_hand(inputs=[0, 2, -1, -1, -1]),
        by_hand(inputs=[0, -2, -1, -1, -1]),
        by_hand(inputs=[0, 0.5, -1, -1, -1]),
        by_hand(inputs=[0, 1, 1, -1, -1]),
        by_hand(inputs=[-1, 0, 1, -1, -1]),
        by_hand(inputs=[0] * 31 + [-1] * 32, values=[0] * 63),
        by_hand(values=[1, 2]),
        by_hand(values=[0, 0, 0, 0, float("inf")]),
        by_hand(values=[0, 0, 0, 0, 10**400]),
        by_hand(values=[0, 0, 0, 0, "1"]),
    ],
)
def test_damaged_trees_are_refused(saved):
    with pytest.raises(InputError, match="damaged"):
        Trees.from_json(saved, 2)


def test_without_the_library_fitting_says_what_to_install_and_scoring_still_works(monkeypatch):
    assert trees_available()
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert not trees_available()
    with pytest.raises(InputError, match="libomp"):
        fit(*simulated(50, 2), 2)
    assert Trees.from_json(by_hand(), 2).scores(np.zeros((1, 2))) == 11


def test_a_fit_prints_nothing(capfd):
    x = np.tile([[0.0], [1.0]], (300, 1))
    fit(x, x[:, 0], 2)
    assert capfd.readouterr() == ("", "")
