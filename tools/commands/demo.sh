#!/usr/bin/env bash
# Builds Ferry and runs an example on it.
set -euo pipefail
tools/commands/build.sh omptarget

show() {
  echo "\$ $*"
  "$@"
}

program=$BUILD_DIR/heat
show clang-22 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu examples/heat.c -o "$program"
show env LD_LIBRARY_PATH="$BUILD_DIR/lib" OMP_TARGET_OFFLOAD=mandatory "$program"
