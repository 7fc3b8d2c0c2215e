"""Every example in a docstring runs, and prints what the docstring says."""

import doctest
import importlib
import pkgutil

import pytest
from matplotlib import pyplot

import rocshape

MODULES = [module.name for module in pkgutil.walk_packages(rocshape.__path__, "rocshape.") if not module.ispkg]
DOCTESTS = [test for name in MODULES for test in doctest.DocTestFinder().find(importlib.import_module(name))]


@pytest.mark.parametrize("test", [test for test in DOCTESTS if test.examples], ids=lambda test: test.name)
def test_example(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Some examples write files.
    pyplot.switch_backend("agg")
    test.globs = {"__name__": "__main__"}  # An example has to import what it uses, as a reader would.
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    pyplot.close("all")
    assert not result.failed, "See the captured output"
