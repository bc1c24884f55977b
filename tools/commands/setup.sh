#!/usr/bin/env bash
# Installs what is missing on Debian 12. With --build-only, just what the demo needs.
set -euo pipefail

build_packages=(
  ca-certificates libdrm-dev ninja-build python3
  libabsl-dev libbenchmark-dev libffi-dev libgmock-dev libgtest-dev libhsa-runtime-dev llvm-22-dev
  clang-22 clang-tools-22 liboffload-22 liboffload-22-dev libomp-22-dev lld-22 llvm-22
)
test_packages=(
  clang-19 clang-tools-19 flang-22 libomp5-19 lld-19 llvm-19 rocm-device-libs
  libclang-rt-22-dev libopenmpi-dev llvm-22-tools openmpi-bin python3-psutil xz-utils
  black clang-format-22 clang-tidy-22 flake8 git mypy pkgconf shellcheck shfmt
  binutils lmod qemu-user strace valgrind
)

# tools/toolchain.py looks in the same two places.
user_folder=${XDG_CACHE_HOME:-$HOME/.cache}/ferry
if ((EUID == 0)); then
  folder=/opt/ferry sudo=()
else
  folder=$user_folder sudo=(sudo)
fi
is_unpacked() { [[ -d /opt/ferry/$1 || -d $user_folder/$1 ]]; }

# Debian 12's own are too old, so these two are left to the user.
require_version() {
  local name=$1 least=$2 program=$3 found=$4
  if [[ -z $found ]]; then
    echo "Ferry needs $name $least or later, but '$program' cannot be run." >&2
  elif ! printf '%s\n' "$least" "$found" | sort -CV; then
    echo "Ferry needs $name $least or later, but $(command -v "$program") is $found." >&2
  else
    return 0
  fi
  echo "Put a newer one first on PATH; conda-forge has it, as 'gxx' and 'cmake'." >&2
  return 1
}

check_toolchain() {
  local cxx=${CXX:-c++} status=0
  [[ $cxx == *clang* ]] && cxx=g++ # clang takes GCC's C++ library.
  # shellcheck disable=SC2086 # CXX may hold options.
  require_version GCC 16 "${cxx%% *}" "$($cxx -dumpfullversion 2>/dev/null)" || status=1
  require_version CMake 4.4 cmake "$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }')" ||
    status=1
  return $status
}

