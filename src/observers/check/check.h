// FERRY_CHECK: ties the checker to the process's start, forks and exit.
#pragma once

namespace ferry::check {

/// Subscribes the checker, and arranges its report and the exit status. Call it once.
void start();

} // namespace ferry::check
