"""Puts each advised data region at the last marked loop before its line."""

import re
import sys
from pathlib import Path

advice, source = (Path(name).read_text() for name in sys.argv[1:])
lines = source.splitlines()
for number, finding in re.findall(
    r"to win at \S+:(\d+):(.*?)(?=to win|\Z)", advice, re.S
):
    for region, rest in re.findall(r"fix: put '(target data .*?)' around(.*)", finding):
        marks = [at for at, line in enumerate(lines) if "// DATA REGIONS" in line]
        mark = max(at for at in marks if at < int(number))
        lines[mark] += f"\n#pragma omp {region}"
        if "add 'always'" in rest:
            for at in range(
                mark + 1, min([m for m in marks if m > mark] + [len(lines)])
            ):
                lines[at] = lines[at].replace("map(to :", "map(always, to :")
print("\n".join(lines))
