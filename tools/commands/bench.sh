#!/usr/bin/env bash
# Times Ferry beside LLVM's runtimes: all rows, or the named ones. See --help.
set -euo pipefail
exec /usr/bin/python3 benchmarks/run.py --build "$BUILD_DIR" "$@"
