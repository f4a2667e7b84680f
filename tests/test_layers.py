"""Imports point one way, and importing the package loads nothing optional."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import pu_svm

PACKAGE = Path(pu_svm.__file__).parent
LOWEST_FIRST = [
    "exceptions", "_extras", "_core", "_base", "_io", "_svm", "_learners", "_pu", "metrics",
    "plots", "_features", "_storage", "_workflow", "_review", "_report", "_page", "_cli",
    "__main__",
]  # fmt: skip
MODULES = [path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py"))]


def test_no_module_imports_a_higher_layer():
    upward = []
    for module in (module for module in MODULES if module != Path("__init__.py")):
        own = LOWEST_FIRST.index(module.parts[0].removesuffix(".py"))
        # Only the top of a file counts: an estimator's `save` calls up to the format when it runs.
        for node in ast.parse((PACKAGE / module).read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "pu_svm":
                layers = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(module, name) for name in layers if name in LOWEST_FIRST[own + 1 :]]
    assert not upward


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        ("import pu_svm", {"numpy", "sklearn"}),
        (
            "from pu_svm import *; from pu_svm import metrics, plots",
            {"matplotlib", "jinja2", "dask", "distributed"},
        ),
    ],
)
def test_imports_stay_light(program, absent):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not absent & set(loaded)
