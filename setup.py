"""Builds the C++ core and its binding. Everything else is in pyproject.toml."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# No -march: csrc/simd picks the instruction set at run time. No -ffast-math: it would change the
# floating-point mode of the whole process.
UNIX_FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=fast", "-fvisibility=hidden", "-pthread"]
# Without the definition, std::mutex crashes if another package has loaded an older msvcp140.dll.
MSVC_FLAGS = ["/std:c++17", "/O2", "/EHsc", "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR"]


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path().glob(pattern))


class BuildCore(build_ext):
    def build_extension(self, ext: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        ext.extra_compile_args = MSVC_FLAGS if msvc else UNIX_FLAGS
        ext.extra_link_args = [] if msvc else ["-pthread"]
        if not msvc:
            self.compile_files_in_parallel()
        super().build_extension(ext)

    def compile_files_in_parallel(self) -> None:
        compile_serially = self.compiler.compile

        def compile_each(sources: list[str], **options: object) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                objects = pool.map(lambda source: compile_serially([source], **options), sources)
                return [name for names in objects for name in names]

        self.compiler.compile = compile_each


core = Extension(
    "pu_svm._core",
    sources=["pu_svm/_core.pyx", *files("csrc/**/*.cpp")],
    depends=files("csrc/**/*.hpp"),
    include_dirs=["csrc"],
    language="c++",
)
setup(
    ext_modules=cythonize([core], build_dir="build/cython", language_level=3),
    cmdclass={"build_ext": BuildCore},
)
