"""Runs the lit suite, and counts its tests."""

import json
import subprocess
from collections.abc import Mapping, Sequence

import toolchain
from checks import BUILD, JOBS, Tally


def run_lit(
    tally: Tally,
    folders: Sequence[str],
    parameters: Mapping[str, str],
    launcher: Sequence[str] = (),
) -> None:
    """With no folders, it runs them all."""
    label = " ".join([*launcher, "lit", *(f"-D{k}={v}" for k, v in parameters.items())])
    report = BUILD / "lit.json"
    report.unlink(missing_ok=True)
    line = [str(toolchain.LLVM_BIN / "lit"), "-sv", "--no-progress-bar", f"-j{JOBS}"]
    line += [f"-D{k}={v}" for k, v in {"build": str(BUILD), **parameters}.items()]
    paths = [f"test/{folder}" for folder in folders] or ["test"]
    subprocess.run([*launcher, *line, "-o", str(report), *paths])
    if not report.exists():
        tally.record(label, False)
        return
    for test in json.loads(report.read_text())["tests"]:
        if test["code"] == "UNSUPPORTED":
            tally.skipped += 1
        elif test["code"] != "EXCLUDED":
            tally.record(f"{label}: {test['name']}", test["code"] in ("PASS", "XFAIL"))
