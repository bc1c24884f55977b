// A tool that traces a device gets a record of each event, with its own ids and ordered times, and
// gets every buffer back.
// RUN: %compile-and-run
// REQUIRES: ferry
// REASON: LLVM 22 has no tracing interface.
#include "Inputs/tool.h"

enum { kMostRecords = 4096 };
static ompt_record_ompt_t records[kMostRecords];
static int recordCount, buffersOut, finalizedDevices;
static size_t bufferBytes = 3 * sizeof(ompt_record_ompt_t) + 5;
static _Thread_local int isInConstruct, flushesAtEnd;
static ompt_device_t *device;
static ompt_function_lookup_t lookUp;

#define CALL(name, ...) ((name##_t)lookUp(#name))(__VA_ARGS__)

static void requestBuffer(int number, ompt_buffer_t **buffer, size_t *bytes) {
  CHECK_EQ(number, 0);
  *buffer = bufferBytes ? malloc(bufferBytes) : NULL;
  *bytes = bufferBytes;
  buffersOut += *buffer != NULL;
}

static void completeBuffer(int number, ompt_buffer_t *buffer, size_t bytes,
                           ompt_buffer_cursor_t cursor, int isOwned) {
  CHECK_TRUE(!isInConstruct);       // Score-P would free what the construct still uses.
  for (int more = bytes != 0; more; // TAU names no device here.
       more = CALL(ompt_advance_buffer_cursor, NULL, buffer, bytes, cursor, &cursor)) {
    CHECK_EQ(CALL(ompt_get_record_type, buffer, cursor), ompt_record_ompt);
    CHECK_TRUE(!CALL(ompt_get_record_native, buffer, cursor, NULL) && recordCount < kMostRecords);
    records[recordCount++] = *CALL(ompt_get_record_ompt, buffer, cursor);
  }
  CHECK_TRUE(number == 0 && isOwned);
  free(buffer);
  buffersOut--;
}

static void initialized(int number, const char *type, ompt_device_t *handle,
                        ompt_function_lookup_t lookup, const char *documentation) {
  if (number != 0)
    return;
  device = handle, lookUp = lookup;
  CHECK_TRUE(*type && *documentation && !lookup("no_such_entry_point"));
  CHECK_TRUE(CALL(ompt_get_device_num_procs, device) > 0);
  CHECK_EQ(CALL(ompt_set_trace_native, device, 1, ompt_native_driver), ompt_set_never);
  CHECK_EQ(CALL(ompt_set_trace_ompt, device, 1, ompt_callback_work), ompt_set_never);
  CHECK_EQ(CALL(ompt_pause_trace, device, 0), 0);
  CHECK_EQ(CALL(ompt_start_trace, device, requestBuffer, completeBuffer), 1);
}

static void finalized(int number) { finalizedDevices += number == 0; }

// A tool tells which callback a record belongs to by the ids that it wrote.
static void nameTarget(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int number,
                       ompt_data_t *task, ompt_data_t *targetTask, ompt_data_t *target,
                       const void *caller) {
  target->value = 700;
  isInConstruct = endpoint == ompt_scope_begin;
  if (flushesAtEnd && endpoint == ompt_scope_end) {
    CALL(ompt_flush_trace, device);
    CHECK_EQ(recordCount, 6);
  }
}
static void nameSubmit(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *operation,
                       unsigned teams) {
  *operation = 900;
}

static void registerCallbacks(void) {
  SET_CALLBACK(device_initialize, initialized);
  SET_CALLBACK(device_finalize, finalized);
  SET_CALLBACK(target_emi, nameTarget);
  SET_CALLBACK(target_submit_emi, nameSubmit);
}

static void toolFinalized(void) {
  CHECK_TRUE(finalizedDevices == 1 && buffersOut == 0);
  CHECK_EQ(recordCount, 1); // What was neither flushed nor stopped still arrives.
}

static void runRegion(void) {
  int data[16] = {0};
#pragma omp target teams num_teams(1) map(data)
  data[0]++;
  CHECK_EQ(data[0], 1);
}

