#!/usr/bin/env bash
# Unpacks a tarball under a path with a space, and checks what its files need. The command that
# follows must compile for its system, as tools/toolchain.py does; the example is then run.
# usage: tarball.sh TARBALL COMPILER...
set -euo pipefail
fail() { echo "$1" >&2 && exit 1; }
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/my tools"
tar -xf "$1" -C "$scratch/my tools"
prefixes=("$scratch/my tools"/*)
prefix=${prefixes[0]}
[[ ${#prefixes[@]} == 1 && $(basename "$prefix").tar.xz == $(basename "$1") ]] ||
  fail "it does not have one top folder of its own name"

for file in "$prefix"/bin/* "$prefix"/lib/*.so* "$prefix/lib/ferry-doctor/cpu"; do
  newest=$( (echo GLIBC_2.28 && readelf --version-info "$file") | grep -o 'GLIBC_[0-9.]*' |
    sort -V | tail -n 1)
  [[ $newest == GLIBC_2.28 ]] || fail "$file needs $newest"
  ! readelf --dynamic "$file" | grep -E 'NEEDED|PATH' |
    grep -vE '\[(lib(c|m|dl|pthread|rt)\.so\.[0-9]|ld-linux.*|[$]ORIGIN)\]' ||
    fail "$file needs more than the C library"
done

"${@:2}" -O2 "$prefix/share/ferry/examples/heat.c" -o "$scratch/heat"
unset TEST_RUNTIME_DIR
export OMP_TARGET_OFFLOAD=mandatory
LD_LIBRARY_PATH=$prefix/lib "$scratch/heat" | grep -F "through $prefix/lib/" ||
  fail "the example did not run on it"
"$prefix/bin/ferry" doctor | grep 'CPU 3 .* ok' || fail "ferry doctor did not pass"
