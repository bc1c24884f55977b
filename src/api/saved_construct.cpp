#include "api/saved_construct.h"

#include "api/carry_out.h"

namespace ferry {
namespace {

/// The bytes that a private copy starts with, if entry `index` asks for one. A private pointer's
/// entry names its target.
HostRange firstprivateAt(const MapArguments &arguments, size_t index) {
  MapType type = MapType::fromCompiler(arguments.types[index]);
  int64_t size = arguments.sizes[index];
  if (!type.any(MapType::Private) || type.any(MapType::Literal))
    return {};
  bool isPointer = type.any(MapType::Attach);
  HostAddress begin(isPointer ? arguments.bases[index] : arguments.begins[index]);
  size = isPointer ? std::max<int64_t>(size, sizeof(void *)) : type.any(MapType::To) ? size : 0;
  return begin && size > 0 ? HostRange::ofSize(begin, size) : HostRange();
}

bool namesMemory(MapType type) {
  return !type.any(MapType::Literal | MapType::Private | MapType::Attach);
}

} // namespace

SavedConstruct::SavedConstruct(OffloadDevice &device, const Construct &made, Kernel *kernel,
                               const Launch &launch, PrivateValues values)
    : TaskWork(made), device_(device), kernel_(kernel), launch_(launch) {
  MapArguments &arguments = construct.arguments;
  const size_t count = arguments.count;
  arrays_.resize_for_overwrite(4 * count);
  auto save = [&, next = arrays_.data()]<typename Word>(Word *&words) mutable {
    words = static_cast<Word *>(count != 0 ? std::memcpy(next, words, count * sizeof *next) : next);
    next += count;
  };
  save(arguments.bases);
  save(arguments.begins);
  save(arguments.sizes);
  save(arguments.types);
  if (arguments.mappers && llvm::any_of(llvm::ArrayRef(arguments.mappers, count), llvm::identity()))
    mappers_.assign(arguments.mappers, arguments.mappers + count);
  arguments.mappers = mappers_.empty() ? nullptr : mappers_.data();

  size_t privateBytes = 0;
  for (size_t index = 0; index < count; ++index) {
    MapType type = MapType::fromCompiler(arguments.types[index]);
    size_t size = std::max<int64_t>(arguments.sizes[index], 0);
    if (HostRange object = firstprivateAt(arguments, index); !object.empty()) {
      privateBytes += object.size() + alignmentToKeep({}, object.begin);
    } else if (namesMemory(type)) {
      bytes = llvm::SaturatingAdd(bytes, size);
      types_ = types_.bits() | type.bits();
      copiesBackAlways_ |= type.all(MapType::Always | MapType::From);
    }
  }
  if (privateBytes != 0)
    copyPrivates(privateBytes, values);
  fegetmode(&rounding_);
  // A mapper is the program's code, and reads the host's memory.
  if (mappers_.empty())
    offerTo(device);
}

/// The compiler passes the address of the original, which the program is free to change at once.
void SavedConstruct::copyPrivates(size_t size, PrivateValues values) {
  const MapArguments &arguments = construct.arguments;
  privates_.resize(size);
  HostAddress next(privates_.data());
  for (size_t index = 0; index < arguments.count; ++index) {
    HostRange object = firstprivateAt(arguments, index);
    if (object.empty())
      continue;
    next = HostAddress(llvm::alignTo(next.value(), alignmentToKeep({}, object.begin)));
    std::memcpy(next.pointer(), values(object), object.size());
    auto shift = static_cast<int64_t>(next - object.begin);
    arrays_[index] += shift;
    if ((arguments.types[index] & MapType::Attach) == 0)
      arrays_[arguments.count + index] += shift;
    // A lambda's captures follow it, and name their places in it.
    for (size_t other = index + 1; other < arguments.count; ++other)
      if (MapType::fromCompiler(arguments.types[other])
              .all(MapType::Literal | MapType::PointerAndObject) &&
          object.contains(HostAddress(arguments.bases[other])))
        arrays_[other] += shift;
    next = next + object.size();
  }
}

void SavedConstruct::carryOut() {
  Caller::Scope caller;
  Caller::Lane &lane = *valueOrFail(caller->lane(device_), construct);
  if (!kernel_)
    return carryOutData(*caller, lane, construct);
  femode_t own;
  fegetmode(&own);
  fesetmode(&rounding_);
  carryOutRegion(*caller, lane, construct, *kernel_, launch_);
  fesetmode(&own);
}

std::optional<Work::Queued> SavedConstruct::tryQueue(Operation &operation, Offer offer) {
  if (kernel_)
    return tryQueueRegion(operation, offer);
  bool isExit = construct.kind == ConstructKind::ExitData;
  bool copiesBack = construct.kind != ConstructKind::EnterData && types_.any(MapType::From);
  size_t needed = isExit && !copiesBack ? 0 : bytes;
  // An exit frees memory that earlier kernels may reach without having named it.
  if (needed > offer.room || (offer.isBehind && (isExit || readsWhatKernelsMayWrite())) ||
      namesAny(MapType::To | MapType::From, [&](HostRange range) { return needsRunner(range); }) ||
      !trySubmit(operation))
    return std::nullopt;
  return Queued{!isExit && !copiesBack, needed};
}

std::optional<Work::Queued> SavedConstruct::tryQueueRegion(Operation &operation, Offer offer) {
  size_t needed = 0;
  operation.setPatience(Patience::CopiesNothing);
  if (!trySubmit(operation)) {
    needed = std::min(bytes, construct.arguments.count * TransferPlan::kLargestStagedPiece);
    operation.setPatience(Patience::CopiesLittle);
    if (needed > offer.room || (offer.isBehind && readsWhatKernelsMayWrite()) ||
        !trySubmit(operation))
      return std::nullopt;
  }
  return Queued{!copiesBackAlways_ && !operation.mayUnmap(), needed};
}

/// Whether `holds` for any memory whose map type has one of `bits`.
bool SavedConstruct::namesAny(uint32_t bits, llvm::function_ref<bool(HostRange)> holds) const {
  const MapArguments &arguments = construct.arguments;
  for (size_t index = 0; index < arguments.count; ++index) {
    MapType type = MapType::fromCompiler(arguments.types[index]);
    if (namesMemory(type) && type.any(bits) && arguments.sizes[index] > 0 &&
        holds(HostRange::ofSize(HostAddress(arguments.begins[index]), arguments.sizes[index])))
      return true;
  }
  return false;
}

/// A small upload reads the host's memory as soon as it is queued.
bool SavedConstruct::readsWhatKernelsMayWrite() const {
  return namesAny(MapType::To, [&](HostRange range) {
    return device_.table.sharesHostMemory() || device_.driver.reachesDirectly(range.begin);
  });
}

bool SavedConstruct::trySubmit(Operation &operation) {
  llvm::SmallVector<uint64_t, 32> words;
  words.resize_for_overwrite(construct.arguments.count);
  MapDecoder decoder(construct, operation.begin(construct), kernel_ ? words.data() : nullptr);
  failIf(decoder.decode(), construct);
  if (llvm::errorToBool(operation.submit()))
    return false;
  if (!kernel_)
    return true;
  launch_.words = {words.data(), decoder.wordsEnd()};
  failIf(operation.plan().queue().launch(*kernel_, launch_), construct);
  return true;
}

void SavedConstruct::notePassed(Operation &operation) {
  if (kernel_) {
    operation.handOverIfUploaded();
    return;
  }
  failIf(operation.complete(), construct);
  noteHeldAddresses(device_, construct, operation.items());
}

bool SavedConstruct::tryComplete(Operation &operation) {
  return !kernel_ || valueOrFail(operation.tryComplete(), construct);
}

} // namespace ferry
