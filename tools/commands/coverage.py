#!/usr/bin/env python3
"""Measures the line coverage of src/ and plugins/, and fails below 90%."""

import json
import os
import shutil
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import test
import toolchain
from checks import BUILD, JOBS, Steps, Tally, configure, run_steps


FOLDER = BUILD / "variants/coverage"
COUNTS = FOLDER / "counts"
MEASURED = ["src", "plugins"]
LEAST_PERCENT = 90


def build(tally: Tally) -> None:
    shutil.rmtree(COUNTS, ignore_errors=True)
    COUNTS.mkdir(parents=True)
    chosen = FOLDER / "measured.txt"
    if not chosen.exists():
        # The profiler's runtime complains in a module without counters, such as a fake.
        folders = [toolchain.ROOT / name for name in [*MEASURED, "test/drivers/common"]]
        lines = [f"source:{folder}/*=allow\n" for folder in folders]
        chosen.write_text("".join(lines) + "default:skip\n")
    # The counters live in a mapped file, so that programs that abort count too.
    flags = "-fprofile-instr-generate -fprofile-continuous -fcoverage-mapping"
    flags += f" -fprofile-list={chosen} -DNDEBUG {toolchain.gcc_library_flag()}"
    setup = configure(FOLDER, "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_CXX_FLAGS={flags}")
    make = ["cmake", "--build", str(FOLDER), f"-j{JOBS}"]
    test.built[FOLDER] = tally.run("coverage build", setup, make)


def instrumented_files() -> list[str]:
    programs = [FOLDER / "bin/ferry", *FOLDER.glob("lib/*")]
    programs += FOLDER.glob("unittests/**/*")
    return [
        f"--object={path}"
        for path in programs
        if path.is_file() and not path.is_symlink() and os.access(path, os.X_OK)
        if b"__llvm_covmap" in path.read_bytes()
    ]


def report(tally: Tally) -> None:
    merged, listing = FOLDER / "merged.profdata", FOLDER / "lines.txt"
    merger = toolchain.LLVM_BIN / "llvm-profdata"
    if not tally.run("merge the counts", [merger, "merge", COUNTS, "-o", merged]):
        return

    def llvm_cov(*arguments: str) -> str:
        line = [str(toolchain.LLVM_BIN / "llvm-cov"), *arguments, *instrumented_files()]
        line += [f"--instr-profile={merged}", "--sources", *MEASURED]
        return subprocess.check_output(line, text=True)

    listing.write_text(llvm_cov("show", "--show-instantiations=false"))
    lines, covered = Counter[str](), Counter[str]()
    for file in json.loads(llvm_cov("export", "--summary-only"))["data"][0]["files"]:
        layer = "/".join(Path(file["filename"]).relative_to(toolchain.ROOT).parts[:2])
        for name in (layer, "total"):
            lines[name] += file["summary"]["lines"]["count"]
            covered[name] += file["summary"]["lines"]["covered"]
    for name, count in sorted(lines.items()):
        print(f"{name:16}{covered[name]:7} of{count:7}{covered[name] / count:8.1%}")
    print(f"Each line's count is in {listing}")
    enough = 100 * covered["total"] >= LEAST_PERCENT * lines["total"]
    tally.record(f"at least {LEAST_PERCENT}% of lines", enough)


STEPS: Steps = {
    "build": build,
    "unit": partial(test.unit_tests, folder=FOLDER),
    **{
        target: partial(test.lit, target=target, build=str(FOLDER))
        for target in ["host", "cuda", "amdgpu"]
    },
    "report": report,
}

if __name__ == "__main__":
    os.environ["LLVM_PROFILE_FILE"] = f"{COUNTS}/%m%c.profraw"
    os.environ["LIT_FILTER_OUT"] = "install/"  # These build or copy Ferry again.
    # The tests run in the coverage build alone.
    test.built |= {BUILD: True, FOLDER: (FOLDER / "build.ninja").exists()}
    run_steps(STEPS)
