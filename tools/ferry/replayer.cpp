#include "replayer.h"
#include "run.h"

#include "observers/record/placement.h"
#include "observers/record/relocation.h"
#include "platform/libomp.h"
#include "platform/pages.h"
#include "plugins/common/blocking_copier.h"
#include "plugins/common/jit/jit_image.h"
#include "runtime/plugins.h"
#include "support/text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <chrono>
#include <cmath>
#include <dlfcn.h>
#include <set>
#include <sys/wait.h>

namespace ferry::tool {
namespace {

using record::kPieceSize;
using record::Memory;
using Verdict = ReplayResult::Verdict;

/// A record knows no types. But integers read as numbers far smaller or larger than most programs'
/// data, and those must be equal.
template <typename Number>
bool isClose(const uint8_t *got, const uint8_t *wanted, double tolerance) {
  Number a, b;
  std::memcpy(&a, got, sizeof a);
  std::memcpy(&b, wanted, sizeof b);
  constexpr int kMostExponent = sizeof(Number) == sizeof(double) ? 500 : 100;
  auto isPlausible = [](Number each) {
    return std::isnormal(each) && std::abs(std::ilogb(each)) < kMostExponent;
  };
  return isPlausible(a) && isPlausible(b) &&
         std::abs(a - b) <= tolerance * std::max(std::abs(a), std::abs(b));
}

void setProblem(ReplayResult &result, llvm::StringRef text) {
  result.problem = {};
  llvm::copy(text.take_front(result.problem.size() - 1), result.problem.begin());
}

/// An image may name libomptarget, of which the search path has none or LLVM's.
Error loadLibrariesOfCpuImages() {
  FERRY_TRY(libomp::bind());
  FERRY_TRY_ASSIGN(const std::string folder, ownLibraryFolder());
  if (!dlopen((folder + "/libomptarget.so.22.1").c_str(), RTLD_LAZY))
    return makeError(ErrorCode::NotFound, "{0}", dlerror());
  return Error::success();
}

Expected<Device *> findDevice(const ImageTarget &image) {
  Failure failure{ErrorCode::NotFound, format("no device here runs its image, for {0} {1}",
                                              kindName(image.kind), printable(image.architecture))};
  for (Plugin *plugin : allPlugins())
    if (plugin->kind() == image.kind)
      for (Device *device : plugin->devices())
        if (!llvm::errorToBool(checkImageOn(*device, image)))
          return device;
  return makeError(std::move(failure));
}

class Replayer {
public:
  Replayer(const record::Folder &folder, const record::Record &record, const ReplayOptions &options)
      : folder_(folder), record_(record), options_(options) {}

  Error run(ReplayResult &result) {
    for (auto [index, hash] : llvm::enumerate(record_.image)) {
      FERRY_TRY_ASSIGN(
          auto piece,
          folder_.readPiece(hash, std::min(kPieceSize, record_.imageSize - index * kPieceSize)));
      imageBytes_ += llvm::toStringRef(piece);
    }
    FERRY_TRY_ASSIGN(ImageTarget target, identifyImage(imageBytes_));
    placement_.hold();
    if (target.kind == DeviceKind::Host)
      FERRY_TRY(loadLibrariesOfCpuImages());
    FERRY_TRY_ASSIGN(device_, findDevice(target));
    FERRY_TRY(device_->start());
    FERRY_TRY(placement_.settleOn(*device_));
    result.hasMovedMemory = placement_.hasMovedAny();
    const DeviceProperties &properties = device_->properties();
    result.kind = properties.kind;
    result.computeUnits = properties.computeUnits;
    result.warpSize = properties.warpSize;
    result.mostThreads = properties.maxThreadsPerTeam;
    FERRY_TRY_ASSIGN(
        image_, openImageOn(*device_, target, {record_.launch.deviceNumber, record_.deviceCount}));
    FERRY_TRY(image_->load());
    FERRY_TRY(place());
    copier_.emplace(*device_);
    FERRY_TRY_ASSIGN(queue_, device_->createQueue());
    FERRY_TRY_ASSIGN(Kernel * kernel, image_->findKernel(record_.kernel));

    constexpr int kMostRuns = 5;
    constexpr uint64_t kEnoughNanoseconds = 300'000'000;
    uint64_t spent = 0;
    // The first run is cold, and a race may show in any.
    for (int run = 0; run < kMostRuns && (run < 2 || spent < kEnoughNanoseconds); ++run) {
      FERRY_TRY(restore(run == 0));
      result.verdict = Verdict::Crashed;
      FERRY_TRY_ASSIGN(uint64_t time, launch(*kernel, result));
      result.verdict = Verdict::Refused;
      result.nanoseconds = run == 0 ? time : std::min(result.nanoseconds, time);
      spent += time;
      if (!record_.hasEnded) {
        result.verdict = Verdict::Unchecked;
        return makeError(ErrorCode::NotFound, "the program ended during the recorded launch");
      }
      if (run == 0 || record_.hiddenVariables.empty()) // Those are not restored.
        FERRY_TRY(compare(result));
    }
    result.verdict = Verdict::Agrees;
    setProblem(result, llvm::join(tolerated_, ", "));
    return Error::success();
  }

private:
  Error place() {
    if (!record_.imageRange.empty()) {
      FERRY_TRY_ASSIGN(DeviceRange anchor, image_->findGlobal(record_.anchor));
      relocation_.addImage(record_.imageRange, anchor.begin - record_.anchorAddress);
    }
    for (const Memory &memory : record_.memory) {
      DeviceAddress address;
      if (memory.isGlobal) {
        FERRY_TRY_ASSIGN(DeviceRange global, image_->findGlobal(memory.name));
        if (global.size() < memory.range.size())
          return makeError(ErrorCode::InvalidArgument,
                           "the record is damaged: '{0}' has another size", printable(memory.name));
        address = global.begin;
      } else {
        address = placement_.placeOf(memory.range.begin);
      }
      places_.push_back(address);
      relocation_.add(memory.range, address, memory.bases);
    }
    return Error::success();
  }

