"""What `tools/dev test`, `lint` and `format` share: files, steps and a tally."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from toolchain import gcc_library_flag

BUILD = Path(os.environ.get("BUILD_DIR", "build")).resolve()
JOBS = len(os.sched_getaffinity(0))
SHFMT = ["shfmt", "-i", "2", "-ci"]
Command = Sequence[str | Path]


def project_files(*suffixes: str) -> list[str]:
    """Every file with one of the suffixes, outside hidden and build folders."""
    found: list[str] = []
    for folder, children, names in os.walk("."):
        if "CMakeCache.txt" in names or folder.startswith(("./build", "./.")):
            children.clear()
        else:
            found += [f"{folder}/{n}"[2:] for n in names if n.endswith(suffixes)]
    return sorted(found)


def c_files() -> list[str]:
    return project_files(".c", ".cpp", ".h")


def shell_files() -> list[str]:
    return ["tools/dev", ".ci/run", *project_files(".sh")]


@dataclass
class Tally:
    passed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)

    def record(self, name: str, passed: bool) -> bool:
        if passed:
            self.passed += 1
        else:
            self.failures.append(name)
        return passed

    def skip(self, name: str, reason: str) -> None:
        print(f"skipped {name}: {reason}")
        self.skipped += 1

    def run(self, name: str, *commands: Command) -> bool:
        """One check, which passes if all its commands do. Only failures are shown."""
        for command in commands:
            done = subprocess.run(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
            if done.returncode != 0:
                print(done.stdout, end="")
                return self.record(name, False)
        return self.record(name, True)


Steps = dict[str, Callable[[Tally], object]]


def configure(folder: Path, *options: str, source: Path = Path()) -> Command:
    """The command that sets up a clang 22 build in which warnings are errors."""
    compilers = ["-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22"]
    library = f"-DCMAKE_CXX_FLAGS_INIT={gcc_library_flag()}"
    # These are never timed, and a layer compiles three times as fast in one piece.
    quick = ["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF", "-DCMAKE_UNITY_BUILD=ON"]
    options = (*compilers, library, *quick, "-DFERRY_WERROR=ON", *options)
    return ["cmake", "-S", source, "-B", folder, "-G", "Ninja", *options]


def run_steps(steps: Steps) -> None:
    """Runs the steps that the command line names, or all, and exits."""
    names = sys.argv[1:] or list(steps)
    if not set(names) <= set(steps):
        sys.exit(f"Name any of these steps, or none for all: {' '.join(steps)}")
    os.environ["PYTHONUNBUFFERED"] = "1"
    tally = Tally()
    for name in names:
        print(f"== {name}", flush=True)
        start = os.times()
        steps[name](tally)
        end = os.times()
        cpu = sum(end[:4]) - sum(start[:4])
        print(f"   {end.elapsed - start.elapsed:.0f} s, {cpu:.0f} s of CPU", flush=True)
    for failure in tally.failures:
        print(f"FAILED: {failure}")
    if tally.skipped:
        print(f"{tally.skipped} skipped")
    print(f"{tally.passed} passed, {len(tally.failures)} failed")
    sys.exit(bool(tally.failures))
