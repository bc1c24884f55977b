"""Builds a row's programs and runs them on Ferry and on LLVM's runtimes."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import toolchain
from rows import DRIVER_CALLS, EMPTY_KERNEL, Program, Row

FERRY = "Ferry"
TUNED = {
    "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD": "1073741824",
    "LIBOMPTARGET_MAP_FORCE_ATOMIC": "0",
}
TIMEOUT_SECONDS = 60
# A peer that is this slow, and this far behind the best peer, is not run again.
SLOW_SECONDS = 0.5
HOPELESS_RATIO = 1.5


@dataclass
class Result:
    row: Row
    size: int
    values: dict[str, float] = field(default_factory=dict)  # What counts, by runtime.
    runs: dict[str, list[float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    floor: float | None = None
    tenfold: "Result | None" = None  # Ferry alone, at ten times the size.
    hopeless: set[str] = field(default_factory=set)  # Peers that are not run again.

    def note_floor(self, floor: float) -> None:
        self.floor = min(floor, self.floor or floor)
        if factor := self.row.most_times_floor:
            self.row = replace(self.row, limit=factor * self.floor)

    def best_peer(self) -> float | None:
        return min((v for k, v in self.values.items() if k != FERRY), default=None)

    def ratio(self) -> float | None:
        peer, ours = self.best_peer(), self.values.get(FERRY)
        return peer / ours if peer and ours else None

    def misses_target(self) -> bool:
        ratio, ours, row = self.ratio(), self.values.get(FERRY), self.row
        too_slow = ratio and row.target and ratio < row.target
        return bool(too_slow or (ours and row.limit and ours > row.limit))


@cache
def build_program(build: Path, program: Program, flags: str, compiler: str) -> Path:
    root, programs = toolchain.ROOT, build / "program-cache"
    source = root / "benchmarks/workloads" / program.source
    guard = build / "benchmarks/runtime_guard.o"
    toolchain.build_runtime_guard(guard, programs)
    arguments = [str(source), f"-I{root}/test/support", *flags.split()]
    if not program.target.endswith("-image") and "-shared" not in flags:
        arguments.insert(1, str(guard))
    if source.suffix == ".cpp":
        arguments += ["-std=c++23", f"-I{root}/include"]
    variant = "".join(f[2:] for f in flags.split() if f.startswith("-D"))
    name = "-".join(filter(None, [source.stem, variant, program.target, compiler]))
    output = build / "benchmarks" / name
    toolchain.build(arguments, output, programs, compiler, program.target)
    return output


def command_line(build: Path, row: Row, size: int, runtime: str) -> list[str]:
    def built(program: Program) -> str:
        # LLVM 19 cannot load what clang 22 emits, so it gets its own build.
        old = runtime == "LLVM 19" or program.target in toolchain.GPU_TRIPLES
        compiler = "19" if old and program.target != "none" else "22"
        flags = program.flags.format(size=size, lib=build / "lib")
        return str(build_program(build, program, flags, compiler))

    workload = row.name.split(":")[-1]
    return [built(row.program), workload, str(size), *map(built, row.files)]


def settings(build: Path, row: Row, runtime: str) -> dict[str, str]:
    extra: dict[str, str]
    if runtime == FERRY:
        search, extra = [build / "lib"], {}
    elif runtime == "LLVM 19":
        search, extra = [toolchain.peer_lib("19")], {}
    else:
        search = [toolchain.peer_lib("22"), toolchain.peer_22_as_19(build)]
        extra = TUNED | row.tuning if runtime == "LLVM 22 tuned" else {}
    search += [build / folder for folder in row.search]
    return {
        **row.settings,
        **extra,
        "LD_LIBRARY_PATH": ":".join(map(str, search)),
        "TEST_RUNTIME_DIR": str(search[0].resolve()),
        "OMP_TARGET_OFFLOAD": "mandatory",
    }


def run_once(build: Path, result: Result, runtime: str) -> float:
    """Adds one run to `result`, and returns the seconds that it took."""
    line = command_line(build, result.row, result.size, runtime)
    environment = os.environ | settings(build, result.row, runtime)
    start = time.monotonic()
    try:
        done = subprocess.run(
            line,
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        result.failures[runtime] = f"no result in {TIMEOUT_SECONDS} s"
    else:
        if done.returncode == 0:
            record(result, runtime, done.stdout)
        else:
            result.failures[runtime] = f"status {done.returncode}: {done.stderr[-300:]}"
    if runtime in result.failures:
        result.values.pop(runtime, None)
    return time.monotonic() - start


def record(result: Result, runtime: str, output: str) -> None:
    figures = {k: float(v) for k, v in map(str.split, output.splitlines())}
    runs = result.runs.setdefault(runtime, [])
    runs.append(figures["value"])
    result.values[runtime] = (
        statistics.median(runs) if result.row.by_median else min(runs)
    )
    if "floor" in figures:
        result.note_floor(figures["floor"])


def time_bare_calls(build: Path, result: Result) -> None:
    """The program uses no runtime; Ferry's name only picks the library path."""
    row = result.row
    calls = replace(
        row, name=row.bare_calls, program=DRIVER_CALLS, files=(EMPTY_KERNEL,)
    )
    bare = Result(calls, result.size)
    run_once(build, bare, FERRY)
    if FERRY in bare.values:
        result.note_floor(bare.values[FERRY])
    result.failures |= bare.failures


def run_round(build: Path, result: Result, runtimes: list[str]) -> None:
    """Gives each runtime one turn, so that a busy spell slows all of them."""
    left_out = result.hopeless | set(result.failures)
    seconds = {
        name: run_once(build, result, name) for name in runtimes if name not in left_out
    }
    cutoff = HOPELESS_RATIO * (result.best_peer() or 0)
    for name, taken in seconds.items():
        is_behind = result.values.get(name, 0) >= cutoff
        if name != FERRY and taken >= SLOW_SECONDS and is_behind:
            result.hopeless.add(name)
    if result.row.bare_calls:
        time_bare_calls(build, result)
    if result.tenfold:
        run_once(build, result.tenfold, FERRY)
        result.failures |= result.tenfold.failures