install_packages() {
  local installed missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
  mapfile -t missing < <(printf '%s\n' "$@" | grep -vxF "$installed")
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  # Debian's libomp-N-dev packages exclude each other.
  if [[ ${missing[*]} == *libomp-22-dev* ]] && grep -qE '^libomp-[0-9]+-dev$' <<<"$installed"; then
    echo "libomp-22-dev replaces $(grep -E '^libomp-[0-9]+-dev$' <<<"$installed")."
  fi
  "${sudo[@]}" apt-get update -qq || echo "Some package lists could not be updated; going on." >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Only libomp-19-dev holds a GPU device runtime, and it cannot be installed beside libomp-22-dev.
unpack_omp19() (
  echo "Unpacking libomp-19-dev into $folder/omp19"
  mkdir -p "$folder"
  scratch=$(mktemp -d "$folder/partial.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  download=(apt-get download -qq -o APT::Sandbox::User=root libomp-19-dev)
  "${download[@]}" || { "${sudo[@]}" apt-get update -qq && "${download[@]}"; }
  dpkg -x libomp-19-dev_*.deb omp19
  ln -sf /usr/lib/llvm-19/lib/{libomp.so.5,libomptarget.so.19.1} omp19/usr/lib/llvm-19/lib/
  mv omp19 "$folder/"
)

build_omp22() {
  echo "Building clang 22's GPU device runtime in $folder/omp22"
  [[ -n $(apt-cache madison clang-22) ]] || "${sudo[@]}" apt-get update -qq
  tools/device_runtime.sh "$folder/omp22"
}

conda=$(command -v micromamba || command -v mamba || command -v conda || true)

# A folder that exists counts as installed, so a failure must leave none.
install_from_conda_forge() (
  prefix=$folder/$1
  shift
  echo "Installing $* from conda-forge into $prefix"
  trap 'rm -rf "$prefix"' EXIT
  "$conda" create -qy -p "$prefix" --override-channels -c conda-forge "$@" >/dev/null
  trap - EXIT
)

# Debian's main archive has no ptxas, which clang needs to build programs for NVIDIA GPUs.
fetch_ptxas() {
  if [[ -z $conda ]]; then
    echo "Without ptxas, tests that build CUDA programs are skipped. To run them, install" \
      "a CUDA toolkit or micromamba." >&2
    return
  fi
  install_from_conda_forge cuda cuda-{nvcc-tools,nvvm-impl,cudart-dev}=12.6
  ln -s targets/x86_64-linux/include "$folder/cuda/include"
}

# Debian 12 has only clang 19 and 22. The arguments after the version are further packages.
fetch_clang() {
  local version=$1
  shift
  is_unpacked "clang-$version" && return
  if [[ -z $conda ]]; then
    echo "Without clang $version, its tests are skipped. To run them, install micromamba." >&2
    return
  fi
  install_from_conda_forge "clang-$version" "clang-$version" "$@"
  ln -sf /usr/lib/llvm-22/lib/clang/22/include/omp*.h \
    "$folder/clang-$version/lib/clang/$version/include/"
}

# AMD's own HSA runtime, which the tests run over a stand-in for the kernel driver.
fetch_rocr() {
  is_unpacked "rocr-$1" && return
  if [[ -z $conda ]]; then
    echo "Without ROCr $1, the tests on it are skipped. To run them, install micromamba." >&2
    return
  fi
  install_from_conda_forge "rocr-$1" "rocr-runtime=$1"
}

# What the tarballs are built with: glibc 2.28, and libraries that need no newer one.
fetch_portable() {
  if [[ -z $conda ]]; then
    echo "Without micromamba, no tarball can be built, and their tests are skipped." >&2
    return
  fi
  is_unpacked portable-x86_64 || install_from_conda_forge portable-x86_64 \
    sysroot_linux-64=2.28 llvmdev=22 llvm-openmp=22 libabseil libffi
  is_unpacked portable-aarch64 || install_from_conda_forge portable-aarch64 \
    sysroot_linux-aarch64=2.28 {libstdcxx,libgcc}-devel_linux-aarch64=16
  is_unpacked libomp-23 || install_from_conda_forge libomp-23 llvm-openmp=23
  # Debian's conflicts with Lmod.
  is_unpacked modules || install_from_conda_forge modules environment-modules
}

# Debian's arm64 packages, through package lists of their own, so that the system's stay as they are.
unpack_arm64() (
  echo "Unpacking Debian's arm64 packages into $folder/arm64"
  mkdir -p "$folder"
  scratch=$(mktemp -d "$folder/partial.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  mkdir -p partial arm64
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o Dir::State::Lists="$scratch" -o Dir::Cache="$scratch" -o Dir::State::status=/dev/null)
  "${apt[@]}" update 2>/dev/null || true # Some of the system's sources may lack arm64.
  unpack() {
    "${apt[@]}" download "${@:2}"
    for package in *.deb; do
      dpkg -x "$package" "arm64/$1" && rm "$package"
    done
  }
  # Kept apart, or the C library's headers would hide the older ones that Ferry is built with.
  unpack build llvm-22-dev libabsl-dev libabsl20220623 libffi-dev libgtest-dev libgmock-dev
  unpack root libc6 libc6-dev linux-libc-dev libgcc-s1 libgcc-12-dev libstdc++6 libstdc++-12-dev \
    libatomic1 libclang-rt-22-dev libflang-22-dev libomp5-19 libomp-22-dev
  # The packages' links to absolute paths would lead out of the folder.
  find arm64/root -type l -lname '/*' -exec sh -c 'ln -sfr "arm64/root$(readlink "$1")" "$1"' sh {} \;
  mv arm64 "$folder/"
)

if [[ $# -gt 1 || ${1:---build-only} != --build-only ]]; then
  echo "usage: tools/dev setup [--build-only]" >&2
  exit 2
fi
check_toolchain
if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so nothing was installed. Ferry needs: ${build_packages[*]}" >&2
elif (($#)); then
  install_packages "${build_packages[@]}"
else
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  is_unpacked omp19 || unpack_omp19
  is_unpacked omp22 || build_omp22
  /usr/bin/python3 -B -c 'import toolchain; exit(not toolchain.cuda_root())' || fetch_ptxas
  # clang-tools has the linker wrapper. clang 23 uses LLVM 22's.
  fetch_clang 20 clang-tools=20
  fetch_clang 21 clang-tools=21
  fetch_clang 23
  fetch_rocr 6.0
  fetch_rocr 6.3
  fetch_portable
  is_unpacked arm64 || unpack_arm64
fi
