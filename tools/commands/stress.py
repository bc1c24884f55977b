#!/usr/bin/env python3
"""Runs the long form of the reliability checks: all, or the named parts."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import check_mutants
import fuzz
import mutants
import other_systems
import toolchain
from checks import BUILD, JOBS, Steps, Tally, configure, run_steps

MODEL = BUILD / "unittests/model"
# Each target takes the seeds that follow the last one's, so no program runs twice.
SEQUENCES = {
    "mock": 480_000,
    "host": 450_000,
    "mock-threads": 10_000,
    "cuda": 40_000,
    "amdgpu": 20_000,
}
HISTORIES = {"host": 3000, "mock-threads": 1000, "cuda": 500, "amdgpu": 500}
ENDINGS = {"host": 200, "mock": 100, "cuda": 100, "amdgpu": 100}
RECOVERY = {"mock": 1000}
FAULTS = {"mock": 8, "cuda": 8, "amdgpu": 8}
SCHEDULES = 100_000
FUZZ_SECONDS = 600
SOAK = {"host": 100_000_000, "cuda": 1_000_000, "amdgpu": 1_000_000}
TASK_GRAPHS = {"host": 100_000, "cuda": 1000, "amdgpu": 1000}


def prepare(tally: Tally) -> bool:
    if not (BUILD / "build.ninja").exists():
        tally.run("default build", ["tools/commands/build.sh"])
    targets = ["model_check", "schedule_check", "fake_cuda", "fake_hsa"]
    make = ["cmake", "--build", str(BUILD), f"-j{JOBS}", "--target", *targets]
    images = ["ctest", "--test-dir", str(BUILD), "-R", "model_.*_image"]
    return tally.run("build the checks", make, images)


def run_side_by_side(tally: Tally, program: str, runs: list[list[str]]) -> None:
    environment = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "test/drivers")}

    def run(arguments: list[str]) -> None:
        line = [str(MODEL / program), *arguments]
        done = subprocess.run(line, env=environment, stdout=subprocess.PIPE, text=True)
        name = " ".join([program, *arguments])
        print(f"{name}: {done.stdout}", end="", flush=True)
        results[name] = done.returncode == 0

    results: dict[str, bool] = {}
    if prepare(tally):
        with ThreadPoolExecutor(JOBS) as pool:
            list(pool.map(run, runs))
    for name, passed in results.items():
        tally.record(name, passed)


def model_check(tally: Tally, part: str, counts: dict[str, int]) -> None:
    runs, first = [], 0
    for target, count in counts.items():
        runs.append([part, target, str(count), str(first)])
        first += count
    run_side_by_side(tally, "model_check", runs)


def schedules(tally: Tally) -> None:
    share = -(-SCHEDULES // JOBS)
    runs = [[str(share), str(job * share)] for job in range(JOBS)]
    run_side_by_side(tally, "schedule_check", runs)


def fuzzers(tally: Tally) -> None:
    folder = BUILD / "variants/address"
    make = ["cmake", "--build", str(folder), "--target", "fuzz"]
    if tally.run("fuzzer build", configure(folder, "-DFERRY_SANITIZE=address"), make):
        for name, passed in fuzz.run_all(folder, FUZZ_SECONDS).items():
            tally.record(f"fuzz {name}", passed)


def long_lit_test(
    tally: Tally, test: str, parameter: str, counts: dict[str, int]
) -> None:
    if not tally.run("default build", ["tools/commands/build.sh"]):
        return
    for target, count in counts.items():
        if target == "cuda" and not toolchain.cuda_root():
            tally.skip(f"{test} on cuda", "ptxas is not installed")
            continue
        line = [str(toolchain.LLVM_BIN / "lit"), "-a", "--timeout=7200", test]
        line += [f"-Dbuild={BUILD}", f"-Dtarget={target}", f"-D{parameter}={count}"]
        tally.record(f"{test} on {target}", subprocess.run(line).returncode == 0)


def checker_mutants(tally: Tally) -> None:
    if not toolchain.cuda_root():
        tally.skip("the checker's mutants", "ptxas is not installed")
    elif tally.run("default build", ["tools/commands/build.sh"]):
        tally.record("the checker's mutants", check_mutants.measure())


PARTS: Steps = {
    "sequences": partial(model_check, part="sequences", counts=SEQUENCES),
    "schedules": schedules,
    "histories": partial(model_check, part="histories", counts=HISTORIES),
    "mutants": mutants.check_all,
    "checker": checker_mutants,
    "recovery": partial(model_check, part="recovery", counts=RECOVERY),
    "faults": partial(model_check, part="faults", counts=FAULTS),
    "endings": partial(model_check, part="endings", counts=ENDINGS),
    "glibc-2.28": partial(other_systems.check, machine="x86_64", is_quick=False),
    "aarch64": partial(other_systems.check, machine="aarch64", is_quick=False),
    "fuzz": fuzzers,
    "soak": partial(
        long_lit_test, test="test/soak", parameter="constructs", counts=SOAK
    ),
    "task-graphs": partial(
        long_lit_test,
        test="test/nowait/random_graphs.cpp",
        parameter="graphs",
        counts=TASK_GRAPHS,
    ),
}

if __name__ == "__main__":
    run_steps(PARTS)
