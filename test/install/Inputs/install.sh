#!/usr/bin/env bash
# Installs Ferry as a user would, outside the checkout, and runs an example on it.
# usage: install.sh from_prefix|from_deb|from_git SOURCE_FOLDER BUILD_FOLDER
set -euo pipefail
source_folder=$2 build_folder=$3
search_paths=$source_folder/test/install/Inputs/search_paths.sh
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir consumer
cp "$source_folder"/test/install/Inputs/consumer/* "$source_folder/examples/heat.c" consumer

# The example names the runtime that ran it.
run_example() { echo "$1: $("${@:2}" | tail -n 1 | sed "s|$scratch|SCRATCH|")"; }

build_consumer() {
  cmake -S consumer -B built -G Ninja -DCMAKE_C_COMPILER=clang-22 "$@" >&2
  cmake --build built --target heat >&2
  run_example cmake built/heat
}

# Says which of a project's targets CMake gives the loop drivers, and builds with `ferry flags` too.
build_fortran() {
  local inputs=$source_folder/test/install/Inputs/fortran
  cmake -S "$inputs" -B fortran -G Ninja -DCMAKE_Fortran_COMPILER=flang-22 "-DCMAKE_PREFIX_PATH=$1" >&2
  for name in for_cpu for_gpu chosen; do
    ninja -C fortran -t commands "$name" >commands.txt
    echo "$name: $(grep -q ferry-loops.bc commands.txt && echo inlined || echo plain)"
  done
  cmake --build fortran --target for_cpu >&2
  run_example fortran fortran/for_cpu
  eval "flang-22 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu $("$1/bin/ferry" flags flang)" \
    '"$inputs/sum.f90"' -o by_hand
  run_example flags ./by_hand
}

# Loads the module with the tool that the remaining arguments start, and runs the example.
with_module() (
  export MODULEPATH=$2/share/modulefiles
  eval "$("${@:3}" bash load ferry)"
  ferry --version >&2
  run_example "$1" ./unlinked
)

from_prefix() {
  cmake --install "$build_folder" --prefix first >&2
  mv first "moved here"
  (cd "moved here" && find . ! -type d ! -path './share/doc/*' ! -path './share/ferry/*' \
    ! -path './lib/ferry-doctor/gfx*' | LC_ALL=C sort)
  echo "mentions of the build: $(grep -rlF -e "$build_folder" -e "$source_folder/" -e "$scratch" \
    "moved here/lib/cmake" "moved here/lib/pkgconfig" | wc -l)"
  "$search_paths" "moved here"
  build_consumer "-DCMAKE_PREFIX_PATH=$scratch/moved here"
  build_fortran "$scratch/moved here"
  mv "moved here" again
  run_example run again/bin/ferry run -- built/heat
  clang-22 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu consumer/heat.c -o unlinked
  with_module lmod "$scratch/again" /usr/share/lmod/lmod/libexec/lmod
  local modules
  modules=$(PYTHONPATH=$source_folder/tools python3 -B -c \
    'import toolchain; print(toolchain.required("modules"))')
  with_module modules "$scratch/again" "$modules/bin/modulecmd"
}

from_deb() {
  cpack --config "$build_folder/CPackConfig.cmake" -B . >&2
  dpkg-deb --field ferry_*.deb Package Depends
  dpkg-deb --extract ferry_*.deb root
  (cd root && find . ! -type d ! -path './usr/lib/ferry/*' | LC_ALL=C sort)
  "$search_paths" root
  build_consumer "-DCMAKE_PREFIX_PATH=$scratch/root/usr"
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$scratch/root/usr/lib/pkgconfig pkg-config --cflags --libs ferry)
  clang-22 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu consumer/heat.c -o heat "${flags[@]}"
  run_example pkg-config ./heat
  run_example run root/usr/bin/ferry run -- ./heat
}

# The working tree is committed anew, so that what is tested is what has been edited.
from_git() {
  git init -q -b main origin
  cp -r "$source_folder"/{CMakeLists.txt,LICENSE,cmake,docs,examples,include,plugins,src,tools} origin
  git -C origin add .
  git -C origin -c user.name=Test -c user.email=test@example.org commit -qm Ferry
  build_consumer "-DFERRY_URL=file://$scratch/origin" -DCMAKE_UNITY_BUILD=ON # For a third of the time.
}

"$1"
