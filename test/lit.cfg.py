"""The lit suite. docs/testing.md lists its parameters, substitutions and features."""

import os
import re
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

TESTS = Path(__file__).resolve().parent
sys.path[:0] = [str(TESTS / "support"), str(TESTS.parent / "tools")]

import toolchain  # noqa: E402
from reasoned_test import ReasonedTest  # noqa: E402


def parameter(name: str, *choices: str) -> str:
    """The first choice is the default."""
    value = str(lit_config.params.get(name, choices[0])).lower()
    if value not in choices:
        lit_config.fatal(f"{name}={value}: choose one of {', '.join(choices)}")
    return value


def cmake_value(folder: Path, name: str) -> str:
    cache = folder / "CMakeCache.txt"
    text = cache.read_text() if cache.exists() else ""
    match = re.search(rf"^{name}:\w+=(.*)$", text, re.MULTILINE)
    return match[1] if match else ""


def sanitizer_runtime(folder: Path, sanitizer: str) -> str:
    """Test programs are not instrumented, so the sanitizer's runtime is preloaded."""
    compiler = cmake_value(folder, "CMAKE_CXX_COMPILER")
    short = {"address": "asan", "thread": "tsan"}[sanitizer]
    name = f"libclang_rt.{short}-x86_64.so" if "clang" in compiler else f"lib{short}.so"
    line = [compiler, f"-print-file-name={name}"]
    return subprocess.check_output(line, text=True).strip()


def nvidia_gpu_lacks_hmm() -> bool:
    """Asks in another process, since lit forks."""
    script = """import ctypes, sys
cuda, reaches_pageable = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
cuda.cuInit(0)
cuda.cuDeviceGetAttribute(ctypes.byref(reaches_pageable), 88, 0)
sys.exit(reaches_pageable.value)"""
    return subprocess.run([sys.executable, "-c", script]).returncode == 0


target = parameter("target", "host", "cuda", "amdgpu")
on_gpu = target != "host"
driver = parameter("driver", "fake", "real")
clangs = toolchain.GPU_CLANGS if on_gpu else toolchain.CLANG_VERSIONS
compiler = parameter("compiler", *clangs)
fast_paths = parameter("fast_paths", "on", "off")
checking = parameter("check", "off", "on") == "on"
debug_info = parameter("debug_info", "on", "off")
arch = lit_config.params.get("arch", "")
build = Path(lit_config.params.get("build", TESTS.parent / "build")).resolve()
runtime = lit_config.params.get("runtime", str(build))
on_peer = runtime == "llvm"
runtime_build = build if on_peer else Path(runtime).resolve()
sanitizer = "" if on_peer else cmake_value(runtime_build, "FERRY_SANITIZE")
drivers = runtime_build / "test/drivers"

config.name = "Ferry"
is_variant = (not on_gpu and compiler != "22") or debug_info == "off"
config.test_format = ReasonedTest(only_chosen_compiler=is_variant)
config.suffixes = [".c", ".cpp", ".f90", ".F90", ".test"]
config.excludes = ["Inputs", "drivers", "support"]
config.test_source_root = str(TESTS)
config.test_exec_root = str(
    build / "test/run" / f"{target}-{compiler}{toolchain.SYSTEM}"
)
lit_config.maxIndividualTestTime = lit_config.maxIndividualTestTime or 180
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

runtime_lib = toolchain.peer_lib("22") if on_peer else runtime_build / "lib"
if not (runtime_lib / "libomptarget.so.22.1").exists():
    lit_config.fatal(f"{runtime_lib} holds no libomptarget.so.22.1: build it first")
if target == "cuda" and not toolchain.cuda_root():
    lit_config.fatal("target=cuda needs ptxas: run tools/dev setup")
installed_clangs = [v for v in toolchain.CONDA_CLANGS if toolchain.clang_path(v)]
if compiler in toolchain.CONDA_CLANGS and compiler not in installed_clangs:
    lit_config.fatal(f"clang {compiler} is not installed: run tools/dev setup")
