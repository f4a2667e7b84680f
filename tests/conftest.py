import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from pu_svm import _core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These start processes, a browser or a cluster in nearly every test.
SLOW_FILES = (
    "cli/test_conduct.py", "page/test_browser.py", "scale/test_cluster.py",
    "scale/test_large_piles.py", "svm/test_process.py", "svm/test_threads.py", "test_docs.py",
)  # fmt: skip


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run some fast tests of every area")


def is_slow(item):
    return (
        item.get_closest_marker("slow")
        or item.get_closest_marker("hypothesis")
        or "data_dir" in item.fixturenames
        or any(map(item.path.match, SLOW_FILES))
    )


def pytest_collection_modifyitems(config, items):
    """With --quick, keeps the first case of each test that is not slow."""
    if not config.getoption("quick"):
        return
    first_cases = {}
    for item in items:
        if not is_slow(item):
            first_cases.setdefault((item.path, item.originalname), item)
    kept = set(first_cases.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = first_cases.values()


@pytest.fixture(scope="session")
def data_dir():
    beside_checkout = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PU_SVM_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set PU_SVM_DATA (see docs/data.md)")
    return folder


@pytest.fixture(params=_core.available_simd_levels())
def simd(request, monkeypatch):
    monkeypatch.setenv("PU_SVM_SIMD", request.param)


@pytest.fixture(autouse=True)
def same_draws(request):
    """A module's own generator gives each test the same numbers, in whatever order they run."""
    if rng := getattr(request.module, "RNG", None):
        rng.bit_generator.state = np.random.default_rng(6).bit_generator.state
