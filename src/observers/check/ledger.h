// What all the checks share. The checker's lock guards it.
#pragma once

#include "observers/check/allowance.h"
#include "observers/check/inventory.h"
#include "observers/check/report/findings.h"

namespace ferry::check {

struct Ledger {
  void earn(Cost work) {
    for (Allowance *each : {&forContents, &forKernels, &forHostCode, &forSeals})
      each->earn(work / 4);
  }

  Inventory inventory;
  GuardedMemory guarded;
  Allowance forContents{std::chrono::milliseconds(1000)};
  Allowance forKernels{std::chrono::milliseconds(400)};
  Allowance forHostCode{std::chrono::milliseconds(1000)};
  Allowance forSeals{std::chrono::milliseconds(500)};
};

} // namespace ferry::check
