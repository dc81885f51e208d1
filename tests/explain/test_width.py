import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from toys import Constant, FirstColumn, barely_trained, gaussian, messy_table, small, widths

import skchepan
from skchepan import diagnostics
from skchepan._explain import width


def test_a_width_that_is_a_product_gives_its_exact_factors(monkeypatch):
    X, y = gaussian(60)
    model = barely_trained(FirstColumn()).fit(X, y)
    monkeypatch.setattr(
        width, "predict_interval", lambda _, X, *__, **___: np.outer(np.exp(X @ [0, 2, -1]), [0, 1])
    )
    found = diagnostics.explain_width(model, X[:3], X[10:])
    assert_allclose(found.factors, np.exp((X[:3] - X[10:].mean(axis=0)) * [0, 2, -1]))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_the_loud_city_is_the_reason_in_a_messy_table(form):
    X, y = messy_table(600)
    model, rows = small(FirstColumn()).fit(form(X), y), form(X[X["city"] == "loud"][:2])
    found = diagnostics.explain_width(model, rows, form(X))
    assert_allclose(found.base * found.factors.prod(axis=1), widths(model, rows), rtol=1e-4)
    assert found.columns == list(X)
    assert str(found).splitlines()[2].startswith("  city = loud: ")
    assert found.factors[:, 1] == pytest.approx(5 ** (2 / 3), rel=0.25)
    display = found.plot(1)
    assert display.ax_.get_yticklabels()[0].get_text() == "city = loud"
    plt.close("all")


@pytest.mark.parametrize("kind", ["sparse", "list", "pipeline", "precomputed"])
def test_the_factors_multiply_to_the_width_for_any_input(kind):
    (X, y), given = gaussian(200), {}
    table = {"sparse": sparse.csr_array(X * (X > 0.5)), "list": X.tolist()}.get(kind, X)
    model = barely_trained({"sparse": Constant(), "precomputed": "precomputed"}.get(kind, Ridge()))
    model = make_pipeline(StandardScaler(), model) if kind == "pipeline" else model
    if kind == "precomputed":
        given = {"y_pred": 3 * X[:2, 0], "background_pred": 3 * X[:, 0]}
    model.fit(table, y, **({"y_pred": 3 * X[:, 0]} if given else {}))
    found = diagnostics.explain_width(model, table[:2], table, **given)
    expected = np.diff(skchepan.predict_interval(model, table[:2], 0.9, y_pred=given.get("y_pred")))
    assert_allclose(found.base * found.factors.prod(axis=1), expected[:, 0], rtol=1e-4)


def test_an_unseen_shop_is_named():
    rng = np.random.default_rng(0)
    shop = rng.integers(30, size=600)
    X = pd.DataFrame({"x": rng.uniform(size=600), "shop": pd.Categorical(shop)})
    model = barely_trained(FirstColumn(), max_iter=5).fit(
        X, 3 * rng.normal(size=30)[shop] + X["x"] * 3 + rng.normal(size=600)
    )
    found = diagnostics.explain_width(model, X[:1].assign(shop=pd.Categorical([77])), X)
    assert str(found).splitlines()[2].startswith("  shop = 77 (unseen): ")


def test_a_certain_zero_has_a_factor_of_zero():
    X, y = gaussian(600)
    model = small(FirstColumn(), statistic=None).fit(X, (X[:, 2] > 0.5) * np.exp(y / 3))
    found = diagnostics.explain_width(model, np.array([[0.5, 0.5, 0.1]]), X)
    assert found.factors[0, 2] == 0
    assert np.isfinite(found.factors).all()
    assert "2 = 0.1: leaves no width" in str(found)


@pytest.mark.parametrize("side", ["both", "upper"])
@pytest.mark.parametrize("conformal", [False, True])
def test_several_coverages_run_the_black_box_once(conformal, side, monkeypatch):
    (X, y), calls = gaussian(100), []
    pipeline = make_pipeline(StandardScaler(), barely_trained(Ridge())).fit(X, y)
    pipeline = skchepan.conformalize(pipeline, *gaussian(60, seed=1)) if conformal else pipeline
    expected = [skchepan.predict_interval(pipeline, X, each, side=side) for each in (0.9, 0.5)]
    monkeypatch.setattr(
        Ridge, "predict", lambda self, X: calls.append(1) or X @ self.coef_ + self.intercept_
    )
    assert_allclose(
        skchepan.predict_interval(pipeline, X, [0.9, 0.5], side=side), np.stack(expected, axis=2)
    )
    assert len(calls) == 1
    frame = skchepan.predict_interval(pipeline, X, [0.9, 0.5], side=side, as_frame=True)
    assert_allclose(frame["upper", 0.5], expected[1][:, 1])


def test_an_unseen_shop_is_named_behind_an_encoder():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(30, size=600), "x": rng.uniform(size=600)})
    y = 3 * rng.normal(size=30)[X["shop"]] + rng.normal(size=600)
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["shop"]), remainder="passthrough"
    )
    pipeline = make_pipeline(encoder, barely_trained(Ridge())).fit(X, y)
    found = diagnostics.explain_width(pipeline, X[:1].assign(shop=77), X)
    assert found.reasons[0].tolist() == ["shop = 77 (unseen)", f"x = {X['x'][0]:.4g}"]
