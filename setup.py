"""Builds the C++ core and its binding. Everything else is in pyproject.toml."""

import os
import re
import sysconfig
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
# The stable ABI lets one wheel serve Python 3.11 and later. Free-threaded builds cannot use it.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path().glob(pattern))


class BuildCore(build_ext):
    def run(self) -> None:
        # Python would import a leftover core that is named for its own version, and not this one.
        package = Path(self.get_ext_fullpath(core.name)).parent
        if STABLE_ABI:
            for leftover in package.glob("_core.cp*-*"):
                leftover.unlink()
        super().run()

    def get_ext_filename(self, fullname: str) -> str:
        # Python 3.15 adds the platform to the suffix, and earlier versions do not look for that.
        return re.sub(r"\.abi3-[\w-]+", ".abi3", super().get_ext_filename(fullname))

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
    py_limited_api=STABLE_ABI,
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
)
setup(
    ext_modules=cythonize([core], build_dir="build/cython", language_level=3),
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
