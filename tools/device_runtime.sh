#!/usr/bin/env bash
# Builds the OpenMP device runtime that Debian's clang 22 lacks, from Debian's source package.
#
# usage: device_runtime.sh FOLDER
#
# FOLDER/TRIPLE gets the runtime for each GPU triple. FOLDER/libc/TRIPLE gets one that uses LLVM's GPU
# libc, and the part of that libc that calls the host. FOLDER/rocm is for --rocm-device-lib-path.
# It needs no root, and changes nothing in apt.
set -euo pipefail
shopt -s extglob

if (($# != 1)) || [[ -e $1 ]]; then
  echo "usage: device_runtime.sh FOLDER, which must not exist yet" >&2
  exit 2
fi
result=$(realpath -m "$1")
mkdir -p "$(dirname "$result")"
scratch=$(mktemp -d "$result.partial.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# From the archives that this machine takes clang-22 from, with package lists of its own.
fetch_source() {
  mkdir -p apt/{lists/partial,parts} source
  apt-cache madison clang-22 |
    sed -nE 's#.*\| +(\S+) (\S+)/(\S+) \S+ Packages$#deb-src \1 \2 \3#p' | sort -u >apt/sources.list
  if [[ ! -s apt/sources.list ]]; then
    echo "apt knows no archive that has clang-22: run apt-get update" >&2
    exit 1
  fi
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/apt/sources.list"
    -o "Dir::Etc::SourceParts=$PWD/apt/parts" -o "Dir::State::Lists=$PWD/apt/lists"
    -o "Dir::Cache=$PWD/apt" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  "${apt[@]}" source --download-only llvm-toolchain-22
  tar -xf llvm-toolchain-22_*.orig.tar.xz -C source --strip-components=1 --wildcards \
    --no-wildcards-match-slash '*/openmp/device' '*/offload/include' '*/libc'
}

# usage: compile FOLDER SOURCE..., with the options in $options
compile() {
  local folder=$1
  shift
  mkdir -p "$folder"
  printf '%s\0' "$@" | env -C "$folder" xargs -0 -n4 -P"$(nproc)" clang++-22 "${options[@]}" -c
}

# usage: link_runtime FOLDER OBJECT...
link_runtime() {
  local bitcode=$1/libomptarget-$vendor.bc
  mkdir -p "$1"
  llvm-link-22 "${@:2}" -o "$bitcode"
  llvm-ar-22 rcs "$1/libompdevice.a" "$bitcode"
}

# usage: build VENDOR TRIPLE OPTION...
build() {
  local vendor=$1 triple=$2 options objects=objects/$1
  local runtime=$PWD/source/openmp/device libc=$PWD/source/libc
  local common=("--target=$triple" "${@:3}" -std=c++17 -O3 -DNDEBUG -flto -fvisibility=hidden -w
    -nogpulib -nostdlibinc -fno-rtti -fno-exceptions -fconvergent-functions "-I$libc")

  options=("${common[@]}" -mllvm -vectorize-slp=false -DSHARED_SCRATCHPAD_SIZE=512
    "-I$runtime/include" "-I$PWD/source/offload/include")
  compile "$objects/runtime" "$runtime"/src/!(Stub).cpp
  link_runtime "built/$triple" "$objects"/runtime/*.o
  options+=(-DOMPTARGET_HAS_LIBC)
  compile "$objects/runtime" "$runtime"/src/{Allocator,LibC}.cpp
  link_runtime "built/libc/$triple" "$objects"/runtime/*.o

  options=("${common[@]}" -ffreestanding -fno-builtin -DLIBC_NAMESPACE=__llvm_libc -DLIBC_FULL_BUILD
    -DLIBC_COPT_PUBLIC_PACKAGING -isystem "$libc/include")
  compile "$objects/libc" "$libc"/src/{stdio,stdlib}/gpu/*.cpp "$libc"/src/stdlib/_Exit.cpp \
    "$libc"/src/__support/{GPU/allocator,RPC/rpc_client,OSUtil/gpu/{exit,io}}.cpp
  llvm-ar-22 rcs "built/libc/$triple/libc.a" "$objects"/libc/*.o
}

# Debian's math library for AMD lacks the file that names clang 22's code object version, and asks
# whether to flush denormals, which clang 22 no longer answers.
complete_rocm_libraries() {
  local installed=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode
  mkdir built/rocm
  printf '[[gnu::weak]] extern const __attribute__((address_space(4))) %s;\n' \
    'int __oclc_ABI_version = 600' 'bool __oclc_daz_opt = false' |
    clang++-22 -x c++ --target=amdgcn-amd-amdhsa -nogpulib -Xclang -mcode-object-version=none \
      -c -emit-llvm - -o built/rocm/oclc_abi_version_600.bc
  [[ ! -d $installed ]] || cp -ns "$installed"/*.bc built/rocm
}

fetch_source
build nvptx nvptx64-nvidia-cuda --cuda-feature=+ptx63
build amdgpu amdgcn-amd-amdhsa -Xclang -mcode-object-version=none
complete_rocm_libraries
mv built "$result"
