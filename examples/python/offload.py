"""Two modules with offloaded code, used from Python's threads and from process pools.

    for name in series arrays; do
      clang -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -shared -fPIC \\
        $name.c -o $name.so
    done
    ferry run -- python3 offload.py . spawn fork

The arguments are the modules' folder and the ways in which to start a pool. Use `spawn`
with GPUs: a forked child cannot use one that its parent has started.
"""

import ctypes
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_double, c_long

series = ctypes.CDLL(f"{sys.argv[1]}/series.so")
series.sum_of_squares.argtypes = [c_long]
series.sum_of_squares.restype = c_double
arrays = ctypes.CDLL(f"{sys.argv[1]}/arrays.so")
arrays.scale_twice.argtypes = [POINTER(c_double), c_long, c_double]
arrays.scale_twice.restype = None


def work(count: int) -> tuple[float, float]:
    values = (c_double * count)(*range(count))
    arrays.scale_twice(values, count, 3)
    return series.sum_of_squares(count), sum(values)


def main() -> int:
    counts = range(1, 4000, 100)
    expected = [(n * (n + 1) * (2 * n + 1) / 6, 9 * n * (n - 1) / 2) for n in counts]
    with ThreadPoolExecutor(4) as threads:
        results = {"threads": list(threads.map(work, counts))}
    for method in sys.argv[2:]:
        with multiprocessing.get_context(method).Pool(3) as pool:
            results[method] = pool.map(work, counts)
    for way, result in results.items():
        print(f"{way}: {'right' if result == expected else 'WRONG'}")
    return int(any(result != expected for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
