#include "observers/ompt/tool.h"

#include "activity/stream.h"
#include "observers/observers.h"
#include "observers/ompt/tool_listener.h"
#include "platform/libomp.h"
#include "platform/lifetime.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace ferry::ompt {

int Tool::initialize(ompt_function_lookup_t lookUp) {
  getCallback_ = reinterpret_cast<ompt_get_callback_t>(lookUp("ompt_get_callback"));
  getTaskData_ = reinterpret_cast<ompt_data_t *(*)()>(lookUp("ompt_get_task_data"));
  getTargetTaskData_ = reinterpret_cast<ompt_data_t *(*)()>(lookUp("ompt_get_target_task_data"));
  isActive_ = getCallback_ && getTaskData_ && getTargetTaskData_;
  return isActive_;
}

Tool *Tool::connect() {
  static constinit Tool tool;
  static constinit ompt_start_tool_result_t connection{
      [](ompt_function_lookup_t lookUp, int, ompt_data_t *) { return tool.initialize(lookUp); },
      [](ompt_data_t *) { tool.silence(); },
      {}};
  libomp::connectTool(&connection);
  return tool.isActive() ? &tool : nullptr;
}

bool Tool::asksForDeviceEvents() const {
  return std::ranges::any_of(
      std::array{ompt_callback_device_initialize, ompt_callback_device_finalize,
                 ompt_callback_device_load, ompt_callback_device_unload, ompt_callback_target_map,
                 ompt_callback_target_map_emi, ompt_callback_target, ompt_callback_target_emi,
                 ompt_callback_target_data_op, ompt_callback_target_data_op_emi,
                 ompt_callback_target_submit, ompt_callback_target_submit_emi},
      [&](ompt_callbacks_t event) { return callback<ompt_callback_t>(event) != nullptr; });
}

namespace {

constinit ToolListener *listener = nullptr;

bool connectAndListen() {
  Tool *tool = Tool::connect();
  // A tool for host threads alone, such as Archer, should not slow offloading down.
  if (tool && tool->asksForDeviceEvents()) {
    listener = new ToolListener(*tool);
    activity::subscribe(*listener);
    // This runs before the tool's own exit handlers and static destructors, which are older. libomp
    // would only tell us after it has finalised the tool.
    atExit(ExitStep::InTurn, [] { listener->finalizeDevices(); });
  }
  return tool != nullptr;
}

} // namespace
} // namespace ferry::ompt

bool ferry::hasOmptTool() {
  static constinit bool hasTool = false;
  static constinit std::once_flag connected;
  std::call_once(connected, [] { hasTool = ompt::connectAndListen(); });
  return hasTool;
}

void ferry::announceDevicesToTool() {
  if (hasOmptTool() && ompt::listener)
    ompt::listener->initializeDevices();
}
