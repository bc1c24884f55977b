"""Spoils the only launch of a folder, in the way that the second argument names."""

import json
import sys
from pathlib import Path

folder, how = Path(sys.argv[1]), sys.argv[2]
(path,) = (folder / "launches").glob("*.json")
record = json.loads(path.read_text())
(total,) = (each for each in record["memory"] if each["name"] == "'sum'")
if how == "results":
    total["after"] = total["before"]
elif how == "piece":
    (folder / "pieces" / total["before"][0]).write_bytes(bytes(8))
elif how == "version":
    record["version"] += 1
text = json.dumps(record, indent=1)
path.write_text(text[:200] if how == "length" else text)
