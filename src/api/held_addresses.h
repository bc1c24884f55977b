// Which device addresses a data construct has put within the program's reach.
#pragma once

#include "mapping/item.h"
#include "mapping/table.h"

namespace ferry {

/// Tells `held` of the results of `use_device_ptr` and `use_device_addr`, and of the pointers that
/// were attached. The construct has just entered `list` into `table`.
void noteHeldAddresses(HeldBlocks &held, Table &table, const ItemList &list);

} // namespace ferry
