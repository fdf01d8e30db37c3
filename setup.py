"""Build the kernels: the vector code once per instruction set, the rest once."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("src/_fastmetrics")
AVX2 = ["-mavx2", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
X86_FLAGS = {"avx2": AVX2, "avx512": AVX512}
# Without contraction, every instruction set rounds alike and gives the same bits.
FLAGS = [
    "-O3",
    "-funroll-loops",
    "-g0",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
]
FLAGS += ["-fno-strict-aliasing"]  # a sort moves float64 weights as int64 bits
# Otherwise a tight loop can lose a third of its speed when unrelated code shifts its address.
FLAGS += ["-falign-functions=64"]
# Every function in a .pxd must be `inline`. At its -O3 limit, gcc would copy even the column reader
# into each caller, for half as much code again. This is its -O2 limit, which clang ignores.
FLAGS += ["--param=max-inline-insns-single=70", "-Wno-unused-command-line-argument"]
CHECKED = os.environ.get("FASTMETRICS_CHECKED") == "1"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
BUILD = "build/checked" if CHECKED else "build"
# A macOS universal2 build also runs on x86, but has only the portable kernels.
IS_X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
IS_WINDOWS = sysconfig.get_platform() == "win-amd64"


class BuildKernels(build_ext):
    def build_extension(self, extension):
        if IS_WINDOWS:
            self.build_for_windows(extension)
        else:
            super().build_extension(extension)

    def build_for_windows(self, extension):
        """Compile with the clang in PyPI's `ziglang`, as MSVC lacks what common/compiler.h uses.

        The same commands run on Windows and, from .ci/build-windows-wheel, on Linux.
        """
        zig = [sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu"]
        library = f"python{sys.version_info.major}{sys.version_info.minor}"
        # Python's headers define MS_WIN64 for MSVC alone. The next two are its flags on Unix.
        flags = ["-DMS_WIN64=", "-DNDEBUG", "-fwrapv", *extension.extra_compile_args]
        if sysconfig.get_config_var("Py_GIL_DISABLED"):
            flags.append("-DPy_GIL_DISABLED=1")
            library += "t"
        flags += [f"-D{name}={value}" for name, value in extension.define_macros]
        flags += [f"-I{folder}" for folder in self.include_dirs + extension.include_dirs]
        compiled = Path(self.build_temp, f"{extension.name}.obj")
        compiled.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([*zig, *flags, "-c", *extension.sources, "-o", compiled], check=True)

        # In one command with the above, zig would build its runtime once per instruction set.
        flags = ["-shared", "-O3", "-s", "-Xlinker", "--out-implib", "-Xlinker", f"{compiled}.lib"]
        flags += [f"-L{folder}" for folder in self.library_dirs if os.path.isdir(folder)]
        module = Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([*zig, *flags, compiled, f"-l{library}", "-o", module], check=True)

    def copy_extensions_to_source(self):
        self.force = True  # a newer file in the source tree may come from the other kind of build
        super().copy_extensions_to_source()


extensions = [
    Extension(
        f"_fastmetrics.{source.stem}",
        [str(source)],
        include_dirs=[numpy.get_include(), str(KERNELS)],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
            *([("HAS_X86_KERNELS", "1")] if IS_X86 and source.stem == "cpu" else []),
        ],
        # Cython itself follows the cimports and includes.
        depends=["setup.py", *map(str, KERNELS.rglob("*.h"))],
        extra_compile_args=[
            *FLAGS,
            *X86_FLAGS.get(source.stem, []),
            *(["-O1", "-g1", *SANITIZERS] if CHECKED else []),
        ],
        extra_link_args=SANITIZERS,
    )
    for source in sorted(KERNELS.glob("*.pyx"))
    if IS_X86 or source.stem not in X86_FLAGS
]

setup(
    packages=[*find_packages(include=["fastmetrics*"]), "_fastmetrics"],
    package_dir={"_fastmetrics": str(KERNELS)},
    package_data={"": ["py.typed", "*.pyi"]},
    include_package_data=False,
    cmdclass={"build_ext": BuildKernels},
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        extensions,
        build_dir=f"{BUILD}/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": CHECKED,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
)
