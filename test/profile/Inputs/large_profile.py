"""Checks the memory that `ferry report` needs for a large profile.

usage: large_profile.py FERRY SAMPLE SCRATCH-FILE
"""

import json
import os
import subprocess
import sys
from pathlib import Path

ferry, sample, path = sys.argv[1:]
profile = json.loads(Path(sample).read_text())
line = profile["lines"][0]
waste = line["waste"][0]
COUNT = 20_000
shapes = {
    "lines": {"lines": [line | {"line": n + 1} for n in range(COUNT)]},
    "waste": {
        "lines": [line | {"waste": [waste | {"size": n} for n in range(3 * COUNT)]}]
    },
    "unknown": {"later": [{"a": {"b": n}} for n in range(20 * COUNT)]},
}
for name, fields in shapes.items():
    Path(path).write_text(json.dumps(profile | fields, separators=(",", ":")))
    # A child of this process would start with its peak.
    limit = 10 * os.path.getsize(path) // 1024
    script = f'ulimit -d {limit} && exec "$0" report "$1"'
    done = subprocess.run(["sh", "-c", script, ferry, path], stdout=subprocess.PIPE)
    assert done.returncode == 0 and b"Total" in done.stdout, name
os.remove(path)
