"""Gathers LLVM 22's offload runtime and test tools into a folder that can move."""

import re
import shutil
import subprocess
from pathlib import Path

import toolchain

TOOLS = ["FileCheck", "not", "count", "split-file"]
RUNTIMES = ["libomptarget.so.22.1", "libLLVMOffload.so.22.1"]
# Every Linux machine has these.
SYSTEM = ("libc.so", "libm.so", "libstdc++.so", "libgcc_s.so", "ld-linux")
# LLVM links these but does not use them here. With what they need, they would take
# a third of the kit, so stubs take their place.
UNUSED = ("libz3.so", "libxml2.so", "libedit.so")


def output_of(*line: str | Path) -> str:
    return subprocess.check_output(line, text=True)


def needed_libraries(file: Path) -> list[Path]:
    """The direct dependencies only, so that those of a stubbed library stay behind."""
    paths = dict(re.findall(r"(\S+) => (\S+)", output_of("ldd", file)))
    names = re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "-d", file))
    return [Path(paths[name]) for name in names if not name.startswith(SYSTEM)]


def write_stub(library: Path, folder: Path) -> None:
    """A library with the same symbols and versions, all of which trap."""
    listing = output_of("nm", "-D", "--defined-only", library)
    symbols = re.findall(r"^\w+ [TDBRW] (\w+)(?:@@(\S+))?$", listing, re.MULTILINE)
    source = ".text\n" + "".join(
        f".globl {name}\n.type {name}, @function\n{name}: ud2\n" for name, _ in symbols
    )
    versions = folder / "versions"
    versions.write_text(
        "".join(
            f"{version} {{ {' '.join(f'{n};' for n, v in symbols if v == version)} }};"
            for version in sorted({version for _, version in symbols if version})
        )
        or "{ global: *; };"
    )
    line = ["clang-22", "-shared", "-nostdlib", "-x", "assembler", "-"]
    line += [f"-Wl,-soname,{library.name},--version-script={versions},-z,noexecstack"]
    line += ["-o", str(folder / library.name)]
    subprocess.run(line, input=source, text=True, check=True)
    versions.unlink()


def gather(bundle: Path) -> None:
    lib, tools = bundle / "lib", bundle / "bin"
    lib.mkdir(parents=True)
    tools.mkdir()
    files = [(toolchain.LLVM_BIN / name, tools) for name in TOOLS]
    files += [(toolchain.peer_lib("22") / name, lib) for name in RUNTIMES]
    for file, folder in files:  # The list grows as dependencies are found.
        if (folder / file.name).exists():
            continue
        if file.name.startswith(UNUSED):
            write_stub(file, folder)
        else:
            shutil.copy(file, folder / file.name)
            files += [(library, lib) for library in needed_libraries(file)]
    # Without this name, the runtime may load a second libomp.
    (lib / "libomp.so").symlink_to("libomp.so.5")
    shutil.copytree(
        toolchain.LLVM_BIN.parent / "utils/lit/lit",
        bundle / "python/lit",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
