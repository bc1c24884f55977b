"""Checks the merged trace of two runs of timeline.c."""

import json
import sys
from collections import Counter
from operator import itemgetter
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
ranks = [e["args"]["name"] for e in events if e["name"] == "process_name"]
assert [name[-6:] for name in ranks] == ["rank 0", "rank 1"], ranks

kernels = [e for e in events if e.get("cat") == "kernel"]
assert len(kernels) == 6 and kernels[2]["ts"] < kernels[3]["ts"], kernels
assert all(names[e["pid"], e["tid"]].startswith("CPU 0, queue") for e in kernels)
first, second = sorted(kernels[1:3], key=itemgetter("ts"))
assert first["tid"] != second["tid"] and second["ts"] < first["ts"] + first["dur"]

starts, ends = (Counter(e["id"] for e in events if e["ph"] == ph) for ph in "sf")
assert starts == ends and set(starts.values()) == {1}, (starts, ends)
assert len(starts) == 2 * (3 + 2 + 2), "kernels, copies and deferred constructs"
