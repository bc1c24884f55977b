"""The table of benchmarks. To add one, write a workload and give it a row here."""

from dataclasses import dataclass, field, replace

ALL_PEERS = ("LLVM 22", "LLVM 22 tuned", "LLVM 19")


@dataclass(frozen=True)
class Program:
    """A file in workloads/. `flags` may use {size} and {lib}, Ferry's folder."""

    source: str
    flags: str = "-O2"
    target: str = "host"  # As in tools/toolchain.py.


@dataclass(frozen=True)
class Row:
    name: str  # Also the workload's name in the program, after any "GROUP:".
    title: str  # {} is the size.
    program: Program
    sizes: tuple[int, ...]
    target: float | None = None  # The wanted ratio to the best peer.
    limit: float | None = None  # The most that Ferry may take.
    most_times_floor: float | None = None  # Sets the limit once the floor is known.
    by_median: bool = False  # For runs that vary so much that the best one flatters.
    unit: str = "ns"  # Or "B".
    files: tuple[Program, ...] = ()  # Built and passed after the size.
    peers: tuple[str, ...] = ALL_PEERS
    search: tuple[str, ...] = ()  # More library folders, relative to the build.
    settings: dict[str, str] = field(default_factory=dict)
    tuning: dict[str, str] = field(default_factory=dict)  # More, for the tuned peer.
    needs: tuple[str, ...] = ("omptarget",)  # CMake targets.
    bare_calls: str = ""  # The workload of DRIVER_CALLS that gives the floor.
    has_tenfold: bool = True  # False where that would take too long.

    def grows_from(self, size: int) -> bool:
        """Whether the row has a size at all, and this is its largest."""
        return "{}" in self.title and size == self.sizes[-1] and self.has_tenfold


REGIONS = Program("regions.cpp")
MAPPINGS = Program("mappings.cpp")
TRANSFERS = Program("transfers.cpp")
PROCESS = Program("process.cpp")
ROUTINES = Program("routines.cpp", "-O2 -g")
CROWDS = Program("crowds.cpp")
ONE_KERNEL = (
    Program("one_kernel.c"),
    Program("one_kernel.c", "-O2 -fopenmp -DNO_OFFLOAD", target="none"),
)
MANY_KERNELS = (Program("many_kernels.c", "-O0 -shared -fPIC -DKERNELS={size}"),)
SMALL_LIBRARY = (Program("many_kernels.c", "-O0 -shared -fPIC -DKERNELS=1"),)
JIT = "-O2 -DJIT -fopenmp-target-jit -Wl,--device-compiler=-fuse-ld=lld"
FORTRAN = Program("fortran.f90", "-O2 -L{lib}")
INLINED_FORTRAN = Program(
    "fortran.f90",
    "-O2 -L{lib} -DINLINED -Xflang -mlink-builtin-bitcode -Xflang {lib}/ferry-loops.bc",
)
OFFLOAD_API = Program(
    "offload_api.cpp",
    "-O2 -I/usr/lib/llvm-22/include -L/usr/lib/llvm-22/lib -lLLVMOffload",
    target="none",
)
OFFLOAD_KERNELS = Program("../../test/offload/Inputs/kernels.c", target="cuda-image")
GPU_REGIONS = Program("../gpu/gpu_regions.cpp", target="cuda")
DEFERRED_REGIONS = Program("../gpu/deferred_regions.cpp", target="cuda")
DRIVER_CALLS = Program("../gpu/driver_calls.cpp", target="none")
EMPTY_KERNEL = Program("../gpu/empty_kernel.c", "-O2 -shared", target="cuda-image")


def offload_row(name: str, title: str, sizes: tuple[int, ...], bare_calls: str) -> Row:
    """LLVM's liboffload lists no CPU device, so both use the idle fake CUDA driver."""
    return Row(
        name,
        f"Idle fake CUDA driver: {title}",
        OFFLOAD_API,
        sizes,
        files=(OFFLOAD_KERNELS,),
        peers=("LLVM 22", "LLVM 22 tuned"),
        search=("test/drivers",),
        settings={"FAKE_DRIVER_MODE": "idle"},
        needs=("LLVMOffload", "fake_cuda"),
        bare_calls=bare_calls,
    )


