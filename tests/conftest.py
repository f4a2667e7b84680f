import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from pu_svm import _core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
