#!/usr/bin/env python3
"""Formats all C, C++, Python and shell files in place."""

import subprocess

from checks import SHFMT, c_files, project_files, shell_files

subprocess.run(["clang-format-22", "-i", *c_files()], check=True)
subprocess.run(["black", "-q", *project_files(".py")], check=True)
subprocess.run([*SHFMT, "-w", *shell_files()], check=True)
