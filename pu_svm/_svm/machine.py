"""The instruction set that the core may use on this machine."""

import os

from pu_svm import _core
from pu_svm._base.checks import check_choice


def simd_level() -> str:
    """The instruction set in use: the widest that the CPU has, or else PU_SVM_SIMD."""
    levels = _core.available_simd_levels()
    level = os.environ.get("PU_SVM_SIMD") or levels[-1]
    check_choice("On this CPU, PU_SVM_SIMD", level, levels)
    return level
