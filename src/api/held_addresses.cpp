#include "api/held_addresses.h"

#include "plugins/common/held_blocks.h"

namespace ferry {
namespace {

/// An address in the storage of the mapping that the item was matched to, or null.
DeviceAddress storageFor(Table &table, const Item &item) {
  HostAddress pointer = item.range.begin;
  if (item.binding == Item::kUnmatched || item.shift == 0) // Absent, or used in place.
    return {};
  if (DeviceAddress inside = table.translate(pointer))
    return inside;
  // The pointer is the base of a section that starts further on, or the end of one.
  for (const MappingInfo &mapping : table.snapshot())
    if (mapping.device.value() - mapping.range.begin.value() == item.shift &&
        std::min(mapping.base, mapping.range.begin) <= pointer &&
        pointer <= std::max(mapping.base, mapping.range.end))
      return mapping.device;
  return {};
}

} // namespace

void noteHeldAddresses(HeldBlocks &held, Table &table, const ItemList &list) {
  for (const Attachment &attachment : list.attachments) {
    if (attachment.cellBinding == kNoIndex || attachment.targetBinding == kNoIndex)
      continue;
    if (DeviceAddress target = table.translate(attachment.target))
      held.notePointer(table.translate(attachment.cell.begin), target);
  }
  for (const Item &item : list.items)
    if (DeviceAddress storage = item.result ? storageFor(table, item) : DeviceAddress())
      held.noteHeld(storage);
}

} // namespace ferry
