#!/usr/bin/env python3
"""Runs all fuzzers, each on a core of its own, in a build with the address sanitizer.

usage: fuzz.py BUILD_FOLDER [SECONDS]

With a time, each fuzzer adds to the inputs that it kept from earlier runs. Without one,
each makes a fixed, short run from the seeds and the findings in unittests/fuzz/found.
"""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import toolchain

SOURCES = toolchain.ROOT / "unittests/fuzz"
QUICK_RUNS = 5000


def compiled(build: Path, target: str, *flags: str) -> bytes:
    output = build / "unittests/fuzz/seed.image"
    arguments = ["-O2", "-ffreestanding", *flags, str(SOURCES / "Inputs/seed.c")]
    toolchain.build(arguments, output, build / "program-cache", target=target)
    return output.read_bytes()


def wrapped(image: bytes) -> bytes:
    """As clang's offload packager writes it: a header, one entry, then the image."""
    header = b"\x10\xff\x10\xad" + struct.pack("<IQQQ", 1, 72 + len(image), 32, 40)
    return header + struct.pack("<HHIQQQQ", 1, 1, 0, 72, 0, 72, len(image)) + image


def image_seeds(build: Path) -> list[bytes]:
    ptx = b".version 8.0\n.target sm_90, debug\n"
    seeds = [ptx, wrapped(ptx), b"\x50\xed\x55\xba" + struct.pack("<HHQ", 1, 16, 0)]
    seeds.append(compiled(build, "host-image", "-nostdlib", "-DIMPORTS"))
    seeds.append(compiled(build, "amdgpu-image"))
    seeds.append(compiled(build, "amdgpu-image", "-c", "-emit-llvm"))
    if toolchain.cuda_root():
        seeds.append(wrapped(compiled(build, "cuda-image", "-c")))
    return seeds


def entry_seeds(_: Path) -> list[bytes]:
    kinds = [(0, 0), (8, 0), (8, 0x1), (8, 0x8), (0, 0x10), (8, 0x20)]
    short = [struct.pack("<QQQII", 64, 64, size, flags, 8) for size, flags in kinds]
    long = [struct.pack("<QHHI5Q", 0, 1, 1, f, 64, 64, s, 8, 0) for s, f in kinds]
    return [b"".join(short), b"".join(long)]


def text_seeds(_: Path) -> list[bytes]:
    table = (toolchain.ROOT / "src/support/settings.def").read_text()
    settings = re.findall(r'^FERRY_SETTING\(\w+, (\w+), "(\w+)"', table, re.MULTILINE)
    one_of_each_kind = dict(settings).values()
    seeds = [f"S{name}={v}" for name in one_of_each_kind for v in ["0x20", "1.5 GiB"]]
    seeds += ["L;src/a.c;main;12;3;;", "L;a.f90;x;1;2;;", "L;s.p[0:n];a.c;1;2;;"]
    seeds += ["%d %-8.3lf %s %%", "P%2$*1$w16x %lc %n%p"]
    return [seed.encode() for seed in seeds]


def profile_seeds(_: Path) -> list[bytes]:
    tally = {"count": 12, "bytes": 4096, "ns": 2**63}
    costs = ["launches", "to_device", "from_device", "on_device", "allocations"]
    waste = {"variable": "a", "size": 8, "wasted": tally, "proven": 1, "out_of": 20}
    line = {"file": "a/b.c", "line": 3, "construct": "target", "function": "f\x1b"}
    run = {"format": "ferry-profile", "version": 1, "run": "r", "program": "p"}
    run |= {"host": "h", "pid": 1, "rank": 0, "ranks": None, "ending": "exit", "ns": 9}
    seeds = []
    for kind in "sent_again round_trip copied_back_unchanged allocation_churn".split():
        one = line | dict.fromkeys(costs, tally) | {"waste": [waste | {"kind": kind}]}
        seeds.append(run | {"devices": ["CPU"], "lines": [one, one | {"file": "b.c"}]})
    return [json.dumps(seed).encode() for seed in seeds]


def record_seeds(_: Path) -> list[bytes]:
    return [
        (Path(__file__).parent.parent / "test/ferry/Inputs/record1.json").read_bytes()
    ]


FUZZERS: dict[str, Callable[[Path], list[bytes]]] = {
    "images": image_seeds,
    "entries": entry_seeds,
    "text": text_seeds,
    "strided": lambda _: [bytes(range(40))],
    "profiles": profile_seeds,
    "records": record_seeds,
}


def prepare_inputs(build: Path, name: str, kept: Path) -> list[Path]:
    kept.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(FUZZERS[name](build)):
        (kept / f"seed-{number}").write_bytes(seed)
    found = SOURCES / "found" / name
    return [kept, found] if found.is_dir() else [kept]


def run(build: Path, name: str, seconds: int) -> bool:
    folder = build / "unittests/fuzz"
    kept = folder / ("kept" if seconds else "quick") / name
    if not seconds:
        shutil.rmtree(kept, ignore_errors=True)
    line = [f"{folder}/fuzz", f"--{name}", *map(str, prepare_inputs(build, name, kept))]
    line += [f"-artifact_prefix={folder}/{name}-", "-print_final_stats=1"]
    line += ["-malloc_limit_mb=256", "-timeout=60", "-print_funcs=0"]
    if seconds:
        line.append(f"-max_total_time={seconds}")
    else:
        line += ["-seed=1", f"-runs={QUICK_RUNS}"]

    log, start = folder / f"{name}.log", time.monotonic()
    with log.open("w") as output:
        child = subprocess.Popen(line, stdout=output, stderr=output)
    _, status, usage = os.wait4(child.pid, 0)
    text = log.read_text(errors="replace")
    if status != 0:
        print(re.sub(r"^#\d+\t.*\n", "", text, flags=re.MULTILINE))
    inputs = int(("0", *re.findall(r"number_of_executed_units: (\d+)", text))[-1])
    print(
        f"{name}: {'failed' if status else 'passed'}, {inputs:,} inputs in "
        f"{time.monotonic() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.1f} s CPU"
    )
    return status == 0 and inputs > 0


def run_all(build: Path, seconds: int) -> dict[str, bool]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(lambda name: run(build, name, seconds), FUZZERS)
        return dict(zip(FUZZERS, results))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    duration = int(sys.argv[2]) if sys.argv[2:] else 0
    sys.exit(not all(run_all(Path(sys.argv[1]).resolve(), duration).values()))
