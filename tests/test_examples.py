"""Runs the examples, documented snippets and quick benchmarks. Sphinx runs the gallery.

Tests that are marked `script` check a script, not the package, and run only with `-m script`.
"""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
# What each example must print.
OUTPUT = {"plots": "Saved plots.png"}
TESTED_APART = {"quickstart", "train", "serve", "dask_cluster"}
BENCHMARKS = {
    "synthetic": r"CCN +\d",
    "uci": r"paper-out-of-fold +\d",
    "rooms": r"vancouver +XGBoost +N +\d",
    "year_msd": r"year +XGBoost +N +0\.",
    "quality": r"\nconformal +1 +1 +1 ",
    "speed": r"counts +array +200000 +\d",
    "spare_rows": r"\n +forest +\d",
    "stages": r"beyond +trends +-?\d",
    "known_truth": r"\ngamma +\d",
    "findings": r"\nconstant noise +\d",
    "own_rows": r"\nspare rows +\d",
    "new_rows": r"\nunseen +\d",
    "forecasts": r"\nskchepan +\d",
    "several_targets": r"\nmeap01 +\d",
    "durations": r"\npassed +\d",
    "totals": r"mean +zeros +\d",
    "seeds": r"\n0 +ames +\d",
    "drift": r"MAPIE 0.01 +\d.*\n +update +\d",
}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPETS = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture
def run(capsys, monkeypatch):
    def run_script(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *arguments])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run_script


def run_apart(name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / f"{name}.py", *arguments], text=True)


def test_no_script_is_left_out():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*OUTPUT, *TESTED_APART}
    scripts = (EXAMPLES / "benchmarks").glob("*.py")
    commands = {path.stem for path in scripts if b"Bench.start" in path.read_bytes()}
    assert commands == {*BENCHMARKS, "scale"}


@pytest.mark.script
@pytest.mark.parametrize("name", OUTPUT)
def test_example(name, run):
    assert re.search(OUTPUT[name], run(EXAMPLES / f"{name}.py"))


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_quickstart_beats_plain_conformal_with_no_warning(run):
    printed = run(EXAMPLES / "quickstart.py")
    scores = np.array(re.findall(r"^\w+ \+ .* ([\d.]+) +([\d.]+)$", printed, re.MULTILINE), float)
    assert scores.shape == (4, 2)
    assert (scores[::2] < scores[1::2]).all()


def test_train_then_serve(run):
    run(EXAMPLES / "train.py")
    assert "torch imported: False" in run_apart("serve")


@pytest.mark.script
def test_dask_on_a_local_cluster():
    assert "from one process: 0.000000000" in run_apart("dask_cluster")


@pytest.mark.script
@pytest.mark.parametrize("name", BENCHMARKS)
def test_quick_benchmark(name, run):
    assert re.search(BENCHMARKS[name], run(EXAMPLES / "benchmarks" / f"{name}.py", "--quick"))


@pytest.mark.script
def test_quick_scale_benchmark():
    assert re.search(r"\n0 +wide +200 +\d", run_apart("benchmarks/scale", "--quick"))


# The forests of scikit-learn 1.7.0 take a target of whole numbers for classes.
@pytest.mark.filterwarnings("error::UserWarning", "ignore:The number of unique classes")
@pytest.mark.parametrize("page", SNIPPETS)
def test_snippets_run_in_order_with_no_warning_and_fit_a_model(page):
    names = {}
    for block in SNIPPETS[page]:
        if "import mlflow" not in block:
            exec(compile(block, page, "exec"), names)
    assert any(hasattr(value, "n_features_in_") for value in names.values())


def test_the_mlflow_recipe_serves_quantiles_without_torch(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    pytest.importorskip("mlflow")
    names = {}
    for block in SNIPPETS["deployment.md"]:
        exec(compile(block, "deployment.md", "exec"), names)
    assert_allclose(
        names["quantiles"], names["model"].predict_quantiles(names["X"][:5], [0.1, 0.9])
    )
    (requirements,) = tmp_path.rglob("requirements.txt")
    assert not re.search("torch|skchepan", requirements.read_text())
    assert (requirements.parent / "code" / "skchepan" / "__init__.py").exists()
