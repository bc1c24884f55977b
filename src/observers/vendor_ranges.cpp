// Makes each construct a range in the timeline of Nsight Systems or rocprof, if one is attached.
#include "activity/stream.h"
#include "observers/observers.h"
#include "support/immortal.h"
#include "support/settings.h"
#include "support/source_location.h"

#include "llvm/Support/Path.h"

#include <dlfcn.h>

namespace ferry {
namespace {

struct RangeCalls {
  int (*push)(const char *) = nullptr;
  int (*pop)() = nullptr;
};

/// An NVTX tool's library asks each of its clients for tables of slots, and fills in those that it
/// serves. The numbers and layouts are those of NVTX 3's nvtxTypes.h.
class NvtxClient {
public:
  static RangeCalls attach(const char *library) {
    void *tool = dlopen(library, RTLD_LAZY);
    auto initialise = reinterpret_cast<int (*)(const void *(*)(uint32_t))>(
        tool ? dlsym(tool, "InitializeInjectionNvtx2") : nullptr);
    if (!initialise || initialise(exportTable) == 0)
      return {};
    return {reinterpret_cast<int (*)(const char *)>(slots_[kCore][kRangePushA]),
            reinterpret_cast<int (*)()>(slots_[kCore][kRangePop])};
  }

private:
  using Slot = void (*)();
  static constexpr int kCore = 1, kRangePushA = 9, kRangePop = 11;
  /// Of the modules CORE, CUDA, OPENCL, CUDART, CORE2 and SYNC. Each one's slot 0 is unused.
  static constexpr std::array<unsigned, 7> kSlotCounts{0, 16, 9, 15, 7, 16, 7};

  static int moduleTable(int module, Slot ***table, unsigned *size) {
    static constinit std::array<std::array<Slot *, 17>, kSlotCounts.size()> tables{};
    if (module < kCore || std::cmp_greater_equal(module, kSlotCounts.size()))
      return 0;
    for (unsigned slot = 1; slot < kSlotCounts[module]; ++slot)
      tables[module][slot] = &slots_[module][slot];
    if (table)
      *table = tables[module].data();
    if (size)
      *size = kSlotCounts[module];
    return 1;
  }

  static const void *exportTable(uint32_t kind) {
    static constexpr struct {
      size_t size = 2 * sizeof(size_t);
      decltype(&moduleTable) get;
    } kCallbacks{.get = moduleTable};
    static constexpr struct {
      size_t size = 3 * sizeof(size_t);
      uint32_t version = 3, reserved = 0;
      void (*takeToolVersion)(uint32_t) = [](uint32_t) {};
    } kVersion;
    return kind == 1 ? static_cast<const void *>(&kCallbacks) : kind == 3 ? &kVersion : nullptr;
  }

  static inline constinit std::array<std::array<Slot, 16>, kSlotCounts.size()> slots_{};
};

/// rocprofv3 serves the first library, and older ones the second. Each lies beside the tool's own.
RangeCalls attachRoctx(llvm::StringRef toolLibraries, const char *library) {
  const llvm::StringRef folder =
      llvm::sys::path::parent_path(toolLibraries.split(':').first.split(' ').first);
  for (const std::string &path : {std::string(library), format("{0}/{1}", folder, library),
                                  format("{0}/../{1}", folder, library)})
    if (void *roctx = dlopen(path.c_str(), RTLD_LAZY))
      return {reinterpret_cast<int (*)(const char *)>(dlsym(roctx, "roctxRangePushA")),
              reinterpret_cast<int (*)()>(dlsym(roctx, "roctxRangePop"))};
  return {};
}

class VendorRanges final : public Listener {
public:
  void constructBegin(const Construct &construct) override {
    const SourceLocation source = SourceLocation::ofConstruct(construct.location);
    std::string name = nameOf(construct.kind);
    if (source.isKnown())
      name += format(" {0}:{1}",
                     source.lacksFile() ? source.name : llvm::sys::path::filename(source.file),
                     source.line);
    calls.push(name.c_str());
  }
  void constructEnd(const Construct &) override { calls.pop(); }

  RangeCalls calls;
};

} // namespace

void startVendorRanges() {
  RangeCalls calls;
  if (const char *nsight = std::getenv("NVTX_INJECTION64_PATH"))
    calls = NvtxClient::attach(nsight);
  else if (const char *newer = std::getenv("ROCP_TOOL_LIBRARIES"))
    calls = attachRoctx(newer, "librocprofiler-sdk-roctx.so");
  else if (const char *older = std::getenv("ROCP_TOOL_LIB"))
    calls = attachRoctx(older, "libroctx64.so.4");
  if (calls.push && calls.pop) {
    immortal<VendorRanges>().calls = calls;
    activity::subscribe(immortal<VendorRanges>());
  }
}

} // namespace ferry
