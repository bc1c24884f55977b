"""Gives a GPU program the code that the fake drivers run: its own IR, compiled for x86.

The GPU images stay as their tools made them. test/drivers/common/code_search.cpp finds
the code where this puts it.
"""

import fcntl
import hashlib
import re
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LLVM_BIN = Path("/usr/lib/llvm-22/bin")
# The device link then leaves its last IR and its image in the current folder.
LINK_FLAGS = ["-foffload-lto", "-Wl,--save-temps"]
CUDA_ATTRIBUTES = 0x70000000  # A type of section.
GPU_IMAGES = [
    "*.nvptx64.*img",
    "*.amdgcn.*img",
    "*-jit-nvptx64*.bc",
    "*-jit-amdgcn*.bc",
]


def run(*line: str | Path) -> None:
    if subprocess.run(line).returncode != 0:
        sys.exit(f"failed: {' '.join(map(str, line))}")


def retargeter(build: Path) -> Path:
    """The tool from that build folder. It is built if it is not there yet."""
    tool = build / "test/drivers/retarget/retarget"
    if not tool.exists():
        build.mkdir(parents=True, exist_ok=True)
        with open(build / "retarget.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (build / "CMakeCache.txt").exists():
                run("cmake", "-S", ROOT, "-B", build, "-G", "Ninja")
            run("cmake", "--build", build, "--target", "retarget")
    return tool


def retarget(tool: Path, bitcode: Path) -> Path:
    code = bitcode.with_suffix(".code")
    run(tool, bitcode, f"{code}.o")
    options = ["-shared", "-Bsymbolic", "-znorelro", "--no-rosegment"]
    run(LLVM_BIN / "ld.lld", *options, f"{code}.o", "-o", code)
    return code


def readable(bitcode: Path) -> Path:
    """clang 19 can give an AMD constructor a key of a type that LLVM 22 refuses."""
    text = bitcode.with_suffix(".ll")
    run("llvm-dis-19", bitcode, "-o", text)
    key = r"(\{ i32 \d+, ptr @[^ ]+, )ptr addrspace\(1\) @[^ ]+ \}"
    line = r"^@llvm\.global_[cd]tors = .*"
    old = text.read_text()
    new = re.sub(line, lambda m: re.sub(key, r"\1ptr null }", m[0]), old, flags=re.M)
    text.write_text(new)
    return bitcode if new == old else text


def digest(image: bytes) -> str:
    """Of all before the section table, but the limits that Ferry may raise."""
    table, count = struct.unpack_from("<Q12xH", image, 40)
    head = bytearray(image[:table])
    for at in range(table, table + 64 * count, 64):
        kind, offset, size = struct.unpack_from("<4xI16xQQ", image, at)
        if kind == CUDA_ATTRIBUTES:
            head[offset : offset + size] = bytes(size)
    return hashlib.md5(head).hexdigest()


def section_for(tool: Path, image: Path, compiler: str) -> str:
    """NAME=FILE, for an image that the link has left."""
    contents = image.read_bytes()
    if not contents.startswith(b"\x7fELF"):
        # The runtime will optimise this bitcode, which can change a kernel's mode.
        run(f"opt-{compiler}", "-O3", image, "-o", image)
        return f".simulated.bitcode={retarget(tool, image)}"
    # The image is OUTPUT.VENDOR.ARCH.img. clang 19 has its own name for the IR.
    bitcode = [*image.parent.glob(f"*{image.suffixes[-2]}.img.*.precodegen.bc")]
    bitcode += image.parent.glob(f"*{image.suffixes[-2]}.postopt.bc")
    if not bitcode:
        sys.exit(f"The link left no IR for {image.name}: use --simulate=off")
    if compiler == "19" and ".amdgcn." in image.name:
        bitcode[0] = readable(bitcode[0])
    return f".simulated.{digest(contents)}={retarget(tool, bitcode[0])}"


def add_to_program(tool: Path, program: Path, compiler: str) -> None:
    """The program was linked with LINK_FLAGS, in a folder of its own."""
    images = [image for name in GPU_IMAGES for image in program.parent.glob(name)]
    options = [f"--add-section={section_for(tool, i, compiler)}" for i in images]
    if options:
        run(LLVM_BIN / "llvm-objcopy", *options, program)


def flags_for_bare_image(tool: Path, bitcode: Path) -> list[str]:
    """Puts the code in a variable of the image, which it follows into any format."""
    header = bitcode.with_suffix(".h")
    header.write_text(
        '__attribute__((used, visibility("protected")))\n'
        "const unsigned char __simulated_code[] = {\n"
        f'#embed "{retarget(tool, bitcode)}"\n}};\n'
    )
    return ["-include", str(header), "-Wno-c23-extensions"]
