// The fake HSA runtime catches each mistake that is particular to HSA. What it shares with the fake
// CUDA driver is tested there.
//
// REQUIRES: amdgpu && fake-gpu && !sanitizer
// REASON: It tests the fake HSA runtime, with mistakes that a sanitizer would stop first.
//
// RUN: %compile-19 -rdynamic -L%drivers -lhsa-runtime64
// RUN: env FAKE_DRIVER_STATS=1 %run %t order 2>&1 | FileCheck %s
// CHECK: {{^}}fake driver: launches=5 copies={{[0-9]+}} allocations={{[0-9]+}} events=1 waits={{[0-9]+$}}
// RUN: %run %t locking && %run %t fault
// RUN: env FAKE_DRIVER_FAIL=copy %run %t failed-copy
// RUN: env FAKE_DRIVER_ARCH=gfx942 not %run %t order 2>&1 | grep 'load_agent_code_object.* is 4109'
//
// DEFINE: %{stops} = not --crash %run %t
// RUN: %{stops} unlocked 2>&1 | grep 'is not inside pool or locked memory'
// RUN: %{stops} host-address 2>&1 | grep 'by its host address'
// RUN: %{stops} no-access 2>&1 | grep 'kernarg memory that it may access'
// RUN: %{stops} header 2>&1 | grep 'a packet with the header 0x1'
// RUN: %{stops} grid-in-blocks 2>&1 | grep 'a grid of 2 work-items in groups of 64'
// RUN: %{stops} threads 2>&1 | grep 'allows 256 threads'
// RUN: %{stops} no-stack 2>&1 | grep 'cannot run with a stack of 0 bytes'
// RUN: %{stops} implicit 2>&1 | grep 'the implicit argument block_count_x'
// RUN: %{stops} arguments-reused 2>&1 | grep 'overwritten before it ran'
// RUN: %{stops} signal-reused 2>&1 | grep 'a signal was overwritten'
// RUN: %{stops} unhandled-fault 2>&1 | grep 'nothing handled a fault'

#include "Inputs/bare_program.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <string>

#define OK(call) CHECK_EQ(call, HSA_STATUS_SUCCESS)

constexpr uint16_t kDispatch = 0x1402, kBarrierAnd = 0x1403, kBarrierBit = 0x100;

static hsa_agent_t cpu, gpu;
static hsa_executable_t executable;
static hsa_queue_t *queue;
static int *cell;

template <class T> static T *allocate(hsa_agent_t agent, uint32_t flag) {
  struct Search {
    uint32_t flag;
    hsa_amd_memory_pool_t pool;
  } search{flag};
  auto match = [](hsa_amd_memory_pool_t pool, void *data) {
    auto &search = *static_cast<Search *>(data);
    uint32_t flags;
    OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    if (flags & search.flag)
      search.pool = pool;
    return HSA_STATUS_SUCCESS;
  };
  OK(hsa_amd_agent_iterate_memory_pools(agent, match, &search));
  void *memory;
  OK(hsa_amd_memory_pool_allocate(search.pool, 4096, 0, &memory));
  if (!is("no-access"))
    OK(hsa_amd_agents_allow_access(1, &gpu, nullptr, memory));
  return static_cast<T *>(memory);
}

template <class T> static T symbolInfo(const std::string &name, hsa_executable_symbol_info_t what) {
  hsa_executable_symbol_t symbol;
  OK(hsa_executable_get_symbol_by_name(executable, name.c_str(), &gpu, &symbol));
  T value;
  OK(hsa_executable_symbol_get_info(symbol, what, &value));
  return value;
}

static hsa_signal_t newSignal() {
  hsa_signal_t signal;
  OK(hsa_signal_create(1, 0, nullptr, &signal));
  return signal;
}

static hsa_signal_value_t waitOnce(hsa_signal_t signal) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED);
}

static hsa_signal_value_t finish(hsa_signal_t signal) {
  while (waitOnce(signal) >= 1) {
  }
  return hsa_signal_load_scacquire(signal);
}

static hsa_signal_t copy(void *to, const void *from) {
  hsa_signal_t done = newSignal();
  OK(hsa_amd_memory_async_copy(to, gpu, from, gpu, sizeof(int), 0, nullptr, done));
  return done;
}

static int cellValue() {
  int value;
  OK(hsa_memory_copy(&value, cell, sizeof value));
  return value;
}

template <class Packet> static void submit(const Packet &packet) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  static_cast<Packet *>(queue->base_address)[index % queue->size] = packet;
  hsa_signal_store_screlease(queue->doorbell_signal, hsa_signal_value_t(index));
}

