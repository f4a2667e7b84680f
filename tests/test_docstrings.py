"""Each public class and function has a docstring with an example, and every example runs."""

import doctest
import inspect

import pytest

import pu_svm
from pu_svm import exceptions, metrics, plots

PUBLIC = {name: getattr(pu_svm, name) for name in pu_svm.__all__} | {
    f"{module.__name__.removeprefix('pu_svm.')}.{name}": getattr(module, name)
    for module in (metrics, plots)
    for name in module.__all__
}
PUBLIC["exceptions"] = exceptions


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    assert ">>>" in inspect.getdoc(PUBLIC[name])
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    # With no globals, an example must import all that it needs, as a user would.
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(example)
    assert runner.tries
    assert not runner.failures
