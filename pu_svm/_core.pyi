from collections.abc import Callable
from typing import Any, Protocol

from pu_svm._base.types import Floats, Integers, Matrix

SIMD_LEVELS: tuple[str, ...]
KERNELS: tuple[str, ...]

class _Kernel(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def gamma(self) -> float: ...
    @property
    def coef0(self) -> float: ...
    @property
    def degree(self) -> int: ...

class Solution:
    coef: Floats
    margins: Floats
    weights: Floats
    bias: float
    violation: float
    iterations: int
    status: str
    method: str
    precision: str

class Trainer:
    def __init__(
        self, X: Matrix, kernel: _Kernel, method: str, cache_bytes: int, simd: str
    ) -> None: ...
    def solve(
        self,
        positive: Floats,
        negative: Floats,
        *,
        start: Solution | None,
        scale: float,
        tol: float,
        max_iter: int,
        threads: int,
        seed: int,
        check: Callable[[], None] | None,
    ) -> Solution: ...
    def find_starts(
        self,
        problems: list[tuple[Floats, Floats]],
        *,
        tol: float,
        max_iter: int,
        threads: int,
        check: Callable[[], None] | None,
    ) -> list[Solution]: ...

def available_simd_levels() -> tuple[str, ...]: ...
def kernel_product(
    support: Matrix, coef: Floats, kernel: _Kernel, X: Matrix, simd: str, tol: float, threads: int
) -> Floats: ...
def nearest_rows(X: Matrix, kernel: _Kernel, count: int, simd: str, threads: int) -> Integers: ...
def linear_product(weights: Floats, X: Matrix, simd: str, threads: int) -> Floats: ...
def parse_libsvm_text(text: bytes, max_index: int) -> dict[str, Any]: ...
