"""Tests the builds of tools/portable.py: on glibc 2.28, and for AArch64 under qemu."""

from pathlib import Path

import portable
import toolchain
from checks import BUILD, JOBS, Tally
from suites import run_lit

PAGE_SIZES = [4096, 65536]
# What leans most on the loader, the C library and the processor.
QUICK_FOLDERS = ["binding", "libraries", "libomp", "process", "kernel"]


def under(machine: str, runtime: Path, page_size: int = PAGE_SIZES[0]) -> list[str]:
    """Starts a command whose compiler and programs are for that machine's system."""
    if machine == "aarch64":
        return ["tools/emulated.py", str(page_size), str(runtime / "lib")]
    return ["env", "TEST_SYSTEM=glibc-2.28", f"TEST_RUNTIME_DIR={runtime}/lib"]


def check(tally: Tally, machine: str, is_quick: bool) -> None:
    """The long form tests the very build that `tools/dev tarball` makes."""
    if not toolchain.unpacked(f"portable-{machine}"):
        return tally.skip(f"the {machine} tarball", "micromamba is not installed")
    folder = BUILD / ("variants" if is_quick else "tarballs") / machine
    options = ["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF", "-DCMAKE_UNITY_BUILD=ON"]
    options = [*options, "-DFERRY_WERROR=ON"] * is_quick
    if is_quick and machine == "x86_64":
        options.append("-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG")  # Half the time to build.
    options += ["-DFERRY_BUILD_TESTS=ON"] * (machine == "aarch64")
    make = ["cmake", "--build", str(folder), f"-j{JOBS}"]
    if not tally.run(
        f"{machine} build", portable.configure(machine, folder, *options), make
    ):
        return

    tarball = portable.pack(machine, folder, folder)
    script = ["test/install/Inputs/tarball.sh", str(tarball), "tools/toolchain.py"]
    tally.run(f"{machine} tarball", [*under(machine, folder), *script])
    sizes = PAGE_SIZES if machine == "aarch64" else PAGE_SIZES[:1]
    sizes = sizes[-1:] if is_quick else sizes
    if machine == "aarch64":
        units = ["ctest", "--test-dir", str(folder), f"-j{JOBS}", "--output-on-failure"]
        units += ["-E", "^model_"] * is_quick
        for size in sizes:
            tally.run(
                f"unit, aarch64, pages of {size}", under(machine, folder, size) + units
            )
    for size in sizes:
        folders = QUICK_FOLDERS if is_quick else []
        launcher = under(machine, folder, size)
        run_lit(tally, folders, {"runtime": str(folder)}, launcher)
