#!/usr/bin/env python3
"""Compiles OpenMP offload programs for the tests, benchmarks and examples.

usage: toolchain.py [--compiler=22|19|20|21|23] [--target=host|cuda|amdgpu|none]
                    [--arch=ARCH] [--simulate=off] [--libc=on] [--cache=DIR]
                    ARGUMENT... -o OUTPUT

The source's extension picks clang, clang++ or flang. Target `none` compiles without
OpenMP, `cuda-language` compiles CUDA for the offload runtime, and `host-image`,
`cuda-image` and `amdgpu-image` make a bare image for the ol* API.

A GPU image gets the code that the fake drivers run, unless --simulate=off.
--libc=on links LLVM's GPU libc, and needs clang 22.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import simulated_code

ROOT = Path(__file__).resolve().parent.parent
# The GPU kit has no compiler. It carries LLVM's runtime and each program, ready built.
PREBUILT = ROOT / "prebuilt"
IN_KIT = PREBUILT.is_dir()
LLVM_BIN = ROOT / "llvm/bin" if IN_KIT else simulated_code.LLVM_BIN
# Programs are for this machine, or for "aarch64" or "glibc-2.28" (tools/portable.py).
SYSTEM = os.environ.get("TEST_SYSTEM", "")
HOST_TRIPLE = "aarch64-linux-gnu" if SYSTEM == "aarch64" else "x86_64-pc-linux-gnu"
# Debian has the first two, and conda-forge the others. The first is the default.
CLANG_VERSIONS = ["22", "19", "20", "21", "23"]
CONDA_CLANGS = CLANG_VERSIONS[2:]
GPU_CLANGS = ["19", "22"]  # Those with a device runtime. The first is the default.
GPU_TRIPLES = {"cuda": "nvptx64-nvidia-cuda", "amdgpu": "amdgcn-amd-amdhsa"}
DEFAULT_ARCHS = {"cuda": "sm_90", "amdgpu": "gfx90a"}
ROCM_BITCODE = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"
# clang 19 now and then emits the constructor or destructor kernel as a plain function,
# which the linker drops. The PTX that it embeds shows that.
LOST_LIFETIME_KERNEL = b".func nvptx$device$"
COMPILE_ATTEMPTS = 4
SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".def", ".inc", ".f90", ".F90"}
INCLUDE = re.compile(rb'^\s*#?\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def unpacked(name: str) -> Path | None:
    """Finds what `tools/dev setup` unpacked, as root or as this user."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    places = [Path("/opt/ferry") / name, user_cache / "ferry" / name]
    return next((place for place in places if place.is_dir()), None)


def omp19_lib() -> Path:
    """The library folder of libomp-19-dev, which holds the GPU device runtimes."""
    root = unpacked("omp19")
    if root is None:
        sys.exit("libomp-19-dev is not unpacked: run tools/dev setup")
    return root / "usr/lib/llvm-19/lib"


def device_runtime_22() -> Path:
    """What tools/device_runtime.sh has built."""
    return unpacked("omp22") or sys.exit(
        "clang 22's device runtime is not built: run tools/dev setup"
    )


def clang_path(version: str, driver: str = "clang") -> str | None:
    """Where that version of the driver is, if it is installed."""
    if version not in CONDA_CLANGS:
        return shutil.which(f"{driver}-{version}")
    root = unpacked(f"clang-{version}")
    return shutil.which(f"{root}/bin/{driver}-{version}") if root else None


def cuda_root() -> Path | None:
    """A CUDA toolkit that has ptxas, if there is one."""
    if IN_KIT:
        return PREBUILT
    roots = [os.environ.get("CUDA_HOME"), "/usr/local/cuda", unpacked("cuda")]
    if ptxas := shutil.which("ptxas"):
        roots.append(Path(ptxas).resolve().parent.parent)
    return next((Path(r) for r in roots if r and Path(r, "bin/ptxas").exists()), None)


def peer_lib(version: str) -> Path:
    """The folder of LLVM's own runtime."""
    return ROOT / "llvm/lib" if IN_KIT else Path(f"/usr/lib/llvm-{version}/lib")


def peer_22_as_19(build: Path) -> Path:
    """A folder through which clang 19's programs load LLVM 22's runtime."""
    link = build / "peer-22-as-19/libomptarget.so.19.1"
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(peer_lib("22") / "libomptarget.so.22.1")
    return link.parent


def cuda_flags() -> list[str]:
    return [f"--cuda-path={cuda_root()}", "-Wno-unknown-cuda-version"]