search_path = [runtime_lib]
if on_peer:
    search_path.append(toolchain.peer_22_as_19(build))
if libomp := lit_config.params.get("libomp"):
    # The programs ask for Debian's name.
    link = build / "test/libomp" / Path(libomp).parent.parent.name / "libomp.so.5"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(Path(libomp).resolve(strict=True))
    search_path.append(link.parent)
if on_gpu and driver == "fake":
    search_path.append(drivers)
elif on_gpu:
    # Containers and ROCm often make the driver known in this way alone.
    inherited = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    search_path += [Path(folder) for folder in inherited if folder]

run = ["env", f"LD_LIBRARY_PATH={':'.join(map(str, search_path))}"]
if sanitizer:
    run.append(f"LD_PRELOAD={sanitizer_runtime(runtime_build, sanitizer)}")

config.environment["PATH"] = f"{toolchain.LLVM_BIN}:{os.environ['PATH']}"
config.environment |= {
    name: os.environ[name]
    for name in ["HOME", "XDG_CACHE_HOME", "CUDA_HOME", "LLVM_PROFILE_FILE"]
    + ["RECORD_PROGRAMS_IN", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"]
    + ["TEST_SYSTEM", "QEMU_LD_PREFIX", "QEMU_PAGESIZE", "QEMU_CPU"]
    if name in os.environ
}
config.environment |= {
    "TEST_RUNTIME_DIR": str(runtime_lib.resolve()),
    # No region may fall back to the host, unless a test asks for that.
    "OMP_TARGET_OFFLOAD": "mandatory",
    # Idle threads that spin would starve the tests beside them.
    "KMP_BLOCKTIME": "0",
    "ASAN_OPTIONS": "allocator_may_return_null=1:handle_abort=0:detect_odr_violation=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}
if sanitizer == "thread":
    lit_config.parallelism_groups["spinning"] = 1
    # Archer tells the sanitizer how libomp's barriers and tasks order the threads.
    archer = toolchain.omp19_lib() / "libarcher.so"
    config.environment["OMP_TOOL_LIBRARIES"] = str(archer)
    config.environment["TSAN_OPTIONS"] = (
        "ignore_noninstrumented_modules=1:allocator_may_return_null=1:halt_on_error=1:"
        "atexit_sleep_ms=0:report_thread_leaks=0"  # libomp leaves a thread unjoined.
    )
if fast_paths == "off":
    config.environment["FERRY_FAST_PATHS"] = "off"
if checking:
    config.environment["FERRY_CHECK"] = "on"

features = {target, f"clang-{compiler}", "llvm" if on_peer else "ferry"}
features |= {f"fast-paths-{fast_paths}", f"debug-info-{debug_info}"}
features |= {f"has-clang-{version}" for version in installed_clangs}
if libomp:
    features.add("other-libomp")
if toolchain.SYSTEM:
    features |= {"other-system", toolchain.SYSTEM}
if checking:
    features.add("checking")
if on_gpu:
    features |= {"gpu", f"{driver}-gpu"}
if (target, driver) == ("cuda", "real") and nvidia_gpu_lacks_hmm():
    features.add("no-hmm")
if sanitizer:
    features |= {"sanitizer", f"{sanitizer}-sanitizer"}
if toolchain.cuda_root():
    features.add("ptxas")
if toolchain.IN_KIT or "RECORD_PROGRAMS_IN" in os.environ:
    features.add("kit")
config.available_features |= features

IMAGE_ONLY = "--simulate=off"
gpu_compiler = compiler if on_gpu else toolchain.GPU_CLANGS[0]
cache = build / "program-cache"
guard = build / "test/runtime_guard.o"
os.environ["TEST_RUNTIME_DIR"] = str(runtime_lib.resolve())
toolchain.build_runtime_guard(guard, cache)


def compile_command(version: str, kind: str, flags: str, option: str = "") -> str:
    options = f"--cache={cache} --compiler={version} --target={kind} {option}"
    if kind == target and arch:
        options += f" --arch={arch}"
    return f"{toolchain.__file__} {options} {flags} {guard}"


def clang(version: str, kind: str, option: str = "") -> str:
    # Line tables put names in messages. Below -O2, clang 19 can crash on AMD code.
    is_gpu = kind in toolchain.GPU_TRIPLES
    lines = "-gline-tables-only" if debug_info == "on" else "-g0"
    flags = f"-O2 {lines} -I{TESTS}/support -I{TESTS.parent}/include"
    flags += " -DTEST_ON_GPU" * (is_gpu and option != IMAGE_ONLY)
    return compile_command(version, kind, flags, option)


def image_command(kind: str) -> str:
    return (
        f"{toolchain.__file__} --cache={cache} --target={kind}-image --arch={arch} -O2"
    )


with_cpu = ""
if on_gpu:
    with_cpu = (
        f"-fopenmp-targets={toolchain.GPU_TRIPLES[target]},{toolchain.HOST_TRIPLE}"
    )
if on_gpu and compiler == "22":
    with_cpu += " -Wl,--device-compiler=-fuse-ld=lld"
link_runtime = f"-L{runtime_lib if on_peer else build / 'lib'}"
loop_bitcode = build / "lib/ferry-loops.bc"
# Applied in order, so a name comes before its own prefixes.
config.substitutions += [
    ("%compile-and-run", "%compile && %run %t"),
    ("%compile-library", "%cc -DLIBRARY -shared -fPIC %s -o %t.so"),
    ("%compile-19", "%cc-19 %s -o %t"),
    ("%compile", "%cc %s -o %t"),
    ("%cc-image", image_command(target)),
    ("%cc-host-image", image_command("host")),
    ("%cc-19", clang("19", target)),
    *((f"%cc-{v}", clang(v, "host")) for v in toolchain.CONDA_CLANGS),
    *((f"%cc-plain-{v}", clang(v, "none")) for v in toolchain.CONDA_CLANGS),
    *((f"%cc-cuda-language-{v}", clang(v, "cuda-language")) for v in ["20", "21"]),
    ("%cc-cuda-language", clang("22", "cuda-language")),
    ("%cc-cuda-only", clang(gpu_compiler, "cuda", IMAGE_ONLY)),
    ("%cc-amdgpu-only", clang(gpu_compiler, "amdgpu", IMAGE_ONLY)),
    ("%cc-cuda", clang(gpu_compiler, "cuda")),
    ("%cc-amdgpu", clang(gpu_compiler, "amdgpu")),
    ("%cc-gpu-libc", clang("22", target, "--libc=on")),
    ("%cc-host", clang("22", "host")),
    ("%cc-plain", clang("22", "none")),
    ("%cc", clang(compiler, target)),
    ("%fc-gpu", compile_command("22", target, "-O1")),
    ("%fc", compile_command("22", "host", f"-O1 -I{TESTS}/support {link_runtime}")),
    ("%with-cpu", with_cpu),
    ("%loop-bitcode", f"-Xflang -mlink-builtin-bitcode -Xflang {loop_bitcode}"),
    ("%link-ferry", link_runtime),
    ("%run-on-llvm", f"env TEST_RUNTIME_DIR={toolchain.peer_lib('22')}"),
    ("%run", " ".join(run)),
    ("%lib", str(runtime_lib)),
    ("%triple", toolchain.HOST_TRIPLE),
    ("%arch", arch or toolchain.DEFAULT_ARCHS.get(target, "")),
    ("%cuda-root", str(toolchain.cuda_root())),
    ("%drivers", str(drivers)),
    ("%build", str(runtime_build)),
    ("%root", str(TESTS.parent)),
    ("%python", sys.executable),
]
