"""Reads the profiles and traces in a folder as strict JSON, and sums each up."""

import json
import re
import sys
from pathlib import Path


def summarise(path: Path) -> str:
    data = json.loads(path.read_bytes().decode("utf-8"))
    name = re.sub(r"pid\d+", "pid", path.name)
    if "traceEvents" in data:
        slices = [event for event in data["traceEvents"] if event["ph"] == "X"]
        assert all(event["dur"] >= 0 and event["tid"] > 0 for event in slices)
        kernels = sum(event["cat"] == "kernel" for event in slices)
        return f"{name}: trace, {kernels} kernels"
    launches = sum(line["launches"]["count"] for line in data["lines"])
    files = sorted({Path(line["file"]).name for line in data["lines"]})
    return f"{name}: {launches} launches, ended by {data['ending']}, {ascii(files)}"


print(*sorted(map(summarise, Path(sys.argv[1]).iterdir())), sep="\n")
