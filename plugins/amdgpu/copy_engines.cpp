#include "plugins/amdgpu/copy_engines.h"

namespace ferry::amdgpu {
namespace {

/// One for all GPUs, and set before any copy is held back. So no copy in an engine waits, through
/// an event, for one that has yet to get there.
constinit std::atomic<bool> holdsCopiesBack{false};

Error submitToEngine(const Copy &copy) {
  bool waits = copy.after.handle != 0;
  return FERRY_HSA_CALL(hsa_amd_memory_async_copy, copy.to.address.pointer(), copy.to.agent,
                        copy.from.address.pointer(), copy.from.agent, copy.size, waits ? 1 : 0,
                        waits ? &copy.after : nullptr, copy.done);
}

/// The runtime uses its copy kernel when one GPU is named for both sides: for a copy of any size if
/// it is asked for an engine without insisting, and otherwise from 1 MiB on.
Error submitToCopyKernel(Copy copy) {
  constexpr uint32_t kFirstEngine = 1;
  hsa_agent_t gpu = copy.route == Copy::Route::Upload ? copy.to.agent : copy.from.agent;
  copy.to.agent = copy.from.agent = gpu;
  if (driver.hsa_amd_memory_async_copy_on_engine == nullptr)
    return submitToEngine(copy);
  bool waits = copy.after.handle != 0;
  return FERRY_HSA_CALL(hsa_amd_memory_async_copy_on_engine, copy.to.address.pointer(), gpu,
                        copy.from.address.pointer(), gpu, copy.size, waits ? 1 : 0,
                        waits ? &copy.after : nullptr, copy.done, kFirstEngine, false);
}

} // namespace

Expected<bool> CopyEngines::submit(const Copy &copy, const Queue *queue, const Signal &gate) {
  Engine &engine = engines_[copy.route == Copy::Route::Upload ? 0 : 1];
  Locked locked(engine.mutex);
  bool isHeld = false;
  if (engine.holder != queue && engine.gate) [[unlikely]] {
    isHeld = engine.gate->isPending();
    if (isHeld)
      holdsCopiesBack.store(true);
    else
      engine.gate = nullptr;
  }
  // Any other copy might wait in the queue of the copy kernel, and block the way around.
  if (gate && copy.route != Copy::Route::Other && !holdsCopiesBack.load()) {
    engine.holder = queue;
    engine.gate = gate;
  } else if (gate && gate->isPending()) {
    holdsCopiesBack.store(true);
    return false;
  }
  FERRY_TRY(isHeld ? submitToCopyKernel(copy) : submitToEngine(copy));
  return true;
}

} // namespace ferry::amdgpu
