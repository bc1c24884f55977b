#!/usr/bin/env python3
"""Runs the format checks and linters: all, or the named steps."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import layers
import structure
from checks import (
    BUILD,
    JOBS,
    SHFMT,
    Command,
    Steps,
    Tally,
    c_files,
    configure,
    project_files,
    run_steps,
    shell_files,
)
from toolchain import gcc_library_flag

CLANG_BUILD = BUILD / "variants/clang"
TIDY = ["clang-tidy-22", "--quiet"]


def formatting(tally: Tally) -> None:
    tally.run("clang-format", ["clang-format-22", "--dry-run", "-Werror", *c_files()])
    tally.run("black", ["black", "-q", "--check", "--diff", *project_files(".py")])
    tally.run("shfmt", [*SHFMT, "-d", *shell_files()])


def scripts(tally: Tally) -> None:
    files = project_files(".py")
    tally.run("flake8", ["flake8", *files])
    # One run for each folder, since scripts in different folders may share a name.
    folders = sorted({os.path.dirname(file) for file in files})
    groups = [[f for f in files if os.path.dirname(f) == folder] for folder in folders]
    mypy = ["mypy", f"--cache-dir={BUILD}/mypy-cache"]
    tally.run("mypy", *([*mypy, *group] for group in groups))
    tally.run("shellcheck", ["shellcheck", *shell_files()])


def require_none(tally: Tally, name: str, found: list[str]) -> None:
    print(*found, sep="\n", end="\n" * bool(found))
    tally.record(name, not found)


def design_rules(tally: Tally) -> None:
    require_none(tally, "include direction", layers.violations())
    require_none(tally, "plumbing and classes", structure.violations())


def run_side_by_side(tally: Tally, name: str, commands: list[Command]) -> None:
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(lambda command: Tally().run(name, command), commands))
    tally.record(name, all(results))


def tidy(tally: Tally) -> None:
    """Reads every file that CMake compiles."""
    headers: Command = ["cmake", "--build", CLANG_BUILD, "--target", "ferry_headers"]
    if not tally.run("precompile with clang", configure(CLANG_BUILD), headers):
        return
    units = json.loads((CLANG_BUILD / "compile_commands.json").read_text())
    files = sorted({unit["file"] for unit in units})
    # Generated files may lie outside the tree, where no configuration is found.
    options = ["-p", str(CLANG_BUILD), "--config-file=.clang-tidy"]
    run_side_by_side(tally, "clang-tidy", [[*TIDY, *options, f] for f in files])


def tidy_programs(tally: Tally) -> None:
    """The offload programs, which lit and the benchmarks compile themselves."""
    folders = ("test/", "benchmarks/", "examples/")
    files = [f for f in project_files(".c", ".cpp") if f.startswith(folders)]
    flags = ["-fopenmp", "-fopenmp-version=52", "-Itest/support", "-Iinclude"]
    cxx_flags = ["-std=c++23", gcc_library_flag()]
    commands: list[Command] = [
        [*TIDY, "--config-file=test/.clang-tidy", file, "--", *flags]
        + cxx_flags * file.endswith(".cpp")
        for file in files
        if not file.startswith("test/drivers/")
    ]
    run_side_by_side(tally, "clang-tidy on programs", commands)


STEPS: Steps = {
    "format": formatting,
    "scripts": scripts,
    "structure": design_rules,
    "tidy": tidy,
    "tidy-programs": tidy_programs,
}

if __name__ == "__main__":
    run_steps(STEPS)
