import ast
import re
import subprocess
import sys
from pathlib import Path

import skchepan

PACKAGE = Path(skchepan.__file__).parent
PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
# The table of layers in the manual, from the bottom up. A name may import only those before it.
ORDER = re.findall(
    r"`(\w+)`",
    " ".join(
        re.findall(r"^\| (`.*?) \|", PAGE.read_text(encoding="utf-8").split("\n## ")[1], re.M)
    ),
)


def imports():
    """Yield each importing module's top-level name, with the dotted name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts[1], alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = [*parts[: -node.level], *filter(None, (node.module or "").split("."))]
                base = base if node.level else node.module.split(".")
                yield from ((parts[1], [*base, alias.name]) for alias in node.names)


def test_the_manual_lists_every_layer():
    assert sorted(ORDER) == sorted(
        path.stem
        for path in PACKAGE.iterdir()
        if path.suffix == ".py" or (path / "__init__.py").exists()
    )


def test_imports_run_one_way():
    inner = [(source, name[1]) for source, name in imports() if name[0] == "skchepan"]
    assert len(inner) > 100
    assert [pair for pair in inner if ORDER.index(pair[1]) > ORDER.index(pair[0])] == []


def test_only_the_saving_layer_knows_of_older_files():
    assert {source for source, name in imports() if "legacy" in name} == {"_saving"}


def test_the_report_imports_nothing_private_from_the_plots():
    used = [name for source, name in imports() if source != "plot" and name[1:2] == ["plot"]]
    assert used
    assert [name for name in used if any(part.startswith("_") for part in name)] == []


def test_only_the_network_imports_torch():
    assert {source for source, name in imports() if name[0] == "torch"} == {"_network"}


def test_only_public_scikit_learn_is_used():
    used = {part for _, name in imports() if name[0] == "sklearn" for part in name}
    assert len(used) > 20
    # This one is in the public API reference, despite its name.
    assert {part for part in used if part.startswith("_")} == {"_safe_indexing"}


def test_importing_the_package_loads_nothing_optional():
    code = "import sys, skchepan; print({'torch', 'matplotlib', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
