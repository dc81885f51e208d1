from argparse import Namespace

import numpy as np
import pytest
import torch
from harness import Bench
from numpy.polynomial import Chebyshev, chebyshev
from numpy.testing import assert_allclose, assert_array_equal
from paper_chepan import coefficients_of, evaluate
from prepare_uci import FOLDERS, convert
from sources import load, load_year, published_split, write_stand_ins


def test_an_interrupted_run_resumes(tmp_path):
    bench, calls = Bench("squares", Namespace(results=tmp_path)), []

    def measure(x):
        calls.append(x)
        if calls == [0, 1]:
            raise KeyboardInterrupt
        return {"square": x**2}

    jobs = [{"x": x} for x in range(3)]
    with pytest.raises(KeyboardInterrupt):
        bench.run(measure, jobs)
    assert bench.run(measure, jobs)["square"].tolist() == [0, 1, 4]
    assert calls == [0, 1, 1, 2]


def test_reference_integrates_a_polynomial_slope_from_the_median():
    slope, taus = Chebyshev([3, 1, -0.5, 0.2], domain=[0, 1]), np.linspace(0, 1, 9)
    at_nodes = slope((chebyshev.chebpts1(8)[::-1] + 1) / 2)
    coefficients = coefficients_of(torch.tensor(at_nodes[None]), torch.tensor([7.0]))
    assert_allclose(evaluate(torch.tensor(taus), coefficients)[0], 7 + slope.integ(lbnd=0.5)(taus))


def test_splits_match_the_published_ones():
    assert [len(part) for part in published_split(506, 0)] == [455, 51]
    assert published_split(506, 0)[1][:4].tolist() == [431, 115, 470, 216]
    assert published_split(308, 19)[1][:4].tolist() == [74, 54, 250, 21]


def test_year_msd_protocol(tmp_path):
    X, y, parts = load_year(write_stand_ins(tmp_path), seed=0)
    assert [len(part) for part in parts] == [192, 24, 24]
    assert_array_equal(np.sort(np.concatenate(parts)), np.arange(240))
    assert (y.min(), y.max()) == (0, 1)
    assert_allclose(X.iloc[parts[0]].agg(["min", "max"]), [[0] * 90, [1] * 90])


def test_tables_read_prices_and_keep_none_as_a_category(tmp_path):
    X, y = load(write_stand_ins(tmp_path), "ames")
    assert list(X["area"].cat.categories) == ["None", "old"]
    assert X["area"].isna().any()
    assert_allclose(y, 1000 * load(tmp_path, "yacht")[1], atol=0.005)


def test_uci_conversion(tmp_path):
    files = {"data": "1 2 3 4\n5 6 7 8\n", "index_features": "0\n1\n", "index_target": "2\n"}
    for folder in FOLDERS.values():
        (path := tmp_path / "UCI_Datasets" / folder / "data").mkdir(parents=True)
        for stem, text in files.items():
            (path / f"{stem}.txt").write_text(text)
    convert(tmp_path, tmp_path / "data")
    X, y = load(tmp_path / "data", "naval")
    assert_array_equal(np.column_stack([X, y]), [[1, 2, 3], [5, 6, 7]])
