"""Runs every example, documented snippet and quick benchmark."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
# What each example must print.
OUTPUT = {
    "quickstart": r"RandomForest +(8[3-9]|9[0-6])\.\d%.* 0 +True\nXGBoost .* 0 +True",
    "messy_pipeline": r"never seen .*\d+\.0\n",
    "search_degree": r"Best: {'degree': (4|20)}",
    "distribution": r"P\(y > 300\): +\[0\.\d",
    "bounds": r"P\(no claim\): \[0\.[678]",
    "conformal": r"90% intervals cover (8[89]|9[01])",
    "diagnostics": r"west +\d+ +0\.[56]",
    "plots": "Saved plots.png",
}
GALLERY = sorted(path.stem for path in (EXAMPLES / "gallery").glob("plot_*.py"))
# Each of the gallery must draw one picture, and these must print this too.
GALLERY_OUTPUT = {
    "plot_drift": r"Left alone: .* [56]\d\.\d%\nUpdated: .* (89|90)\.\d%",
    "plot_regions": r"west [3-5]\d%\nBy region:( \w+ (8[7-9]|9[0-3])%){3}",
}
IN_OWN_PROCESS = {"train", "serve", "dask_cluster"}
BENCHMARKS = {
    "synthetic": r"CCN +\d",
    "uci": r"paper-out-of-fold +\d",
    "rooms": r"vancouver +XGBoost +N +\d",
    "year_msd": r"year +XGBoost +N +0\.",
    "quality": r"\nconformal +1 +1 +1 ",
    "speed": r"quantiles +200000 +\d",
    "in_sample": r"full tree +1 +1 ",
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
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {*OUTPUT, *IN_OWN_PROCESS}
    scripts = (EXAMPLES / "benchmarks").glob("*.py")
    commands = {path.stem for path in scripts if b"Bench.start" in path.read_bytes()}
    assert commands == {*BENCHMARKS, "scale"}


@pytest.mark.parametrize("name", OUTPUT)
def test_example(name, run):
    assert re.search(OUTPUT[name], run(EXAMPLES / f"{name}.py"))


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("name", GALLERY)
def test_gallery(name, run):
    assert re.search(GALLERY_OUTPUT.get(name, ""), run(EXAMPLES / "gallery" / f"{name}.py"))
    assert len(plt.get_fignums()) == 1


def test_train_then_serve():
    run_apart("train")
    assert "torch imported: False" in run_apart("serve")


def test_dask_on_a_local_cluster():
    assert "from one process: 0.000000000" in run_apart("dask_cluster")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_quick_benchmark(name, run):
    assert re.search(BENCHMARKS[name], run(EXAMPLES / "benchmarks" / f"{name}.py", "--quick"))


def test_quick_scale_benchmark():
    assert re.search(r"\n0 +200 +\d", run_apart("benchmarks/scale", "--quick"))


@pytest.mark.parametrize("page", SNIPPETS)
def test_snippets_run_in_order_and_fit_a_model(page):
    names = {}
    for block in SNIPPETS[page]:
        exec(compile(block, page, "exec"), names)
    assert any(hasattr(value, "n_features_in_") for value in names.values())
