// Whether a section stays within what the host has allocated: a block of the heap, a variable in a
// module's symbol table, or a stack frame. The checker's lock guards it.
#pragma once

#include "observers/check/ledger.h"

namespace ferry::check {

class HostExtents {
public:
  /// For a mapping that has just been made.
  void check(const Holding &holding);
  /// The same addresses may soon hold another library.
  void forgetModules() { variables_.clear(); }

private:
  struct Extent {
    HostRange memory;
    std::string description;
  };

  std::optional<Extent> exceededVariable(HostRange section);

  /// By the start of their module, and then in the order of their addresses.
  std::map<HostAddress, std::vector<Extent>> variables_;
  /// Looking at modules and at the stack costs more than a small mapping does.
  Allowance allowance_{std::chrono::milliseconds(100)};
};

} // namespace ferry::check