def cuda_row(name: str, title: str, size: int, bare_calls: str) -> Row:
    """The host's time for a region. LLVM 19 rejects the cubins of CUDA 13."""
    return Row(
        f"cuda:{name}",
        f"Idle fake CUDA driver: {title}",
        GPU_REGIONS,
        (size,),
        5,
        peers=("LLVM 22", "LLVM 22 tuned"),
        search=("test/drivers",),
        settings={"FAKE_DRIVER_MODE": "idle"},
        needs=("omptarget", "fake_cuda"),
        bare_calls=bare_calls,
    )


def model_row(
    name: str,
    title: str,
    sizes: tuple[int, ...],
    target: float | None = None,
    gpu: str = "cuda",
    program: Program = DEFERRED_REGIONS,
    kernel_us: int = 0,
) -> Row:
    """The time in a fake driver's latency model; see docs/latency-model.md."""
    vendor, fake = {"cuda": ("NVIDIA", "fake_cuda"), "amdgpu": ("AMD", "fake_hsa")}[gpu]
    return Row(
        f"model-{gpu}:{name}",
        f"Latency model, {vendor}: {title}",
        replace(program, target=gpu),
        sizes,
        target,
        by_median=True,
        peers=("LLVM 22", "LLVM 22 tuned"),
        search=("test/drivers",),
        settings={"FAKE_DRIVER_MODE": "model", "FAKE_DRIVER_KERNEL_US": str(kernel_us)},
        # Eight helpers that spin on a few cores are slower than on a GPU node.
        tuning={"LIBOMP_NUM_HIDDEN_HELPER_THREADS": "2"},
        needs=("omptarget", fake),
    )


def deferred_model_rows(gpu: str) -> list[Row]:
    chain = "chain of {} short nowait kernels, per kernel"
    independent = "{} independent nowait kernels, per kernel"
    overlap = "nowait upload, 100 us kernel and download of {} pageable B, per piece"
    return [
        model_row("chain", chain, (200,), 2, gpu),
        model_row("independent", independent, (64,), gpu=gpu),
        model_row("overlap", overlap, (1 << 20,), 2, gpu, kernel_us=100),
    ]


def fortran_row(name: str, title: str, sizes: tuple[int, ...]) -> Row:
    """flang's CPU programs do not link against LLVM's runtime, so there is no peer."""
    return Row(f"fortran:{name}", f"Fortran: {title}", FORTRAN, sizes, peers=())


