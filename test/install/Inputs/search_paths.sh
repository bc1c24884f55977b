#!/usr/bin/env bash
# Prints how many ELF files lie under the given folders, and each entry of their library search paths
# that depends on the current folder.
set -euo pipefail
files=0
while IFS= read -rd '' file; do
  [[ $(head -c 4 "$file" | tr -d '\0') == $'\x7fELF' ]] || continue
  files=$((files + 1))
  readelf --dynamic "$file" | sed -nE 's/.*\(R(UN)?PATH\).*\[(.*)\]$/\2/p' | tr : '\n' |
    sed -nE "/^(\/|[$]ORIGIN(\/|$))/!s|.*|relative entry '&' in $file|p"
done < <(find "$@" -type f ! -name '*.o' ! -path '*/CMakeFiles/*' -print0)
echo "searched $files files"