// How many records a region gives.
static int recordsOfRegion(void) {
  recordCount = 0;
  runRegion();
  CHECK_EQ(CALL(ompt_flush_trace, device), 1);
  CHECK_EQ(buffersOut, 0);
  return recordCount;
}

static void checkWholeRegion(void) {
  CHECK_EQ(recordsOfRegion(), 7); // Its first use initialises the device.
  double before = omp_get_wtime();
  ompt_device_time_t time = CALL(ompt_get_device_time, device);
  CHECK_EQ(recordsOfRegion(), 7);
  const ompt_target_data_op_t operations[] = {0,
                                              ompt_target_data_alloc,
                                              ompt_target_data_transfer_to_device,
                                              0,
                                              ompt_target_data_transfer_from_device,
                                              ompt_target_data_delete,
                                              0};
  for (int i = 0; i < 7; i++) {
    const ompt_record_ompt_t *record = &records[i];
    CHECK_TRUE(record->time >= time && record->target_id == 700);
    CHECK_EQ(record->thread_id, records[0].thread_id);
    time = record->time;
    if (operations[i]) {
      const ompt_record_target_data_op_t *operation = &record->record.target_data_op;
      CHECK_TRUE(record->type == ompt_callback_target_data_op && operation->end_time >= time);
      CHECK_TRUE(operation->optype == operations[i] && operation->bytes == 64);
      CHECK_TRUE(operation->src_device_num >= 0 && operation->dest_device_num >= 0);
      time = operation->end_time;
    } else if (i == 3) {
      const ompt_record_target_kernel_t *kernel = &record->record.target_kernel;
      CHECK_TRUE(record->type == ompt_callback_target_submit_emi && kernel->end_time > time);
      CHECK_TRUE(kernel->host_op_id == 900 && kernel->requested_num_teams == 1);
      CHECK_EQ(kernel->granted_num_teams, 1);
      time = kernel->end_time;
    } else {
      CHECK_TRUE(record->type == ompt_callback_target_emi && record->record.target.codeptr_ra);
      CHECK_EQ(record->record.target.endpoint, i == 0 ? ompt_scope_begin : ompt_scope_end);
    }
  }
  double translated = CALL(ompt_translate_time, NULL, time);
  CHECK_TRUE(translated > before - 1 && translated < omp_get_wtime() + 1);
}

int main(void) {
  checkWholeRegion();

  recordCount = 0;
#pragma omp parallel num_threads(3)
  for (int i = 0; i < 20; i++)
    runRegion();
  CALL(ompt_flush_trace, device);
  CHECK_EQ(recordCount, 3 * 20 * 7);
  for (int i = 0; i < recordCount; i++) // No other thread's record comes between a construct's.
    CHECK_EQ(records[i].thread_id, records[i - i % 7].thread_id);

  flushesAtEnd = 1;
  CHECK_EQ(recordsOfRegion(), 7);
  flushesAtEnd = 0;

  CHECK_EQ(CALL(ompt_pause_trace, device, 1), 1);
  CHECK_EQ(recordsOfRegion(), 0);
  CHECK_EQ(CALL(ompt_pause_trace, device, 0), 1);

  // Records that have no room are dropped.
  for (bufferBytes = 0; bufferBytes <= 8; bufferBytes += 8)
    CHECK_EQ(recordsOfRegion(), 0);
  bufferBytes = 1 << 16;

  CHECK_EQ(CALL(ompt_set_trace_ompt, device, 1, ompt_callback_target_submit_emi), ompt_set_always);
  CHECK_EQ(recordsOfRegion(), 1);
  CHECK_EQ(records[0].type, ompt_callback_target_submit_emi);

  CHECK_EQ(CALL(ompt_stop_trace, device), 1);
  CHECK_EQ(recordsOfRegion(), 0);
  CHECK_EQ(CALL(ompt_start_trace, device, requestBuffer, completeBuffer), 1);
  runRegion();
}
