// The profiler: a listener that totals the work of all threads by source line, and reports it once,
// at exit, at a fatal error or at a fatal signal. A forked child starts a profile of its own.
#pragma once

namespace ferry::profile {

/// Subscribes it, if a setting asks for a table, a saved profile or a trace.
void installProfiler();

} // namespace ferry::profile