static hsa_kernel_dispatch_packet_t packetFor(const std::string &kernel, int explicitArguments) {
  auto *arguments = allocate<uint64_t>(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
  memset(arguments, 0, 4096);
  auto *implicit = reinterpret_cast<uint16_t *>(arguments + explicitArguments);
  for (int offset : {0, 4, 8, 12, 14, 16, 64}) // One block of one thread, in one dimension.
    implicit[offset / 2] = 1;
  std::string name = kernel + ".kd";
  hsa_kernel_dispatch_packet_t packet = {kDispatch, 1, 1, 1, 1, 0, 1, 1, 1};
  packet.private_segment_size = is("no-stack") ? 0 : 16 << 10;
  packet.group_segment_size =
      symbolInfo<uint32_t>(name, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE);
  packet.kernel_object = symbolInfo<uint64_t>(name, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
  packet.kernarg_address = arguments;
  packet.completion_signal = newSignal();
  return packet;
}

static hsa_kernel_dispatch_packet_t incrementPacket(int *address = cell) {
  hsa_kernel_dispatch_packet_t packet = packetFor(kernelName("increment"), 2);
  const uint64_t arguments[] = {kNoEnvironment, uintptr_t(address)};
  memcpy(packet.kernarg_address, arguments, sizeof arguments);
  return packet;
}

static hsa_signal_t dispatch(hsa_kernel_dispatch_packet_t packet, uint16_t header = kDispatch) {
  packet.header = header;
  submit(packet);
  return packet.completion_signal;
}

static void setUp() {
  OK(hsa_init());
  auto keep = [](hsa_agent_t agent, void *) {
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    (type == HSA_DEVICE_TYPE_GPU ? gpu : cpu) = agent;
    return HSA_STATUS_SUCCESS;
  };
  OK(hsa_iterate_agents(keep, nullptr));
  OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue));
  hsa_code_object_reader_t reader;
  OK(hsa_code_object_reader_create_from_memory(gpuImage->begin, gpuImage->end - gpuImage->begin,
                                               &reader));
  OK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "",
                               &executable));
  OK(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  OK(hsa_executable_freeze(executable, ""));
  OK(hsa_memory_copy(symbolInfo<void *>("__omp_rtl_device_environment",
                                        HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS),
                     kDeviceEnvironment, sizeof kDeviceEnvironment));
  finish(dispatch(packetFor("amdgcn.device.init", 0)));
  cell = allocate<int>(gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
  OK(hsa_amd_memory_fill(cell, 0, 1));
}

static void order() {
  // A packet overtakes an earlier one, unless it has the barrier bit.
  dispatch(incrementPacket());
  hsa_signal_t second = dispatch(incrementPacket());
  CHECK_EQ(waitOnce(second), 1);
  finish(second);
  CHECK_EQ(cellValue(), 1);
  finish(dispatch(incrementPacket(), kDispatch | kBarrierBit));
  CHECK_EQ(cellValue(), 3);

  int *staging = allocate<int>(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
  hsa_barrier_and_packet_t barrier = {kBarrierAnd};
  barrier.dep_signal[0] = copy(cell, staging);
  *staging = 40;
  submit(barrier);
  OK(hsa_amd_profiling_set_profiler_enabled(queue, true));
  hsa_signal_t last = dispatch(incrementPacket());
  finish(last);
  CHECK_EQ(cellValue(), 41);
  hsa_amd_profiling_dispatch_time_t times;
  OK(hsa_amd_profiling_get_dispatch_time(gpu, last, &times));
  CHECK_TRUE(0 < times.start && times.start < times.end);
}

static void locking() {
  static int value = 5;
  void *alias;
  OK(hsa_amd_memory_lock(&value, sizeof value, nullptr, 0, &alias));
  hsa_amd_pointer_info_t info = {sizeof info};
  OK(hsa_amd_pointer_info(&value, &info, nullptr, nullptr, nullptr));
  CHECK_TRUE(alias != &value && info.agentBaseAddress == alias && info.hostBaseAddress == &value);
  CHECK_EQ(finish(copy(cell, is("host-address") ? &value : alias)), is("failed-copy") ? -1 : 0);
  CHECK_EQ(cellValue(), is("failed-copy") ? 0 : 5);
  OK(hsa_amd_memory_unlock(&value));
}

static void fault() {
  static hsa_signal_t reported = newSignal();
  auto onEvent = [](const hsa_amd_event_t *event, void *) {
    CHECK_EQ(event->memory_fault.virtual_address, 16);
    hsa_signal_store_screlease(reported, 0);
    return HSA_STATUS_SUCCESS;
  };
  if (is("fault"))
    OK(hsa_amd_register_system_event_handler(onEvent, nullptr));
  hsa_signal_t done = dispatch(incrementPacket(reinterpret_cast<int *>(16)));
  waitOnce(done);
  finish(reported);
  CHECK_EQ(hsa_signal_load_scacquire(done), 1);
}

static void spoil(hsa_kernel_dispatch_packet_t packet) {
  if (is("grid-in-blocks"))
    packet.grid_size_x = 2, packet.workgroup_size_x = 64;
  if (is("threads"))
    packet.grid_size_x = packet.workgroup_size_x = 512;
  if (is("implicit"))
    packet.grid_size_x = 2;
  hsa_signal_t done = dispatch(packet, is("header") ? HSA_PACKET_TYPE_INVALID : kDispatch);
  if (is("arguments-reused"))
    memset(packet.kernarg_address, 0, 8);
  if (is("signal-reused"))
    hsa_signal_store_relaxed(done, 1);
  finish(done);
}

int main(int, char **argv) {
  scenario = argv[1];
  setUp();
  int pageable = 0;
  if (is("order"))
    order();
  else if (is("locking") || is("host-address") || is("failed-copy"))
    locking();
  else if (is("fault") || is("unhandled-fault"))
    fault();
  else if (is("unlocked"))
    copy(cell, &pageable);
  else
    spoil(incrementPacket());
}
