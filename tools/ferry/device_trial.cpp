#include "device_trial.h"

#include "plugins/common/jit/jit_tools.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <chrono>
#include <numeric>

namespace ferry::tool {
namespace {

using Words = std::vector<uint64_t>;

constexpr size_t kWordsCopied = 4UZ << 20;
constexpr uint64_t kWordsComputed = 10'007;
constexpr uint32_t kTeams = 4, kTeamSize = 64; // The kernels know the second.

/// The shortest of some runs.
Expected<double> secondsFor(int runs, llvm::function_ref<Error()> work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    FERRY_TRY(work());
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

Error expectEqual(const char *what, llvm::ArrayRef<uint64_t> got, llvm::ArrayRef<uint64_t> wanted) {
  const auto [ours, theirs] = std::ranges::mismatch(got, wanted);
  if (ours == got.end())
    return Error::success();
  return makeError(ErrorCode::DriverFailure, "{0} gave {1} for {2}, at word {3}", what, *ours,
                   *theirs, ours - got.begin());
}

/// Null if none fits.
Expected<std::unique_ptr<Image>> loadImage(Device &device, const std::string &folder) {
  std::error_code code;
  for (llvm::sys::fs::directory_iterator file(folder, code), end; !code && file != end;
       file.increment(code)) {
    FERRY_TRY_ASSIGN(std::string bytes, readWholeFile(file->path()));
    std::optional<ImageTarget> target = llvm::expectedToOptional(identifyImage(bytes));
    if (!target || llvm::errorToBool(device.checkImage(*target)))
      continue;
    FERRY_TRY_ASSIGN(std::unique_ptr<Image> image, device.openImage(*target, {}));
    FERRY_TRY(image->load());
    return image;
  }
  if (code)
    return makeError(ErrorCode::NotFound, "cannot read '{0}': {1}", folder, code.message());
  return nullptr;
}

class Trial {
public:
  Trial(Device &device, Queue &queue, DeviceAddress block)
      : device_(device), queue_(queue), block_(block) {}

  Error copy(TrialFigures &figures) {
    Words sent(kWordsCopied), back(kWordsCopied);
    std::ranges::iota(sent, 1);
    constexpr double kBytes = kWordsCopied * sizeof(uint64_t);
    FERRY_TRY_ASSIGN(double up, secondsFor(3, [&] { return upload(sent); }));
    FERRY_TRY_ASSIGN(double down, secondsFor(3, [&] { return download(back); }));
    figures.uploadBytesPerSecond = kBytes / up;
    figures.downloadBytesPerSecond = kBytes / down;
    return expectEqual("a copy there and back", back, sent);
  }

  Error compute(Image &image, TrialFigures &figures) {
    Words values(kWordsComputed + 1), wanted(values.size());
    for (uint64_t index = 0; index < kWordsComputed; ++index) {
      values[index] = index;
      wanted.back() += wanted[index] = index * index;
    }
    const Words arguments{block_.value(), kWordsComputed, device_.isGpu() ? kTeams * kTeamSize : 1};
    FERRY_TRY(upload(values));
    for (const char *name : {"square", "sum"}) {
      FERRY_TRY_ASSIGN(Kernel * kernel, image.findKernel(name));
      FERRY_TRY(run(*kernel, arguments));
    }
    FERRY_TRY(download(values));
    FERRY_TRY(expectEqual("the kernel", llvm::ArrayRef(values).drop_back(), wanted));
    FERRY_TRY(expectEqual("the reduction", values.back(), wanted.back()));
    FERRY_TRY_ASSIGN(Kernel * nothing, image.findKernel("nothing"));
    FERRY_TRY_ASSIGN(figures.launchSeconds, secondsFor(100, [&] { return run(*nothing, {}); }));
    return Error::success();
  }

private:
  Error await(Error queued) { return firstFailure(std::move(queued), queue_.wait()); }

  Error upload(const Words &words) {
    return await(queue_.upload(block_, HostAddress(words.data()), words.size() * sizeof(uint64_t),
                               HostMemory::Settled));
  }
  Error download(Words &words) {
    return await(queue_.download(HostAddress(words.data()), block_, words.size() * sizeof(uint64_t),
                                 HostMemory::Settled));
  }
  Error run(Kernel &kernel, const Words &arguments) {
    return await(
        queue_.launch(kernel, {.abi = KernelAbi::Plain,
                               .packed = {reinterpret_cast<const std::byte *>(arguments.data()),
                                          arguments.size() * sizeof(uint64_t)},
                               .teams = {arguments.empty() ? 1 : kTeams, 1, 1},
                               .threads = {kTeamSize, 1, 1}}));
  }

  Device &device_;
  Queue &queue_;
  const DeviceAddress block_;
};

} // namespace

Expected<TrialFigures> tryDevice(Device &device, const std::string &images) {
  FERRY_TRY(device.start());
  FERRY_TRY_ASSIGN(std::unique_ptr<Image> image, loadImage(device, images));
  FERRY_TRY_ASSIGN(std::unique_ptr<Queue> queue, device.createQueue());
  FERRY_TRY_ASSIGN(Allocation memory, device.allocator().allocate(kWordsCopied * sizeof(uint64_t)));
  const llvm::scope_exit release([&] { device.allocator().release(memory.block); });
  Trial trial(device, *queue, memory.address);
  TrialFigures figures;
  FERRY_TRY(trial.copy(figures));
  if (image)
    FERRY_TRY(trial.compute(*image, figures));
  return figures;
}

} // namespace ferry::tool
