"""usage: set_kernel_modes.py PROGRAM MODE. Changes the mode of its SPMD kernels."""

import re
import sys
from pathlib import Path

# A kernel's environment: two flags, the mode, padding, and the least and most threads.
SPMD_MODE = re.compile(
    rb"(?<=\x00[\x00\x01])\x02(?=\x00\x01\x00\x00\x00\x7b\x00\x00\x00)"
)

program = Path(sys.argv[1])
changed, count = SPMD_MODE.subn(bytes([int(sys.argv[2])]), program.read_bytes())
if count == 0:
    sys.exit("no SPMD kernel has a limit of 123 threads")
program.write_bytes(changed)
