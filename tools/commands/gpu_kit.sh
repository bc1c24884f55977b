#!/usr/bin/env bash
# Packs Ferry, its tests and LLVM 22 for a machine that has an NVIDIA GPU but no compiler.
set -euo pipefail
exec /usr/bin/python3 tools/gpu_kit/pack.py "$@"
