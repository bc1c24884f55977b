#include "observers/observers.h"

#include "observers/info_log.h"
#include "support/message.h"

namespace ferry {

void installObservers() {
  if (settings().debug != 0)
    startDebugLog();
  // Before the checker, which passes on the faults that it has explained.
  if (settings().profile || !settings().profileJson.empty() || !settings().profileTrace.empty())
    startProfiler();
  if (settings().check)
    startChecker();
  if (!settings().recordFolder.empty() || settings().record)
    reportError(startRecorder(
        {settings().recordFolder.empty() ? settings().llvmRecordFolder : settings().recordFolder,
         settings().recordDevice, settings().recordReport}));
  if (settings().ranges)
    startVendorRanges();
  setInfoBits(settings().info);
}

} // namespace ferry
