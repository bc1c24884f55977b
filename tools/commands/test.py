#!/usr/bin/env python3
"""Builds, lints and tests everything, or runs the named steps."""

import subprocess
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import lint
import other_systems
import toolchain
from checks import BUILD, JOBS, Steps, Tally, configure, run_steps
from suites import run_lit

built: dict[Path, bool] = {}


def build(tally: Tally, folder: Path = BUILD, sanitizer: str = "") -> bool:
    """Builds a folder once, however many steps need it."""
    if folder not in built and sanitizer:
        setup = configure(folder, f"-DFERRY_SANITIZE={sanitizer}")
        make = ["cmake", "--build", str(folder), f"-j{JOBS}"]
        built[folder] = tally.run(f"{sanitizer} sanitizer build", setup, make)
    elif folder not in built:
        built[folder] = tally.run("default build", ["tools/commands/build.sh"])
    return built[folder]


def unit_tests(tally: Tally, folder: Path = BUILD, label: str = "unit") -> None:
    if not build(tally, folder):
        return
    report = folder / "ctest.xml"
    report.unlink(missing_ok=True)
    options = [f"-j{JOBS}", "--output-on-failure", "--timeout", "300"]
    options += ["--no-tests=error", "--output-junit", str(report)]
    done = subprocess.run(["ctest", *options], cwd=folder)
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    before = len(tally.failures)
    for case in cases:
        name = f"{label}: {case.get('name')}"
        if (skipped := case.find("skipped")) is not None:
            tally.skip(name, skipped.get("message", ""))
        else:
            tally.record(name, case.get("status") == "run")
    if done.returncode != 0 and len(tally.failures) == before:
        tally.record(f"{label}: ctest", False)


def lit(tally: Tally, *folders: str, **parameters: str) -> None:
    if parameters.get("target") == "cuda" and not toolchain.cuda_root():
        return tally.skip("lit -Dtarget=cuda", "ptxas is not installed")
    if not build(tally):
        return
    run_lit(tally, folders, parameters)


def other_clangs(tally: Tally) -> None:
    for version in toolchain.CLANG_VERSIONS[1:]:
        if toolchain.clang_path(version):
            lit(tally, compiler=version)
        else:
            tally.skip(f"lit -Dcompiler={version}", f"clang {version} is not installed")


def other_libomp(tally: Tally) -> None:
    """The newest, beside Debian's 19. The `glibc-2.28` step has 22."""
    if not (folder := toolchain.unpacked("libomp-23")):
        return tally.skip("libomp 23", "micromamba is not installed")
    lit(tally, libomp=str(folder / "lib/libomp.so"))


def without_debug_information(tally: Tally) -> None:
    """clang then passes no names, by which the runtime reads some list items."""
    lit(tally, "mapping", "attach", "mapper", "constructs", debug_info="off")


def simulated_gpu(tally: Tally, target: str) -> None:
    """The CPU devices have tested clang 19's host code, which leaves its images."""
    lit(tally, target=target, compiler="22")
    of_images = ["gpu", target, "jit", "kernel", "constructs", "binding"]
    lit(tally, *of_images, target=target, compiler="19")


def control(tally: Tally) -> None:
    """LLVM's runtime works on real GPUs, so the simulated ones must carry it too."""
    for target in toolchain.GPU_TRIPLES:
        lit(tally, target=target, compiler="22", runtime="llvm")


def real_gpus(tally: Tally) -> None:
    finder = [toolchain.LLVM_BIN / "offload-arch"]
    archs = subprocess.run(finder, capture_output=True, text=True).stdout.split()
    for target, prefix in [("cuda", "sm_"), ("amdgpu", "gfx")]:
        if arch := next((a for a in archs if a.startswith(prefix)), None):
            lit(tally, target=target, driver="real", arch=arch)
        else:
            tally.skip(f"real {target} device", "this machine has none")


def sanitized(tally: Tally, sanitizer: str) -> None:
    folder = BUILD / "variants" / sanitizer
    if build(tally, folder, sanitizer):
        unit_tests(tally, folder, f"unit, {sanitizer} sanitizer")
        lit(tally, runtime=str(folder))


def benchmarks(tally: Tally) -> None:
    once = ["tools/commands/bench.sh", "--only", "ferry", "--repeats", "1"]
    tally.run("benchmarks", once)


STEPS: Steps = {
    "build": build,
    **lint.STEPS,
    "unit": unit_tests,
    "host": lit,
    "compilers": other_clangs,
    "libomp": other_libomp,
    "general-path": partial(lit, fast_paths="off"),
    "no-debug-info": without_debug_information,
    "checked": partial(lit, check="on"),
    "cuda": partial(simulated_gpu, target="cuda"),
    "amdgpu": partial(simulated_gpu, target="amdgpu"),
    "control": control,
    "real-gpu": real_gpus,
    "glibc-2.28": partial(other_systems.check, machine="x86_64", is_quick=True),
    "aarch64": partial(other_systems.check, machine="aarch64", is_quick=True),
    "address": partial(sanitized, sanitizer="address"),
    "thread": partial(sanitized, sanitizer="thread"),
    "benchmarks": benchmarks,
}

if __name__ == "__main__":
    run_steps(STEPS)