def image_flags(kind: str, arch: str) -> list[str]:
    """Flags that turn plain C into a device image, as olCreateProgram takes it."""
    if kind == "host":
        return ["-shared", "-fPIC"]
    flags = [f"--target={GPU_TRIPLES[kind]}", "-nogpulib", "-nostdlib"]
    arch = arch or DEFAULT_ARCHS[kind]
    if kind == "amdgpu":
        return flags + [f"-mcpu={arch}"]
    return flags + [f"-march={arch}", *cuda_flags()]


def gpu_flags(compiler: str, target: str, arch: str, libc: bool) -> list[str]:
    if compiler not in GPU_CLANGS or (libc and compiler != "22"):
        sys.exit(f"clang {compiler} has no GPU {'libc' if libc else 'runtime'} here")
    triple, arch = GPU_TRIPLES[target], arch or DEFAULT_ARCHS[target]
    flags = [f"-fopenmp-targets={triple}"]
    flags += [f"-Xopenmp-target={triple}", f"-march={arch}"]
    math = Path(ROCM_BITCODE)
    if compiler == "22":
        math = device_runtime_22() / "rocm"
        folder = device_runtime_22() / ("libc" if libc else "") / triple
        flags += [f"--libomptarget-nvptx-bc-path={folder}"] * (target == "cuda")
        for option in [f"-L{folder}"] + ["-lc"] * libc:
            flags += ["-Xoffload-linker", option]
    if target == "amdgpu":
        return flags + [f"--rocm-device-lib-path={math}"]
    return flags + cuda_flags()


def fortran_gpu_flags(target: str, arch: str) -> list[str]:
    flags = ["-fopenmp", "-fopenmp-version=52", "-nogpulib"]
    for option in [f"-L{device_runtime_22() / GPU_TRIPLES[target]}", "-lompdevice"]:
        flags += ["-Xoffload-linker", option]
    return flags + [f"--offload-arch={arch or DEFAULT_ARCHS[target]}"]


def offload_flags(compiler: str, target: str, arch: str, libc: bool) -> list[str]:
    if target == "none":
        return []
    if target.endswith("-image"):
        return image_flags(target.removesuffix("-image"), arch)
    if target == "cuda-language":
        flags = [
            "-foffload-via-llvm",
            f"--offload-arch={arch or DEFAULT_ARCHS['cuda']}",
        ]
        return flags + ["-nogpulib", *cuda_flags()]
    flags = ["-fopenmp", "-fopenmp-version=52"]
    if compiler == "19":
        flags += [f"-I{omp19_lib()}/clang/19/include"]
        # Searched after LD_LIBRARY_PATH, which therefore still picks the runtime.
        flags += [f"-Wl,--enable-new-dtags,-rpath,{peer_lib('19')}"] * (not SYSTEM)
    if compiler == "20":
        flags += ["-nogpulib"]  # It would link the GPUs' runtime for a CPU too.
    if target == "host":
        return flags + [f"-fopenmp-targets={HOST_TRIPLE}"]
    return flags + gpu_flags(compiler, target, arch, libc)


def required(name: str) -> Path:
    return unpacked(name) or sys.exit(f"{name} is not installed: run tools/dev setup")


def old_sysroot(machine: str) -> Path:
    """glibc 2.28."""
    return required(f"portable-{machine}") / f"{machine}-conda-linux-gnu/sysroot"


def other_root() -> Path:
    return required("arm64") / "root" if SYSTEM == "aarch64" else old_sysroot("x86_64")


def gcc_library_flag() -> str:
    """Points clang at the C++ library of the GCC that is first on PATH."""
    libgcc = subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True)
    return f"--gcc-install-dir={Path(libgcc.strip()).resolve().parent}"


def device_link_flags() -> list[str]:
    """The link of a device image gets none of these by itself."""
    if not SYSTEM:
        return []
    flags = [f"--sysroot={other_root()}", "-fuse-ld=lld"]
    return flags if SYSTEM == "aarch64" else [*flags, gcc_library_flag(), "-pthread"]


