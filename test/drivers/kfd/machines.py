"""Machines with AMD GPUs, written out as the kernel driver shows them in sysfs."""

import os
from dataclasses import dataclass
from pathlib import Path

PCIE, XGMI = 2, 11
SYSTEM_MEMORY, VISIBLE_GPU_MEMORY, HIDDEN_GPU_MEMORY = 0, 1, 2
# Bits of `capability`, from linux/kfd_sysfs.h.
DOORBELL_TYPE_2, SRAM_ECC, SHARED_VIRTUAL_MEMORY = 0x2000, 0x4000000, 0x8000000


@dataclass(frozen=True)
class Model:
    name: str
    arch: str
    chip: int
    units: int
    gibibytes: int
    dies: int
    shader_arrays: int
    peer_engines: int  # 0: the GPUs cannot reach each other.
    wave_size: int = 64
    is_apu: bool = False


MODELS = {
    "mi250": Model("AMD Instinct MI250X", "gfx90a", 0x7408, 110, 64, 1, 8, 3),
    "mi300a": Model(
        "AMD Instinct MI300A", "gfx942", 0x74A0, 228, 96, 6, 24, 10, is_apu=True
    ),
    "mi300x": Model("AMD Instinct MI300X", "gfx942", 0x74A1, 304, 192, 8, 32, 14),
    "radeon": Model(
        "Radeon RX 7900 XTX", "gfx1100", 0x744C, 96, 24, 1, 12, 0, wave_size=32
    ),
}


def write(path: Path, text: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def write_properties(path: Path, **values: int) -> None:
    write(path, "\n".join(f"{name} {value}" for name, value in values.items()))


def write_node(
    folder: Path, number: int, links: dict[int, int], heap: int, size: int, **rest: int
) -> Path:
    """`links` gives the kind of the link to each other node."""
    node = folder / f"nodes/{number}"
    write(node / "gpu_id", 1000 + number if number else 0)
    write_properties(
        node / "properties", mem_banks_count=1, io_links_count=len(links), **rest
    )
    write_properties(
        node / "mem_banks/0/properties",
        heap_type=heap,
        size_in_bytes=size,
        width=4096,
        mem_clk_max=1600,
    )
    for index, (other, kind) in enumerate(links.items()):
        write_properties(
            node / f"io_links/{index}/properties",
            type=kind,
            node_from=number,
            node_to=other,
            weight=15 if kind == XGMI else 20,
            min_bandwidth=50000,
            max_bandwidth=50000,
            flags=1,
        )
    return node


def write_gpu(folder: Path, model: Model, number: int, links: dict[int, int]) -> None:
    is_instinct = model.wave_size == 64
    simds = 4 if is_instinct else 2
    major, minor, step = int(model.arch[3:-2]), model.arch[-2], model.arch[-1]
    node = write_node(
        folder,
        number,
        links,
        heap=VISIBLE_GPU_MEMORY if is_instinct else HIDDEN_GPU_MEMORY,
        size=model.gibibytes << 30,
        gfx_target_version=major * 10000 + int(minor) * 100 + int(step, 16),
        vendor_id=0x1002,
        device_id=model.chip,
        location_id=number << 8,
        unique_id=0xABC0 + number,
        drm_render_minor=127 + number,
        hive_id=77 if model.peer_engines else 0,
        capability=DOORBELL_TYPE_2 | SHARED_VIRTUAL_MEMORY | SRAM_ECC * is_instinct,
        simd_count=model.units * simds,
        simd_per_cu=simds,
        simd_id_base=1 << 31,
        max_waves_per_simd=32 // simds,
        wave_front_size=model.wave_size,
        lds_size_in_kb=64,
        num_xcc=model.dies,
        array_count=model.shader_arrays,
        simd_arrays_per_engine=1 if is_instinct else 2,
        cu_per_simd_array=-(-model.units // model.shader_arrays),
        max_slots_scratch_cu=32,
        num_cp_queues=24,
        num_sdma_engines=2,
        num_sdma_xgmi_engines=model.peer_engines,
        num_sdma_queues_per_engine=8,
        max_engine_clk_fcompute=1700,
        fw_version=78,
        sdma_fw_version=8,
    )
    write(node / "name", model.name)
    write_properties(node / "drm", is_apu=int(model.is_apu))  # Not in the real sysfs.


def write_machine(folder: Path, models: list[Model]) -> None:
    """One CPU, which is node 0, and a GPU of each of the `models`."""
    gpus = dict(enumerate(models, 1))
    to_cpu = {n: XGMI if gpu.peer_engines else PCIE for n, gpu in gpus.items()}
    write(folder / "generation_id", 1)
    write_properties(folder / "system_properties", platform_id=1)
    cores = os.cpu_count() or 1
    write_node(folder, 0, to_cpu, SYSTEM_MEMORY, 64 << 30, cpu_cores_count=cores)
    for number, model in gpus.items():
        peers = [n for n in gpus if n != number and to_cpu[n] == to_cpu[number] == XGMI]
        links = {0: to_cpu[number]} | dict.fromkeys(peers, XGMI)
        write_gpu(folder, model, number, links)
