#!/usr/bin/env python3
"""Runs a command on AMD's own HSA runtime, once for each version and each machine."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tools"))

import toolchain  # noqa: E402
from machines import MODELS, write_machine  # noqa: E402

VERSIONS = ["6.0", "6.3"]
MACHINES = [f"{model}{count}" for model in MODELS for count in ["", "*3"]]
LONGEST_RUN_SECONDS = 60


def rocr_library(version: str) -> Path | None:
    prefix = toolchain.unpacked(f"rocr-{version}")
    return prefix / "lib/libhsa-runtime64.so.1" if prefix else None


def gpus_of(machine: str) -> list[str]:
    """`mi250*2+radeon` has three GPUs."""
    gpus = []
    for part in machine.split("+"):
        model, _, count = part.partition("*")
        if model not in MODELS or not (count or "1").isdigit():
            sys.exit(
                f"'{part}' is not MODEL or MODEL*COUNT; models: {' '.join(MODELS)}"
            )
        gpus += [model] * int(count or 1)
    return gpus


def run(command: list[str], build: Path, version: str, machine: str) -> int:
    library = rocr_library(version)
    if library is None:
        sys.exit(f"ROCr {version} is not installed: run tools/dev setup")
    gpus = gpus_of(machine)
    with tempfile.TemporaryDirectory() as scratch:
        write_machine(Path(scratch), [MODELS[gpu] for gpu in gpus])
        search_path = [os.environ.get("LD_LIBRARY_PATH"), str(library.parent)]
        environment = os.environ | {
            "LD_PRELOAD": str(build / "test/drivers/libfake_kfd.so"),
            "LD_LIBRARY_PATH": ":".join(filter(None, search_path)),
            "FAKE_KFD_TOPOLOGY": scratch,
            "FAKE_KFD_GPUS": " ".join(gpus),
        }
        print(f"ROCr {version} on {machine}:", flush=True)
        return subprocess.call(command, env=environment, timeout=LONGEST_RUN_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rocr", default=",".join(VERSIONS), help="%(default)s")
    parser.add_argument("--machines", default=",".join(MACHINES), help="%(default)s")
    parser.add_argument("command", nargs=argparse.PARSER)
    options = parser.parse_args()
    versions, machines = options.rocr.split(","), options.machines.split(",")
    for version, machine in itertools.product(versions, machines):
        status = run(options.command, options.build.resolve(), version, machine)
        if status != 0:
            sys.exit(f"ROCr {version} on {machine}: the command ended with {status}")


if __name__ == "__main__":
    main()
