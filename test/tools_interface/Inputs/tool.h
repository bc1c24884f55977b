// The start of an OMPT tool inside a test program, which defines registerCallbacks() and
// toolFinalized().
#pragma once

#include "check.h"

#include <omp-tools.h>

static ompt_set_callback_t setCallback;
static void registerCallbacks(void);
static void toolFinalized(void);

// The cast checks the function against the callback's type.
#define SET_CALLBACK(event, function)                                                              \
  setCallback(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##event##_t){function})

static int initializeTool(ompt_function_lookup_t lookup, int initialDevice, ompt_data_t *data) {
  (void)initialDevice, (void)data;
  setCallback = (ompt_set_callback_t)lookup("ompt_set_callback");
  registerCallbacks();
  return 1;
}

static void finalizeTool(ompt_data_t *data) {
  (void)data;
  toolFinalized();
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  (void)version, (void)runtime;
  static ompt_start_tool_result_t tool = {initializeTool, finalizeTool, {0}};
  return &tool;
}
