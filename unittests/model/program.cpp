#include "unittests/model/program.h"

namespace ferry::model {
namespace {

using std::to_string;

std::string describeSpan(Span bytes) {
  return "[" + to_string(bytes.begin) + ":" + to_string(bytes.size) + "]";
}

std::string describeItem(const Item &item) {
  constexpr std::pair<uint32_t, const char *> kNames[] = {
      {kAlways, "always "},     {kPresent, "present "}, {kHold, "hold "},
      {kImplicit, "implicit "}, {kTo, "to "},           {kFrom, "from "},
      {kPrivate, "private "},   {kDelete, "delete "}};
  constexpr const char *kAttachNames[] = {"", " attach ", " always attach ", " PTR_AND_OBJ "};
  std::string text = item.isMember ? " member(" : " map(";
  for (auto [bit, name] : kNames)
    text += (item.type & bit) != 0 ? name : "";
  text += describeSpan(item.bytes);
  if (item.base != item.bytes.begin)
    text += " base " + to_string(item.base);
  if (item.attach != Attach::No)
    text += kAttachNames[static_cast<int>(item.attach)] + to_string(item.pointer);
  if (item.rows != 1)
    text += " " + to_string(item.rows) + " rows, " + to_string(item.pitch) + " apart";
  for (const Item &component : item.components)
    text += describeItem(component);
  return text + ")";
}

std::string describeAccess(const Access &access) {
  constexpr const char *kActions[] = {" read", " add", " set"};
  std::string text = kActions[static_cast<int>(access.action)] + describeSpan(access.bytes);
  if (access.route == Access::Route::Global)
    return text + " by name;";
  text += " through item " + to_string(access.item);
  if (access.route == Access::Route::Pointer)
    text += " and pointer " + to_string(access.pointer);
  return text + ";";
}

} // namespace

std::string describe(const Step &step) {
  constexpr const char *kKinds[] = {"target",    "enter data",   "exit data",  "update",
                                    "write",     "set pointer",  "is present", "read host",
                                    "associate", "disassociate", "load",       "unload"};
  std::string text = kKinds[static_cast<int>(step.kind)];
  text += step.isNowait ? " nowait" : "";
  text += step.isInLibrary ? " in the library" : "";
  if (step.bytes.size != 0)
    text += " " + describeSpan(step.bytes) + " " + to_string(step.value);
  for (const Item &item : step.items)
    text += describeItem(item);
  for (const Access &access : step.accesses)
    text += describeAccess(access);
  return text;
}

} // namespace ferry::model