  /// Visits the pieces before or after the kernel, with their pointers moved.
  Error forEachPiece(
      record::Pieces Memory::*state, bool visitsUnchanged,
      llvm::function_ref<Error(const Memory &, size_t offset, DeviceRange, llvm::ArrayRef<uint8_t>)>
          visit) {
    for (auto [memory, place] : llvm::zip(record_.memory, places_))
      for (auto [index, hash] : llvm::enumerate(memory.*state)) {
        if (!visitsUnchanged && memory.before[index] == memory.after[index])
          continue;
        const size_t offset = index * kPieceSize;
        FERRY_TRY_ASSIGN(auto bytes, folder_.readPiece(
                                         hash, std::min(kPieceSize, memory.range.size() - offset)));
        relocation_.apply(bytes, memory.range.begin + offset);
        FERRY_TRY(visit(memory, offset, DeviceRange::ofSize(place + offset, bytes.size()), bytes));
      }
    return Error::success();
  }

  Error restore(bool isFirst) {
    return forEachPiece(
        &Memory::before, isFirst,
        [&](const Memory &, size_t, DeviceRange range, llvm::ArrayRef<uint8_t> bytes) {
          return copier_->write(range, bytes.data());
        });
  }

  Expected<uint64_t> launch(Kernel &kernel, ReplayResult &result) {
    Launch launch = record_.launch;
    std::vector<uint64_t> words = record_.words;
    for (uint64_t &word : words)
      relocation_.apply(word);
    launch.words = words;
    kernel.tuned = options_.geometry;
    // Whatever the device would choose here, the order of a reduction must be the recorded one.
    if (launch.teams[0] == 0)
      launch.teams[0] = static_cast<uint32_t>(std::min<uint64_t>(record_.teams, INT32_MAX));
    for (auto [given, asked] : {std::pair(kernel.tuned.teams, &launch.teams),
                                std::pair(kernel.tuned.threads, &launch.threads)})
      if (given != 0)
        *asked = {given, 1, 1};
    const auto began = std::chrono::steady_clock::now();
    Error error = queue_->launch(kernel, launch);
    FERRY_TRY(firstFailure(std::move(error), queue_->wait()));
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - began;
    const Geometry ran =
        device_->geometryOfLastLaunch().value_or(device_->geometry(kernel, launch));
    result.teams = ran.teams[0];
    result.threads = ran.threads[0];
    return time.count();
  }

  Error compare(ReplayResult &result) {
    std::vector<uint8_t> got;
    const size_t width = options_.comparesFloats ? sizeof(float) : sizeof(double);
    const auto isTolerated = options_.comparesFloats ? isClose<float> : isClose<double>;
    return forEachPiece(
        &Memory::after, true,
        [&](const Memory &memory, size_t offset, DeviceRange range,
            llvm::ArrayRef<uint8_t> wanted) -> Error {
          bool isNoted = false;
          got.resize(wanted.size());
          FERRY_TRY(copier_->read(got.data(), range));
          for (size_t at = 0; at < got.size();) {
            at =
                std::mismatch(got.begin() + at, got.end(), wanted.begin() + at).first - got.begin();
            if (at == got.size())
              break;
            const size_t number = at - (range.begin + at).value() % width;
            if (number > at || number + width > got.size() || options_.tolerance == 0 ||
                !isTolerated(&got[number], &wanted[number], options_.tolerance)) {
              result.verdict = Verdict::Differs;
              return makeError(ErrorCode::InvalidArgument,
                               "byte {0} of {1} is {2:x2}, and was {3:x2}", offset + at,
                               printable(memory.name), unsigned{got[at]}, unsigned{wanted[at]});
            }
            if (!std::exchange(isNoted, true))
              tolerated_.insert(printable(memory.name));
            at = number + width;
          }
          return Error::success();
        });
  }

  const record::Folder &folder_;
  const record::Record &record_;
  const ReplayOptions &options_;
  record::Placement placement_{record_.memory};
  std::string imageBytes_;
  Device *device_ = nullptr;
  std::unique_ptr<Image> image_;
  std::unique_ptr<Queue> queue_;
  std::optional<BlockingCopier> copier_;
  std::vector<DeviceAddress> places_;
  record::Relocation relocation_;
  std::set<std::string> tolerated_;
};

} // namespace

ReplayResult replay(const record::Folder &folder, const record::Record &record,
                    const ReplayOptions &options) {
  static void *const memory = mapPages(sizeof(ReplayResult), PROT_READ | PROT_WRITE, MAP_SHARED);
  ReplayResult &result = *new (memory) ReplayResult{Verdict::Refused};
  llvm::outs().flush();
  const pid_t child = fork();
  if (child == 0) {
    alarm(options.mostSeconds);
    Replayer replayer(folder, record, options);
    if (Error error = replayer.run(result))
      setProblem(result, takeFailure(std::move(error)).message);
    std::fflush(nullptr);
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child)
    setProblem(result, std::strerror(errno));
  else if (result.verdict != Verdict::Agrees && result.problem[0] == '\0')
    setProblem(result, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it called exit");
  return result;
}

} // namespace ferry::tool
