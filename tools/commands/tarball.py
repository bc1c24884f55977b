#!/usr/bin/env python3
"""Packs Ferry for x86_64 or aarch64, to run on glibc 2.28 wherever it is unpacked."""

import subprocess
import sys

import portable
from checks import BUILD


def main() -> None:
    machine = (
        " ".join(sys.argv[1:]).lower().replace("-", "_").replace("arm64", "aarch64")
    )
    if machine not in portable.MACHINES:
        sys.exit(f"usage: tools/dev tarball {'|'.join(portable.MACHINES)}")
    folder = BUILD / "tarballs" / machine
    for line in [
        portable.configure(machine, folder),
        ["cmake", "--build", str(folder)],
    ]:
        if subprocess.run(line, stdout=sys.stderr).returncode:
            sys.exit(f"Ferry does not build for {machine}")
    print(portable.pack(machine, folder, BUILD))


if __name__ == "__main__":
    main()
