"""Builds Ferry for glibc 2.28, on x86-64 or for AArch64, and packs it as a tarball."""

import re
import subprocess
import tempfile
from pathlib import Path

from toolchain import ROOT, old_sysroot, required

MACHINES = ["x86_64", "aarch64"]


def aarch64_options(folder: Path) -> dict[str, object]:
    packages, target = required("arm64"), "aarch64-conda-linux-gnu"
    gcc = next((required("portable-aarch64") / "lib/gcc" / target).iterdir())
    missing = folder / "debian_archives.o"
    folder.mkdir(parents=True, exist_ok=True)
    line = ["clang-22", f"--target={target}", f"--sysroot={old_sysroot('aarch64')}"]
    line += ["-O2", "-fPIC", "-c", str(ROOT / "packaging/debian_archives.c")]
    if not missing.exists():
        subprocess.run([*line, "-o", missing], check=True)
    linking = f"-fuse-ld=lld -static-libstdc++ -static-libgcc -pthread {missing}"
    linking += " -Qunused-arguments"
    linking += " -Wl,--allow-shlib-undefined"  # The tests link Debian's libomp.
    options: dict[str, object] = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "clang-22",
        "CMAKE_CXX_COMPILER": "clang++-22",
        "CMAKE_LIBRARY_ARCHITECTURE": "aarch64-linux-gnu",
        "FERRY_LLVM_ROOT": packages / "build/usr/lib/llvm-22",
        "FERRY_OMPT_INCLUDE_DIR": packages
        / "root/usr/lib/llvm-22/lib/clang/22/include",
        "FERRY_LIBOMP_FILE": packages / "root/usr/lib/llvm-19/lib/libomp.so.5",
        "FERRY_LIBFFI": packages / "build/usr/lib/aarch64-linux-gnu/libffi_pic.a",
        "FERRY_FFI_INCLUDE_DIR": packages / "build/usr/include/aarch64-linux-gnu",
    }
    for package in ["absl", "GTest"]:
        where = packages / "build/usr/lib/aarch64-linux-gnu/cmake" / package
        options[f"{package}_DIR"] = where
    for language in ["C", "CXX"]:
        options[f"CMAKE_{language}_COMPILER_TARGET"] = target
        options[f"CMAKE_{language}_FLAGS_INIT"] = f"--gcc-install-dir={gcc}"
    for kind in ["EXE", "SHARED", "MODULE"]:
        options[f"CMAKE_{kind}_LINKER_FLAGS_INIT"] = linking
    return options


def configure(machine: str, folder: Path, *more: str) -> list[str]:
    options: dict[str, object] = {"FERRY_BUILD_TESTS": "OFF"}
    options["CMAKE_SYSROOT"] = old_sysroot(machine)
    options["FERRY_HSA_INCLUDE_DIR"] = required("rocr-6.0") / "include"
    if machine == "aarch64":
        options |= aarch64_options(folder)
    else:
        options["CMAKE_PREFIX_PATH"] = required("portable-x86_64")
    line = ["cmake", "-S", str(ROOT), "-B", str(folder), "-G", "Ninja"]
    return line + [f"-D{name}={value}" for name, value in options.items()] + list(more)


def pack(machine: str, folder: Path, destination: Path) -> Path:
    """Packs what `folder` has built, and returns the tarball."""
    cache = (folder / "CMakeCache.txt").read_text()
    version = re.findall(r"^CMAKE_PROJECT_VERSION:\w+=(.*)$", cache, re.MULTILINE)[0]
    name = f"ferry-{version}-linux-{machine}"
    tarball = destination / f"{name}.tar.xz"
    with tempfile.TemporaryDirectory(dir=destination) as scratch:
        install = ["cmake", "--install", str(folder), "--prefix", f"{scratch}/{name}"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        line = ["tar", "--owner=0", "--group=0", "--mode=a+rX,go-w", "--sort=name"]
        subprocess.run([*line, "-cJf", "packed", name], check=True, cwd=scratch)
        Path(scratch, "packed").rename(tarball)
    return tarball
