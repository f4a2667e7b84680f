"""Imports point one way, modules keep to public names, and the estimators are light."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import pu_svm

PACKAGE = Path(pu_svm.__file__).parent
# A module belongs to the longest of these names that it begins with.
LOWEST_FIRST = [
    "exceptions", "_core", "_base.types", "_storage.kinds", "_base", "_storage", "_svm",
    "_learners", "_pu", "metrics", "plots", "_app.io", "_app.dataset", "_app.features", "_app.jobs",
    "_app.review", "_app.report", "_app.page", "_app.cli", "__main__",
]  # fmt: skip
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.name != "__init__.py"
}


def imported_by(module):
    """Wherever in the file the import stands, also inside a function."""
    for node in ast.walk(TREES[module]):
        names = [alias.name for alias in getattr(node, "names", ()) if isinstance(alias, ast.alias)]
        if isinstance(node, ast.ImportFrom):
            names = [node.module, *(f"{node.module}.{name}" for name in names)]
        own = (name.removeprefix("pu_svm.") for name in names if name.startswith("pu_svm."))
        yield from (name for name in own if name in TREES)


def test_the_library_never_imports_the_application():
    library = [module for module in TREES if not module.startswith(("_app.", "__main__"))]
    assert "_pu.paper" in library
    assert not [(a, b) for a in library for b in imported_by(a) if b.startswith("_app.")]


def test_no_module_imports_a_higher_layer():
    def height(module):
        layers = [name for name in LOWEST_FIRST if f"{module}.".startswith(f"{name}.")]
        return LOWEST_FIRST.index(max(layers, key=len))

    assert not [(a, b) for a in TREES for b in imported_by(a) if height(b) > height(a)]


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(imported_by(module)) for module in TREES})
    assert len([*order.static_order()]) == len(TREES)


def private_names_of_others(tree):
    nodes = [*ast.walk(tree)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "super()"):
            yield from {node.attr} - own
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("pu_svm."):
            yield from (alias.name for alias in node.names)


def test_no_module_uses_the_private_names_of_another():
    named_tuple_methods = {"_replace", "_asdict", "_fields"}
    assert not [
        (module, name)
        for module, tree in TREES.items()
        for name in private_names_of_others(tree)
        if name.startswith("_") and not name.startswith("__") and name not in named_tuple_methods
    ]


USE_THE_LIBRARY = """
import pickle
from pu_svm import PUSVC, BiasedSVC, PUClassifier, PUEnsemble, WeightedSVC, load, metrics, plots
model = PUSVC().fit([[k] for k in range(60)], [k > 30 and k % 2 == 0 for k in range(60)])
model.save("model")
model.estimator_.to_libsvm("libsvm")
load("model").summary(), WeightedSVC.from_libsvm("libsvm"), pickle.loads(pickle.dumps(model))
"""
APPLICATION = {"pu_svm._app", "python_calamine", "rispy", "sqlite3", "xlsxwriter"}
EXTRAS = {"matplotlib", "jinja2", "dask", "distributed", "flask", "waitress"}


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        ("import pu_svm", {"numpy", "sklearn", "pyarrow"}),
        (USE_THE_LIBRARY, {"lightgbm", *APPLICATION, *EXTRAS}),
        ("from pu_svm import *; from pu_svm import metrics, plots", {"lightgbm", *EXTRAS}),
    ],
    ids=["the package", "the library", "every name"],
)
def test_imports_stay_light(program, absent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent))
    command = [sys.executable, "-c", f"{program}\nimport sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not absent & set(loaded)
