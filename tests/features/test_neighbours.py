import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from toys import FirstColumn, covered, widths

from skchepan import ChePANRegressor
from skchepan._features import neighbour_block


def patchy(n, seed=0):
    """A checkerboard of biases, too fine for the network and plain to a row's neighbours."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 2))
    patches = np.random.default_rng(9).normal(size=(12, 12))
    return X, 3 * X[:, 0] + patches[tuple((12 * X).astype(int).T)] + 0.1 * rng.normal(size=n)


def fit(X, y, n_neighbors=8, **arguments):
    model = ChePANRegressor(
        FirstColumn(),
        statistic=None,
        n_neighbors=n_neighbors,
        hidden_layer_sizes=(16,),
        random_state=0,
    )
    return model.fit(X, y, **arguments)


def test_neighbours_sharpen_the_intervals_and_still_cover():
    plain, model = (fit(*patchy(3000), count) for count in (0, 8))
    X, y = patchy(2000, seed=1)
    assert widths(model, X).mean() < 0.7 * widths(plain, X).mean()
    assert covered(model, X, y) == pytest.approx(0.9, abs=0.03)
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_interval(X), model.predict_interval(X)
    )


@pytest.mark.parametrize("kin", ["copies", "group"])
def test_a_rows_kin_are_never_its_neighbours(kin):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3500, 2))
    y, rows = 3 * X[:, 0] + rng.normal(size=3500), rng.permutation(np.tile(np.arange(500), 3))
    if kin == "copies":
        model = fit(X[rows], y[rows])
    else:
        model = fit(X[rows] + 1e-4 * rng.normal(size=(1500, 2)), y[rows], groups=rows)
    assert covered(model, X[500:], y[500:]) == pytest.approx(0.9, abs=0.04)


def test_rows_kept_are_capped_and_few_rows_suffice(monkeypatch):
    monkeypatch.setattr(neighbour_block, "_MAX_ROWS", 30)
    X, y = patchy(200)
    saved = pickle.dumps(fit(X, y, n_neighbors=50))
    assert sum(value.tobytes() in saved for value in y) == 30
