#!/usr/bin/env bash
# Builds Ferry, or the named CMake targets.
set -euo pipefail
[[ -e $BUILD_DIR/build.ninja ]] || cmake -S . -B "$BUILD_DIR" -G Ninja --log-level=WARNING
cmake --build "$BUILD_DIR" --target "${@:-all}"
