"""Ferry's recipe for Spack 1.0. docs/installing.md says how to use it."""

from spack.package import depends_on, license, requires, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Ferry(CMakePackage):  # type: ignore[misc]
    """A drop-in replacement for LLVM's OpenMP offload runtime."""

    # Built from a checkout, with `spack dev-build`.
    has_code = False

    license("Apache-2.0 WITH LLVM-exception")
    version("0.1.0")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    requires("%gcc@16:", msg="Ferry needs GCC 16")
    depends_on("cmake@4.4:", type="build")
    # All of these are linked in, or give only headers and tools.
    depends_on("llvm@22 +clang +lld targets=amdgpu,nvptx", type="build")
    depends_on("abseil-cpp", type="build")
    depends_on("hsa-rocr-dev", type="build")
    depends_on("libffi")

    def cmake_args(self) -> list[str]:
        return [
            self.define("FERRY_BUILD_TESTS", False),
            self.define("FERRY_LLVM_ROOT", self.spec["llvm"].prefix),
        ]