def other_system_flags(offloads: bool, is_fortran: bool) -> list[str]:
    root = other_root()
    flags = [f"-L{os.environ['TEST_RUNTIME_DIR']}"]
    if SYSTEM == "aarch64":
        flags += ["--no-default-config", f"--target={HOST_TRIPLE}"]
        flags += [f"-L{root}/usr/lib/{HOST_TRIPLE}", "-nogpulib"]
        # flang's libraries lie there.
        flags += [f"-resource-dir={root}/usr/lib/llvm-22/lib/clang/22"] * is_fortran
    else:
        # With conda-forge's libomp 22, which has upstream's name.
        libraries = required("portable-x86_64") / "lib"
        flags += [f"-L{libraries}", "-ldl"]
        flags += [f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2"]
        flags += [f"-Wl,--disable-new-dtags,-rpath,{root}/lib64:{libraries}"]
    flags += [
        f"-Wl,--device-compiler={flag}" for flag in device_link_flags()
    ] * offloads
    return flags + device_link_flags()


def has_source(suffix: str, arguments: list[str]) -> bool:
    return any(Path(argument).suffix.lower() == suffix for argument in arguments)


def command(compiler: str, arguments: list[str]) -> list[str]:
    driver = "clang++" if has_source(".cpp", arguments) else "clang"
    common = ["-fuse-ld=lld", "-Wno-unused-command-line-argument"]
    if has_source(".f90", arguments):
        driver, common = "flang", ["-fuse-ld=lld"]
    if compiler in CONDA_CLANGS:
        # Use the system's C and C++ libraries, not those of a conda environment.
        common += ["--no-default-config", f"--target={HOST_TRIPLE}", "--sysroot=/"]
    if SYSTEM:
        offloads = any("-fopenmp-targets" in word for word in arguments)
        common += other_system_flags(offloads and compiler != "19", driver == "flang")
    missing = f"{driver}-{compiler} is not installed: run tools/dev setup"
    return [clang_path(compiler, driver) or sys.exit(missing), *common, *arguments]


def compiler_environment(compiler: str, target: str) -> dict[str, str]:
    """Libraries are found through LIBRARY_PATH, so that the caller's -L wins."""
    environment = dict(os.environ)
    if compiler == "19" and target != "none":
        environment["LIBRARY_PATH"] = str(omp19_lib())  # With the GPU device runtimes.
        # Its device link runs clang once more, which gets none of the caller's -W.
        more = ["-Wno-unused-command-line-argument", *device_link_flags()]
        environment["CCC_OVERRIDE_OPTIONS"] = " +".join(["#", *more])
    elif compiler in CONDA_CLANGS:
        # LLVM 22 supplies the libraries, lld, and clang 23's linker wrapper.
        environment["LIBRARY_PATH"] = str(peer_lib("22"))
        environment["PATH"] = f"{LLVM_BIN}:{environment['PATH']}"
    return environment


def input_files(arguments: list[str]) -> list[Path]:
    """The files that the arguments name, and the project headers that those include."""
    search = [Path(a[2:]) for a in arguments if a.startswith("-I")]
    files = [Path(a) for a in arguments if not a.startswith("-") and os.path.isfile(a)]
    for file in files:  # The list grows as headers are found.
        if file.suffix not in SOURCE_SUFFIXES:
            continue
        for name in INCLUDE.findall(file.read_bytes()):
            found = [folder / name.decode() for folder in [file.parent, *search]]
            files += [
                f.resolve() for f in found if f.is_file() and f.resolve() not in files
            ]
    return files


def cache_key(line: list[str], inputs: list[Path]) -> str:
    driver = os.stat(line[0])
    digest = hashlib.sha256(repr((line, driver.st_size, driver.st_mtime)).encode())
    for file in inputs:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:32]


def copy_atomically(source: Path, destination: Path) -> None:
    partial = Path(f"{destination}.{os.getpid()}")
    shutil.copy(source, partial)
    partial.rename(destination)


def portable_name(request: list[str], build_folder: Path) -> str:
    """Names a program in a way that holds wherever the tree lies."""
    text = "\n".join(request).replace(str(build_folder), "BUILD")
    return hashlib.sha256(text.replace(str(ROOT), "ROOT").encode()).hexdigest()[:32]


def anchored(argument: str) -> str:
    """The argument with its relative paths made absolute."""
    if argument.startswith("-Wl,"):
        return ",".join(["-Wl", *map(anchored, argument.split(",")[1:])])
    option = argument[:2] if argument.startswith(("-I", "-L")) else ""
    path = argument.removeprefix(option)
    return (
        option + os.path.join(os.getcwd(), path) if os.path.exists(path) else argument
    )


def run_compiler(
    line: list[str], output: Path, environment: dict[str, str], cwd: str | None = None
) -> None:
    for _ in range(COMPILE_ATTEMPTS):
        if subprocess.run([*line, "-o", output], env=environment, cwd=cwd).returncode:
            sys.exit(f"failed: {' '.join(line)}")
        made = [output, *(Path(cwd).glob("*.s") if cwd else [])]
        if not any(LOST_LIFETIME_KERNEL in file.read_bytes() for file in made):
            return


