#!/usr/bin/env python3
"""Runs a command under which AArch64 programs start through qemu-user.

usage: emulated.py PAGE-SIZE RUNTIME-FOLDER COMMAND...

The kernel learns of qemu only within a user namespace, so this needs Linux 6.7, but no
root, and changes nothing for other processes.
"""

import os
import resource
import shutil
import sys

import toolchain

# The start of an ELF file for AArch64, and the bits of it that count.
MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
FORMATS = "/proc/sys/fs/binfmt_misc"
SCRIPT = f"""mount -t binfmt_misc none {FORMATS} &&
printf %s "$0" >{FORMATS}/register && exec "$@\""""


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    page_size, runtime, *command = sys.argv[1:]
    qemu = shutil.which("qemu-aarch64") or sys.exit("qemu-user is not installed")
    os.environ |= {
        "TEST_SYSTEM": "aarch64",
        "TEST_RUNTIME_DIR": os.path.realpath(runtime),
        "QEMU_LD_PREFIX": str(toolchain.required("arm64") / "root"),
        "QEMU_PAGESIZE": page_size,
        "QEMU_CPU": "neoverse-n1",  # Emulating pointer authentication is slow.
    }
    # A program cannot raise this under qemu.
    resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, 64 << 20))
    entry = f":aarch64:M::{MAGIC}:{MASK}:{qemu}:"
    os.execvp("unshare", ["unshare", "-Urm", "sh", "-c", SCRIPT, entry, *command])


if __name__ == "__main__":
    main()
