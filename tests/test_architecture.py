import ast
import subprocess
import sys
from pathlib import Path

import skchepan

PACKAGE = Path(skchepan.__file__).parent
# A module may import only those that come before it.
ORDER = """
    _typing _checks _chebyshev _rows _frames metrics _basis _curves _distribution _conformal
    _columns _encodings _screening _features _network _model _prior _settings _training
    _schema _routing _black_box _evidence _learning _fitting _saving _learnt _base _regressor
    _target_transform _wrappers baselines datasets diagnostics scorers plot __init__
""".split()  # noqa: SIM905


def imports():
    """Yield each importing module's top-level name, with the dotted name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts[1], alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = [*parts[: -node.level], *filter(None, (node.module or "").split("."))]
                yield from ((parts[1], [*base, alias.name]) for alias in node.names)


def test_imports_run_one_way():
    inner = [(source, name[1]) for source, name in imports() if name[0] == "skchepan"]
    assert len(inner) > 100
    assert [pair for pair in inner if ORDER.index(pair[1]) > ORDER.index(pair[0])] == []


def test_only_training_imports_torch():
    assert {source for source, name in imports() if name[0] == "torch"} == {"_training"}


def test_only_public_scikit_learn_is_used():
    used = {part for _, name in imports() if name[0] == "sklearn" for part in name}
    # Despite its name, this one is in scikit-learn's API reference.
    assert {part for part in used if part.startswith("_")} == {"_safe_indexing"}


def test_importing_the_package_loads_nothing_optional():
    code = "import sys, skchepan; print({'torch', 'matplotlib', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
