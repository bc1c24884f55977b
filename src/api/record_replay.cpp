// LLVM's record-and-replay entry points, which only its replay tool calls. Ferry refuses them.
// Their parameters differ between LLVM's versions, and none is read.
#include "api/export.h"
#include "api/report.h"

namespace ferry {
namespace {

int refuseRecordReplay(const char *entryPoint) {
  return reportStatus(makeError({ErrorCode::Unsupported,
                                 "Ferry does not support record and replay",
                                 {"run this program or tool on LLVM's runtime"}}),
                      entryPoint, {});
}

} // namespace
} // namespace ferry

FERRY_EXPORT int __tgt_activate_record_replay() { return ferry::refuseRecordReplay(__func__); }
FERRY_EXPORT int __tgt_target_kernel_replay() { return ferry::refuseRecordReplay(__func__); }