# fmt: off
ROWS = [
    Row("empty", "Empty region", REGIONS, (1,), 10),
    Row("present", "Region, 7 present arrays of {} doubles", REGIONS,
        (16, 1_000_000), 10),
    Row("new-maps", "Region, 5 new maps of {} doubles", REGIONS, (8, 128), 20),
    Row("firstprivate", "Region, scalars and 2 firstprivate structs of {} B", REGIONS,
        (32, 512), 10),
    Row("lambda", "Region, a lambda with 3 present arrays of {} doubles", REGIONS,
        (16,)),
    Row("own-threads", "2 threads, own arrays of {} doubles, per launch", REGIONS,
        (64, 1_000_000), 10),
    Row("shared-threads", "2 threads, shared arrays of {} doubles, per launch", REGIONS,
        (64, 1_000_000), 10),
    Row("enter-exit", "Random enter and exit, {} live entries, per pair", MAPPINGS,
        (20_000, 200_000), 4),
    Row("lookup", "Random presence lookup, {} entries", MAPPINGS,
        (30_000, 300_000), 2.5),
    Row("mapper", "Mapper deep copy of {} structs, per element", MAPPINGS,
        (1_000, 4_000), 30),
    Row("attached-update", "Update of one element among {} attached pointers", MAPPINGS,
        (1_000, 10_000), 100),
    Row("update", "Update of {} B", TRANSFERS, (8, 256), 5),
    Row("strided", "Strided update of {} doubles, per element", TRANSFERS,
        (256, 16_384), 20),
    Row("rect", "Rectangular copy of {} rows of 32 B, per row", TRANSFERS,
        (64, 4_096), 10),
    Row("alloc", "Allocate and free, mixed sizes up to {} B", TRANSFERS,
        (20_000, 200_000), 8),
    Row("large-map", "Repeated tofrom map of {} MB, per MB", TRANSFERS,
        (100, 200), 1.3),
    Row("nowait-chain", "Chain of {} dependent nowait regions, per region", REGIONS,
        (100, 2_000), 5, by_median=True),
    Row("short-loop", "teams distribute parallel for, {} iterations", REGIONS,
        (128, 2_048), 1.5),
    Row("short-reduction", "The same with a reduction, {} iterations", REGIONS,
        (128, 2_048), 4),
    Row("compute", "Compute-bound teams distribute, {} items, per item", REGIONS,
        (128, 2_048), 1.7),
    Row("compute-nowait", "Compute-bound nowait region, {} items, per item", REGIONS,
        (20_000,), most_times_floor=1.1),
    Row("compute-threads", "2 threads, compute-bound regions of {} items, per item",
        REGIONS, (2_048,)),
    Row("start", "Process with one kernel, run time", PROCESS, (1,), 4,
        files=ONE_KERNEL),
    Row("resident", "Process with one kernel, resident size", PROCESS, (1,), 6,
        unit="B", files=ONE_KERNEL),
    Row("library", "Loading a library of {} kernels and globals, per kernel", PROCESS,
        (200, 2_000), 4, files=MANY_KERNELS),
    Row("libraries", "Loading {} libraries of one kernel, per library", PROCESS,
        (100, 1_000), 2, files=SMALL_LIBRARY, has_tenfold=False),
    Row("jit:start", "Process with one JIT kernel, run time", PROCESS, (1,),
        files=(Program("one_kernel.c", JIT), ONE_KERNEL[1]), peers=()),
    Row("sparse", "Resident size with {} blocks of 4 MiB, one page of each in use",
        PROCESS, (150,), 1, unit="B"),
    Row("memset", "omp_target_memset of {} B", ROUTINES, (64, 16_000_000)),
    Row("between-devices", "Copy of {} B between two devices", ROUTINES,
        (64, 16_000_000)),
    Row("update-global", "Update of a declare target variable", ROUTINES, (1,)),
    Row("info", "Region with 2 arrays under LIBOMPTARGET_INFO=-1", ROUTINES, (1,)),
    Row("many-threads", "{} threads, a shared and a new array, CPU time per launch",
        CROWDS, (2, 16, 64), has_tenfold=False),
    Row("loaded-loop", "Loop of {} iterations beside 3 busy processes for each core",
        CROWDS, (20_000, 200_000), 1, by_median=True),
    Row("mapping-bytes", "Host memory per mapping, {} live", MAPPINGS,
        (30_000, 300_000), limit=200, unit="B"),
    fortran_row("present", "region, 2 present allocatables of {} reals", (16, 100_000)),
    fortran_row("new-maps", "region, 2 new allocatables of {} reals", (16, 1_024)),
    fortran_row("loop", "teams distribute parallel do, {} iterations", (128, 100_000)),
    Row("inlined:loop", "Fortran with `ferry flags`: the same loop, {} iterations",
        INLINED_FORTRAN, (100_000,), most_times_floor=1.3, peers=()),
    cuda_row("empty", "empty region", 1, "launch-poll"),
    cuda_row("present", "3 present arrays of {} B", 1_024, "launch-poll"),
    cuda_row("new-maps", "3 new arrays of {} B", 1_024, "round-trip"),
    cuda_row("reduction", "reduction over {} present B", 1_024, "round-trip"),
    cuda_row("deep-copy", "mapper deep copy of {} structs", 40, "round-trip"),
    replace(cuda_row("interop", "interop object with its stream", 1, ""),
            program=replace(ROUTINES, target="cuda"), target=None, peers=()),
    *deferred_model_rows("cuda"),
    *deferred_model_rows("amdgpu"),
    model_row("empty", "empty region", (1,), program=GPU_REGIONS),
    model_row("upload", "upload of {} pageable B", (1 << 18, 1 << 22),
              program=GPU_REGIONS),
    model_row("download", "download of {} pageable B", (1 << 18, 1 << 22),
              program=GPU_REGIONS),
    offload_row("ol-launch", "olLaunchKernel, {} for each wait", (1, 100), "launches"),
    offload_row("ol-copy", "olMemcpy of {} pinned B each way, and a wait", (4_096,),
                "copy-both-ways"),
    offload_row("ol-alloc", "olMemAlloc and olMemFree of {} B", (256, 1_000_000), ""),
    offload_row("ol-event", "making, awaiting and destroying an ol event", (1,),
                "event"),
]
# fmt: on