def compile_for_simulator(
    line: list[str], output: Path, compiler: str, target: str, tool: Path
) -> None:
    environment = compiler_environment(compiler, target)
    with tempfile.TemporaryDirectory() as folder:
        if target.endswith("-image"):
            bitcode = Path(folder, "image.bc")
            whole = [argument for argument in line if argument != "-S"]
            run_compiler([*whole, "-c", "-emit-llvm"], bitcode, environment)
            flags = simulated_code.flags_for_bare_image(tool, bitcode)
            return run_compiler(line + flags, output, environment)
        program = Path(folder, output.name)
        flags = simulated_code.LINK_FLAGS
        if has_source(
            ".f90", line
        ):  # flang has no such option, and needs none for AMD.
            flags = [flag for flag in flags if flag != "-foffload-lto"]
        line = [line[0], *flags, *map(anchored, line[1:])]
        run_compiler(line, program, environment, folder)
        simulated_code.add_to_program(tool, program, compiler)
        copy_atomically(program, output)


def build(
    arguments: list[str],
    output: Path,
    cache: Path,
    compiler: str = "",
    target: str = "host",
    arch: str = "",
    simulate: str = "on",
    libc: str = "off",
) -> None:
    """Compiles `arguments` to `output`, or copies the earlier result from `cache`."""
    is_gpu_fortran = target in GPU_TRIPLES and has_source(".f90", arguments)
    if is_gpu_fortran and target == "cuda" and simulate == "on":
        sys.exit(
            "flang leaves no IR of an NVIDIA image to simulate: use --simulate=off"
        )
    compiler = compiler or "22" * is_gpu_fortran
    compiler = compiler or (GPU_CLANGS if target in GPU_TRIPLES else CLANG_VERSIONS)[0]
    request = [compiler, target, arch, simulate, libc, *arguments]
    name = portable_name(request, cache.parent)
    output.parent.mkdir(parents=True, exist_ok=True)
    if IN_KIT:
        if not (PREBUILT / name).exists():
            sys.exit(f"The kit holds no program built with: {' '.join(arguments)}")
        copy_atomically(PREBUILT / name, output)
        return

    if is_gpu_fortran:
        flags = fortran_gpu_flags(target, arch)
    else:
        flags = offload_flags(compiler, target, arch, libc == "on")
    line, inputs = command(compiler, flags + arguments), input_files(arguments)
    tool = None
    if target.partition("-")[0] in GPU_TRIPLES and simulate == "on":
        tool = simulated_code.retargeter(cache.parent)
        inputs += [tool, Path(simulated_code.__file__)]
    cached = cache / cache_key(line, inputs)
    if cached.exists():
        copy_atomically(cached, output)
    else:
        if tool:
            compile_for_simulator(line, output, compiler, target, tool)
        else:
            run_compiler(line, output, compiler_environment(compiler, target))
        cache.mkdir(parents=True, exist_ok=True)
        copy_atomically(output, cached)
    if folder := os.environ.get("RECORD_PROGRAMS_IN"):
        copy_atomically(output, Path(folder, name))


def build_runtime_guard(output: Path, cache: Path) -> None:
    """The object that makes a program check which runtime it has loaded."""
    source = ROOT / "test/support/runtime_guard.c"
    build(["-c", "-O1", "-fPIC", str(source)], output, cache, target="none")


def main(arguments: list[str]) -> None:
    options = {"compiler": "", "target": "host", "arch": ""}
    options |= {"simulate": "on", "libc": "off"}
    options["cache"] = f"{os.environ.get('BUILD_DIR') or ROOT / 'build'}/program-cache"
    while arguments and (match := re.fullmatch(r"--(\w+)=(.*)", arguments[0])):
        if match[1] not in options:
            break
        options[match[1]] = match[2]
        arguments = arguments[1:]
    if "-o" not in arguments[:-1]:
        sys.exit(__doc__)
    at = arguments.index("-o")
    for name in ["simulate", "libc"]:
        if options[name] not in ("on", "off"):
            sys.exit(f"--{name} is '{options[name]}'; use on or off")
    output, cache = Path(arguments[at + 1]), Path(options.pop("cache")).absolute()
    build(arguments[:at] + arguments[at + 2 :], output, cache, **options)


if __name__ == "__main__":
    main(sys.argv[1:])
